"""A corpus to a language classifier, on Ray Train."""

import tempfile
from collections import Counter, defaultdict
from dataclasses import astuple, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from phyloglot.cluster.session import Session
from phyloglot.cluster.training import train
from phyloglot.errors import InputError, PhyloglotError
from phyloglot.formats.corpus import OTHER, Corpus, read_windows
from phyloglot.formats.languages import name_key
from phyloglot.formats.study import FineTuning, SpeechSettings
from phyloglot.models.speech.examples import Examples
from phyloglot.models.speech.folder import SpeechModel, Windows, read_speech_model
from phyloglot.models.speech.head import Head, Moments
from phyloglot.models.speech.others import FEWEST_OTHERS, VOICE_LAYER, in_anchors_voice, sample_others, sounds_taught
from phyloglot.models.speech.probe import Folded, Probe, train_probe
from phyloglot.models.speech.splits import FOLDS, Clip, assign_folds, hold_out, without_unknown_voices
from phyloglot.models.speech.weights import Pretrained, files_of, pin
from phyloglot.pipelines.speech.encoding import Encoded, for_workers
from phyloglot.storage import Location, Work

if TYPE_CHECKING:
    from phyloglot.models.worker import Worker

FEWEST_WINDOWS = FOLDS


def language_label(language: str) -> str:
    return OTHER if name_key(language) == OTHER else language


def labelled_clips(corpus: Corpus) -> list[Clip]:
    audio = {recording.recording: recording.audio for recording in corpus.recordings}
    return [
        Clip(w.recording, audio[w.recording], w.start, language_label(w.language), w.speaker)
        for w in corpus.windows
        if w.anchor
    ]


def require_two_languages(sizes: Counter[str], source: Location | None, advice: str) -> None:
    """`sizes` are each language's windows of speech."""
    if sum(size >= FEWEST_WINDOWS for language, size in sizes.items() if language != OTHER) < 2:
        found = ", ".join(
            f"{language} {size if size < FEWEST_WINDOWS else 'enough'}" for language, size in sorted(sizes.items())
        )
        raise InputError(
            f"{source}: a classifier needs {FEWEST_WINDOWS} windows of speech in each of two languages. "
            f"There are: {found}. {advice}"
        )


def usable_clips(corpus: Corpus) -> list[Clip]:
    """The windows of speech that a split can place, in the languages that have enough of them."""
    clips = without_unknown_voices(labelled_clips(corpus))
    sizes = Counter(dict.fromkeys(map(language_label, corpus.languages), 0))
    sizes.update(clip.language for clip in clips)
    require_two_languages(sizes, corpus.folder, "See the messages in its recordings.csv.")
    return [clip for clip in clips if sizes[clip.language] >= FEWEST_WINDOWS]


def _note_set_aside(session: Session, corpus: Corpus) -> None:
    clips = labelled_clips(corpus)
    unknown = Counter(c.language for c in clips) - Counter(c.language for c in without_unknown_voices(clips))
    if unknown:
        counts = ", ".join(f"{language} {count}" for language, count in sorted(unknown.items()))
        session.output.note(f"Windows with no known speaker are set aside, to keep the voices apart: {counts}.")


def foresee(session: Session, settings: SpeechSettings) -> Pretrained:
    """Finds the encoder, and tells the session what training will need. A fault should not wait for ingestion."""
    encoder = read_speech_model(settings.model).encoder(settings.model) if settings.model else pin(settings.encoder)
    session.output.record["encoder"] = vars(encoder)
    session.trainers = (settings.fine_tune and settings.fine_tune.workers) or 0
    if encoder.is_folder:
        session.must_see([Location(encoder.name) / "config.json"])
    return encoder


def train_classifier(session: Session, corpus: Corpus, settings: SpeechSettings, seed: int) -> Location:
    """Returns the model's folder. Fine-tuning starts from the frozen model, and is measured against it."""
    clips, encoder, tuning = usable_clips(corpus), foresee(session, settings), settings.fine_tune
    _note_set_aside(session, corpus)
    sampled = sample_others(corpus, clips, settings.other, seed)
    depth = tuning.depth if tuning else None
    inputs = [astuple(clip) for clip in clips + sampled], astuple(encoder), depth, settings.other, seed
    frozen = Work.keyed(session.output.work, "classifier", 3, *inputs)
    tuned = Work.keyed(session.output.work, "fine-tuned", 1, frozen.key, tuning and tuning.model_dump())
    if not (tuned if tuning else frozen).done:
        encoded = Encoded(session, corpus.folder, clips + sampled, encoder, depth)
        job = _Training(clips, sampled, encoded, encoder, seed)
        if not frozen.done:
            loop = partial(job.probe, frozen, settings.other == "cleaned")
            train(session, "Training the language classifier", frozen, loop, "one machine")
        if tuning:
            loop = partial(job.fine_tune, frozen, tuned, corpus.folder, for_workers(session, encoder), tuning)
            train(session, "Fine-tuning the encoder", tuned, loop, "gpus", tuning.workers or 0)
    return (tuned if tuning else frozen).folder


class _Training:
    def __init__(
        self, clips: list[Clip], sampled: list[Clip], encoded: Encoded, encoder: Pretrained, seed: int
    ) -> None:
        self._clips, self._sampled, self._encoded, self._encoder, self._seed = clips, sampled, encoded, encoder, seed

    def _examples(self, tested: list[int], learned: list[int]) -> Examples:
        """With those of the sampled `other` windows whose numbers are given."""
        return Examples(self._clips, [self._sampled[n] for n in tested], np.isin(tested, learned))

    def _vectors(self, tested: list[int], layer: int) -> np.ndarray:
        return np.asarray(
            self._encoded.read(layer)[[*range(len(self._clips)), *(len(self._clips) + n for n in tested)]]
        )

    def _probe(self, examples: Examples, tested: list[int]) -> Probe:
        folds = assign_folds(examples.units, examples.labels, self._seed)
        read = partial(self._vectors, tested)
        return train_probe(read, self._encoded.layers, examples.labels, folds, examples.speakers, examples.learnable)

    def _cleaned(self, examples: Examples, probe: Probe) -> tuple[list[int], list[int]]:
        """The sampled windows that are not in an anchor's voice, and of those the ones in no taught language."""
        voices = np.split(self._encoded.read(min(VOICE_LAYER, self._encoded.layers)), [len(self._clips)])
        strange = ~in_anchors_voice(self._clips, self._sampled, *voices)
        cosines = probe.head.cosines(self._encoded.read(probe.layer)[len(self._clips) :])
        verdicts = examples.calibration(probe.held_out).judge(cosines)
        expected = {clip.audio: label for clip, label in zip(examples.clips, examples.labels, strict=True)}
        taught = sounds_taught(verdicts, np.array([expected.get(clip.audio, -1) for clip in self._sampled]))
        return np.flatnonzero(strange).tolist(), np.flatnonzero(strange & ~taught).tolist()

    def probe(self, work: Work, clean: bool, worker: "Worker") -> None:
        worker.show("choosing a layer")
        examples = self._examples([], [])
        probe = self._probe(examples, [])
        tested = learned = list(range(len(self._sampled)))
        if clean and self._sampled:
            tested, learned = self._cleaned(examples, probe)
        other = {"sampled": len(self._sampled), "in_another_voice": len(tested), "in_no_taught_language": len(learned)}
        if len(learned) < FEWEST_OTHERS:
            tested = learned = []
        else:
            examples = self._examples(tested, learned)
            probe = self._probe(examples, tested)
        everything = np.arange(len(examples.clips))
        shuffled = np.random.default_rng(self._seed).permutation(everything) % FOLDS
        at_random = Folded(self._vectors(tested, probe.layer), examples.labels, shuffled, examples.learnable).held_out()
        calibration = examples.calibration(probe.held_out)
        model = SpeechModel(examples.names, self._encoder, None, probe.layer, probe.head, {}, calibration)
        scores = {
            "tested_by": f"{FOLDS}-fold cross-validation",
            "random_split_accuracy": examples.accuracy(everything, at_random.argmax(axis=1)),
            "other": other,
        }
        self._write(work, model, examples, examples.learnable, everything, probe.nested, scores)
        if self._encoder.is_folder:  # another machine would lack it
            for file in files_of(source := Location(self._encoder.name)):
                (work / f"encoder/{file}").write(source / file)
        work.finish({"tested": tested, "learned": learned})

    def fine_tune(
        self, frozen: Work, work: Work, corpus: Location, weights: Pretrained, settings: FineTuning, worker: "Worker"
    ) -> None:
        from phyloglot.models.speech.encoder import load_encoder
        from phyloglot.models.speech.finetuning import FineTuner
        from phyloglot.models.speech.network import Classifier

        examples, before = self._examples(**frozen.result), read_speech_model(frozen.folder)
        clips, labels = examples.clips, examples.labels
        parts = hold_out(examples.units, labels, self._seed)
        parts[(parts != "test") & ~examples.learnable] = ""
        training, validation, test, familiar = (
            np.flatnonzero(parts == part) for part in ("train", "validation", "test", "familiar")
        )

        def read(number: int) -> np.ndarray:
            return np.asarray(read_windows(corpus / clips[number].audio, [clips[number].start])[0])

        def fitted(vectors: np.ndarray) -> Head:
            return Head.fit(Moments.of(vectors, labels[training], len(examples.names)))

        encoder = load_encoder(weights, settings.depth)
        classifier = Classifier(encoder, len(examples.names), settings.layers)
        if settings.head == "discriminant":
            at_top = self._vectors(frozen.result["tested"], self._encoded.layers)[training]
            classifier.start_from(fitted(at_top), at_top)
        tuner = FineTuner(worker, classifier, read, labels, settings, self._seed)
        tuner.fit(training, validation)
        worker.show("testing")
        vectors = tuner.vectors(np.arange(len(clips)))
        if worker.rank:
            return
        head = fitted(vectors[training])
        if settings.head == "linear":
            weight, bias = (tensor.detach().cpu().numpy() for tensor in classifier.head.parameters())
            head = replace(head, weight=weight, bias=bias)
        cosines = head.cosines(vectors)
        guesses = cosines.argmax(axis=1)
        if len(set(guesses[test])) == 1 < len(set(labels[test])):
            raise PhyloglotError(
                f"Fine-tuning collapsed: the model calls every test window {examples.names[guesses[test[0]]]}. "
                "Lower fine_tune.learning_rate, or train for more epochs."
            )
        with tempfile.TemporaryDirectory() as folder:
            encoder.model.save_pretrained(folder, save_original_format=False)
            (work / "encoder").write_folder(Location(folder))
        calibration = examples.calibration(cosines, np.isin(parts, ["validation", "test"]))
        shaped = _by_audio([clips[number] for number in sorted([*training, *familiar])])
        model = SpeechModel(
            examples.names, self._encoder, settings.model_dump(), len(encoder.layers), head, shaped, calibration
        )
        at_probe = self._vectors(frozen.result["tested"], before.layer)
        scores = {
            "tested_by": "a held-out test set",
            "random_split_accuracy": examples.accuracy(familiar, guesses[familiar]),
            "frozen_accuracy": examples.accuracy(test, fitted(at_probe[training]).guesses(at_probe[test])),
            "other": (frozen / "metrics.json").read_json()["other"],
        }
        self._write(
            work, model, examples, np.isin(parts, ["train", "familiar", "validation"]), test, cosines[test], scores
        )
        work.finish()

    def _write(
        self,
        work: Work,
        model: SpeechModel,
        examples: Examples,
        heard: np.ndarray,
        tested: np.ndarray,
        cosines: np.ndarray,
        scores: dict[str, Any],
    ) -> None:
        clips, verdicts = [examples.clips[n] for n in np.flatnonzero(heard)], model.calibration.judge(cosines)
        speakers = sorted({clip.speaker for clip in clips} - {""})
        replace(model, heard=_by_audio(clips), speakers=speakers, seed=self._seed).write(work.folder)
        (work / "metrics.json").write_json(examples.scores(tested, verdicts, self._seed) | scores)
        (work / "predictions.csv").write(examples.predictions(tested, verdicts))


def _by_audio(clips: list[Clip]) -> Windows:
    windows = defaultdict(list)
    for clip in clips:
        windows[clip.audio].append(clip.start)
    return windows
