"""Learns from a list itself which sounds correspond: over all its languages, then between each two."""

import numpy as np

from phyloglot.analysis.kernels import compiled
from phyloglot.models.cognates.alignment import GAP, LEAST_WEIGHT, SYMBOLS, align, trace, workspace
from phyloglot.models.cognates.arrays import WordArrays, pair_number

GAP_SHARE = 0.35  # a gap's frequency by chance; this sets its cost
LIST_PRIOR, PAIR_PRIOR = 1000.0, 60.0  # in columns: how much the more general table weighs against the counts
# Where a pair's measures stand: three scores of each of two alignments, the share of cognates between its
# languages, and how alike those are.
PLAIN, WEIGHTED, CLOSENESS, LIKENESS, MEASURES = 0, 3, 6, 7, 8


@compiled
def frequencies(sounds: np.ndarray, lengths: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Group x symbol."""
    found = np.full((count, SYMBOLS), 0.1)
    for word in range(len(lengths)):
        for place in range(lengths[word]):
            found[groups[word], sounds[word, place]] += 1
    for group in range(count):
        found[group] /= found[group].sum()
        found[group, GAP] = GAP_SHARE
    return found


def refined(scores: np.ndarray, counts: np.ndarray, shares: np.ndarray, prior: float = LIST_PRIOR) -> np.ndarray:
    """The log-odds of each column in cognates against chance, from `counts` and, where those are few, from `scores`."""
    chance = np.outer(shares, shares)
    expected = chance * np.exp(scores)
    expected[GAP, GAP] = 1e-9
    seen = (counts + counts.T) / 2 + prior * expected / expected.sum()
    found = np.log(seen / seen.sum() / chance)
    found[GAP], found[:, GAP] = np.minimum(found[GAP], -0.1), np.minimum(found[:, GAP], -0.1)
    return np.asarray(found)


@compiled
def between_languages(
    words: WordArrays, first: int, shares: np.ndarray, scores: np.ndarray, weights: np.ndarray, measures: np.ndarray
) -> None:
    """Fills in the `measures` of the pairs between the language `first` and itself or a later one.

    A pair is aligned under the correspondences that its two languages show in their other concepts.
    """
    sounds, lengths, worth = words.sounds, words.lengths, words.worth
    totals, _, even = workspace(sounds.shape[1])
    odds = np.exp(scores)
    odds[GAP, GAP] = 0
    counts, table = np.zeros((SYMBOLS, SYMBOLS)), np.zeros((SYMBOLS, SYMBOLS))
    for second in range(first, len(shares)):
        pairs, ends = _pairs_between(words, first, second)
        if not len(pairs):
            continue
        for x in range(SYMBOLS):
            for y in range(SYMBOLS):
                counts[x, y] = shares[first, x] * shares[second, y] * odds[x, y]
        counts *= PAIR_PRIOR / counts.sum()

        columns = np.empty((len(pairs), 2 * sounds.shape[1], 2), np.int64)
        widths = np.zeros(len(pairs), np.int64)
        likeliest = np.zeros(len(ends) - 1)  # the greatest weight in each concept
        total, likeness, weighed = PAIR_PRIOR, 0.0, 0.0
        for concept in range(len(likeliest)):
            for number in range(ends[concept], ends[concept + 1]):
                a, b, weight = pairs[number, 0], pairs[number, 1], weights[pairs[number, 2]]
                likeliest[concept] = max(likeliest[concept], weight)
                if weight > LEAST_WEIGHT:
                    one, other = sounds[a, : lengths[a]], sounds[b, : lengths[b]]
                    likeness += weight * align(one, other, scores, even, even, totals)[0] / (len(one) + len(other))
                    weighed += weight
                    widths[number] = trace(one, other, scores, totals, columns[number])
                    total += widths[number] * weight
                    for column in range(widths[number]):
                        counts[columns[number, column, 0], columns[number, column, 1]] += weight
        for x in range(SYMBOLS):
            for y in range(SYMBOLS):
                table[x, y] = _log_odds(counts[x, y], total * shares[first, x] * shares[second, y], x, y)

        shared = likeliest.sum()
        for concept in range(len(likeliest)):
            # The concept's own columns are taken out while it is scored, and then put back.
            for sign in (-1.0, 1.0):
                for number in range(ends[concept], ends[concept + 1]):
                    for column in range(widths[number]):
                        x, y = columns[number, column, 0], columns[number, column, 1]
                        counts[x, y] += sign * weights[pairs[number, 2]]
                        table[x, y] = _log_odds(counts[x, y], total * shares[first, x] * shares[second, y], x, y)
                if sign > 0:
                    break
                for number in range(ends[concept], ends[concept + 1]):
                    a, b, row = pairs[number, 0], pairs[number, 1], measures[pairs[number, 2]]
                    one, other = sounds[a, : lengths[a]], sounds[b, : lengths[b]]
                    row[PLAIN], row[PLAIN + 1], row[PLAIN + 2] = align(one, other, table, even, even, totals)
                    row[WEIGHTED], row[WEIGHTED + 1], row[WEIGHTED + 2] = align(
                        one, other, table, worth[a], worth[b], totals
                    )
                    row[CLOSENESS] = (shared - likeliest[concept] + 0.3) / len(likeliest)
                    row[LIKENESS] = (likeness + 1) / (weighed + 2)


@compiled
def _pairs_between(words: WordArrays, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's two words and its number; and the row at which each concept that has any begins and ends."""
    starts, most = words.starts, 0
    for concept in range(len(starts)):
        cells = starts[concept]
        most += (cells[first + 1] - cells[first]) * (cells[second + 1] - cells[second])
    pairs, ends = np.empty((most, 3), np.int64), np.zeros(len(starts) + 1, np.int64)
    count = concepts = 0
    for concept in range(len(starts)):
        for a in range(starts[concept, first], starts[concept, first + 1]):
            for b in range(max(a + 1, starts[concept, second]), starts[concept, second + 1]):
                pairs[count, 0], pairs[count, 1], pairs[count, 2] = a, b, pair_number(words, concept, a, b)
                count += 1
        if count > ends[concepts]:
            concepts += 1
            ends[concepts] = count
    return pairs[:count], ends[: concepts + 1]


@compiled
def _log_odds(seen: float, by_chance: float, x: int, y: int) -> float:
    found: float = np.log(max(seen, 1e-9) / by_chance)
    return min(found, -0.1) if x == GAP or y == GAP else found
