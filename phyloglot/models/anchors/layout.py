"""Learns where a programme puts its headlines, and tells them from logos, clocks, tickers and name cards."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from phyloglot.formats.study import Region
from phyloglot.models.anchors import texts
from phyloglot.models.anchors.captions import Line
from phyloglot.models.anchors.watching import NEXT_SAMPLE, Sample

LONG_LINE = 12  # see `texts.length`
ALWAYS = 0.9  # of the samples
SMALL_TEXT = 0.055  # of the picture's height
CHANGING = 1.5  # how much larger than a row that changes with the stories a row must be, if it never does


def inside(line: Line, region: Region | None, sample: Sample) -> bool:
    across, down = (line.box[0] + line.box[2]) / 2 / sample.size[0], line.middle / sample.size[1]
    return region is None or (region[0] <= across <= region[2] and region[1] <= down <= region[3])


def headlines(samples: Sequence[Sample], names: list[str], region: Region | None) -> dict[Sample, str]:
    """The headline in each of the anchors' samples: the line in the row of their largest changing text."""
    if not samples:
        return {}
    showing: dict[Line, list[Sample]] = defaultdict(list)
    for sample in samples:
        for line in sample.lines:
            showing[line].append(sample)
    cards = _cards(showing, names, len(samples))
    possible = [
        line
        for line, own in showing.items()
        if len(own) > 1 and line not in cards and texts.could_be_headline(line.text) and inside(line, region, own[0])
    ]
    rows = [_Row(lines, showing, samples) for lines in _grouped(possible, showing)]
    rows = [
        row for row in rows if row.holds_stories and not row.is_ticker(rivals=sum(r.holds_stories for r in rows) > 1)
    ]
    best = max(rows, key=lambda row: row.height * (CHANGING if row.wordings > 1 else 1), default=None)
    chosen = set(possible if region else best.lines if best else ())
    return {sample: next((line.text for line in sample.lines if line in chosen), "") for sample in samples}


def _cards(showing: dict[Line, list[Sample]], names: list[str], samples: int) -> set[Line]:
    """The lines with an anchor's name or title, and the smaller ones that come and go right beside them."""
    cards = [
        line for line in showing if texts.is_title(line.text) or any(texts.names(line.text, name) for name in names)
    ]
    carded = {sample for card in cards for sample in showing[card]}
    return set(cards) | {
        line
        for line, own in showing.items()
        if carded.issuperset(own)
        and 2 * len(carded) < samples
        and any(line.height < 1.15 * card.height and line.gap(card) < 0.3 * card.height for card in cards)
    }


def _grouped(lines: list[Line], showing: dict[Line, list[Sample]]) -> list[list[Line]]:
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: -len(showing[line])):
        near = [row for row in rows if line.shares_row(row[0])]
        if near:
            min(near, key=lambda row: abs(row[0].middle - line.middle)).append(line)
        else:
            rows.append([line])
    return rows


class _Row:
    def __init__(self, lines: list[Line], showing: dict[Line, list[Sample]], samples: Sequence[Sample]) -> None:
        wording = texts.wordings([line.text for line in lines])
        self._shown: dict[Sample, set[str]] = {sample: set() for sample in samples}
        for line in lines:
            for sample in showing[line]:
                self._shown[sample].add(wording[line.text])
        # A tag stays beside one headline after another.
        company: dict[str, set[frozenset[str]]] = defaultdict(set)
        for shown in self._shown.values():
            for text in shown if len(shown) > 1 else ():
                company[text].add(frozenset(shown - {text}))
        self.lines = [line for line in lines if len(company[wording[line.text]]) < 2] or lines
        self.wordings = len({wording[line.text] for line in self.lines})
        self.height = float(np.median([line.height for line in self.lines])) / samples[0].size[1]
        self._high = lines[0].middle < samples[0].size[1] / 2
        self._at_edge = not 0.12 < lines[0].middle / samples[0].size[1] < 0.88
        self._never_empty = np.mean([bool(shown) for shown in self._shown.values()]) >= ALWAYS

    @property
    def holds_stories(self) -> bool:
        """One text alone must be long, and if it never leaves, too large and too low for a programme's title."""
        long = texts.length(self.lines[0].text) >= LONG_LINE
        return self.wordings > 1 or (long and not (self._never_empty and (self.height < SMALL_TEXT or self._high)))

    def is_ticker(self, rivals: bool) -> bool:
        """It is never empty, and turns its pages in the middle of shots. One that scrolls was never read."""
        steps = pairwise(self._shown.items())
        turns = Counter(b.time - a.time < NEXT_SAMPLE for (a, old), (b, new) in steps if old and new and not old & new)
        hurried = turns[True] > max(4, len(self._shown) / 5)  # no story is this short
        like_one = rivals or hurried or self._at_edge or self.height < SMALL_TEXT
        return bool(self._never_empty and like_one and turns[True] > 1 and 2 * turns[True] >= turns[False])
