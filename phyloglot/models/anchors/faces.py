"""Finds and describes faces with the networks of `face_recognition`."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path

import cv2
import dlib
import numpy as np

Box = tuple[int, int, int, int]  # left, top, right, bottom

# dlib's usual 0.6 takes half of all pairs of Taiwanese faces for one person; 0.38 takes under 0.4% of them.
SAME_FACE = 0.38
STILL_THERE = 0.9  # correlation with the picture in which the face was last described


@dataclass(frozen=True)
class Face:
    box: Box
    descriptor: np.ndarray

    def matches(self, other: "Face") -> bool:
        return bool(np.linalg.norm(self.descriptor - other.descriptor) < SAME_FACE)


class FaceReader:
    def __init__(self) -> None:
        # The weights package cannot be imported with current setuptools.
        spec = importlib.util.find_spec("face_recognition_models")
        assert spec and spec.origin
        weights = Path(spec.origin).parent / "models"
        self._detect = dlib.get_frontal_face_detector()
        self._landmarks = dlib.shape_predictor(str(weights / "shape_predictor_5_face_landmarks.dat"))
        self._network = dlib.face_recognition_model_v1(str(weights / "dlib_face_recognition_resnet_model_v1.dat"))

    def boxes(self, grey: np.ndarray) -> list[Box]:
        """The faces in a picture, largest first."""
        height, width = grey.shape
        found = sorted(self._detect(grey), key=lambda rectangle: -rectangle.area())
        return [(max(r.left(), 0), max(r.top(), 0), min(r.right(), width), min(r.bottom(), height)) for r in found]

    def describe(self, picture: np.ndarray, box: Box) -> Face:
        landmarks = self._landmarks(picture, dlib.rectangle(*box))
        return Face(box, np.array(self._network.compute_face_descriptor(picture, landmarks), dtype=np.float32))


def crop(picture: np.ndarray, box: Box, margin: int = 0) -> np.ndarray:
    left, top, right, bottom = box
    return picture[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]


def likeness(grey: np.ndarray, earlier: np.ndarray, box: Box, margin: int) -> float:
    """How well the `earlier` picture's box is found again within `margin` pixels of its place."""
    return float(cv2.matchTemplate(crop(grey, box, margin), crop(earlier, box), cv2.TM_CCOEFF_NORMED).max())
