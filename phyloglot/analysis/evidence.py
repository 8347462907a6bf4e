"""Distances between languages from features and from words, and how each is resampled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from phyloglot.errors import InputError
from phyloglot.formats.features import FeatureTable
from phyloglot.formats.tables import to_csv
from phyloglot.formats.wordlists import WordList
from phyloglot.storage import key_of


class Evidence(Protocol):
    @property
    def languages(self) -> list[str]:
        """Sorted, so that no result depends on the order of a file's rows."""

    @property
    def key(self) -> str: ...

    @property
    def basis(self) -> str:
        """What the distances rest on, such as "70 features"."""

    @property
    def distances(self) -> np.ndarray: ...

    def resampled(self, rng: np.random.Generator) -> np.ndarray:
        """The distances of one bootstrap replicate."""


class _Counted:
    """Evidence whose distance is the share of units that differ, among those that both languages have."""

    languages: list[str]
    size: int
    unit: str

    def counts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each two languages, the weight of the units that agree and of those that both have."""
        raise NotImplementedError

    @cached_property
    def overlap(self) -> np.ndarray:
        return self.counts(np.ones(self.size, np.float32))[1] + np.eye(len(self.languages)) * self.size

    @cached_property
    def distances(self) -> np.ndarray:
        return self._shares(np.ones(self.size, np.float32), np.nan)

    def resampled(self, rng: np.random.Generator) -> np.ndarray:
        weights = np.bincount(rng.integers(self.size, size=self.size), minlength=self.size)
        # A replicate may draw nothing that two languages share. It then has nothing to add about them.
        return self._shares(weights.astype(np.float32), self.distances)

    def _shares(self, weights: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
        same, both = (count.astype(float) for count in self.counts(weights))
        shares = np.where(both > 0, (both - same) / np.maximum(both, 1), otherwise)
        np.fill_diagonal(shares, 0)
        return shares

    def require_overlap(self, source: object) -> None:
        gaps = self.overlap == 0
        if gaps.any():
            worst = int(gaps.sum(axis=1).argmax())
            others = ", ".join(self.languages[i] for i in np.flatnonzero(gaps[worst]))
            raise InputError(
                f"{source}: {self.languages[worst]} has no {self.unit} in common with {others}, "
                "so there is no distance between them. Fill the gap or remove a language."
            )


class Features(_Counted):
    unit = "feature"

    def __init__(self, languages: Sequence[str], states: np.ndarray) -> None:
        order = sorted(range(len(languages)), key=languages.__getitem__)
        self.languages, self.states, self.size = [languages[i] for i in order], states[order], states.shape[1]
        self._coded = (self.states >= 0).astype(np.float32)
        pairs = {(feature, state) for feature, column in enumerate(self.states.T) for state in set(column) - {-1}}
        self._feature, state = np.array(sorted(pairs), dtype=int).reshape(-1, 2).T
        self._has = (self.states[:, self._feature] == state).astype(np.float32)

    @staticmethod
    def of(table: FeatureTable, names: Mapping[str, str] | None = None) -> "Features":
        return Features([(names or {}).get(name, name) for name in table.languages], table.states)

    @staticmethod
    def joined(tables: Sequence["Features"]) -> "Features":
        """All features, for the languages that every table has."""
        shared = sorted(set.intersection(*(set(table.languages) for table in tables)))
        return Features(shared, np.hstack([t.states[[t.languages.index(name) for name in shared]] for t in tables]))

    @property
    def basis(self) -> str:
        varying, missing = (np.bincount(self._feature) > 1).sum(), (self.states < 0).mean()
        return f"{self.size} features ({varying} vary" + (
            f"; {missing:.1%} of the values are missing)" if missing else ")"
        )

    @property
    def key(self) -> str:
        return key_of(self.languages, self.states)

    def counts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (self._has * weights[self._feature]) @ self._has.T, (self._coded * weights) @ self._coded.T

    def group(self, features: Sequence[int]) -> "Features":
        """These features, without the languages that have too few of them to be compared with all others."""
        group = Features(self.languages, self.states[:, list(features)])
        while (gaps := (group.overlap == 0).sum(axis=1)).any():
            worst = int(gaps.argmax())
            group = Features(group.languages[:worst] + group.languages[worst + 1 :], np.delete(group.states, worst, 0))
        return group

    def shuffled(self, rng: np.random.Generator) -> np.ndarray:
        """The distances once each feature's values are dealt out anew among the languages that have one."""
        states = self.states.copy()
        for column in states.T:
            column[column >= 0] = rng.permutation(column[column >= 0])
        return Features(self.languages, states).distances


class Lexicon(_Counted):
    """Two languages agree on a concept if any of their words for it share a cognate set."""

    unit = "concept"

    def __init__(self, wordlist: WordList) -> None:
        self.languages = wordlist.languages
        rows = {language: row for row, language in enumerate(self.languages)}
        upper = self._upper = np.triu_indices(len(rows), 1)
        same, both = [], []
        self.characters: dict[str, np.ndarray] = {}  # for each concept, language x set: 1, 0, or -1 for no word
        for name, concept in wordlist.by_concept().items():
            columns = {own: column for column, own in enumerate(sorted({own for word in concept for own in word.sets}))}
            member = np.zeros((len(rows), len(columns)), np.float32)
            cells = [(rows[word.language], columns[own]) for word in concept for own in word.sets]
            member[tuple(np.array(cells, int).reshape(-1, 2).T)] = 1
            has = member.sum(axis=1) > 0
            same.append((member @ member.T)[upper] > 0)
            both.append(has[upper[0]] & has[upper[1]])
            self.characters[name] = np.where(has[:, None], member, -1).astype(np.int8)
        self._same, self._both, self.size = np.array(same, np.float32), np.array(both, np.float32), len(same)

    @property
    def basis(self) -> str:
        return f"{self.size} concepts"

    @property
    def key(self) -> str:
        return key_of(self.languages, self._same, self._both)

    def counts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts = np.zeros((2, len(self.languages), len(self.languages)), np.float32)
        counts[:, self._upper[0], self._upper[1]] = weights @ self._same, weights @ self._both
        return counts[0] + counts[0].T, counts[1] + counts[1].T


@dataclass(frozen=True)
class Distances:
    """A distance matrix with its languages."""

    languages: list[str]
    matrix: np.ndarray

    def among(self, languages: Sequence[str]) -> np.ndarray:
        rows = [self.languages.index(language) for language in languages]
        return self.matrix[np.ix_(rows, rows)]

    def csv(self) -> str:
        """A cell is empty where two languages have nothing to compare."""
        cells = np.where(np.isnan(self.matrix), None, self.matrix).tolist()  # type: ignore[call-overload]
        return to_csv(
            ["language", *self.languages], ([name, *row] for name, row in zip(self.languages, cells, strict=True))
        )


def great_circles(coordinates: Mapping[str, tuple[float, float]]) -> Distances:
    """Kilometres between places given as latitude and longitude."""
    north, east = np.radians(np.array(list(coordinates.values())).reshape(-1, 2)).T
    half = np.sin((north[:, None] - north) / 2) ** 2
    half += np.outer(np.cos(north), np.cos(north)) * np.sin((east[:, None] - east) / 2) ** 2
    return Distances(list(coordinates), 2 * 6371 * np.arcsin(np.sqrt(half.clip(0, 1))))
