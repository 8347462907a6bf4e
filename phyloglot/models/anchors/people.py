"""Groups a recording's faces into people, and decides which of them are anchors."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from phyloglot.formats.study import IngestSettings
from phyloglot.models.anchors import layout, texts
from phyloglot.models.anchors.captions import Line
from phyloglot.models.anchors.faces import Face
from phyloglot.models.anchors.scenes import OPENING_SECONDS, agreement
from phyloglot.models.anchors.watching import Sample

# dlib's usual 0.6 takes half of all pairs of Taiwanese faces for one person; 0.4 takes 0.4% and 0.35 takes 0.02%.
CERTAIN, AT_MOST = 0.3, 0.38
MARGIN = 0.15  # beyond the spread of a person's own faces
SAME_AS_PHOTO = 0.45  # a photo is from another day; only the nearest person is taken


@dataclass(eq=False)
class Person:
    centre: np.ndarray
    tolerance: float
    seen: dict[Sample, Face] = field(default_factory=dict)  # in the order of time
    name: str = ""
    titled: bool = False
    card: Sample | None = None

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
        people.append(Person(centre, float(np.clip(np.quantile(apart[own], 0.9) + MARGIN, CERTAIN, AT_MOST))))
        free &= ~own & (apart >= people[-1].tolerance)
    apart = np.stack([np.linalg.norm(looks - person.centre, axis=1) for person in people], axis=1)
    nearest = apart.argmin(axis=1)
    studios: dict[int, list[np.ndarray]] = {}
    for (sample, _), look in zip(sightings, look_of, strict=True):
        known = studios.setdefault(nearest[look], [])
        if apart[look].min() < CERTAIN and len(known) < 20 and not _in_studio(sample, known):
            known.append(sample.scene)
    for (sample, face), look in zip(sightings, look_of, strict=True):
        person, distance = people[nearest[look]], apart[look].min()
        if distance < CERTAIN or (distance < person.tolerance and _in_studio(sample, studios[nearest[look]])):
            person.seen[sample] = face
    return [person for person in people if person.seen]


def _in_studio(sample: Sample, scenes: list[np.ndarray]) -> bool:
    return bool(scenes) and bool(agreement(np.array(scenes), sample.scene).max() > 0.5)


def _read_card(person: Person, settings: IngestSettings) -> None:
    """Gives the person the name that is shown with them: one on the roster, else a titled one, else the first."""
    cards: list[tuple[int, str, Sample]] = []
    captions = layout.without_fixtures(list(person.seen))
    for sample, lines in captions.items():
        own = [
            line
            for line in lines
            if layout.inside(line, settings.name_region, sample) and _owner(line, sample) is person.seen[sample]
        ]
        listed = [name for name in settings.anchors for line in own if texts.names(line.text, name)]
        named = [line for line in own if texts.name_in(line.text) and not _is_fragment(line, lines)]
        if listed:
            cards.append((2, listed[0], sample))
        elif named and not any(texts.OTHER_TITLE.search(line.text) and texts.length(line.text) < 24 for line in own):
            titles = [t for t in own if texts.ANCHOR_TITLE.search(t.text) and (t in named or texts.length(t.text) < 18)]
            line = min(named, key=lambda line: _gap(line, titles[0]) if titles else -line.height)
            titled = bool(titles) and _gap(line, titles[0]) < 8 * line.height
            cards.append((int(titled), texts.name_in(line.text), sample))
    if cards:
        rank, first, person.card = max(cards, key=lambda card: card[0])
        spellings = Counter(name for own_rank, name, _ in cards if own_rank == rank and texts.among(name, [first]))
        person.name, person.titled = spellings.most_common(1)[0][0], rank > 0


def _is_fragment(line: Line, lines: list[Line]) -> bool:
    """The cut-off end of a ticker can look like a name, but has sentences beside it."""
    beside = (other for other in lines if other is not line and other.shares_row(line))
    return not texts.ANCHOR_TITLE.search(line.text) and sum(texts.length(other.text) for other in beside) > 30


def _owner(line: Line, sample: Sample) -> Face:
    return min(sample.faces, key=lambda face: abs(face.box[0] + face.box[2] - line.box[0] - line.box[2]))


def _gap(one: Line, other: Line) -> int:
    return abs(one.box[0] - other.box[0]) + abs(one.box[1] - other.box[1])


def find_anchors(people: list[Person], settings: IngestSettings, photos: dict[str, np.ndarray]) -> list[Person]:
    """Those on the roster or in the photos, if there are any. Else those whose card says so. Else `_likeliest`."""
    for person in people:
        _read_card(person, settings)
    if not (settings.anchors or photos):
        return [person for person in people if person.titled] or _likeliest([p for p in people if p.card], settings)
    anchors = [person for person in people if person.name in settings.anchors]
    for name, descriptor in photos.items():
        apart = {person: float(np.linalg.norm(person.centre - descriptor)) for person in people}
        nearest = min(apart, key=apart.__getitem__, default=None)
        if nearest and apart[nearest] < SAME_AS_PHOTO and nearest not in anchors:
            nearest.name = name
            anchors.append(nearest)
    return anchors


def _likeliest(carded: list[Person], settings: IngestSettings) -> list[Person]:
    """Guests have cards too. The anchor is introduced first, in the place where most stories are read."""

    def stories(person: Person) -> list[float]:
        """When each begins."""
        if not settings.headline:
            times = [sample.time for sample in person.seen]
            return [time for before, time in zip([-99.0, *times], times, strict=False) if time - before > 8]
        read = layout.headlines(layout.without_fixtures(list(person.seen)), [person.name], settings.headline_region)
        return sorted({text: sample.time for sample, text in reversed(read.items()) if text}.values())

    begun = {person: own for person in carded if (own := stories(person))}
    cards = {person: person.card for person in begun if person.card}
    in_order = sorted(cards, key=lambda person: cards[person].time)
    if not in_order:
        return []
    busiest = max(in_order, key=lambda person: len(begun[person]) * len(person.seen))
    # Someone from the programme before was in another place.
    first = next(person for person in in_order if _in_studio(cards[person], [cards[busiest].scene]))
    # One story is what a guest has, so it convinces only in the opening, where the paper finds its anchors.
    if len(begun[first]) < 2 and cards[first].time >= OPENING_SECONDS:
        return []
    introduced_together = (
        p for p in in_order if cards[first].time <= cards[p].time < begun[first][0] and len(begun[p]) > 1
    )
    return list(dict.fromkeys([first, *introduced_together]))
