"""Keeps the voices that a classifier is tested on apart from those it learned from."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

FOLDS = 5
FAMILIAR_EVERY = 16


@dataclass(frozen=True)
class Clip:
    """A window of speech in a known language."""

    recording: str
    audio: str
    start: int
    language: str
    speaker: str


def voice(clip: Clip) -> str:
    """A name is one person in all languages. A number such as `speaker 1` starts again in each."""
    name = clip.speaker.casefold()
    return (
        f"{name} of {clip.language}"
        if re.fullmatch(r"(speaker|spk|sp?|anchor|[fm]|(fe)?male)?[ _-]?\d+", name)
        else name
    )


def without_unknown_voices(clips: list[Clip]) -> list[Clip]:
    """A window with no speaker may be in any of the named voices, so a split by speaker has no side for it.

    A language keeps such windows, and is not split by speaker, if they are most of it or the rest cannot be split.
    """
    sizes, named = Counter(clip.language for clip in clips), defaultdict(list)
    for clip in clips:
        if clip.speaker:
            named[clip.language].append(clip.speaker.casefold())
    by_speaker = {
        language
        for language, speakers in named.items()
        if len(set(speakers)) > 1 and len(speakers) >= max(FOLDS, sizes[language] / 2)
    }
    return [clip for clip in clips if clip.speaker or clip.language not in by_speaker]


def split_units(clips: list[Clip]) -> tuple[list[str], dict[str, str]]:
    """Each clip's unit, which stays on one side of every split, and each language's kind of unit.

    The unit is the speaker; failing two known speakers, the recording; failing two recordings, a fifth of the time.
    """
    by_language = defaultdict(list)
    for clip in clips:
        by_language[clip.language].append(clip)
    units: dict[Clip, str] = {}
    kinds = {}
    for language, own in by_language.items():
        speakers = {clip.speaker.casefold() for clip in own}
        if len(speakers) > 1 and "" not in speakers:
            kinds[language] = "speaker"
            units |= {clip: f"speaker {voice(clip)}" for clip in own}
        elif len({clip.audio for clip in own}) > 1:
            kinds[language] = "recording"
            units |= _recording_units(own) if len(speakers) > 1 else {clip: clip.audio for clip in own}
        else:
            kinds[language] = "time"
            in_order = sorted(own, key=lambda clip: clip.start)
            units |= {clip: f"{clip.audio} {place * FOLDS // len(own)}" for place, clip in enumerate(in_order)}
    return [units[clip] for clip in clips], kinds


def _recording_units(clips: list[Clip]) -> dict[Clip, str]:
    """Recordings that have one named speaker throughout stay with that speaker's others."""
    voices = defaultdict(set)
    for clip in clips:
        voices[clip.audio].add(voice(clip))
    return {
        clip: f"speaker {voice(clip)}" if clip.speaker and len(voices[clip.audio]) == 1 else clip.audio
        for clip in clips
    }


def _contents(units: list[str], labels: np.ndarray, seed: int) -> dict[str, Counter[int]]:
    """Each unit's clips by language, largest unit first; the seed breaks ties."""
    contents: dict[str, Counter[int]] = defaultdict(Counter)
    for unit, label in zip(units, labels, strict=True):
        contents[unit][label] += 1
    shuffled = np.random.default_rng(seed).permutation(sorted(contents))
    return {str(unit): contents[unit] for unit in sorted(shuffled, key=lambda unit: -contents[unit].total())}


def assign_folds(units: list[str], labels: np.ndarray, seed: int) -> np.ndarray:
    """Spreads each language's units over the folds as evenly as their sizes allow."""
    load = np.zeros((FOLDS, labels.max() + 1))
    folds = {}
    for unit, languages in _contents(units, labels, seed).items():
        folds[unit] = np.lexsort((load.sum(axis=1), load[:, list(languages)].sum(axis=1)))[0]
        load[folds[unit], list(languages)] += list(languages.values())
    return np.array([folds[unit] for unit in units])


def hold_out(units: list[str], labels: np.ndarray, seed: int) -> np.ndarray:
    """Marks each clip train, validation or test. Every language keeps a unit to train on.

    A few random clips of the training units are marked familiar: they show what a random split would score.
    """
    contents = _contents(units, labels, seed)
    totals = np.bincount(labels)
    left = Counter(label for languages in contents.values() for label in languages)
    parts: dict[str, str] = {}
    # Voices are what training lacks most, so few are held out, and validation leaves a language at least two.
    for part, share, spared in (("test", 0.15, 1), ("validation", 0.1, 2)):
        wanted = share * totals
        for label in range(len(totals)):
            while wanted[label] > share * totals[label] / 2:
                free = (u for u, own in contents.items() if label in own and u not in parts)
                free = (unit for unit in free if all(left[other] > spared for other in contents[unit]))
                if not (unit := min(free, key=lambda unit: abs(contents[unit][label] - wanted[label]), default="")):
                    break
                parts[unit] = part
                wanted[list(contents[unit])] -= list(contents[unit].values())
                left.subtract(list(contents[unit]))
    marks, rng = np.array([parts.get(unit, "train") for unit in units], "U10"), np.random.default_rng(seed)
    for label in range(len(totals)):
        own = rng.permutation(np.flatnonzero((marks == "train") & (labels == label)))
        marks[own[: len(own) // FAMILIAR_EVERY]] = "familiar"
    return marks
