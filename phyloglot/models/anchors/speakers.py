"""Gives an anchor one name across recordings."""

from collections import Counter

import cv2
import numpy as np
from rapidfuzz import fuzz, process, utils
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from phyloglot.models.anchors.faces import FaceReader

SAME_PORTRAIT = 0.35  # stricter than within a recording: there is no studio to agree, and there are many more pairs
SAME_NAME = 85  # of 100, since OCR drops and flattens letters


def link_speakers(names: list[str], portraits: list[bytes]) -> list[str]:
    """Anchors are one speaker if their names or their faces agree.

    Joining two people only makes a test on unseen speakers harder; splitting one person would make it too easy.
    """
    reader = FaceReader()
    descriptors = []
    for portrait in portraits:
        picture = cv2.imdecode(np.frombuffer(portrait, np.uint8), cv2.IMREAD_COLOR_RGB)
        assert picture is not None
        boxes = reader.boxes(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
        descriptors.append(reader.describe(picture, boxes[0]).descriptor if boxes else np.full(128, np.nan))
    same_name = process.cdist(names, names, scorer=fuzz.ratio, processor=utils.default_process) >= SAME_NAME
    _, person = connected_components(same_name | (cdist(descriptors, descriptors) < SAME_PORTRAIT), directed=False)
    spellings = {p: Counter(sorted(name for name, q in zip(names, person, strict=True) if q == p)) for p in set(person)}
    return [spellings[p].most_common(1)[0][0] for p in person]
