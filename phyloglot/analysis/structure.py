"""Tests whether data groups its languages at all. On noise the bootstrap still gives some splits 70% or more."""

from collections.abc import Callable

import numpy as np

LEVEL = 0.01
DRAWS, BATCH = 480, 32
FAR_BEYOND = 2.5  # times the largest of a batch of draws; further draws would not reach that


def has_structure(observed: float, by_chance: Callable[[int], np.ndarray]) -> bool:
    """Whether a statistic is higher than chance allows. `by_chance` draws a given number of its values."""
    as_high = 0
    for _ in range(DRAWS // BATCH):
        drawn = by_chance(BATCH)
        if observed > FAR_BEYOND * drawn.max() + 1e-12 and not as_high:
            return True
        as_high += int((drawn >= observed - 1e-12).sum())
        if (as_high + 1) / (DRAWS + 1) > LEVEL:
            return False
    return True


def beyond_a_star(distances: np.ndarray) -> np.ndarray:
    """What is left of a square matrix of distances, once each language has a branch of its own from one centre."""
    count, totals = len(distances), distances.sum(axis=1)
    branches = (totals - totals.sum() / (2 * count - 2)) / (count - 2)
    left = distances - branches - branches[:, None]
    np.fill_diagonal(left, 0)
    return np.asarray(left)


def grouping(distances: np.ndarray) -> float:
    """How far the languages fall into groups."""
    return float(np.sqrt((beyond_a_star(distances) ** 2).sum()))


def tightest_groups(distances: np.ndarray) -> float:
    """As `grouping`, but led by the closest pairs, so that a single group shows among many languages."""
    return float((beyond_a_star(distances).clip(max=0) ** 4).sum() ** 0.25)
