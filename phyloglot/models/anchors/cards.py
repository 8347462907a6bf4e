"""Reads people's name cards, and decides which of them are anchors."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from phyloglot.formats.study import IngestSettings
from phyloglot.models.anchors import layout, texts
from phyloglot.models.anchors.captions import Line
from phyloglot.models.anchors.people import Person, in_studio
from phyloglot.models.anchors.scenes import OPENING_SECONDS
from phyloglot.models.anchors.watching import Sample

SAME_AS_PHOTO = 0.45  # a photo is from another day; only the nearest person is taken
CUTAWAY_SECONDS = 6
PLAIN, TITLED, ON_ROSTER = range(3)


@dataclass(frozen=True)
class Card:
    rank: int
    name: str
    line: Line
    sample: Sample


@dataclass(frozen=True)
class Cast:
    anchors: dict[Person, str]
    others: list[str]  # who has a name card and is not taken for an anchor
    sure: bool = True  # False where the choice rests on little


def _cards_in(sample: Sample, settings: IngestSettings) -> list[Card]:
    lines = [line for line in sample.lines if layout.inside(line, settings.name_region, sample)]
    if listed := [
        Card(ON_ROSTER, n, line, sample) for n in settings.anchors for line in lines if texts.names(line.text, n)
    ]:
        return listed
    named = [line for line in lines if texts.name_in(line.text) and not _is_fragment(line, sample.lines)]
    others = [line for line in lines if texts.OTHER_TITLE.search(line.text) and texts.length(line.text) < 24]
    titled = {
        nearest
        for title in lines
        if texts.is_title(title.text)
        and (nearest := min(named, key=title.gap, default=None))
        and _together(title, nearest)
    }
    top = min(face.box[1] for face in sample.faces)  # above the face stand place names and logos
    plain = [line for line in named if line.middle > top and not any(_together(line, other) for other in others)]
    chosen = sorted(titled or plain, key=lambda line: -line.height)
    return [Card(TITLED if titled else PLAIN, texts.name_in(line.text), line, sample) for line in chosen]


def _together(one: Line, other: Line) -> bool:
    return one.gap(other) < 3 * max(one.height, other.height)


def _is_fragment(line: Line, lines: list[Line]) -> bool:
    """The cut-off end of a ticker can look like a name, but has sentences beside it."""
    beside = (other for other in lines if other is not line and other.shares_row(line))
    return not texts.is_title(line.text) and sum(texts.length(other.text) for other in beside) > 30


def _introductions(people: list[Person], settings: IngestSettings) -> dict[Person, Card]:
    """Each person's best card. A name belongs to one face: the first, unless another has it twice as long."""
    on_screen = defaultdict(list)
    for person in people:
        for sample in person.seen:
            on_screen[sample].append(person)
    shown = defaultdict(list)
    for sample, present in on_screen.items():
        cards = _cards_in(sample, settings)
        for card in cards:
            # Two people with a card each stand above their own. A single card is in its usual place, whoever is there.
            middles = {person: sum(person.seen[sample].box[::2]) - sum(card.line.box[::2]) for person in present}
            each = len(cards) >= len(present)
            shown[min(present, key=lambda p: abs(middles[p]) if each else -len(p.seen))].append(card)
    holders: dict[str, Counter[Person]] = defaultdict(Counter)
    for _, name, person in sorted(
        ((c.sample.time, c.name, p) for p in shown for c in shown[p]), key=lambda held: held[0]
    ):
        holders[name][person] += 1

    def is_own(card: Card, person: Person) -> bool:
        most = max(holders[card.name].values())
        holder, times = next(held for held in holders[card.name].items() if 2 * held[1] > most)
        rivals = sum(n for other, n in holders[card.name].items() if not other.resembles(holder))
        # A place name or a logo stands over several people, or over one all the time.
        fixed = rivals >= max(3, 0.3 * times) or (times == len(on_screen) > 8)
        return person.resembles(holder) and not (fixed and card.rank == PLAIN)

    best = {}
    for person, cards in shown.items():
        if own := sorted(
            (card for card in cards if is_own(card, person)), key=lambda card: (-card.rank, card.sample.time)
        ):
            spelling = Counter(card.name for card in own if texts.among(card.name, [own[0].name])).most_common(1)[0][0]
            best[person] = Card(own[0].rank, spelling, own[0].line, own[0].sample)
    return best


def find_cast(people: list[Person], settings: IngestSettings, photos: dict[str, np.ndarray]) -> Cast:
    """The anchors are those on the roster or in the photos, else those whose card says so, else the `_likeliest`."""
    cards = dict(sorted(_introductions(people, settings).items(), key=lambda item: item[1].sample.time))
    wanted, sure = ON_ROSTER if settings.anchors or photos else TITLED, True
    anchors = {person: card.name for person, card in cards.items() if card.rank == wanted}
    for name, descriptor in photos.items():
        apart = {person: float(np.linalg.norm(person.centre - descriptor)) for person in people}
        if apart and min(apart.values()) < SAME_AS_PHOTO:
            anchors.setdefault(min(apart, key=apart.__getitem__), name)
    if not anchors and wanted == TITLED:
        chosen, sure = _likeliest(cards, settings)
        anchors = {person: cards[person].name for person in chosen}
    return Cast(anchors, sorted({card.name for card in cards.values()} - set(anchors.values())), sure)


def _likeliest(cards: dict[Person, Card], settings: IngestSettings) -> tuple[list[Person], bool]:
    """Guests have cards too. The anchor is introduced first, in the place where most stories are read."""

    def stories(person: Person) -> list[float]:
        """When each begins: with a new headline, or on returning from a cutaway."""
        seen, begun, last = list(person.seen), [], (-np.inf, "")
        read = layout.headlines(seen, [cards[person].name], settings.headline_region)
        for sample in seen:
            if text := read[sample] if settings.headline else "any":
                begun += [sample.time] * (sample.time - last[0] > CUTAWAY_SECONDS or not texts.among(text, [last[1]]))
                last = sample.time, text
        return begun

    begun = {person: own for person in cards if (own := stories(person))}
    if not begun:
        return [], True
    introduced = {person: cards[person].sample for person in begun}
    busiest = max(begun, key=lambda person: len(begun[person]) * len(person.seen))
    # Someone from the programme before was in another place.
    first = next(person for person in begun if in_studio(introduced[person], [introduced[busiest].scene]))
    first = busiest if len(begun[first]) == 1 and len(begun[busiest]) > 2 else first
    # One story is what a guest has. It convinces only as in the paper: an opening card, then a headline.
    opens = introduced[first].time < min(OPENING_SECONDS, begun[first][0])
    if len(begun[first]) == 1 and not opens:
        return [], True
    together = (
        p for p in begun if introduced[first].time <= introduced[p].time < begun[first][0] and len(begun[p]) > 1
    )
    return list(dict.fromkeys([first, *together])), first is busiest and len(begun[first]) > 2
