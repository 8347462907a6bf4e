"""Small and unrelated word lists, cut from coded ones, so that the network has met such lists in training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phyloglot.models.cognates.pairs import Concept

LANGUAGE_COUNTS = (2, 2, 2, 2, 2, 2, 3, 3, 4, 6, 10, 16)
CONCEPT_COUNTS = (1, 2, 3, 5, 8, 12, 20, 30, 30, 40, 60, 100, 100, 150, 200, 300)
POOR, MOST_WHEN_POOR = 0.08, 15  # the share of languages of which only some concepts are known, and how many
MIXED = 0.3  # of the samples hold languages that are not related
SAME_SOURCE = 0.5  # of their further families come from the first one's list, and so have like sounds


def sample(lists: Sequence[list[Concept]], rng: np.random.Generator) -> list[Concept]:
    """One family, or several. Each has its concepts in an order of its own, so no cognate crosses families."""
    languages = int(rng.choice(LANGUAGE_COUNTS))
    families = int(rng.integers(2, languages + 1)) if rng.random() < MIXED else 1
    sizes = 1 + rng.multinomial(languages - families, np.full(families, 1 / families))
    concepts = int(rng.choice(CONCEPT_COUNTS))

    first = int(rng.integers(len(lists)))
    sources = [first if rng.random() < SAME_SOURCE else int(rng.integers(len(lists))) for _ in sizes]
    sources[0] = first
    # A step of its own for each family keeps two from one list from ever having the same concept in one place.
    orders = {source: rng.permutation(len(lists[source])) for source in sources}
    length = min(concepts, *map(len, orders.values()))
    mixed: list[Concept] = [[] for _ in range(length)]
    for family, (source, size) in enumerate(zip(sources, sizes, strict=True)):
        chosen = [lists[source][number] for number in np.roll(orders[source], -family)[:length]]
        spoken = list(dict.fromkeys(word.language for concept in chosen for word in concept))
        known = {
            spoken[number]: rng.integers(1, MOST_WHEN_POOR + 1) if rng.random() < POOR else length
            for number in rng.permutation(len(spoken))[:size]
        }
        for place, (words, concept) in enumerate(zip(mixed, chosen, strict=True)):
            words += [
                replace(word, language=f"{family} {word.language}", sets=tuple(f"{family} {s}" for s in word.sets))
                for word in concept
                if place < known.get(word.language, 0)
            ]
    return [words for words in mixed if words]
