"""Tells the languages that a tree can be built on from those of which too little is known.

A distance from a handful of concepts is far off, yet the same in most replicates. Neighbour joining trusts it like any
other, so one such language would get a confident wrong place, and would break up the groups that it lands in.
"""

import numpy as np

FEWEST_LANGUAGES = 3
ENOUGH_UNITS = 50  # concepts or features, however many more the others have, down to a fifth of theirs
A_HANDFUL = 20  # fewer units than this are too few beside three full lists, even where most languages have no more


def well_attested_among(coverage: np.ndarray, gaps: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Whether each language is. `gaps` marks the pairs that have no distance, and ties go by `order`."""
    if not coverage.any():
        return np.zeros(len(coverage), bool)
    typical = np.median(coverage[coverage > 0])
    among_the_best = np.sort(coverage)[-FEWEST_LANGUAGES:][0]
    needed = max(typical / 5, min(typical / 2, ENOUGH_UNITS), min(among_the_best / 3, A_HANDFUL))
    kept = coverage >= min(needed, among_the_best)
    poorest_first = order[np.argsort(coverage[order], kind="stable")]
    while (lacking := gaps[:, kept].sum(axis=1) * kept).any():
        kept[poorest_first[lacking[poorest_first].argmax()]] = False
    return np.asarray(kept)
