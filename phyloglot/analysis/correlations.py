"""How far two kinds of evidence agree on which languages are close."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from phyloglot.analysis.evidence import Distances, Evidence, Features, condensed, square
from phyloglot.analysis.kernels import compiled
from phyloglot.analysis.ordering import content_order

FEWEST_LANGUAGES = 5  # four can be ordered in too few ways for a test
MOST_LEFT_OUT = 100  # languages that are left out in turn; among more, one hardly matters
ERROR_DRAWS = 100


def _ranks(pairs: np.ndarray) -> np.ndarray | None:
    """Centred and of length 1; None if all are tied. Rounding keeps noise from breaking ties."""
    _, value, ties = np.unique(pairs.round(10), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - ties / 2)[value] - len(value) / 2
    return ranks / np.linalg.norm(ranks) if len(ties) > 1 else None


def _rank_correlation(pairs: np.ndarray, others: np.ndarray) -> float:
    x, y = _ranks(pairs), _ranks(others)
    return 0.0 if x is None or y is None else float(x @ y)


def spearman(one: np.ndarray, other: np.ndarray) -> float:
    return _rank_correlation(condensed(one), condensed(other))


def _by_content(*matrices: np.ndarray) -> list[np.ndarray]:
    order = content_order(*matrices)
    return [matrix[np.ix_(order, order)] for matrix in matrices]


def mantel(
    one: np.ndarray, other: np.ndarray, permutations: int, seed: int, given: np.ndarray | None = None
) -> tuple[float, float] | None:
    """Spearman's rho and the one-sided p of a Mantel test, or of a partial one that holds `given` constant.

    None where the test would mean nothing: too few languages, or no variation left to correlate.
    """
    count = len(one)
    if count < FEWEST_LANGUAGES:
        return None
    held = np.zeros((count, count)) if given is None else given
    x, y, z = (_ranks(condensed(matrix)) for matrix in _by_content(one, other, held))
    if given is None:
        z = condensed(held)
    if x is None or y is None or z is None or max(abs(x @ z), abs(y @ z)) > 1 - 1e-9:
        return None

    rows = np.tile(np.arange(count), (permutations + 1, 1))
    np.random.default_rng(seed).permuted(rows[1:], axis=1, out=rows[1:])
    with_other, with_given = _products(square(x), rows, y, z)
    rho = (with_other - with_given * (y @ z)) / np.sqrt((1 - with_given**2).clip(1e-12) * (1 - (y @ z) ** 2))
    return float(rho[0]), float(np.mean(rho >= rho[0] - 1e-9))


@compiled
def _products(matrix: np.ndarray, orders: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The dot product of the matrix's pairs, in each order of its languages, with `one` and with `other`."""
    products = np.zeros((2, len(orders)))
    for number in range(len(orders)):
        order, pair, first, second = orders[number], 0, 0.0, 0.0
        for i in range(len(order)):
            row = matrix[order[i]]
            for j in range(i + 1, len(order)):
                first, second, pair = first + row[order[j]] * one[pair], second + row[order[j]] * other[pair], pair + 1
        products[0, number], products[1, number] = first, second
    return products


def influence(one: np.ndarray, other: np.ndarray, names: list[str], permutations: int, seed: int) -> dict[str, Any]:
    """The range of rho with one language left out, and the test without the language on which it rests most."""
    if not FEWEST_LANGUAGES < len(names) <= MOST_LEFT_OUT:
        return dict.fromkeys(("rests_most_on", "rho_without_it", "p_without_it", "highest_rho_without_one"))
    order = content_order(one, other)
    rests = [np.ix_(*[np.delete(order, place)] * 2) for place in range(len(names))]
    rhos = np.round([spearman(one[rest], other[rest]) for rest in rests], 12)
    lowest = rhos.argmin()
    # If all others are equally far apart, nothing is left of the agreement.
    _, p = mantel(one[rests[lowest]], other[rests[lowest]], permutations, seed) or (0, 1.0)
    found = {"rests_most_on": names[order[lowest]], "rho_without_it": float(rhos.min()), "p_without_it": p}
    return found | {"highest_rho_without_one": float(rhos.max())}


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's correction for the tests that could be made."""
    made = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted = np.maximum.accumulate([min(1.0, p * (len(made) - rank)) for rank, (p, _) in enumerate(made)])
    by_place = {place: float(value) for (_, place), value in zip(made, adjusted, strict=True)}
    return [by_place.get(place) for place in range(len(p_values))]


def agreement(one: Distances, other: Distances, places: Distances, permutations: int, seed: int) -> dict[str, Any]:
    """Mantel tests on the languages that both have, and given geography on those that also have a place."""
    shared = sorted(set(one.languages) & set(other.languages))
    placed = [language for language in shared if language in places.languages]
    rho, p = mantel(one.among(shared), other.among(shared), permutations, seed) or (None, None)
    partial = mantel(one.among(placed), other.among(placed), permutations, seed, places.among(placed))
    given = dict(zip(("rho_given_geography", "p_given_geography"), partial or (None, None), strict=True))
    left_out = influence(one.among(shared), other.among(shared), shared if p else [], permutations, seed)
    return {"languages": len(shared), "rho": rho, "p": p, "languages_with_places": len(placed)} | given | left_out


def standard_error(evidence: Evidence, group: Features, seed: int) -> float:
    """Of Spearman's rho, over draws of the languages and of the group's features."""
    shared = sorted(set(evidence.languages) & set(group.languages))
    fixed = Distances(evidence.languages, evidence.distances).among(shared)
    order = content_order(fixed, Distances(group.languages, group.distances).among(shared))
    rng, rhos = np.random.default_rng(seed), []
    for _ in range(ERROR_DRAWS):
        redrawn = Distances(group.languages, square(group.resampled(rng, 1)[0])).among(shared)
        languages = rng.choice(order, len(order))
        first, second = languages[np.array(np.triu_indices(len(order), 1))]
        pairs = first[first != second], second[first != second]
        rhos.append(_rank_correlation(fixed[pairs], redrawn[pairs]))
    return float(np.std(rhos))


def bootstrap_correlation(evidence: Evidence, group: Features, draws: int, seed: int) -> dict[str, float]:
    """The mean, Q05 and Q95 of Spearman's rho over draws of `evidence`, with the group and with it shuffled."""
    shared = sorted(set(evidence.languages) & set(group.languages))
    draw = getattr(evidence, "halved", lambda rng: square(evidence.resampled(rng, 1)[0]))
    found = []
    for number in range(draws):
        rng = np.random.default_rng([seed, number])
        drawn = Distances(evidence.languages, draw(rng)).among(shared)
        # The baseline is shuffled anew in every draw; shuffled once, it would be far too narrow.
        features = group.distances, group.shuffled(rng)
        found.append([spearman(drawn, Distances(group.languages, matrix).among(shared)) for matrix in features])
    return {
        prefix + name: float(value)
        for prefix, rhos in zip(("", "baseline_"), np.transpose(found), strict=True)
        for name, value in zip(("mean", "q05", "q95"), (rhos.mean(), *np.quantile(rhos, [0.05, 0.95])), strict=True)
    }
