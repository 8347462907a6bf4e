"""Turns the probabilities of pairs into cognate sets."""

import numpy as np

from phyloglot.models.cognates.pairs import Concept


def cluster(concept: Concept, probability: np.ndarray, threshold: float, keep_expert: bool) -> list[tuple[str, ...]]:
    """Each word's sets, by average linkage over the pairs that have a probability (the others are NaN).

    With `keep_expert`, coded words keep their sets. An uncoded word may join one, but two are never merged.
    """
    seeds = [(word.sets[0] if keep_expert and word.sets else number) for number, word in enumerate(concept)]
    names = list(dict.fromkeys(seeds))
    member = np.array([[seed == name for seed in seeds] for name in names], dtype=float)
    totals, counts = (member @ matrix @ member.T for matrix in (np.nan_to_num(probability), ~np.isnan(probability)))
    expert = np.array([isinstance(name, str) for name in names])
    owner = np.arange(len(names))
    while True:
        mean = totals / np.maximum(counts, 1)
        mean[np.outer(expert, expert) | np.eye(len(names), dtype=bool)] = 0
        kept, gone = np.unravel_index(mean.argmax(), mean.shape)
        if mean[kept, gone] < threshold:
            break
        if expert[gone]:
            kept, gone = gone, kept
        for matrix in (totals, counts):
            matrix[kept] += matrix[gone]
            matrix[:, kept] += matrix[:, gone]
            matrix[gone] = matrix[:, gone] = 0
        owner[owner == gone] = kept

    taken = {name for word in concept for name in word.sets}
    unused = (f"auto{number}" for number in range(1, 2 * len(concept) + len(taken) + 1) if f"auto{number}" not in taken)
    labels = {group: str(names[group]) if expert[group] else next(unused) for group in dict.fromkeys(owner)}
    return [
        word.sets if isinstance(seed, str) else (labels[owner[names.index(seed)]],)
        for word, seed in zip(concept, seeds, strict=True)
    ]
