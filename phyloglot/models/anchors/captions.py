"""Reads the text in the pictures of one scene, and runs OCR only where something new has appeared."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from scipy.ndimage import find_objects, label

from phyloglot.models.anchors.faces import Box, crop, overlap
from phyloglot.models.anchors.ocr import Engine

CELL = 12  # pixels
EDGE = 50  # the least contrast of a letter's edge, of 255
CHANGE = 14  # the mean difference in a cell that has changed
SAME_TEXT = 0.85  # correlation, in every part of a line
SMALLEST_CAPTION = 3  # cells side by side
REMEMBERED = 16  # lines
TICKER_PAGES = 4


@dataclass(frozen=True)
class Line:
    box: Box
    text: str

    @property
    def height(self) -> int:
        return self.box[3] - self.box[1]

    @property
    def middle(self) -> float:
        return (self.box[1] + self.box[3]) / 2

    @property
    def width(self) -> int:
        return self.box[2] - self.box[0]

    def gap(self, other: Line) -> int:
        """The distance between the two boxes."""
        return sum(max(0, self.box[i] - other.box[i + 2], other.box[i] - self.box[i + 2]) for i in (0, 1))

    def shares_row(self, other: Line) -> bool:
        return (
            abs(self.middle - other.middle) < 0.5 * max(self.height, other.height) and self.height > 0.6 * other.height
        )


def _cells(picture: np.ndarray) -> np.ndarray:
    rows, columns = (side // CELL for side in picture.shape)
    return np.asarray(
        cv2.resize(picture[: rows * CELL, : columns * CELL], (columns, rows), interpolation=cv2.INTER_AREA)
    )


def _span(box: Box) -> tuple[slice, slice]:
    return slice(box[1] // CELL, -(-box[3] // CELL)), slice(box[0] // CELL, -(-box[2] // CELL))


def _strokes(grey: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.threshold(cv2.absdiff(grey, np.roll(grey, 2, axis=1)), EDGE, 255, cv2.THRESH_BINARY)[1])


def _restless(greys: list[np.ndarray]) -> np.ndarray:
    """For each picture, the cells whose strokes move three times running round it: tickers, hands and video walls."""
    strokes = pairwise(_strokes(grey) for grey in greys)
    changes = [_cells(one ^ other) > np.maximum(_cells(one & other), 8) for one, other in strokes]
    restless = np.zeros((len(greys), *_cells(greys[0]).shape), bool)
    for first in range(len(changes) - 2):
        running = (changes[first] & changes[first + 1] & changes[first + 2]).view(np.uint8)
        # The outer two pictures may be the last and the first of captions that stand.
        inner = slice(first + (first > 0), first + 3 + (first == len(changes) - 3))
        restless[inner] |= cv2.morphologyEx(running, cv2.MORPH_CLOSE, np.ones((1, 7), np.uint8)) > 0
    return restless


class _Known:
    """A line that has been read, and how it looks."""

    def __init__(self, line: Line, grey: np.ndarray) -> None:
        self.line = line
        self._parts, self._inked = self._parts_of(grey)

    def _parts_of(self, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Stretches of a few letters, each centred and of length 1, and whether each holds any."""
        count = max(1, self.line.width // (2 * self.line.height))
        small = cv2.resize(crop(grey, self.line.box), (32 * count, 16), interpolation=cv2.INTER_LINEAR)
        parts = small.T.reshape(count, -1).astype(np.float32)
        parts -= parts.mean(axis=1, keepdims=True)
        spread = np.linalg.norm(parts, axis=1, keepdims=True)
        return parts / (spread + 1), spread[:, 0] > 8 * np.sqrt(parts.shape[1])

    def stands(self, grey: np.ndarray) -> bool:
        """Every part must agree, since two headlines can share most of their words."""
        agreed = (self._parts_of(grey)[0] * self._parts).sum(axis=1)[self._inked]
        return bool(len(agreed) and agreed.min() > SAME_TEXT)


class CaptionTracker:
    def __init__(self, engine: Engine, greys: list[np.ndarray]) -> None:
        self._engine, self._greys = engine, greys
        self._known: list[_Known] = []  # the one that was on screen last comes last
        self._plain = np.zeros_like(greys[0])  # each place as it was when it last proved to hold no new text
        self._pages: Counter[int] = Counter()  # how often each row of cells has been filled with new text

    def read(self, faces: list[list[Box]]) -> list[list[Line]]:
        """Each picture's lines. Pictures with no face get none."""
        pictures = zip(self._greys, faces, _restless(self._greys), strict=True)
        found = [self._lines(grey, boxes, restless) if boxes else [] for grey, boxes, restless in pictures]
        tickers = self._paged_tickers()
        return [[line for line in lines if line.middle // CELL not in tickers] for lines in found]

    def _paged_tickers(self) -> list[int]:
        """Rows that keep filling with new text, while a larger long line stands in another."""
        lines, rows = [known.line for known in self._known], []
        for row in (row for row, pages in self._pages.items() if pages >= TICKER_PAGES):
            height = np.median([line.height for line in lines if line.middle // CELL == row])
            long = (line for line in lines if line.width > 5 * line.height and abs(line.middle // CELL - row) > 2)
            rows += [row - 1, row, row + 1] * any(line.height > 1.15 * height for line in long)
        return rows

    def _lines(self, grey: np.ndarray, faces: list[Box], restless: np.ndarray) -> list[Line]:
        standing = [known for known in self._known[-REMEMBERED:] if known.stands(grey)]
        self._known = [known for known in self._known if known not in standing] + standing
        lines = [known.line for known in standing]
        new = (_cells(_strokes(grey)) > 20) & ~restless & (_cells(cv2.absdiff(grey, self._plain)) > CHANGE)
        new[[row for row in self._paged_tickers() if 0 <= row < len(new)]] = False
        for box in (*faces, *(line.box for line in lines)):
            new[_span(box)] = False
        for top, bottom in _bands(new):
            filled: Counter[int] = Counter()
            for left, upper, right, lower in self._engine.boxes(grey[top:bottom]):
                box = left, upper + top, right, lower + top
                if right - left > lower - upper > 8 and new[_span(box)].any() and restless[_span(box)].mean() < 0.4:
                    lines.append(Line(box, self._engine.read(crop(grey, box))))
                    self._known.append(_Known(lines[-1], grey))
                    filled[int(lines[-1].middle // CELL)] += right - left
            self._pages.update(row for row, width in filled.items() if width > 0.5 * grey.shape[1])
            looked = np.zeros(grey.shape, bool)
            looked[top:bottom] = True
            for line in lines:
                crop(looked, line.box)[:] = False
            np.copyto(self._plain, grey, where=looked)
        # A line that has grown still matches its shorter self.
        widest = sorted((line for line in lines if line.text), key=lambda line: -line.width)
        return [line for n, line in enumerate(widest) if not any(overlap(line.box, other.box) for other in widest[:n])]


def _bands(cells: np.ndarray) -> list[tuple[int, int]]:
    """The rows of pixels round each run of cells that is long enough to be a caption."""
    runs = cv2.erode(cells.view(np.uint8), np.ones((1, SMALLEST_CAPTION), np.uint8), borderValue=0).any(axis=1)
    rows = np.convolve(runs, np.ones(5), "same") > 0
    return [(part.start * CELL, part.stop * CELL) for (part,) in find_objects(label(rows)[0])]
