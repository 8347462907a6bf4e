"""Aligns words under a table of scores. The table's last row and column are the gap's."""

import numpy as np

from phyloglot.analysis.kernels import compiled
from phyloglot.formats.sounds import ALPHABET

GAP = len(ALPHABET)
SYMBOLS = GAP + 1
LEAST_WEIGHT = 0.02  # of a pair whose columns are worth counting


@compiled
def align(
    one: np.ndarray, other: np.ndarray, scores: np.ndarray, worth: np.ndarray, theirs: np.ndarray, totals: np.ndarray
) -> tuple[float, float, float]:
    """The best score of the whole words, of their beginnings, and of any two parts. `totals` is left for `trace`.

    A column counts by the `worth` of its sounds.
    """
    whole, parts = totals[0], totals[1]
    whole[0, 0] = beginnings = anywhere = 0.0
    for j in range(len(other)):
        whole[0, j + 1] = whole[0, j] + scores[GAP, other[j]] * theirs[j]
    for i in range(len(one)):
        lost = scores[one[i], GAP] * worth[i]
        whole[i + 1, 0] = whole[i, 0] + lost
        for j in range(len(other)):
            paired, added = scores[one[i], other[j]] * (worth[i] + theirs[j]) / 2, scores[GAP, other[j]] * theirs[j]
            whole[i + 1, j + 1] = max(whole[i, j] + paired, whole[i, j + 1] + lost, whole[i + 1, j] + added)
            parts[i + 1, j + 1] = max(0.0, parts[i, j] + paired, parts[i, j + 1] + lost, parts[i + 1, j] + added)
            beginnings, anywhere = max(beginnings, whole[i + 1, j + 1]), max(anywhere, parts[i + 1, j + 1])
    return whole[len(one), len(other)], beginnings, anywhere


@compiled
def whole_score(
    sounds: np.ndarray, lengths: np.ndarray, worth: np.ndarray, a: int, b: int, scores: np.ndarray, row: np.ndarray
) -> float:
    """The first of `align`'s scores for the words `a` and `b`, several times as fast. `row` is scratch space."""
    row[0] = 0.0
    for j in range(lengths[b]):
        row[j + 1] = row[j] + scores[GAP, sounds[b, j]] * worth[b, j]
    for i in range(lengths[a]):
        lost = scores[sounds[a, i], GAP] * worth[a, i]
        diagonal, left = row[0], row[0] + lost
        row[0] = left
        for j in range(lengths[b]):
            paired = scores[sounds[a, i], sounds[b, j]] * (worth[a, i] + worth[b, j]) / 2
            added = scores[GAP, sounds[b, j]] * worth[b, j]
            left = max(max(diagonal + paired, row[j + 1] + lost), left + added)
            diagonal, row[j + 1] = row[j + 1], left
    return float(row[lengths[b]])


@compiled
def trace(one: np.ndarray, other: np.ndarray, scores: np.ndarray, totals: np.ndarray, columns: np.ndarray) -> int:
    """Writes the pairs of symbols of an alignment in which all sounds were worth 1, last first. Returns how many."""
    whole, i, j, count = totals[0], len(one), len(other), 0
    while i or j:
        paired = whole[i - 1, j - 1] + scores[one[i - 1], other[j - 1]] if i and j else -np.inf
        lost = whole[i - 1, j] + scores[one[i - 1], GAP] if i else -np.inf
        added = whole[i, j - 1] + scores[GAP, other[j - 1]] if j else -np.inf
        first, second = paired >= added or lost >= added, paired >= lost or added > lost
        columns[count, 0], columns[count, 1] = one[i - 1] if first else GAP, other[j - 1] if second else GAP
        i, j, count = i - first, j - second, count + 1
    return count


@compiled
def workspace(longest: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`totals`, `columns`, and a `worth` of 1 for every sound, for words of up to `longest` sounds."""
    return np.zeros((2, longest + 1, longest + 1)), np.zeros((2 * longest, 2), np.int64), np.ones(longest)


@compiled
def compare(
    sounds: np.ndarray, lengths: np.ndarray, pairs: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's score, and how often each two symbols stand in a column, with pairs counted by their weights."""
    totals, columns, even = workspace(sounds.shape[1])
    found, counts = np.empty(len(pairs)), np.zeros((SYMBOLS, SYMBOLS))
    for number in range(len(pairs)):
        a, b = pairs[number, 0], pairs[number, 1]
        one, other = sounds[a, : lengths[a]], sounds[b, : lengths[b]]
        found[number] = align(one, other, scores, even, even, totals)[0]
        if weights[number] > LEAST_WEIGHT:
            for column in range(trace(one, other, scores, totals, columns)):
                counts[columns[column, 0], columns[column, 1]] += weights[number]
    return found, counts
