"""Finds and describes faces with the networks of `face_recognition`."""

import importlib.util
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import cv2
import dlib
import numpy as np

Box = tuple[int, int, int, int]  # left, top, right, bottom

DETECTOR_SIZE = 70  # pixels; the smallest face that dlib finds
SMALLEST_FACE = 0.08  # of the picture's height
BYSTANDER = 0.6  # a face under this share of the largest one's size is an interpreter or a picture in the set
SAME_LOOK = 0.95  # correlation with a face that has been described
CHANGED_CELLS = 5  # of 32 x 18; fewer than a person who enters or leaves would change


@dataclass(frozen=True, eq=False)
class Face:
    box: Box
    descriptor: np.ndarray
    portrait: bytes = field(default=b"", repr=False)  # JPEG


class FaceReader:
    def __init__(self) -> None:
        # The weights package cannot be imported with current setuptools.
        spec = importlib.util.find_spec("face_recognition_models")
        assert spec and spec.origin
        weights = Path(spec.origin).parent / "models"
        self._detect = dlib.get_frontal_face_detector()
        self._landmarks = dlib.shape_predictor(str(weights / "shape_predictor_5_face_landmarks.dat"))
        self._network = dlib.face_recognition_model_v1(str(weights / "dlib_face_recognition_resnet_model_v1.dat"))

    def boxes(self, grey: np.ndarray, smallest: float) -> list[Box]:
        """The faces in the foreground, largest first. The time grows as `smallest`, in pixels, falls."""
        scale, (height, width) = DETECTOR_SIZE / smallest, grey.shape
        scaled = cv2.resize(
            grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR if scale > 0.5 else cv2.INTER_AREA
        )
        found = sorted(self._detect(scaled), key=lambda rectangle: -rectangle.area())
        sides = (
            np.array([r.left(), r.top(), r.right(), r.bottom()]) / scale
            for r in found
            if r.width() > BYSTANDER * found[0].width()
        )
        return [tuple(side.clip(0, [width, height] * 2).astype(int).tolist()) for side in sides]

    def describe(self, picture: np.ndarray, box: Box) -> Face:
        landmarks = self._landmarks(picture, dlib.rectangle(*box))
        descriptor = np.array(self._network.compute_face_descriptor(picture, landmarks), dtype=np.float32)
        return Face(box, descriptor, jpeg(crop(picture, box, margin=(box[2] - box[0]) // 2), 240))

    def in_photo(self, image: bytes) -> list[Face]:
        picture = cv2.imdecode(np.frombuffer(image or b" ", np.uint8), cv2.IMREAD_COLOR_RGB)
        if picture is None:
            return []
        boxes = self.boxes(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), SMALLEST_FACE * len(picture))
        return [self.describe(picture, box) for box in boxes]


class FaceTracker:
    """Follows the faces in the pictures of one scene, and runs the networks only on what it has not seen."""

    def __init__(self, reader: FaceReader) -> None:
        self._reader = reader
        self._searched: list[tuple[np.ndarray, list[Box]]] = []
        self._described: list[tuple[np.ndarray, Face]] = []
        self._size = 0  # of the last face that was found

    def boxes(self, grey: np.ndarray) -> list[Box]:
        small = cv2.resize(grey[::2, ::2], (32, 18), interpolation=cv2.INTER_AREA)
        for earlier, boxes in reversed(self._searched):
            if np.count_nonzero(cv2.absdiff(small, earlier) > 20) < self._changed_cells(boxes, len(grey)):
                return boxes
        smallest = SMALLEST_FACE * len(grey)
        expected = max(smallest, BYSTANDER * self._size)
        boxes = self._reader.boxes(grey, expected) or (
            self._reader.boxes(grey, smallest) if expected > smallest else []
        )
        self._size = boxes[0][2] - boxes[0][0] if boxes else 0
        self._searched.append((small, boxes))
        return boxes

    @staticmethod
    def _changed_cells(boxes: list[Box], height: int) -> float:
        """A newcomer who is no bystander changes at least half as many cells as the present face covers."""
        return max(CHANGED_CELLS, ((boxes[0][3] - boxes[0][1]) * 18 / height) ** 2 / 2 if boxes else 0)

    def face(self, grey: np.ndarray, planes: np.ndarray, box: Box) -> Face:
        @cache
        def scaled(size: int, margin: int) -> np.ndarray:
            return cv2.resize(crop(grey, box, margin), None, fx=32 / size, fy=32 / size, interpolation=cv2.INTER_AREA)

        size = box[2] - box[0]
        for place, (look, face) in enumerate(self._described):
            # The detector's boxes grow in steps, so the face is compared at the scale of the earlier one.
            earlier = face.box[2] - face.box[0]
            if 0.7 < earlier / size < 1.4 and likeness(scaled(earlier, size // 3), look) > SAME_LOOK:
                self._described.insert(0, self._described.pop(place))
                return face if overlap(face.box, box) else Face(box, face.descriptor, face.portrait)
        face = self._reader.describe(cv2.cvtColor(planes, cv2.COLOR_YUV2RGB_I420), box)
        self._described.insert(0, (scaled(size, 0), face))
        return face


def crop(picture: np.ndarray, box: Box, margin: int = 0) -> np.ndarray:
    left, top, right, bottom = box
    return picture[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]


def likeness(picture: np.ndarray, part: np.ndarray) -> float:
    """The best correlation of `part` with any place in `picture`."""
    fits = part.size and picture.shape[0] >= part.shape[0] and picture.shape[1] >= part.shape[1]
    return float(cv2.matchTemplate(picture, part, cv2.TM_CCOEFF_NORMED).max()) if fits else 0.0


def overlap(one: Box, other: Box) -> bool:
    """True if either box holds the middle of the other."""
    return any(
        a[0] < (b[0] + b[2]) / 2 < a[2] and a[1] < (b[1] + b[3]) / 2 < a[3] for a, b in ((one, other), (other, one))
    )


def jpeg(picture: np.ndarray, width: int) -> bytes:
    scale = width / picture.shape[1]
    scaled = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR)
    return cv2.imencode(".jpg", cv2.cvtColor(scaled, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
