"""Turns the probabilities of pairs into cognate sets."""

from itertools import count

import numpy as np

from phyloglot.analysis.kernels import compiled
from phyloglot.formats.wordlists import membership
from phyloglot.models.cognates.pairs import Concept


def cluster(concept: Concept, probability: np.ndarray, threshold: float, keep_expert: bool) -> list[tuple[str, ...]]:
    """Each word's sets, by average linkage over the pairs that have a probability (the others are NaN).

    With `keep_expert`, coded words keep their sets. An uncoded word may join one, but two are never merged.
    """
    seeds = [(word.sets[0] if keep_expert and word.sets else number) for number, word in enumerate(concept)]
    numbers = {seed: number for number, seed in enumerate(dict.fromkeys(seeds))}
    names, groups = list(numbers), np.array([numbers[seed] for seed in seeds])
    expert = np.array([isinstance(name, str) for name in names])
    owners = _linked(_with_twins_first(concept, probability), groups, expert, threshold)[groups].tolist()
    taken = {name for word in concept for name in word.sets}
    unused = (name for number in count(1) if (name := f"auto{number}") not in taken)
    labels = {owner: str(names[owner]) if expert[owner] else next(unused) for owner in dict.fromkeys(owners)}
    return [
        word.sets if isinstance(seed, str) else (labels[owner],)
        for word, seed, owner in zip(concept, seeds, owners, strict=True)
    ]


def _with_twins_first(concept: Concept, probability: np.ndarray) -> np.ndarray:
    """Identical forms belong together, unless their languages show no relation, which a probability of 0 says."""
    numbers: dict[object, int] = {}
    forms = np.array([numbers.setdefault(word.segments or word.id, len(numbers)) for word in concept])
    twins = (forms[:, None] == forms) & (probability != 0)
    return np.where(twins, np.float32(1), np.asarray(probability, np.float32))


@compiled
def _linked(probability: np.ndarray, groups: np.ndarray, expert: np.ndarray, threshold: float) -> np.ndarray:
    """The group that each group ends in. Each remembers its nearest, so that a step need not search all pairs."""
    size = len(expert)
    totals, counts = np.zeros((size, size)), np.zeros((size, size))
    for a in range(len(groups)):
        for b in range(len(groups)):
            if not np.isnan(probability[a, b]):
                totals[groups[a], groups[b]] += probability[a, b]
                counts[groups[a], groups[b]] += 1
    owner, nearest, best = np.arange(size), np.zeros(size, np.int64), np.zeros(size)
    kept = gone = -1
    while True:
        for a in range(size):
            if owner[a] == a and (kept < 0 or a == kept or nearest[a] == kept or nearest[a] == gone or best[a] <= 0):
                best[a] = 0
                for b in range(size):
                    allowed = owner[b] == b and a != b and counts[a, b] > 0 and not (expert[a] and expert[b])
                    if allowed and totals[a, b] / counts[a, b] > best[a]:
                        best[a], nearest[a] = totals[a, b] / counts[a, b], b
        kept = int(best.argmax())
        if best[kept] < threshold:
            return owner
        gone = nearest[kept]
        if expert[gone]:
            kept, gone = gone, kept
        best[gone] = 0
        for b in range(size):
            totals[kept, b] = totals[b, kept] = totals[kept, b] + totals[gone, b]
            counts[kept, b] = counts[b, kept] = counts[kept, b] + counts[gone, b]
            if owner[b] == gone:
                owner[b] = kept


def standing(probability: np.ndarray, sets: list[tuple[str, ...]]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Each word's mean probability with the rest of its first set (NaN if alone), and with the best other set."""
    member, names = membership(sets)
    compared = ~np.isnan(probability) & ~np.eye(len(sets), dtype=bool)
    with np.errstate(invalid="ignore"):
        means = np.where(compared, probability, 0) @ member / (compared @ member)
    rivals = np.where(member > 0, 0, np.nan_to_num(means))
    inside = means[np.arange(len(sets)), [names.index(own[0]) for own in sets]]
    return inside, rivals.max(axis=1), [names[number] for number in rivals.argmax(axis=1)]
