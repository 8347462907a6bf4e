"""Turns a recording's pictures into what can be seen in each: a face, its surroundings and the captions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from phyloglot.models.anchors.captions import CAPTIONS_FROM, CaptionReader, Line
from phyloglot.models.anchors.faces import STILL_THERE, Box, Face, FaceReader, crop, likeness

SAME_TEXT = 0.95  # correlation of a line with itself a picture earlier
BYSTANDER = 0.6  # a face under this share of the largest one's width is taken for a picture in the set
SAME_SCENE = 18  # median difference in colour, of 255


@dataclass(frozen=True)
class Sample:
    time: float
    face: Face | None  # None unless exactly one person is in the foreground
    scene: np.ndarray  # a thumbnail of the picture above the captions
    lines: list[Line]  # text that stands still, so neither a ticker nor a running clock


@dataclass
class _Seen:
    time: float
    picture: np.ndarray
    grey: np.ndarray


def same_scene(one: np.ndarray, other: np.ndarray) -> bool:
    """True if most of the background agrees; an inset picture may change."""
    return bool(np.median(np.abs(one.astype(int) - other).max(axis=2)) < SAME_SCENE)


class Watcher:
    """Runs the networks only on what has changed since they last looked."""

    def __init__(self) -> None:
        self.faces, self.captions = FaceReader(), CaptionReader()

    def watch(self, pictures: Iterable[tuple[float, np.ndarray]]) -> Iterator[tuple[Sample, np.ndarray]]:
        """Yields each picture with its sample."""
        face: Face | None = None
        described: np.ndarray | None = None
        known: list[tuple[Line, np.ndarray]] = []
        for before, now, after in _with_neighbours(pictures):
            boxes = self.faces.boxes(now.grey)
            widths = [right - left for left, _, right, _ in boxes]
            if not boxes or (len(boxes) > 1 and widths[1] > BYSTANDER * widths[0]):
                face = None
            elif not (
                face
                and described is not None
                and _overlap(face.box, boxes[0])
                and likeness(now.grey, described, face.box, 12) > STILL_THERE
            ):
                face, described = self.faces.describe(now.picture, boxes[0]), now.grey
            if face:
                known = self._still_lines(now, [seen.grey for seen in (before, after) if seen], known)
            scene = cv2.resize(
                now.picture[: int(len(now.picture) * CAPTIONS_FROM)], (16, 6), interpolation=cv2.INTER_AREA
            )
            yield Sample(now.time, face, scene, [line for line, _ in known if face and line.text]), now.picture

    def _still_lines(
        self, now: _Seen, neighbours: list[np.ndarray], known: list[tuple[Line, np.ndarray]]
    ) -> list[tuple[Line, np.ndarray]]:
        def stands(box: Box, other: np.ndarray) -> bool:
            return other.shape == now.grey.shape and likeness(now.grey, other, box, 1) > SAME_TEXT

        lines = []
        for box in self.captions.boxes(now.picture):
            if any(stands(box, grey) for grey in neighbours):
                read = next(
                    ((line, grey) for line, grey in known if _overlap(line.box, box) and stands(box, grey)), None
                )
                lines.append(read or (Line(box, self.captions.read(crop(now.picture, box))), now.grey))
        return lines


def _overlap(one: Box, other: Box) -> bool:
    """True if the boxes share most of the smallest box round both."""
    shared = [min(one[i + 2], other[i + 2]) - max(one[i], other[i]) for i in (0, 1)]
    spanned = [max(one[i + 2], other[i + 2]) - min(one[i], other[i]) for i in (0, 1)]
    return min(shared) > 0 and shared[0] * shared[1] > 0.5 * spanned[0] * spanned[1]


def _with_neighbours(
    pictures: Iterable[tuple[float, np.ndarray]],
) -> Iterator[tuple[_Seen | None, _Seen, _Seen | None]]:
    before = now = None
    for time, picture in pictures:
        after = _Seen(time, picture, cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
        if now:
            yield before, now, after
        before, now = now, after
    if now:
        yield before, now, None
