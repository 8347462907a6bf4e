"""Neighbour joining (Saitou and Nei 1987), average linkage, and DIANA (Kaufman and Rousseeuw 1990).

Each takes many distance matrices, as rows in the order of `np.triu_indices`, and an order of the languages for each.
Ties go to the first in that order. It returns each matrix's groups as bits, with a length or a height for each.
The languages themselves come first. A group with no length, or as high as the one above, gets NaN.
"""

import numpy as np

from phyloglot.analysis.kernels import compiled

NO_LENGTH = 1e-9
NOISE = 1e-12


@compiled
def _start(distances: np.ndarray, order: np.ndarray, apart: np.ndarray, groups: np.ndarray) -> None:
    count, pair = len(order), 0
    place = np.empty(count, np.int64)
    for i in range(count):
        place[order[i]], apart[i, i] = i, 0
        groups[i, order[i] >> 6] = np.uint64(1) << np.uint64(order[i] & 63)
    for i in range(count):
        for j in range(i + 1, count):
            apart[place[i], place[j]] = apart[place[j], place[i]] = distances[pair]
            pair += 1


@compiled
def join(distances: np.ndarray, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The branches of the unrooted tree, for three or more languages."""
    trees, count = orders.shape
    all_groups = np.zeros((trees, 2 * count - 3, (count + 63) // 64), np.uint64)
    all_lengths, apart = np.zeros((trees, 2 * count - 3)), np.empty((count, count))
    branch, totals, shares = np.empty(count, np.int64), np.empty(count), np.empty(count)
    for tree in range(trees):
        below, lengths = all_groups[tree], all_lengths[tree]
        _start(distances[tree], orders[tree], apart, below)
        for i in range(count):
            branch[i], totals[i] = i, 0
            for j in range(count):
                totals[i] += apart[i, j]
        for left in range(count, 3, -1):
            for i in range(left):
                shares[i] = totals[i] / (left - 2)
            least, first, second = np.inf, 0, 1
            for i in range(1, left):
                # Counting runs in vector registers, and most rows then need no search.
                bound, better = least + shares[i] - NOISE, 0
                for j in range(i):
                    better += apart[i, j] - shares[j] < bound
                for j in range(i if better else 0):
                    if apart[i, j] - shares[j] - shares[i] < least - NOISE:
                        least, first, second = apart[i, j] - shares[j] - shares[i], j, i
            gap, new = apart[first, second], 2 * count - left
            lengths[branch[first]] = (gap + shares[first] - shares[second]) / 2
            lengths[branch[second]] = gap - lengths[branch[first]]
            for word in range(below.shape[1]):
                below[new, word] = below[branch[first], word] | below[branch[second], word]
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
        for inner in range(count, 2 * count - 3):
            if lengths[inner] <= NO_LENGTH:
                lengths[inner] = np.nan
    return all_groups, all_lengths


@compiled
def agglomerate(distances: np.ndarray, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average linkage. Each row remembers its nearest, so that a step need not search all pairs."""
    trees, count = orders.shape
    all_groups = np.zeros((trees, 2 * count - 1, (count + 63) // 64), np.uint64)
    all_heights, apart = np.zeros((trees, 2 * count - 1)), np.empty((count, count))
    group, sizes = np.empty(count, np.int64), np.empty(count, np.int64)
    nearest, gaps = np.empty(count, np.int64), np.empty(count)
    for tree in range(trees):
        groups, heights = all_groups[tree], all_heights[tree]
        _start(distances[tree], orders[tree], apart, groups)
        for i in range(count):
            group[i], sizes[i], nearest[i] = i, 1, -1
        kept = gone = -1
        for new in range(count, 2 * count - 1):
            least, first = np.inf, 0
            for i in range(count):
                if sizes[i] and (i == kept or nearest[i] == kept or nearest[i] == gone):
                    gaps[i] = np.inf
                    for j in range(i + 1, count):
                        if sizes[j] and apart[i, j] < gaps[i]:
                            gaps[i], nearest[i] = apart[i, j], j
                if sizes[i] and gaps[i] < least:
                    least, first = gaps[i], i
            kept, gone, heights[new] = first, nearest[first], least
            for word in range(groups.shape[1]):
                groups[new, word] = groups[group[kept], word] | groups[group[gone], word]
            for part in (group[kept], group[gone]):
                if part >= count and least - heights[part] <= NO_LENGTH:
                    heights[part] = np.nan
            for k in range(count):
                joined = (sizes[kept] * apart[kept, k] + sizes[gone] * apart[gone, k]) / (sizes[kept] + sizes[gone])
                apart[kept, k] = apart[k, kept] = joined
            group[kept], sizes[kept], sizes[gone] = new, sizes[kept] + sizes[gone], 0
    return all_groups, all_heights


@compiled
def divide(distances: np.ndarray, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """DIANA. A group's height is its diameter."""
    trees, count = orders.shape
    all_groups = np.zeros((trees, 2 * count - 1, (count + 63) // 64), np.uint64)
    all_heights, apart = np.zeros((trees, 2 * count - 1)), np.empty((count, count))
    owner, members = np.empty(count, np.int64), np.empty(count, np.int64)
    to_rest, to_splinter, moved = np.empty(count), np.empty(count), np.empty(count, np.bool_)
    for tree in range(trees):
        groups, heights = all_groups[tree], all_heights[tree]
        _start(distances[tree], orders[tree], apart, groups)
        for i in range(count):
            owner[i] = count
        new = count + 1
        for group in range(count, 2 * count - 1):
            size, diameter = 0, 0.0
            for i in range(count):
                if owner[i] == group:
                    members[size], size = i, size + 1
                    for word in range(groups.shape[1]):
                        groups[group, word] |= groups[i, word]
            for a in range(size):
                to_rest[a], to_splinter[a], moved[a] = 0, 0, False
                for b in range(size):
                    to_rest[a] += apart[members[a], members[b]]
                    diameter = max(diameter, apart[members[a], members[b]])
            # Until now it has held the diameter of the group above.
            heights[group] = diameter if group == count or heights[group] - diameter > NO_LENGTH else np.nan
            splinter = 0
            while splinter < size - 1:
                most, chosen = 0.0 if splinter else -1.0, -1
                for a in range(size):
                    gain = to_rest[a] / (size - splinter - 1) - to_splinter[a] / max(splinter, 1)
                    if not moved[a] and gain > most + NOISE:
                        most, chosen = gain, a
                if chosen < 0:
                    break
                moved[chosen], splinter = True, splinter + 1
                for a in range(size):
                    to_rest[a] -= apart[members[chosen], members[a]]
                    to_splinter[a] += apart[members[chosen], members[a]]
            for side in range(2):
                if (splinter if side else size - splinter) > 1:
                    for a in range(size):
                        if moved[a] == side:
                            owner[members[a]] = new
                    heights[new], new = diameter, new + 1
    return all_groups, all_heights
