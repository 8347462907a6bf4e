"""How far two kinds of evidence agree on which languages are close."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.distance import squareform

from phyloglot.analysis.evidence import Distances, Evidence, Features
from phyloglot.analysis.speech import Speech

FEWEST_LANGUAGES = 5  # four can be ordered in too few ways for a test
CELLS_AT_ONCE = 2_000_000


def _ranks(matrix: np.ndarray) -> np.ndarray | None:
    """The pairs' ranks, centred and of length 1; None if all are tied. Rounding keeps noise from breaking ties."""
    _, value, ties = np.unique(squareform(matrix, checks=False).round(10), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - ties / 2)[value] - len(value) / 2
    return ranks / np.linalg.norm(ranks) if len(ties) > 1 else None


def spearman(one: np.ndarray, other: np.ndarray) -> float:
    x, y = _ranks(one), _ranks(other)
    return 0.0 if x is None or y is None else float(x @ y)


def mantel(
    one: np.ndarray, other: np.ndarray, permutations: int, seed: int, given: np.ndarray | None = None
) -> tuple[float, float] | None:
    """Spearman's rho and the one-sided p of a Mantel test, or of a partial one that holds `given` constant.

    None where the test would mean nothing: too few languages, or no variation left to correlate.
    """
    count = len(one)
    if count < FEWEST_LANGUAGES:
        return None
    x, y = _ranks(one), _ranks(other)
    z = np.zeros(count * (count - 1) // 2) if given is None else _ranks(given)
    if x is None or y is None or z is None or max(abs(x @ z), abs(y @ z)) > 1 - 1e-9:
        return None

    def rho(ranks: np.ndarray) -> np.ndarray:
        spread = (1 - (ranks @ z) ** 2).clip(1e-12) * (1 - (y @ z) ** 2)
        return np.asarray((ranks @ y - (ranks @ z) * (y @ z)) / np.sqrt(spread))

    square, (rows, columns) = squareform(x), np.triu_indices(count, 1)
    orders = np.random.default_rng(seed).permuted(np.tile(np.arange(count), (permutations, 1)), axis=1)
    batches = np.array_split(orders, permutations * len(x) // CELLS_AT_ONCE + 1)
    as_high = sum(int((rho(square[order[:, rows], order[:, columns]]) >= rho(x) - 1e-9).sum()) for order in batches)
    return float(rho(x)), (as_high + 1) / (permutations + 1)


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
    return {"languages": len(shared), "rho": rho, "p": p, "languages_with_places": len(placed)} | given


def bootstrap_correlation(evidence: Evidence, group: Features, draws: int, seed: int) -> dict[str, float]:
    """The mean, Q05 and Q95 of Spearman's rho over draws of `evidence`, with the group and with it shuffled."""
    shared = sorted(set(evidence.languages) & set(group.languages))
    draw = evidence.halved if isinstance(evidence, Speech) else evidence.resampled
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
