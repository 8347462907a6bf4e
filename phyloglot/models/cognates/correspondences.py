"""Learns from a list itself which sounds correspond: over all its languages, then between each two."""

import numpy as np

from phyloglot.analysis.kernels import compiled
from phyloglot.models.cognates.alignment import GAP, LONGEST, SYMBOLS, align, trace, workspace

GAP_SHARE = 0.35  # a gap's frequency by chance; this sets its cost
LIST_PRIOR, PAIR_PRIOR = 1000.0, 60.0  # in columns: how much the more general table weighs against the counts
MEASURES = 8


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
def informativeness(sounds: np.ndarray, lengths: np.ndarray, words: np.ndarray, worth: np.ndarray) -> None:
    """How hard each sound of one language's `words` is to predict from its neighbours (Dellert 2018).

    Affixes that many words share are then worth little.
    """
    blank = SYMBOLS
    counts, singles = np.zeros((blank + 1, blank + 1, blank + 1), np.int32), np.full(SYMBOLS, 0.5)
    padded = np.full(LONGEST + 4, GAP)
    for counting in (True, False):
        for word in words:
            padded[2:] = GAP
            for place in range(lengths[word]):
                padded[place + 2] = sounds[word, place]
            for place in range(lengths[word]):
                v, w, x, y, z = (
                    padded[place],
                    padded[place + 1],
                    padded[place + 2],
                    padded[place + 3],
                    padded[place + 4],
                )
                if counting:
                    singles[x] += 1
                    counts[v, w, blank] += 1
                    counts[w, blank, y] += 1
                    counts[blank, y, z] += 1
                    counts[v, w, x] += 1
                    if place == lengths[word] - 1:
                        counts[w, x, y] += 1
                        counts[x, y, z] += 1
                else:
                    same = counts[v, w, x] + counts[w, x, y] + counts[x, y, z] - 3
                    around = counts[v, w, blank] + counts[w, blank, y] + counts[blank, y, z] - 3
                    share = singles[x] / singles.sum()
                    surprise = np.log((same + 20 * share) / (around + 20)) / np.log(min(share, 0.5))
                    worth[word, place] = min(max(surprise, 0.1), 1.3)


@compiled
def between_languages(
    language: int,
    sounds: np.ndarray,
    lengths: np.ndarray,
    worth: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    shares: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray,
    measures: np.ndarray,
) -> None:
    """Scores the pairs between `language` and each later one by the correspondences in their other concepts.

    `starts[concept, language]` is the number of a first word, and `offsets[concept]` that of a first pair.
    """
    totals, _, even = workspace()
    odds, most = np.exp(scores), 0
    odds[GAP, GAP] = 0
    for other in range(language, len(shares)):
        pairs = 0
        for concept in range(len(starts)):
            own = starts[concept]
            pairs += (own[language + 1] - own[language]) * (own[other + 1] - own[other])
        most = max(most, pairs)
    found, columns = np.zeros((most, 4), np.int64), np.zeros((most, 2 * LONGEST, 2), np.int64)
    ends, table = np.zeros(len(starts) + 1, np.int64), np.zeros((SYMBOLS, SYMBOLS))
    counts, best = np.zeros((SYMBOLS, SYMBOLS)), np.zeros(len(starts))
    for other in range(language, len(shares)):
        total = 0.0
        for x in range(SYMBOLS):
            for y in range(SYMBOLS):
                counts[x, y] = shares[language, x] * shares[other, y] * odds[x, y]
                total += counts[x, y]
        counts *= PAIR_PRIOR / total
        pairs, compared, total, alike, weighed = 0, 0, PAIR_PRIOR, 0.0, 0.0
        for concept in range(len(starts)):
            own, best[concept] = starts[concept], 0
            for a in range(own[language], own[language + 1]):
                for b in range(max(a + 1, own[other]), own[other + 1]):
                    pair = offsets[concept] + (b - own[0]) * (b - own[0] - 1) // 2 + a - own[0]
                    one, two, size = sounds[a, : lengths[a]], sounds[b, : lengths[b]], 0
                    if weights[pair] > 0.02:
                        alike += weights[pair] * align(one, two, scores, even, even, totals)[0] / (len(one) + len(two))
                        size, weighed = trace(one, two, scores, totals, columns[pairs]), weighed + weights[pair]
                    for column in range(size):
                        counts[columns[pairs, column, 0], columns[pairs, column, 1]] += weights[pair]
                    found[pairs, 0], found[pairs, 1], found[pairs, 2], found[pairs, 3] = a, b, pair, size
                    pairs, total, best[concept] = (
                        pairs + 1,
                        total + size * weights[pair],
                        max(best[concept], weights[pair]),
                    )
            ends[concept + 1] = pairs
            compared += pairs > ends[concept]
        for x in range(SYMBOLS):
            for y in range(SYMBOLS):
                table[x, y] = _log_odds(counts, total, shares[language], shares[other], x, y)
        shared = best.sum()
        for concept in range(len(starts)):
            # The concept's own columns are taken out while it is scored, and then put back.
            for sign in (-1.0, 1.0):
                for number in range(ends[concept], ends[concept + 1]):
                    for column in range(found[number, 3]):
                        x, y = columns[number, column, 0], columns[number, column, 1]
                        counts[x, y] += sign * weights[found[number, 2]]
                        table[x, y] = _log_odds(counts, total, shares[language], shares[other], x, y)
                for number in range(ends[concept], ends[concept + 1] if sign < 0 else 0):
                    a, b, row = found[number, 0], found[number, 1], measures[found[number, 2]]
                    one, two = sounds[a, : lengths[a]], sounds[b, : lengths[b]]
                    row[0], row[1], row[2] = align(one, two, table, even, even, totals)
                    row[3], row[4], row[5] = align(one, two, table, worth[a], worth[b], totals)
                    row[6], row[7] = (shared - best[concept] + 0.3) / compared, (alike + 1) / (weighed + 2)


@compiled
def _log_odds(counts: np.ndarray, total: float, first: np.ndarray, second: np.ndarray, x: int, y: int) -> float:
    found: float = np.log(max(counts[x, y], 1e-9) / (total * first[x] * second[y]))
    return min(found, -0.1) if x == GAP or y == GAP else found
