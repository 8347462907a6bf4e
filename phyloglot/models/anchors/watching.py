"""Turns the pictures of one scene into what can be seen in each: faces, surroundings and captions."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from phyloglot.formats.study import IngestSettings
from phyloglot.models.anchors.captions import CaptionTracker, Line
from phyloglot.models.anchors.faces import Face, FaceReader, FaceTracker, jpeg
from phyloglot.models.anchors.ocr import load_engine
from phyloglot.models.anchors.scenes import Still, thumbnail

NEXT_SAMPLE = 4.5  # seconds within which one sample follows another with none left out


@dataclass(frozen=True, eq=False)
class Sample:
    time: float
    window: int
    size: tuple[int, int]  # width and height
    faces: list[Face]  # in the foreground, largest first
    scene: np.ndarray
    lines: list[Line]
    still: bytes = field(default=b"", repr=False)  # a small JPEG for the review page, in one sample of a window


class Watcher:
    def __init__(self, settings: IngestSettings) -> None:
        cv2.setNumThreads(1)  # every core has a watcher of its own
        self._faces, self._engine = FaceReader(), load_engine(settings)

    def watch(self, stills: list[Still]) -> list[Sample]:
        tracker = FaceTracker(self._faces)
        probes = min(4, 1 + len(stills) // 6)
        tried = [stills[len(stills) * (2 * number + 1) // (2 * probes)] for number in range(probes)]
        peopled = any(tracker.boxes(_grey(still.planes())) for still in tried)
        stills = stills if peopled else tried
        pictures = [still.planes() for still in stills]
        greys = list(map(_grey, pictures))
        boxes = list(map(tracker.boxes, greys))
        samples: list[Sample] = []
        captions = CaptionTracker(self._engine, greys).read(boxes)
        for still, planes, grey, own, lines in zip(stills, pictures, greys, boxes, captions, strict=True):
            faces = [tracker.face(grey, planes, box) for box in own[:3]]
            first = not samples or samples[-1].window != still.window
            small = jpeg(cv2.cvtColor(planes, cv2.COLOR_YUV2RGB_I420), grey.shape[1] // 3) if first else b""
            samples.append(Sample(still.time, still.window, grey.shape[::-1], faces, thumbnail(planes), lines, small))
        return samples


def _grey(planes: np.ndarray) -> np.ndarray:
    return planes[: len(planes) * 2 // 3]
