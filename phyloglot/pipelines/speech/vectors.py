"""A vector for each window of speech, and one for each language."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from safetensors import numpy as safetensors

from phyloglot.analysis.speech import PublishedSpeech, Speech
from phyloglot.cluster.session import Session
from phyloglot.errors import InputError
from phyloglot.formats.corpus import OTHER, Corpus
from phyloglot.formats.languages import name_key
from phyloglot.formats.study import SpeechSettings
from phyloglot.formats.tables import to_csv
from phyloglot.models.speech.folder import SpeechModel, read_predictions, read_speech_model
from phyloglot.models.speech.splits import Clip, split_units
from phyloglot.pipelines.speech.encoding import Encoded
from phyloglot.pipelines.speech.training import usable_clips
from phyloglot.storage import Location


@dataclass(frozen=True)
class SpeechVectors:
    clips: list[Clip]
    vectors: np.ndarray
    correct: np.ndarray  # whether the classifier names the clip's language
    settings: SpeechSettings

    @cached_property
    def evidence(self) -> Speech:
        kind = PublishedSpeech if self.settings.distance == "published" else Speech
        languages, units = [clip.language for clip in self.clips], split_units(self.clips)[0]
        return kind(self.vectors, languages, units, self.correct, self.settings.dimensions)

    def files(self) -> dict[str, bytes | str]:
        rows = (
            (c.recording, c.start, c.language, c.speaker, bool(hit))
            for c, hit in zip(self.clips, self.correct, strict=True)
        )
        voices = {(clip.language, clip.speaker.casefold()) for clip in self.clips if clip.speaker}
        medoids = self.evidence.medoids.round(6)
        languages = (
            (name, sum(language == name for language, _ in voices), *medoid)
            for name, medoid in zip(self.evidence.languages, medoids.tolist(), strict=True)
        )
        axes = [f"axis_{number + 1}" for number in range(medoids.shape[1])]
        return {
            "windows.csv": to_csv(["recording", "start", "language", "speaker", "correct"], rows),
            "windows.safetensors": safetensors.save({"vectors": self.vectors}),
            "settings.json": self.settings.model_dump_json(include={"vector_layer", "dimensions", "distance"}) + "\n",
            "languages.csv": to_csv(["language", "speakers", *axes], languages),
        }


def clips_to_embed(corpus: Corpus, model: SpeechModel, folder: Location) -> list[Clip]:
    """The windows that did not shape the encoder, without `other`."""
    seen = {(audio, start) for audio, starts in model.trained_on.items() for start in starts}
    clips = [c for c in usable_clips(corpus) if (c.audio, c.start) not in seen and c.language != OTHER]
    if not clips:
        raise InputError(f"{corpus.folder}: every window was used to fine-tune {folder}")
    return clips


def embed(session: Session, corpus: Corpus, folder: Location, settings: SpeechSettings) -> SpeechVectors:
    model = read_speech_model(folder)
    clips = clips_to_embed(corpus, model, folder)
    encoded = Encoded(session, corpus.folder, clips, model.encoder(folder))
    if (layer := settings.vector_layer or encoded.layers) > encoded.layers:
        raise InputError(f"{folder}: its encoder has {encoded.layers} layers, so there is no layer {layer}")
    # The head has learned its own training windows by heart, so their held-out answers count.
    held_out = {window: row["predicted"] for window, row in read_predictions(folder).items()}
    answers = zip(clips, model.head.guesses(encoded.read(model.layer)), strict=True)
    correct = np.array(
        [name_key(held_out.get((c.audio, c.start), model.labels[a])) == name_key(c.language) for c, a in answers]
    )
    return SpeechVectors(clips, encoded.read(layer), correct, settings)
