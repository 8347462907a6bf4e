"""Learns where a programme puts its headlines, and tells them from logos, clocks, tickers and name cards."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from phyloglot.formats.study import Region
from phyloglot.models.anchors import texts
from phyloglot.models.anchors.captions import Line
from phyloglot.models.anchors.watching import Sample

LONG_LINE, SHORTEST_HEADLINE = 12, 7  # see `texts.length`
FIXTURE = 0.9  # of the samples
PAGE_SAMPLES = 5  # a ticker turns its page sooner than this, about 10 s, and a story lasts longer


def inside(line: Line, region: Region | None, sample: Sample) -> bool:
    across, down = (line.box[0] + line.box[2]) / 2 / sample.size[0], line.middle / sample.size[1]
    return region is None or (region[0] <= across <= region[2] and region[1] <= down <= region[3])


def without_fixtures(samples: Sequence[Sample]) -> dict[Sample, list[Line]]:
    """The lines of one person's samples, without the text that stays while other text comes and goes."""
    counts = Counter(line.text for sample in samples for line in sample.lines)
    common = [text for text, _ in counts.most_common(8)]
    variants = {text: {other for other in counts if texts.among(other, [text])} for text in common}
    lasting = [own for own in variants.values() if sum(counts[text] for text in own) >= FIXTURE * len(samples)]
    ignored = set().union(*lasting) | {text for text in counts if texts.length(text) < 4}
    shown = [{line.text for line in sample.lines} for sample in samples]
    busy = [seen for seen in shown if seen - ignored]
    fixtures = set()
    for own in lasting:
        # A lone story's headline also lasts, but gives way to the name card.
        gives_way = max(map(texts.length, own)) >= LONG_LINE and any(not own & seen for seen in busy)
        fixtures |= own if busy and not gives_way else set()
    return {sample: [line for line in sample.lines if line.text not in fixtures] for sample in samples}


def headlines(captions: dict[Sample, list[Line]], names: list[str], region: Region | None) -> dict[Sample, str]:
    """The headline in each of the anchors' samples: a line in the row where their largest long lines stand."""
    carded = {
        sample for sample, lines in captions.items() if any(texts.names(line.text, n) for line in lines for n in names)
    }
    uses = Counter(line for lines in captions.values() for line in lines)
    apart_from_card = {line for sample, lines in captions.items() if sample not in carded for line in lines}

    def possible(line: Line, sample: Sample) -> bool:
        titled = texts.ANCHOR_TITLE.search(line.text) and texts.length(line.text) < 2 * LONG_LINE
        card = (titled and line not in apart_from_card) or any(texts.names(line.text, name) for name in names)
        return (
            uses[line] > 1
            and texts.length(line.text) >= SHORTEST_HEADLINE
            and not card
            and inside(line, region, sample)
        )

    verdicts: dict[Line, bool] = {}
    for sample, lines in captions.items():
        verdicts |= {line: possible(line, sample) for line in lines if line not in verdicts}
    lines_of = {sample: [line for line in lines if verdicts[line]] for sample, lines in captions.items()}
    if not region:
        rows = _rows([line for lines in lines_of.values() for line in lines])
        sizes = {row: _size(row, lines_of) for row in rows if not _is_ticker(row, captions)}
        best = max(sizes, key=sizes.__getitem__, default=None)
        lines_of = {
            sample: [line for line in lines if best and line.shares_row(best)] for sample, lines in lines_of.items()
        }
    # What is only ever seen with the card and under it is the card's second line.
    return {
        sample: next((line.text for line in lines if line in apart_from_card or uses[line] > 3), "")
        for sample, lines in lines_of.items()
    }


def _rows(lines: list[Line]) -> list[Line]:
    """The commonest line of each row stands for it."""
    rows: list[Line] = []
    for line, _ in Counter(lines).most_common():
        if not any(line.shares_row(row) for row in rows):
            rows.append(line)
    return rows


def _size(row: Line, lines_of: dict[Sample, list[Line]]) -> tuple[bool, bool, float]:
    """Headlines are long, are there for a fair share of the time, and are the largest text that is both."""
    own = [line for lines in lines_of.values() for line in lines if line.shares_row(row)]
    long = np.median([texts.length(line.text) for line in own]) >= LONG_LINE
    return bool(long), len(own) > 0.2 * len(lines_of), float(np.median([line.height for line in own]))


def _is_ticker(row: Line, captions: dict[Sample, list[Line]]) -> bool:
    """A row of small text at the edge that is never empty and soon changes. One that scrolls was never read."""
    height = next(iter(captions)).size[1]
    if row.height > 0.065 * height or 0.12 < row.middle / height < 0.88:
        return False
    shown = [next((line.text for line in lines if line.shares_row(row)), "") for lines in captions.values()]
    if np.mean([bool(text) for text in shown]) < FIXTURE:
        return False
    pages = [len(list(page)) for text, page in groupby(shown) if text]
    return len(pages) > 3 and bool(np.median(pages) < PAGE_SAMPLES)
