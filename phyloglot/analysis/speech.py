"""Distances between languages from the vectors of their speech."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from phyloglot.analysis.evidence import condensed
from phyloglot.analysis.structure import has_structure
from phyloglot.storage import key_of

MOST_WINDOWS = 600  # of a language, since a medoid compares every window with every other
COMPONENTS = 128  # kept at first, so that the rest is cheap enough to repeat in every replicate
SHRINKAGE = 0.5  # of the variation within languages, towards being equal in all directions
Drawn = list[tuple[np.ndarray, np.ndarray]]  # each language's weights and points


class Speech:
    """Each language is the medoid of its windows, on the few axes that best separate the languages.

    Plain principal components follow voices and microphones. So whatever varies within a language is scaled down
    first. A unit is a speaker, else a recording or a stretch of one: units weigh the same, and are what is resampled.
    """

    metric = "cosine"

    def __init__(
        self, vectors: np.ndarray, languages: Sequence[str], units: Sequence[str], correct: np.ndarray, dimensions: int
    ) -> None:
        self.languages = sorted(set(languages))
        self._dimensions = dimensions
        spoken, named = np.array(languages), np.array(units)
        # Windows, units and languages are taken in the order of their vectors, so that no draw follows a name.
        by_content = np.array(sorted(range(len(vectors)), key=lambda row: vectors[row].tobytes()), int)
        numbers = {language: number for number, language in enumerate(self.languages)}
        self.order = np.array([numbers[language] for language in dict.fromkeys(spoken[by_content])], int)
        self._by_name = np.argsort(self.order)
        rows, self._units = [], []
        for number in self.order:
            windows = by_content[spoken[by_content] == self.languages[number]]
            members = [windows[named[windows] == unit] for unit in dict.fromkeys(named[windows])]
            members = [_spaced(unit, max(1, MOST_WINDOWS // len(members))) for unit in members]
            rows.append(np.concatenate(members))
            self._units.append(np.repeat(np.arange(len(members)), [len(unit) for unit in members]))
        self._vectors = [vectors[own] for own in rows]
        # A language that the classifier never gets right would otherwise have no windows to draw.
        self._correct = [correct[own] if correct[own].any() else np.ones(len(own), bool) for own in rows]
        self.basis = f"{sum(map(len, rows)):,} windows"
        content = self.order, self._units, self._correct, self._vectors
        self.key = key_of(self.languages, *content, self._dimensions, self.metric)

    @property
    def well_attested(self) -> "Speech":
        return self

    def shows_groups(self) -> bool:
        """Whether the languages differ more than they would with their units dealt out at random."""
        by_language = zip(self._vectors, self._units, strict=True)
        means = [
            [vectors[units == n].mean(axis=0, dtype=float) for n in np.unique(units)] for vectors, units in by_language
        ]
        sizes = np.array(list(map(len, means)))
        if sizes.max() == 1:  # every deal is then the same
            return True
        points = np.concatenate(means)
        points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-12)
        rng, starts = np.random.default_rng(0), np.cumsum(sizes) - sizes

        def between_languages(dealt: np.ndarray) -> float:
            return float((np.add.reduceat(dealt, starts) ** 2).sum(axis=1) @ (1 / sizes))

        def by_chance(count: int) -> np.ndarray:
            return np.array([between_languages(rng.permutation(points)) for _ in range(count)])

        return has_structure(between_languages(points), by_chance)

    @cached_property
    def _whole(self) -> list[np.ndarray]:
        return [_weights(units, np.ones(len(units))) for units in self._units]

    def _scale(self) -> np.ndarray | float:
        within = np.mean([w @ (v - w @ v) ** 2 for w, v in zip(self._whole, self._vectors, strict=True)], axis=0)
        return np.asarray(np.sqrt(within + 1e-12))

    @cached_property
    def _points(self) -> list[np.ndarray]:
        weights, stacked = np.concatenate(self._whole), np.concatenate(self._vectors).astype(float)
        scaled = (stacked - np.average(stacked, axis=0, weights=weights)) / self._scale()
        axes = np.linalg.eigh((scaled.T * weights) @ scaled)[1][:, -COMPONENTS:]
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])  # as scikit-learn turns them
        return np.split(scaled @ axes, np.cumsum([len(own) for own in self._vectors])[:-1])

    def _axes(self, drawn: Drawn, means: np.ndarray) -> np.ndarray:
        spread = np.concatenate([np.sqrt(w)[:, None] * (p - mean) for (w, p), mean in zip(drawn, means, strict=True)])
        within = (1 - SHRINKAGE) * spread.T @ spread / len(means) + SHRINKAGE * np.eye(means.shape[1])
        whiten = np.linalg.inv(np.linalg.cholesky(within)).T
        axes = np.linalg.svd((means - means.mean(axis=0)) @ whiten, full_matrices=False)[2]
        return np.asarray(whiten @ axes[: min(self._dimensions, max(1, len(means) - 1))].T)

    def _medoids(self, weights: list[np.ndarray]) -> np.ndarray:
        drawn = [(w[w > 0] / w.sum(), points[w > 0]) for w, points in zip(weights, self._points, strict=True)]
        means = np.array([w @ points for w, points in drawn])
        axes = self._axes(drawn, means)
        placed = ((w, (points - means.mean(axis=0)) @ axes) for w, points in drawn)
        return np.array([points[(cdist(points, points) @ w).argmin()] for w, points in placed])[self._by_name]

    def _between(self, weights: list[np.ndarray]) -> np.ndarray:
        medoids = self._medoids(weights)
        apart = np.nan_to_num(cdist(medoids, medoids, self.metric))
        np.fill_diagonal(apart, 0)
        return np.asarray(apart)

    @property
    def medoids(self) -> np.ndarray:
        return self._medoids(self._whole)

    @cached_property
    def distances(self) -> np.ndarray:
        return self._between(self._whole)

    def resampled(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return condensed(np.array([self._redrawn(rng) for _ in range(count)]))

    def _redrawn(self, rng: np.random.Generator) -> np.ndarray:
        """Draws each language's units with replacement, then the windows within them."""
        weights = []
        for units in self._units:
            sizes = np.bincount(units)
            times = np.bincount(rng.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
            windows = (np.cumsum(sizes) - sizes)[units] + rng.integers(sizes[units])
            weights.append(_weights(units, np.bincount(windows, minlength=len(units))) * times[units])
        return self._between(weights)

    def halved(self, rng: np.random.Generator) -> np.ndarray:
        """The paper's draw: half of each language's correctly classified windows."""
        weights = []
        for units, correct in zip(self._units, self._correct, strict=True):
            drawn = rng.choice(np.flatnonzero(correct), (correct.sum() + 1) // 2, replace=False)
            weights.append(_weights(units, np.bincount(drawn, minlength=len(units))))
        return self._between(weights)


class PublishedSpeech(Speech):
    """As in the paper: the windows' plain principal components, and the correlation between medoids."""

    metric = "correlation"

    def _scale(self) -> float:
        return 1.0

    def _axes(self, drawn: Drawn, means: np.ndarray) -> np.ndarray:
        return np.eye(means.shape[1])[:, ::-1][:, : self._dimensions]


def _weights(units: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Gives every unit that has a drawn window the same weight, and all of them together 1."""
    weights = drawn / np.maximum(np.bincount(units, drawn), 1)[units]
    return np.asarray(weights / weights.sum())


def _spaced(items: np.ndarray, most: int) -> np.ndarray:
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).astype(int)]
