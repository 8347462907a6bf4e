"""Whether two languages' words are more alike than chance would make them: a permutation test.

One language's words are dealt out anew among the concepts, so both keep their sounds and the shapes of their words,
and like inventories count for nothing. Words change places only with others of about their length, because some
concepts have short words in all languages. Nothing that was learned from the list is used.
"""

from collections.abc import Callable

import numpy as np

from phyloglot.analysis.kernels import compiled, in_threads
from phyloglot.formats.relations import FEWEST_CONCEPTS, LEVEL, Relations
from phyloglot.models.cognates.alignment import whole_score
from phyloglot.models.cognates.arrays import WordArrays, pair_number

STRATUM = 16  # concepts among which words change places
HALF_ALIKE, STEEPNESS = 3.0, 0.8  # turn an alignment's score into a resemblance from 0 to 1
# Unrelated real languages are this much more alike than permutations are, by nursery words and sound symbolism.
UNIVERSAL_RESEMBLANCE = 1.13
LEAST_VARIANCE = 0.01  # one or two concepts have hardly any, which would make z huge
CONCEPTS, OBSERVED, EXPECTED, VARIANCE, THIRD_MOMENT = range(5)


def relations(
    words: WordArrays, languages: list[str], scores: np.ndarray, standing_out: np.ndarray, done: Callable[[float], None]
) -> Relations:
    """Also fills in how far each pair of words is `standing_out` from those for other concepts."""
    sums = np.zeros((5, len(languages), len(languages)), np.float32)

    def with_later_languages(language: int) -> None:
        _permutation_sums(words, language, scores, sums, standing_out)
        done(1 - (1 - (language + 1) / len(languages)) ** 2)

    in_threads(with_later_languages, range(len(languages)))
    concepts, observed, expected, variance, third_moment = sums
    expected *= UNIVERSAL_RESEMBLANCE
    deviation = np.sqrt(np.maximum(variance, LEAST_VARIANCE))
    z = (observed - expected) / deviation
    tested = concepts >= FEWEST_CONCEPTS
    p = np.full(z.shape, np.nan)
    p[tested] = upper_tail(z[tested], third_moment[tested] / deviation[tested] ** 3)
    count = np.maximum(concepts, 1)
    return Relations(languages, concepts.astype(np.int32), observed / count, expected / count, z, p, families(p))


def upper_tail(z: np.ndarray, skewness: np.ndarray) -> np.ndarray:
    """Of the Pearson type III curve with the permutations' exact moments (Mielke, Berry and Johnson 1976).

    A sample of permutations could not give the small p-values that many pairs of languages need.
    """
    from scipy.special import gammaincc

    shape = 4 / np.maximum(skewness.astype(float), 0.01) ** 2
    return np.asarray(gammaincc(shape, np.maximum(shape + z * np.sqrt(shape), 0)))


def families(p: np.ndarray) -> np.ndarray:
    """Joins languages so that the chance of any false link stays at `LEVEL`.

    As in Holm's method, the level is divided among the tests that are still open: those between two families.
    """
    family = np.arange(len(p))
    while True:
        still_open = np.triu(family[:, None] != family) & ~np.isnan(p)
        linked = still_open & (p < LEVEL / max(still_open.sum(), 1))
        if not linked.any():
            return family
        for language in np.flatnonzero(linked.any(axis=1)):
            family[np.isin(family, family[linked[language]])] = family[language]


@compiled
def _permutation_sums(
    words: WordArrays, first: int, scores: np.ndarray, sums: np.ndarray, standing_out: np.ndarray
) -> None:
    """Between the language `first` and each later one. Strata are permuted independently, so their moments add up."""
    for second in range(first + 1, sums.shape[1]):
        common = _common_concepts(words, first, second)
        strata = max(1, round(len(common) / STRATUM))
        total = np.zeros(5)
        for number in range(strata if len(common) else 0):
            stratum = common[number * len(common) // strata : (number + 1) * len(common) // strata]
            resemblance = _resemblances(words, stratum, first, second, scores, standing_out)
            total[CONCEPTS] += len(stratum)
            total[OBSERVED] += np.trace(resemblance)
            mean, variance, third_moment = trace_moments(resemblance)
            total[EXPECTED] += mean
            total[VARIANCE] += variance
            total[THIRD_MOMENT] += third_moment
        for kind in range(len(total)):
            sums[kind, first, second] = sums[kind, second, first] = total[kind]


@compiled
def _common_concepts(words: WordArrays, first: int, second: int) -> np.ndarray:
    """Ordered by the number and the length of the second language's words, and then of the first one's."""
    starts, lengths = words.starts, words.lengths
    keys, count = np.empty(len(starts), np.int64), 0
    for concept in range(len(starts)):
        key, in_both = 0, True
        for language in (second, first):
            start, end = starts[concept, language], starts[concept, language + 1]
            if start == end:
                in_both = False
                break
            key = (key * 64 + min(end - start, 63)) * 256 + lengths[start:end].min()
        if in_both:
            keys[count] = key * len(starts) + concept
            count += 1
    return np.sort(keys[:count]) % len(starts)


@compiled
def _resemblances(
    words: WordArrays, concepts: np.ndarray, first: int, second: int, scores: np.ndarray, standing_out: np.ndarray
) -> np.ndarray:
    """Of the first language's words for each concept to the second one's for each. Of synonyms, the best counts."""
    starts, size = words.starts, len(concepts)
    scratch = np.empty(words.sounds.shape[1] + 1)

    def score(a: int, b: int) -> float:
        return whole_score(words.sounds, words.lengths, words.worth, a, b, scores, scratch)

    best = np.full((size, size), -np.inf)
    for row in range(size):
        for a in range(starts[concepts[row], first], starts[concepts[row], first + 1]):
            for column in range(size):
                for b in range(starts[concepts[column], second], starts[concepts[column], second + 1]):
                    found = score(a, b)
                    best[row, column] = max(best[row, column], found)
                    if row == column:
                        standing_out[pair_number(words, concepts[row], a, b)] = found
    for row in range(size):
        # One made-up stranger, which scores 0, steadies the mean of a small stratum.
        strangers = (best[row].sum() + best[:, row].sum() - 2 * best[row, row]) / (2 * size - 1)
        for a in range(starts[concepts[row], first], starts[concepts[row], first + 1]):
            for b in range(starts[concepts[row], second], starts[concepts[row], second + 1]):
                standing_out[pair_number(words, concepts[row], a, b)] -= strangers
    return 1 / (1 + np.exp(STEEPNESS * (HALF_ALIKE - best)))


@compiled
def trace_moments(matrix: np.ndarray) -> tuple[float, float, float]:
    """The mean, variance and third central moment of the trace, over all orders of the columns (Hoeffding 1951)."""
    size = len(matrix)
    row_means, column_means, mean = matrix.sum(axis=1) / size, matrix.sum(axis=0) / size, matrix.mean()
    squares = cubes = 0.0
    for row in range(size):
        for column in range(size):
            centred = matrix[row, column] - row_means[row] - column_means[column] + mean
            squares += centred**2
            cubes += centred**3
    variance = squares / (size - 1) if size > 1 else 0.0
    third_moment = cubes * size / ((size - 1) * (size - 2)) if size > 2 else 0.0
    return size * mean, variance, third_moment
