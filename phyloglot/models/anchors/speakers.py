"""Gives an anchor one name across recordings."""

from collections import Counter

import numpy as np
from rapidfuzz import fuzz, process
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from phyloglot.models.anchors.faces import FaceReader
from phyloglot.models.anchors.texts import loosely
from phyloglot.storage import Location

SAME_PORTRAIT = 0.35
SAME_NAME = 85  # of 100


def link_speakers(portraits: dict[str, Location], uses: Counter[str]) -> dict[str, str]:
    """Each name's speaker id. Names are one speaker if they nearly agree or their faces do.

    Joining two people only makes a test on unseen speakers harder; splitting one person would make it too easy.
    """
    names, reader = sorted(portraits, key=lambda name: (-uses[name], name)), FaceReader()
    faces = [reader.in_photo(portraits[name].read()) for name in names]
    descriptors = [found[0].descriptor if found else np.full(128, np.nan) for found in faces]
    same_name = process.cdist(names, names, scorer=fuzz.ratio, processor=loosely) >= SAME_NAME
    _, person = connected_components(same_name | (cdist(descriptors, descriptors) < SAME_PORTRAIT), directed=False)
    return {name: names[np.flatnonzero(person == own)[0]] for name, own in zip(names, person, strict=True)}
