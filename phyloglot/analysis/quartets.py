"""Measures over sets of four languages: all of them up to 70 languages, and a fixed random million above."""

from math import comb

import numpy as np

MOST_QUARTETS = 1_000_000


def quartets(count: int) -> np.ndarray:
    """4 x quartet."""
    if comb(count, 4) > MOST_QUARTETS:
        drawn = np.random.default_rng(0).integers(count, size=(4, MOST_QUARTETS))
        return drawn[:, np.diff(np.sort(drawn, axis=0), axis=0).all(axis=0)]
    first, second = np.triu_indices(count, 1)
    low, high = np.nonzero(second[:, None] < first)
    return np.array([first[low], second[low], first[high], second[high]])


def pairings(distances: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """3 x quartet: the summed distances of each way to pair four languages off."""
    a, b, c, d = chosen
    return np.array([distances[a, x] + distances[y, z] for x, y, z in ((b, c, d), (c, b, d), (d, b, c))])


def delta_scores(distances: np.ndarray) -> np.ndarray:
    """Each language's mean delta (Holland et al. 2002). There are none under four languages."""
    if not (chosen := quartets(len(distances))).size:
        return np.zeros(0)
    sums = pairings(distances, chosen)
    most, least = sums.max(axis=0), sums.min(axis=0)
    middle = sums.sum(axis=0) - most - least
    delta = np.where(most - least > 1e-10, (most - middle).clip(0) / (most - least).clip(1e-10), 0)
    return np.asarray(np.bincount(chosen.ravel(), np.tile(delta, 4)) / np.bincount(chosen.ravel()))
