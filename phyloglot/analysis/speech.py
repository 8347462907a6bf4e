"""Distances between languages from the vectors of their speech."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from phyloglot.storage import key_of

MOST_WINDOWS = 400  # of one unit, evenly spaced, since a medoid compares every window with every other
MOST_CANDIDATES = 1500  # windows of a language that may be its medoid


class Speech:
    """Each language is the medoid of its windows in a few principal components; its units weigh the same.

    A unit is what is resampled: a speaker, or else a recording or a stretch of one.
    """

    def __init__(
        self, vectors: np.ndarray, languages: Sequence[str], units: Sequence[str], correct: np.ndarray, dimensions: int
    ) -> None:
        self.languages = sorted(set(languages))
        spoken, named = np.array(languages), np.array(units)
        kept = [
            [
                _spaced(np.flatnonzero((spoken == language) & (named == unit)), MOST_WINDOWS)
                for unit in np.unique(named[spoken == language])
            ]
            for language in self.languages
        ]
        self._units = [np.repeat(np.arange(len(own)), [len(unit) for unit in own]) for own in kept]
        rows = [np.concatenate(own) for own in kept]
        weights = np.concatenate([self._weights(unit, np.ones(len(unit))) for unit in self._units])
        centred = vectors[np.concatenate(rows)].astype(float)
        centred -= np.average(centred, axis=0, weights=weights)
        axes = np.linalg.eigh((centred.T * weights) @ centred)[1][:, : -dimensions - 1 : -1]
        self._points = np.split(centred @ axes, np.cumsum([len(own) for own in rows])[:-1])
        # A language that the classifier never gets right would otherwise have no windows to draw.
        self._correct = [correct[own] if correct[own].any() else np.ones(len(own), bool) for own in rows]
        self.basis = f"{len(centred)} windows"
        # The components' signs and last digits may differ between machines.
        self.key = key_of(self.languages, self._units, self._correct, [abs(p).round(4) for p in self._points])

    @staticmethod
    def _weights(units: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        """Gives every unit that has a drawn window the same weight, and all of them together 1."""
        weights = drawn / np.maximum(np.bincount(units, drawn), 1)[units]
        return np.asarray(weights / weights.sum())

    @cached_property
    def _candidates(self) -> list[tuple[np.ndarray, np.ndarray]]:
        chosen = [_spaced(np.arange(len(points)), MOST_CANDIDATES) for points in self._points]
        return [
            (own, cdist(points[own], points).astype(np.float32))
            for own, points in zip(chosen, self._points, strict=True)
        ]

    def _medoids(self, weights: list[np.ndarray]) -> np.ndarray:
        return np.array(
            [
                points[own[np.where(weight[own] > 0, apart @ weight.astype(np.float32), np.inf).argmin()]]
                for points, (own, apart), weight in zip(self._points, self._candidates, weights, strict=True)
            ]
        )

    def _between(self, weights: list[np.ndarray]) -> np.ndarray:
        medoids = self._medoids(weights)
        return np.asarray(cdist(medoids, medoids))

    @cached_property
    def distances(self) -> np.ndarray:
        return self._between([self._weights(units, np.ones(len(units))) for units in self._units])

    def resampled(self, rng: np.random.Generator) -> np.ndarray:
        """Draws each language's units with replacement, then the windows within them."""
        weights = []
        for units in self._units:
            sizes = np.bincount(units)
            times = np.bincount(rng.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
            windows = (np.cumsum(sizes) - sizes)[units] + rng.integers(sizes[units])
            weights.append(self._weights(units, np.bincount(windows, minlength=len(units))) * times[units])
        return self._between(weights)

    def halved(self, rng: np.random.Generator) -> np.ndarray:
        """The paper's draw: half of each language's correctly classified windows."""
        weights = []
        for units, correct in zip(self._units, self._correct, strict=True):
            drawn = rng.choice(np.flatnonzero(correct), (correct.sum() + 1) // 2, replace=False)
            weights.append(self._weights(units, np.bincount(drawn, minlength=len(units))))
        return self._between(weights)


def _spaced(items: np.ndarray, most: int) -> np.ndarray:
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).astype(int)]
