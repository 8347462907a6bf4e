"""Smooths the verdicts on a recording's windows into spans of one language."""

from dataclasses import dataclass
from itertools import groupby
from statistics import NormalDist

import numpy as np

from phyloglot.formats.annotations import Span
from phyloglot.formats.corpus import OTHER, WINDOW_SECONDS
from phyloglot.models.speech.head import REFUSED, Verdicts

SWITCH = 0.75  # what a change of language costs, in the units of `Verdicts.evidence`
FLOOR_DEPTH = -NormalDist().inv_cdf(REFUSED)  # how far the floor lies below the mean of true windows
SHARED = 0.5  # of a window's variation comes from its speaker, and so does not average out
MIXED = 2.0  # a span's first or last window that lies this far below the next holds two languages
LEAST_EVIDENCE = -1.0  # below this a window is not trusted, whatever surrounds it


@dataclass(frozen=True)
class Tag:
    start: int
    language: str  # the best guess from this window alone
    confidence: float
    known: bool
    smoothed: str  # the label of its span: a language, `other`, or nothing for silence


def smooth(starts: list[int], sound: list[bool], verdicts: Verdicts, labels: list[str]) -> list[Tag]:
    """Takes windows in order of time. Silence, and a gap between windows, end a span."""
    names = [*labels, OTHER]
    evidence = np.column_stack([verdicts.evidence, np.zeros(len(starts))])
    smoothed = [""] * len(starts)
    for (_, heard), run in groupby(range(len(starts)), lambda i: (starts[i] - i * WINDOW_SECONDS, sound[i])):
        if heard:
            own = list(run)
            smoothed[own[0] : own[-1] + 1] = [names[state] for state in _convincing(evidence[own])]
    guesses, confidence, rows = verdicts.guesses.tolist(), verdicts.confidence.tolist(), evidence.tolist()

    def known(n: int) -> bool:
        span, height = smoothed[n], rows[n][guesses[n]]
        near = [other for other in (n - 1, n + 1) if 0 <= other < len(starts) and smoothed[other]]
        inside = [rows[other][guesses[n]] for other in near if smoothed[other] == span]
        mixed = len(near) > len(inside) > 0 and height < inside[0] - MIXED
        return span == names[guesses[n]] != OTHER and height > LEAST_EVIDENCE and not mixed

    return [Tag(start, names[guesses[n]], confidence[n], known(n), smoothed[n]) for n, start in enumerate(starts)]


def _convincing(evidence: np.ndarray) -> list[int]:
    """The best path, without the spans that fall short of a floor for their length.

    A span's mean varies less than one window, so it must lie higher for as many true spans to pass.
    """
    path: list[int] = []
    for state, run in groupby(_best_path(evidence)):
        length = len(list(run))
        floor = FLOOR_DEPTH * (1 - np.sqrt(SHARED + (1 - SHARED) / length))
        path += [state if evidence[len(path) : len(path) + length, state].mean() >= floor else -1] * length
    return path


def _best_path(evidence: np.ndarray) -> list[int]:
    """Viterbi's algorithm, with one cost for every change of state."""
    totals = evidence.copy()
    for step in range(1, len(totals)):
        totals[step] += np.maximum(totals[step - 1], totals[step - 1].max() - SWITCH)
    path = [int(totals[-1].argmax())]
    for before in totals[-2::-1]:
        path.append(path[-1] if before[path[-1]] >= before.max() - SWITCH else int(before.argmax()))
    return path[::-1]


def merged(tags: list[Tag]) -> list[Span]:
    runs = groupby(enumerate(tags), lambda pair: (pair[1].start - pair[0] * WINDOW_SECONDS, pair[1].smoothed))
    starts = ((label, [tag.start for _, tag in run]) for (_, label), run in runs if label)
    return [Span(own[0], own[-1] + WINDOW_SECONDS, label) for label, own in starts]
