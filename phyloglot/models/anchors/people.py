"""Groups a recording's faces into people."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from phyloglot.models.anchors.faces import Face, overlap
from phyloglot.models.anchors.scenes import agreement
from phyloglot.models.anchors.watching import NEXT_SAMPLE, Sample

# dlib's usual 0.6 takes half of all pairs of Taiwanese faces for one person; 0.4 takes 0.4% and 0.35 takes 0.02%.
CERTAIN, AT_LEAST, AT_MOST = 0.3, 0.35, 0.39
ANOTHER_POSE = 0.42
MARGIN = 0.15  # beyond the spread of a person's own faces


@dataclass(eq=False)
class Person:
    centre: np.ndarray
    tolerance: float
    seen: dict[Sample, Face] = field(default_factory=dict)  # in the order of time

    def resembles(self, other: Person) -> bool:
        """True if the two may be one person in two poses."""
        return bool(np.linalg.norm(self.centre - other.centre) < AT_MOST)

    def distance(self, face: Face) -> float:
        return float(np.linalg.norm(face.descriptor - self.centre))


def find_people(samples: list[Sample]) -> list[Person]:
    """The commonest looks found people. A less certain face joins the nearest only in that person's studio."""
    sightings = [(sample, face) for sample in samples for face in sample.faces]
    if not sightings:
        return []
    looks, look_of, uses = np.unique(
        [f.descriptor for _, f in sightings], axis=0, return_inverse=True, return_counts=True
    )
    people, free = [], np.ones(len(looks), bool)
    while free.any():
        centre = looks[np.where(free, uses, 0).argmax()]
        for _ in range(2):
            own = free & (np.linalg.norm(looks - centre, axis=1) < CERTAIN)
            centre = np.average(looks[own], axis=0, weights=uses[own])
        apart = np.linalg.norm(looks - centre, axis=1)
        people.append(Person(centre, float(np.clip(np.quantile(apart[own], 0.9) + MARGIN, AT_LEAST, AT_MOST))))
        free &= ~own & (apart >= people[-1].tolerance)
    apart = np.stack([np.linalg.norm(looks - person.centre, axis=1) for person in people], axis=1)
    nearest = apart.argmin(axis=1)
    studios: dict[int, list[np.ndarray]] = {}
    for (sample, _), look in zip(sightings, look_of, strict=True):
        known = studios.setdefault(nearest[look], [])
        if apart[look].min() < CERTAIN and len(known) < 20 and not in_studio(sample, known):
            known.append(sample.scene)
    for (sample, face), look in zip(sightings, look_of, strict=True):
        person, distance = people[nearest[look]], apart[look].min()
        if distance < CERTAIN or (distance < person.tolerance and in_studio(sample, studios[nearest[look]])):
            person.seen[sample] = face
    return _with_poses_joined([person for person in people if person.seen], samples)


def _with_poses_joined(people: list[Person], samples: list[Sample]) -> list[Person]:
    """Someone who keeps glancing down looks like two similar people, who take turns too quickly for cuts."""
    steps = [
        (a, b) for a, b in pairwise(samples) if b.time - a.time < NEXT_SAMPLE and len(a.faces) == len(b.faces) == 1
    ]
    steps = [(a, b) for a, b in steps if overlap(a.faces[0].box, b.faces[0].box)]
    joined: list[Person] = []
    for person in sorted(people, key=lambda person: -len(person.seen)):
        for other in (other for other in joined if np.linalg.norm(other.centre - person.centre) < ANOTHER_POSE):
            turns = sum(
                (a in person.seen and b in other.seen) or (b in person.seen and a in other.seen) for a, b in steps
            )
            if turns > max(2, 0.6 * len(person.seen)):
                other.seen = dict(sorted((other.seen | person.seen).items(), key=lambda item: item[0].time))
                break
        else:
            joined.append(person)
    return joined


def in_studio(sample: Sample, scenes: list[np.ndarray]) -> bool:
    return bool(scenes) and bool(agreement(np.array(scenes), sample.scene).max() > 0.5)
