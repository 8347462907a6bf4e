"""Neighbour joining (Saitou and Nei 1987)."""

import numba
import numpy as np

NO_LENGTH = 1e-9  # an inner branch this short only records how a tie was broken


@numba.njit(cache=True)
def join(distances: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each branch's languages and length, for three or more languages. Ties go to the first in `order`.

    Inner branches with no length are left out.
    """
    count = len(order)
    apart = np.empty((count, count))
    below = np.zeros((2 * count - 3, count), np.bool_)
    for i in range(count):
        below[i, order[i]] = True
        for j in range(count):
            apart[i, j] = distances[order[i], order[j]]
    lengths, branch, totals = np.zeros(2 * count - 3), np.arange(count), apart.sum(1)
    for left in range(count, 3, -1):
        least, first, second = np.inf, 0, 1
        for i in range(left):
            for j in range(i + 1, left):
                score = (left - 2) * apart[i, j] - totals[i] - totals[j]
                if score < least - 1e-12:
                    least, first, second = score, i, j
        gap, new = apart[first, second], 2 * count - left
        lengths[branch[first]] = gap / 2 + (totals[first] - totals[second]) / (2 * (left - 2))
        lengths[branch[second]] = gap - lengths[branch[first]]
        for k in range(count):
            below[new, k] = below[branch[first], k] or below[branch[second], k]
        # The joined pair takes the first one's row, and the last row moves into the second's.
        total = 0.0
        for k in range(left):
            if k != first and k != second:
                joined = (apart[first, k] + apart[second, k] - gap) / 2
                totals[k] += joined - apart[first, k] - apart[second, k]
                apart[first, k] = apart[k, first] = joined
                total += joined
        branch[first], totals[first] = new, total
        branch[second], totals[second] = branch[left - 1], totals[left - 1]
        for k in range(left):
            apart[second, k] = apart[k, second] = apart[left - 1, k]
        apart[second, second] = 0
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        lengths[branch[i]] = (apart[i, j] + apart[i, k] - apart[j, k]) / 2
    kept = lengths > NO_LENGTH
    kept[:count] = True
    return below[kept], lengths[kept]
