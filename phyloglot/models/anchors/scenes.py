"""Sorts a recording's pictures into scenes, so that the networks look only at those that could be a studio."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import cv2
import numpy as np

from phyloglot.formats.media import Picture

SAME_SCENE = 14  # the median difference of two thumbnails, of 255
REMEMBERED = 200  # scenes; those seen longest ago are forgotten, short ones first
OPENING_SECONDS = 20
# An anchor has more screen time than any one shot of footage. In pictures, of which there are 0.4 a second:
ALWAYS_INSPECTED = 10
LONGEST_SCENES, MORE_AN_HOUR = 8, 12
SHARD_PICTURES = 200


@dataclass(frozen=True)
class Still:
    time: float
    window: int
    jpeg: bytes  # of the YUV planes, taken as one grey picture

    def planes(self) -> np.ndarray:
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))


def thumbnail(planes: np.ndarray) -> np.ndarray:
    """The upper three quarters of a picture in 16 x 7 cells, as plane x cell. Colour is doubled to match brightness."""
    height, width = len(planes) * 2 // 3, planes.shape[1]
    parts = [planes[:height:4, ::4], *planes[height:].reshape(2, height // 2, width // 2)[:, ::2, ::2]]
    cells = [cv2.resize(part[: len(part) * 3 // 4], (16, 7), interpolation=cv2.INTER_AREA) for part in parts]
    return np.array(cells, np.int16).reshape(3, -1) * np.array([[1], [2], [2]], np.int16)


def agreement(thumbnails: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The share of cells that agree. Over a half is one scene, whatever its person or inset picture."""
    return np.asarray((np.abs(thumbnails - other).max(axis=-2) < SAME_SCENE).mean(axis=-1))


class Survey:
    """Takes pictures in order, and keeps those that belong to a scene on a `scratch` file."""

    def __init__(self, scratch: IO[bytes]) -> None:
        cv2.setNumThreads(1)
        self._scratch = scratch
        self._scenes: list[list[tuple[float, int, int, int]]] = []  # each picture's time, window, offset and size
        self._recent: list[list[tuple[float, int, int, int]]] = []
        self._thumbnails = np.zeros((REMEMBERED, 3, 16 * 7), np.int16)
        self._waiting: Picture | None = None  # the first of a new scene, worth keeping only if the next agrees

    def add(self, picture: Picture) -> None:
        small, waiting = thumbnail(picture.planes), self._waiting
        shares = agreement(self._thumbnails[: len(self._recent)], small)
        self._waiting = None
        if len(shares) and shares.max() > 0.5:
            self._keep(self._recent[shares.argmax()], picture)
        elif not self._scenes:
            self._keep(self._open_scene(small), picture)
        elif waiting and agreement(thumbnail(waiting.planes), small) > 0.5:
            scene = self._open_scene(small)
            self._keep(scene, waiting)
            self._keep(scene, picture)
        else:
            self._waiting = picture

    def _open_scene(self, small: np.ndarray) -> list[tuple[float, int, int, int]]:
        self._scenes.append([])
        place = len(self._recent)
        if place < REMEMBERED:
            self._recent.append(self._scenes[-1])
        else:
            place = min(range(REMEMBERED), key=lambda i: self._recent[i][-1][0] + 60 * min(len(self._recent[i]), 30))
            self._recent[place] = self._scenes[-1]
        self._thumbnails[place] = small
        return self._scenes[-1]

    def _keep(self, scene: list[tuple[float, int, int, int]], picture: Picture) -> None:
        jpeg = cv2.imencode(".jpg", picture.planes, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
        scene.append((picture.time, picture.window, self._scratch.tell(), self._scratch.write(jpeg.data)))

    def _plan(self) -> list[list[tuple[float, int, int, int]]]:
        hours = max((scene[-1][0] for scene in self._scenes), default=0) / 3600
        chosen = (
            scene
            for rank, scene in enumerate(sorted(self._scenes, key=len, reverse=True))
            if rank < LONGEST_SCENES + MORE_AN_HOUR * hours
            or len(scene) >= ALWAYS_INSPECTED
            or scene[0][0] < OPENING_SECONDS
        )
        parts = ((scene, -(-len(scene) // SHARD_PICTURES)) for scene in chosen)
        return [
            scene[len(scene) * i // count : len(scene) * (i + 1) // count]
            for scene, count in parts
            for i in range(count)
        ]

    def shards(self) -> tuple[int, Iterator[list[Still]]]:
        """How many shards there are to inspect, and each one's pictures, which are all of one scene."""

        def read(time: float, window: int, offset: int, size: int) -> Still:
            self._scratch.seek(offset)
            return Still(time, window, self._scratch.read(size))

        plan = self._plan()
        return len(plan), ([read(*entry) for entry in shard] for shard in plan)
