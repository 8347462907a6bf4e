"""A corpus to a language classifier, on Ray Train, and to speech vectors."""

import tempfile
from collections import Counter, defaultdict
from dataclasses import astuple, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import numpy as safetensors

from phyloglot.analysis.scores import accuracy_interval, classification_scores
from phyloglot.cluster.session import Session
from phyloglot.cluster.training import train
from phyloglot.errors import InputError, PhyloglotError
from phyloglot.formats.corpus import Corpus, read_windows
from phyloglot.formats.languages import name_key
from phyloglot.formats.study import FineTuning, SpeechSettings
from phyloglot.formats.tables import read_table, to_csv
from phyloglot.models.speech.folder import SpeechModel, read_speech_model
from phyloglot.models.speech.splits import FOLDS, Clip, assign_folds, hold_out, split_units
from phyloglot.models.speech.weights import Pretrained, pin
from phyloglot.pipelines.encoding import Encoded
from phyloglot.storage import Location, Work

if TYPE_CHECKING:
    from phyloglot.models.worker import Worker

FEWEST_WINDOWS = FOLDS


@dataclass(frozen=True)
class SpeechVectors:
    clips: list[Clip]
    vectors: np.ndarray
    correct: np.ndarray  # whether the classifier names the clip's language

    def files(self) -> dict[str, bytes | str]:
        rows = (
            (c.recording, c.start, c.language, c.speaker, bool(hit))
            for c, hit in zip(self.clips, self.correct, strict=True)
        )
        return {
            "windows.csv": to_csv(["recording", "start", "language", "speaker", "correct"], rows),
            "windows.safetensors": safetensors.save({"vectors": self.vectors}),
        }


def usable_clips(corpus: Corpus) -> list[Clip]:
    """The windows of speech, in the languages that have enough of it."""
    audio = {recording.recording: recording.audio for recording in corpus.recordings}
    clips = [Clip(w.recording, audio[w.recording], w.start, w.language, w.speaker) for w in corpus.windows if w.anchor]
    sizes = Counter(clip.language for clip in clips)
    clips = [clip for clip in clips if sizes[clip.language] >= FEWEST_WINDOWS]
    if len({clip.language for clip in clips}) < 2:
        found = ", ".join(f"{language} {sizes[language]}" for language in corpus.languages)
        raise InputError(
            f"{corpus.folder}: a classifier needs {FEWEST_WINDOWS} windows of speech in each of two languages. "
            f"There are: {found}. See the messages in its recordings.csv."
        )
    return clips


class _Training:
    """What the ways of training share: the clips, their labels, and how the result is scored and kept."""

    def __init__(self, work: Work, clips: list[Clip], encoder: Pretrained, seed: int) -> None:
        self.work, self.clips, self.encoder, self.seed = work, clips, encoder, seed
        self.names = sorted({clip.language for clip in clips})
        self.labels = np.array([self.names.index(clip.language) for clip in clips])
        self.units, self.kinds = split_units(clips)

    def probe(self, encoded: Encoded, worker: "Worker") -> None:
        from phyloglot.models.speech.probe import train_probe

        probe = train_probe(worker, encoded.read(), self.labels, assign_folds(self.units, self.labels, self.seed))
        if worker.rank == 0:
            head = probe.head.weight.numpy(), probe.head.bias.numpy()
            SpeechModel(self.names, self.encoder, None, probe.layer, *head, {}).write(self.work.folder)
            self.finish(np.arange(len(self.clips)), probe.predicted, f"{FOLDS}-fold cross-validation")

    def fine_tune(self, corpus: Location, settings: FineTuning, worker: "Worker") -> None:
        from phyloglot.models.speech.encoder import load_encoder
        from phyloglot.models.speech.finetuning import fine_tune

        def read(number: int) -> np.ndarray:
            return np.asarray(read_windows(corpus / self.clips[number].audio, [self.clips[number].start])[0])

        parts = hold_out(self.units, self.labels, self.seed)
        classifier, predicted = fine_tune(
            worker, load_encoder(self.encoder), read, self.labels, parts, settings, self.seed
        )
        if len(set(predicted)) == 1 < len(set(self.labels[parts == "test"])):
            raise PhyloglotError(
                f"Fine-tuning collapsed: the model calls every test window {self.names[predicted[0]]}. "
                "Lower fine_tune.learning_rate, or train for more epochs."
            )
        if worker.rank == 0:
            trained_on = defaultdict(list)
            for number in np.flatnonzero(parts == "train"):
                trained_on[self.clips[number].audio].append(self.clips[number].start)
            with tempfile.TemporaryDirectory() as folder:
                classifier.encoder.model.save_pretrained(folder, save_original_format=False)
                (self.work / "encoder").write_folder(Location(folder))
            head = (tensor.detach().cpu().numpy() for tensor in (classifier.head.weight, classifier.head.bias))
            layer = len(classifier.encoder.layers)
            model = SpeechModel(
                self.names, self.encoder, settings.model_dump(), layer, next(head), next(head), trained_on
            )
            model.write(self.work.folder)
            self.finish(np.flatnonzero(parts == "test"), predicted, "a held-out test set")

    def finish(self, tested: np.ndarray, predicted: np.ndarray, method: str) -> None:
        truth = self.labels[tested]
        metrics = classification_scores(truth, predicted, self.names) | {
            "accuracy_interval": accuracy_interval(truth == predicted, [self.units[i] for i in tested], self.seed),
            "tested_by": method,
            "split_by": self.kinds,
        }
        (self.work / "metrics.json").write_json(metrics)
        clips = (self.clips[number] for number in tested)
        rows = (
            (c.recording, c.start, c.language, c.speaker, self.names[p], c.audio)
            for c, p in zip(clips, predicted, strict=True)
        )
        (self.work / "predictions.csv").write(
            to_csv(["recording", "start", "language", "speaker", "predicted", "audio"], rows)
        )
        self.work.finish()


def train_classifier(session: Session, corpus: Corpus, settings: SpeechSettings, seed: int) -> Location:
    """Returns the model's folder."""
    clips, encoder = usable_clips(corpus), pin(settings.encoder)
    tuning = settings.fine_tune.model_dump() if settings.fine_tune else None
    work = Work.keyed(session.output.work, "classifier", 1, [astuple(c) for c in clips], astuple(encoder), tuning, seed)
    if not work.done:
        training = _Training(work, clips, encoder, seed)
        if settings.fine_tune:
            loop = partial(training.fine_tune, corpus.folder, settings.fine_tune)
        else:
            loop = partial(training.probe, Encoded(session, corpus.folder, clips, encoder))
        train(
            session,
            "Training the language classifier",
            work,
            loop,
            bool(tuning),
            tuning["workers"] if tuning else None,
        )
    return work.folder


def embed(session: Session, corpus: Corpus, folder: Location) -> SpeechVectors:
    """The last layer's vector of each window that did not shape the encoder."""
    model = read_speech_model(folder)
    seen = {(audio, start) for audio, starts in model.trained_on.items() for start in starts}
    clips = [clip for clip in usable_clips(corpus) if (clip.audio, clip.start) not in seen]
    if not clips:
        raise InputError(f"{corpus.folder}: every window was used to fine-tune {folder}")
    encoded = Encoded(session, corpus.folder, clips, model.encoder(folder))
    # The head has learned its own training windows by heart, so their held-out answers count.
    columns = {name: [name] for name in ("audio", "start", "predicted")}
    tested = read_table(folder / "predictions.csv", columns).records(columns)
    held_out = {(row["audio"], int(row["start"])): row["predicted"] for _, row in tested}
    answers = zip(clips, model.predict(encoded.read(model.layer - 1)), strict=True)
    correct = np.array(
        [name_key(held_out.get((c.audio, c.start), model.labels[a])) == name_key(c.language) for c, a in answers]
    )
    return SpeechVectors(clips, encoded.read(-1), correct)


def describe(folder: Location) -> dict[str, Any]:
    """The model's scores and make, for the report."""
    model = read_speech_model(folder)
    made = {"encoder": model.pretrained.name, "layer": model.layer, "fine_tune": model.fine_tune}
    return dict((folder / "metrics.json").read_json() | made)
