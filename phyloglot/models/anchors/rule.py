"""Decides in which windows of a recording an anchor reads a headline."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from phyloglot.formats.study import IngestSettings
from phyloglot.models.anchors import layout
from phyloglot.models.anchors.cards import Cast, find_cast
from phyloglot.models.anchors.people import find_people
from phyloglot.models.anchors.watching import Sample

NEAR_MISS = 0.08  # a face this close to the tolerance, on either side, is worth a person's look


@dataclass(frozen=True)
class Sighting:
    anchors: tuple[int, ...] = ()  # who is on screen, if only anchors are and for the whole window
    headline: str = ""  # empty unless one is on screen for the whole window
    distance: float | None = None  # of the least like face from the nearest anchor
    doubt: str = ""


@dataclass(frozen=True)
class Verdict:
    cast: Cast
    sightings: list[Sighting]


def decide(samples: list[Sample], taken: list[int], settings: IngestSettings, photos: dict[str, np.ndarray]) -> Verdict:
    """`taken` is how many pictures each window has; those that are not among the `samples` show no studio."""
    samples = sorted(samples, key=lambda sample: sample.time)
    cast = find_cast(find_people(samples), settings, photos)
    anchors = list(cast.anchors)
    present = {sample: [n for n, anchor in enumerate(anchors) if sample in anchor.seen] for sample in samples}
    alone = [sample for sample in samples if 0 < len(present[sample]) == len(sample.faces)]
    read = layout.headlines(alone, list(cast.anchors.values()), settings.headline_region)
    inside = defaultdict(list)
    for sample in samples:
        inside[sample.window].append(sample)

    def sighting(window: int) -> Sighting:
        own = [sample for sample in inside[window] if sample.faces]
        if not (own and anchors):
            return Sighting()
        gaps = [min((a.distance(face), a.tolerance) for a in anchors) for sample in own for face in sample.faces]
        anchored = [sample for sample in own if sample in read]
        shown = Counter(read[sample] for sample in anchored if read[sample])
        whole = len(anchored) == taken[window] > 1
        doubts = {
            "the face is only just " + ("accepted" if whole else "rejected"): abs(max(gaps)[0] - max(gaps)[1])
            < NEAR_MISS,
            "no card calls this person an anchor": whole and not cast.sure,
            "someone else shares the picture": any(present[sample] and sample not in read for sample in own),
            "the anchor has no headline": whole and settings.headline and not shown,
        }
        return Sighting(
            tuple(sorted({number for sample in anchored for number in present[sample]})) if whole else (),
            shown.most_common(1)[0][0] if whole and shown.total() == taken[window] else "",
            round(max(gaps)[0], 2),
            next((doubt for doubt, holds in doubts.items() if holds), ""),
        )

    return Verdict(cast, [sighting(window) for window in range(len(taken))])
