"""Scores a classifier against a corpus or against corrected annotations, and draws samples to annotate."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from rapidfuzz import fuzz, process

from phyloglot.analysis.scores import accuracy_interval, calibration_error, classification_scores
from phyloglot.cluster.session import Session
from phyloglot.errors import InputError
from phyloglot.formats.annotations import (
    GUESSES,
    SUFFIXES,
    TIER,
    TO_ANNOTATE,
    Annotation,
    Span,
    linked_media,
    read_annotation,
)
from phyloglot.formats.corpus import OTHER, WINDOW_SECONDS
from phyloglot.formats.corrections import read_corpus
from phyloglot.formats.languages import name_key
from phyloglot.formats.sources import list_media
from phyloglot.formats.tables import to_csv
from phyloglot.models.speech.folder import SpeechModel, read_predictions, read_speech_model
from phyloglot.models.speech.splits import Clip, voice
from phyloglot.pipelines.speech.tagging import Media, Tagged, annotations, tag, tag_all
from phyloglot.pipelines.speech.training import labelled_clips
from phyloglot.storage import Location, to_json

CONTEXT = 15  # seconds on each side of a scored window that are tagged too, for the smoothing


@dataclass(frozen=True)
class _Answer:
    clip: Clip
    predicted: str
    confidence: float
    known: bool


def evaluate(
    session: Session, folder: Location, labels: Location, tier: str | None, media: Location | None, programme: str
) -> dict[str, Any]:
    """Writes and returns the scores. A window that the model learned from gets its held-out answer, or none."""
    model, notes = read_speech_model(folder), list[str]()
    if (labels / "corpus.json").is_file():
        clips = labelled_clips(read_corpus(labels))
        files = {clip.recording: labels / clip.audio for clip in clips}
    else:
        clips, files = _annotated(labels, tier, media, notes)
    heard = {(audio, start) for audio, starts in model.heard.items() for start in starts}
    starts: dict[str, set[int]] = defaultdict(set)
    for clip in clips:
        if (clip.audio, clip.start) not in heard:
            starts[clip.recording] |= set(range(clip.start - CONTEXT, clip.start + CONTEXT + 1, WINDOW_SECONDS))
    results = tag_all(session, folder, [Media(n, files[n], tuple(sorted(own))) for n, own in starts.items()], programme)
    audio = {one.media.name: one.audio for one in results}
    tags = {(one.media.name, t.start): t for one in results for t in one.tags}
    held_out, answers = read_predictions(folder), []
    counts: Counter[str] = Counter()
    for clip in (replace(clip, audio=clip.audio or audio[clip.recording]) for clip in clips):
        if (clip.audio, clip.start) not in heard:
            if found := tags.get((clip.recording, clip.start)):  # an annotation may run past the last whole window
                answers.append(_Answer(clip, found.language, found.confidence, found.known))
                counts["are by speakers that the model learned from"] += clip.speaker in model.speakers
                counts["are in recordings that the model learned from"] += clip.audio in model.heard
        elif row := held_out.get((clip.audio, clip.start)):
            answers.append(_Answer(clip, row["predicted"], float(row["confidence"]), row["known"] == "true"))
            counts["were trained on, and count with their answers from cross-validation"] += 1
        else:
            counts["were trained on, and are left out"] += 1
    notes += [f"{count} windows {fact}." for fact, count in counts.items() if count]
    if not answers:
        raise InputError("\n".join([f"{labels}: has no labelled {WINDOW_SECONDS} s window to score.", *notes]))
    scores = _scores(model, answers, notes)
    header = ["recording", "start", "language", "predicted", "confidence", "known"]
    rows = (
        (a.clip.recording, a.clip.start, a.clip.language, a.predicted, round(a.confidence, 4), a.known) for a in answers
    )
    session.output.write_all({"predictions.csv": to_csv(header, rows), "metrics.json": to_json(scores)})
    return scores


def _scores(model: SpeechModel, answers: list[_Answer], notes: list[str]) -> dict[str, Any]:
    """Accuracy is of the best guess, on windows in the model's languages. The rest should not be `known`."""
    numbers = {name_key(label): number for number, label in enumerate(model.labels) if label != OTHER}
    truth = np.array([numbers.get(name_key(answer.clip.language), -1) for answer in answers])
    guesses = np.array([model.labels.index(answer.predicted) for answer in answers])
    known, taught, hits = np.array([answer.known for answer in answers]), truth >= 0, truth == guesses
    untaught = Counter(answer.clip.language for answer, own in zip(answers, taught, strict=True) if not own)
    for label, count in sorted(untaught.items()):
        near = process.extractOne(label, model.labels, scorer=fuzz.ratio, processor=name_key, score_cutoff=75)
        hint = f" Was {near[0]!r} meant?" if near and name_key(near[0]) != name_key(label) else ""
        notes.append(f"{count} windows labelled {label!r} are in none of the model's languages.{hint}")

    def share(flags: np.ndarray) -> float | None:
        return float(flags.mean()) if len(flags) else None

    scores: dict[str, Any] = {"n": 0, "accuracy": None}
    if taught.any():
        units = np.array([voice(a.clip) or a.clip.recording for a in answers])[taught]
        confidence = np.array([answer.confidence for answer in answers])
        scores = classification_scores(truth[taught], guesses[taught], model.labels) | {
            "accuracy_interval": accuracy_interval(hits[taught], units.tolist(), 0) if len(set(units)) > 1 else None,
            "calibration_error": calibration_error(confidence[taught], hits[taught]),
        }
    return scores | {
        "known_precision": share(hits[known]),
        "known_recall": share((hits & known)[taught]),
        "untaught": dict(sorted(untaught.items())),
        "untaught_rejected": share(~known[~taught]),
        "notes": notes,
    }


def _annotated(
    labels: Location, tier: str | None, media: Location | None, notes: list[str]
) -> tuple[list[Clip], dict[str, Location]]:
    """A recording's ELAN and Praat files are one annotation: whichever of them a person has changed."""
    folder, names = (labels, labels.files()) if labels.is_folder() else (labels.parent, [labels.name])
    twins = defaultdict(list)
    for path in map(PurePosixPath, names):
        if path.suffix.lower() in SUFFIXES and not any(part.startswith(".") for part in path.parts):
            twins[str(path.with_suffix(""))].append(folder / str(path))
    if not twins:
        raise InputError(f"{labels}: is neither a corpus nor ELAN or Praat files")
    checked: dict[str, dict[int, str]] = {}
    files: dict[str, Location] = {}
    partly = []
    for name, sources in twins.items():
        read = [read_annotation(source, tier) for source in sources]
        if any(map(_checked, read)):  # only then is its recording needed, which may have an offset of its own
            files[name] = _recording(sources[0], name, media)
            read = [read_annotation(source, tier, files[name]) for source in sources]
        found = [own for own in map(_checked, read) if own]
        if any(own != found[0] for own in found):
            raise InputError(f"{sources[0]} and {sources[1].name} were both edited, and differ. Remove one.")
        checked |= {name: found[0]} if found else {}
        if all(own.guesses for own in read):
            partly.append(f"{name} up to {max(found[0]) + WINDOW_SECONDS} s" if found else f"none of {name}")
    if partly:
        notes.append(
            f"After its last correction a file is as the classifier wrote it, so this counts {', '.join(partly)}. "
            f"Delete the {GUESSES} tier of each file that has been checked to its end."
        )
    for file, count in Counter(files.values()).items():
        if count > 1:
            names = [name for name, own in files.items() if own == file]
            raise InputError(f"{labels}: {' and '.join(names)} would both be scored against {file}. Keep one for each.")
    return [Clip(name, "", start, label, "") for name, own in checked.items() for start, label in own.items()], files


def _checked(annotation: Annotation) -> dict[int, str]:
    """The windows' labels, as far as a person is known to have come."""
    labels = _window_labels(annotation.spans)
    if annotation.guesses is None:
        return labels
    guessed = _window_labels(annotation.guesses)
    last = max(
        (start for start, label in labels.items() if name_key(guessed.get(start, "")) != name_key(label)), default=-1
    )
    return {start: label for start, label in labels.items() if start <= last}


def _recording(source: Location, name: str, media: Location | None) -> Location:
    """The one that the ELAN file links to, else the one with the annotation's name, in `media` or beside it."""
    stem = PurePosixPath(name).name
    if media and media.is_file():
        return media
    if not media and (elan := source.parent / f"{stem}.eaf").is_file():
        for link in linked_media(elan):
            if link.is_file():
                return link
    listed = list_media([media]) if media else list_media([source.parent], may_be_empty=True)
    for wanted in (name, stem):
        found = [file for own, file in listed.items() if wanted in (own, str(PurePosixPath(own).with_suffix("")))]
        if len(found) > 1:
            raise InputError(f"{source}: could belong to {' or '.join(map(str, found))}. Name one with --media.")
        if found:
            return found[0]
    raise InputError(f"{source}: found no recording called {stem}. Name it or its folder with --media.")


def _window_labels(spans: list[Span]) -> dict[int, str]:
    """A window has a label that covers half of it, unless another covers more than a tenth."""
    covered: dict[int, Counter[str]] = defaultdict(Counter)
    spellings: dict[str, str] = {}
    for start, end, label in spans:
        for first in range(int(start // WINDOW_SECONDS) * WINDOW_SECONDS, int(np.ceil(end)), WINDOW_SECONDS):
            seconds: Any = min(end, first + WINDOW_SECONDS) - max(start, first)
            covered[first][spellings.setdefault(name_key(label), label)] += seconds
    return {
        first: label
        for first, own in sorted(covered.items())
        for label, seconds in own.most_common(1)
        if seconds >= WINDOW_SECONDS / 2 and own.total() - seconds <= WINDOW_SECONDS / 10
    }


def draw_sample(
    session: Session, folder: Location, files: dict[str, Location], size: int, seed: int, programme: str
) -> tuple[int, list[Tagged]]:
    """Writes annotation files that mark random windows with sound. They hide the model's guesses, which would sway."""
    heard = {audio: set(starts) for audio, starts in read_speech_model(folder).heard.items()}
    results = tag(session, folder, [Media(name, file, ()) for name, file in files.items()], programme)
    windows = [
        (one.media.name, number * WINDOW_SECONDS)
        for one in results
        for number, sound in enumerate(one.sound)
        if sound and number * WINDOW_SECONDS not in heard.get(one.audio, ())
    ]
    spans = defaultdict(list)
    for number in sorted(np.random.default_rng(seed).permutation(len(windows))[:size]):
        name, start = windows[number]
        spans[name].append(Span(start, start + WINDOW_SECONDS, TO_ANNOTATE))
    output = session.output
    output.write_all(annotations(results, {name: {TIER: own} for name, own in spans.items()}, output.folder))
    return min(size, len(windows)), results
