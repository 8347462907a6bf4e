"""Distances between languages from features and from words, and how each is resampled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from phyloglot.errors import InputError
from phyloglot.formats.features import FeatureTable, Measure
from phyloglot.formats.tables import to_csv
from phyloglot.formats.wordlists import WordList, membership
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

    def resampled(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """The distances of `count` bootstrap replicates, as replicate x pair."""


def condensed(matrix: np.ndarray) -> np.ndarray:
    """Each pair once, in the order of `np.triu_indices`."""
    return np.asarray(matrix[..., *np.triu_indices(matrix.shape[-1], 1)])


def square(pairs: np.ndarray) -> np.ndarray:
    count = int((1 + np.sqrt(1 + 8 * len(pairs))) / 2)
    matrix = np.zeros((count, count))
    matrix[np.triu_indices(count, 1)] = pairs
    return matrix + matrix.T


class Counted:
    """Evidence that is made of units, such as features or concepts, which a replicate draws with replacement."""

    languages: list[str]
    size: int  # in units
    unit: str
    characters: dict[str, np.ndarray]  # named runs of columns, as language x column; -1 is missing

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        """Replicate x pair, for `weights` of replicate x unit. NaN where a pair has nothing to compare."""
        raise NotImplementedError

    @cached_property
    def distances(self) -> np.ndarray:
        return square(self.weighted(np.ones((1, self.size), np.int32))[0])

    def resampled(self, rng: np.random.Generator, count: int, drawn: int | None = None) -> np.ndarray:
        """Each replicate has `drawn` units; by default as many as there are."""
        units = rng.integers(self.size, size=(count, drawn or self.size)) + self.size * np.arange(count)[:, None]
        found = self.weighted(np.bincount(units.ravel(), minlength=count * self.size).reshape(count, -1))
        # A replicate may draw nothing that two languages share. It then has nothing to add about them.
        return np.where(np.isnan(found), condensed(self.distances), found) if np.isnan(found.max()) else found

    def require_overlap(self, source: object) -> None:
        if (gaps := np.isnan(self.distances)).any():
            worst = int(gaps.sum(axis=1).argmax())
            others = ", ".join(self.languages[i] for i in np.flatnonzero(gaps[worst]))
            raise InputError(
                f"{source}: {self.languages[worst]} has no {self.unit} in common with {others} that gives a distance "
                "between them. Fill the gap or remove a language."
            )


class Features(Counted):
    """By default the distance is the share of features that differ, among those coded in both languages."""

    def __init__(
        self, languages: Sequence[str], states: np.ndarray, measure: Measure = "share", units: np.ndarray | None = None
    ) -> None:
        """`units` numbers the columns' concepts, where they are cognate sets and so are drawn together."""
        order = sorted(range(len(languages)), key=languages.__getitem__)
        self.languages, self.states, self.measure = [languages[i] for i in order], states[order], measure
        # Features are numbered by their content, so that their order in a file does not change the draws.
        by_content = np.argsort(np.lexsort(self.states)) if len(order) else np.arange(states.shape[1])
        self._units = np.unique(by_content if units is None else units, return_inverse=True)[1]
        self.size, self.unit = int(self._units.max()) + 1, "feature" if units is None else "character set"
        runs = range(self.size) if units is not None else []
        self.characters = {f"set{n + 1}": self.states[:, self._units == n] for n in runs} or {"features": self.states}

    @staticmethod
    def of(table: FeatureTable, names: Mapping[str, str] | None = None, measure: Measure = "share") -> "Features":
        return Features([(names or {}).get(name, name) for name in table.languages], table.states, measure, table.units)

    @staticmethod
    def joined(tables: Sequence["Features"]) -> "Features":
        """All features, for the languages that every table has."""
        shared = sorted(set.intersection(*(set(table.languages) for table in tables)))
        states = np.hstack([t.states[[t.languages.index(name) for name in shared]] for t in tables])
        return Features(shared, states, tables[0].measure if len({t.measure for t in tables}) == 1 else "share")

    @property
    def basis(self) -> str:
        missing = self.states < 0
        varying = (self.states.max(axis=0) > np.where(missing, self.states.max(), self.states).min(axis=0)).sum()
        grouped = f" in {self.size} character sets" if self.unit != "feature" else ""
        gaps = f"; {missing.mean():.1%} of the values are missing" if missing.any() else ""
        return f"{self.states.shape[1]} features{grouped} ({varying} vary{gaps})"

    @property
    def key(self) -> str:
        return key_of(self.languages, self.states, self.measure, self._units)

    @cached_property
    def _bits(self) -> tuple[np.ndarray, np.ndarray]:
        from phyloglot.analysis.differences import bits

        planes = [bits(self.states >> plane & 1 > 0) for plane in range(int(self.states.max(initial=1)).bit_length())]
        return np.stack(planes, axis=-1), bits(self.states < 0)

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        weights = weights[:, self._units]
        if self.measure == "share":
            from phyloglot.analysis.differences import differing_shares

            return np.asarray(differing_shares(*self._bits, np.ascontiguousarray(weights.T, np.int32)).T)
        has, coded = (self.states > 0).astype(np.float32), (self.states >= 0).astype(np.float32)
        both, first, second, total = (
            condensed((one * weights[:, None].astype(np.float32)) @ other.T).astype(float)
            for one, other in ((has, has), (has, coded), (coded, has), (coded, coded))
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            if self.measure == "jaccard":
                return np.asarray(1 - both / (first + second - both))
            spread = np.sqrt(first * (total - first) * second * (total - second))
            return np.asarray(1 - (total * both - first * second) / spread)

    def _with(
        self, languages: list[str], states: np.ndarray, columns: Sequence[int] | slice = slice(None)
    ) -> "Features":
        return Features(languages, states, self.measure, None if self.unit == "feature" else self._units[columns])

    def group(self, features: Sequence[int]) -> "Features":
        """These features, without the languages that have too few of them to be compared with all others."""
        group = self._with(self.languages, self.states[:, list(features)], list(features))
        gaps, kept = np.isnan(group.distances), np.ones(len(self.languages), bool)
        while (counts := (gaps & kept).sum(axis=1) * kept).any():
            kept[counts.argmax()] = False
        names = [name for name, own in zip(self.languages, kept, strict=True) if own]
        return group if kept.all() else group._with(names, group.states[kept])

    def shuffled(self, rng: np.random.Generator) -> np.ndarray:
        """The distances once each feature's values are dealt out anew among the languages that have one."""
        missing, states = self.states < 0, np.empty_like(self.states)
        dealt = np.take_along_axis(self.states, np.argsort(rng.random(missing.shape) + missing, axis=0), 0)
        np.put_along_axis(states, np.argsort(missing, axis=0, kind="stable"), dealt, 0)
        return np.nan_to_num(self._with(self.languages, states).distances, nan=1)


class Lexicon(Counted):
    """Two languages agree on a concept if any of their words for it share a cognate set."""

    unit = "concept"

    def __init__(self, wordlist: WordList) -> None:
        self.languages, self.characters = wordlist.languages, {}
        rows = {language: row for row, language in enumerate(self.languages)}
        upper = np.triu_indices(len(rows), 1)
        same, both = [], []
        for name, concept in wordlist.by_concept().items():
            words, sets = membership([word.sets for word in concept])
            member = np.zeros((len(rows), len(sets)), np.float32)
            places, columns = words.nonzero()
            member[np.array([rows[word.language] for word in concept])[places], columns] = 1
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

    def weighted(self, weights: np.ndarray) -> np.ndarray:
        same, both = ((weights.astype(np.float32) @ own).astype(float) for own in (self._same, self._both))
        with np.errstate(invalid="ignore"):
            return np.asarray((both - same) / both)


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
        rows = ([name, *row] for name, row in zip(self.languages, cells, strict=True))
        return to_csv(["language", *self.languages], rows)


class Given:
    """Distances that come without the data behind them, and so cannot be resampled."""

    def __init__(self, given: Distances, basis: str) -> None:
        self.languages, self.basis = sorted(given.languages), basis
        self.distances = given.among(self.languages)
        self.key = key_of(self.languages, self.distances)

    def resampled(self, rng: np.random.Generator, count: int) -> np.ndarray:
        raise InputError("Distances alone cannot be resampled.")


def great_circles(coordinates: Mapping[str, tuple[float, float]]) -> Distances:
    """Kilometres between places given as latitude and longitude."""
    north, east = np.radians(np.array(list(coordinates.values())).reshape(-1, 2)).T
    half = np.sin((north[:, None] - north) / 2) ** 2
    half += np.outer(np.cos(north), np.cos(north)) * np.sin((east[:, None] - east) / 2) ** 2
    return Distances(list(coordinates), 2 * 6371 * np.arcsin(np.sqrt(half.clip(0, 1))))
