"""Distances between languages from features and from words, and how each is resampled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Protocol, Self

import numpy as np

from phyloglot.analysis.coverage import FEWEST_LANGUAGES, well_attested_among
from phyloglot.analysis.ordering import States, content_order
from phyloglot.analysis.structure import grouping, has_structure, tightest_groups
from phyloglot.errors import InputError
from phyloglot.formats.features import FeatureTable, Measure
from phyloglot.formats.tables import to_csv
from phyloglot.formats.wordlists import WordList, membership
from phyloglot.storage import key_of

NAMED_LANGUAGES = 5
FEWEST_POSSIBLE_SETS = 20  # for a concept, so that two languages seldom hit on the same one by chance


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

    @property
    def order(self) -> np.ndarray:
        """The languages' numbers, in an order that follows their content. Ties and random draws go by it."""

    @property
    def well_attested(self) -> "Evidence":
        """Without the languages of which too little is known. Trees are built, and tests made, on this."""

    def shows_groups(self) -> bool:
        """Whether it groups the languages more than noise would."""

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

    @property
    def state_table(self) -> States:
        raise NotImplementedError

    def possible_states(self, seen: int) -> int:
        """How many states a character could take, if the languages show `seen` of them."""
        raise NotImplementedError

    def among(self, kept: np.ndarray) -> Self:
        """For the languages that `kept` marks."""
        raise NotImplementedError

    @cached_property
    def order(self) -> np.ndarray:
        return self.state_table.language_order(self.distances)

    @cached_property
    def unit_order(self) -> np.ndarray:
        return self.state_table.character_and_unit_order(self.order)[1]

    @cached_property
    def attested(self) -> np.ndarray:
        """Language x unit: whether anything is known."""
        table, known = self.state_table, np.zeros((len(self.languages), self.size), bool)
        languages, states = np.nonzero(table.has)
        known[languages, table.unit[table.character[states]]] = True
        return known

    @property
    def coverage(self) -> dict[str, int]:
        """How many units each language has."""
        return dict(zip(self.languages, self.attested.sum(axis=1).tolist(), strict=True))

    @cached_property
    def _is_well_attested(self) -> np.ndarray:
        return well_attested_among(self.attested.sum(axis=1), np.isnan(self.distances), self.order)

    @cached_property
    def well_attested(self) -> Self:
        return self if self._is_well_attested.all() else self.among(self._is_well_attested)

    @property
    def _cannot_be_placed(self) -> np.ndarray:
        """Marks the languages that have nothing in common with the well-attested ones."""
        return np.asarray(~self.attested[:, self.attested[self._is_well_attested].any(axis=0)].any(axis=1))

    @property
    def _set_aside(self) -> str:
        """The end of `basis`, which names the poorly attested languages."""
        counts = self.coverage
        poor = [f"{name} (only {counts[name]})" for name in compress(self.languages, ~self._is_well_attested)]
        if len(poor) > NAMED_LANGUAGES:
            return f", with {len(poor)} poorly attested languages set aside"
        return f", with {', '.join(poor)} set aside as poorly attested" if poor else ""

    def _drawn(self, weights: np.ndarray) -> np.ndarray:
        """As `weighted`, for weights in the order of the units' content."""
        found = self.weighted(weights[:, np.argsort(self.unit_order)])
        # A replicate may draw nothing that two languages share. It then has nothing to add about them.
        return np.where(np.isnan(found), condensed(self.distances), found) if np.isnan(found.max()) else found

    def resampled(self, rng: np.random.Generator, count: int, drawn: int | None = None) -> np.ndarray:
        """Each replicate has `drawn` units; by default as many as there are."""
        units = rng.integers(self.size, size=(count, drawn or self.size)) + self.size * np.arange(count)[:, None]
        return self._drawn(np.bincount(units.ravel(), minlength=count * self.size).reshape(count, -1))

    def shows_groups(self) -> bool:
        """If the units agree on no groups, two random halves of them cancel out no more than they add up."""
        rng = np.random.default_rng(0)

        def one_half_less_the_other(count: int) -> np.ndarray:
            halves = rng.integers(2, size=(count, self.size))
            parts = zip(halves.mean(axis=1), self._drawn(halves), strict=True)
            return np.array([grouping(2 * share * square(half) - self.distances) for share, half in parts])

        return len(self.languages) < 4 or has_structure(grouping(self.distances), one_half_less_the_other)

    def require_overlap(self, source: object) -> None:
        """Two languages need nothing in common, if a tree can be built without one and that one placed on it."""
        gaps = np.isnan(self.distances)
        if not gaps.any():
            return
        too_few = self._is_well_attested.sum() < FEWEST_LANGUAGES
        # A language with nothing missing can lack a correlation too, and is not poorly attested for that.
        complete = self.attested.all(axis=1) & ~self._is_well_attested
        stranded = gaps.any(axis=1) if too_few else self._cannot_be_placed | complete
        if stranded.any():
            worst = int((gaps.sum(axis=1) * stranded).argmax())
            others = ", ".join(compress(self.languages, gaps[worst]))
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
        self._units = np.arange(states.shape[1]) if units is None else np.unique(units, return_inverse=True)[1]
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
        return f"{self.states.shape[1]} features{grouped} ({varying} vary{gaps}){self._set_aside}"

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

    @cached_property
    def state_table(self) -> States:
        values = np.arange(self.states.max(initial=0) + 1)
        columns, found = np.nonzero(np.stack([(self.states == value).any(axis=0) for value in values], axis=1))
        meaning = np.zeros_like(found) if self.measure == "share" else found
        return States(self.states[:, columns] == found.astype(self.states.dtype), columns, self._units, meaning)

    def possible_states(self, seen: int) -> int:
        return max(seen, 2)

    def among(self, kept: np.ndarray) -> "Features":
        return self._with(list(compress(self.languages, kept)), self.states[kept])

    def group(self, features: Sequence[int]) -> "Features":
        """These features, without the languages that have too few of them to be compared or placed."""
        group = self._with(self.languages, self.states[:, list(features)], list(features))
        if not np.isnan(group.distances).any():
            return group
        if group._is_well_attested.sum() < FEWEST_LANGUAGES:
            return group.well_attested
        if group._cannot_be_placed.any():
            return group.among(~group._cannot_be_placed).group(range(len(features)))
        return group

    def shows_groups(self) -> bool:
        """Single features can also be shuffled, which is slower but finds fainter groups."""
        if super().shows_groups():
            return True
        rng = np.random.default_rng(0)

        def shows(statistic: Callable[[np.ndarray], float]) -> bool:
            def shuffled(count: int) -> np.ndarray:
                return np.array([statistic(self.shuffled(rng)) for _ in range(count)])

            return has_structure(statistic(self.distances), shuffled)

        return self.unit == "feature" and (shows(grouping) or shows(tightest_groups))

    @cached_property
    def _column_order(self) -> np.ndarray:
        return self.state_table.character_and_unit_order(self.order)[0]

    def shuffled(self, rng: np.random.Generator) -> np.ndarray:
        """The distances once each feature's values are dealt out anew among the languages that have one."""
        given = self.states[np.ix_(self.order, self._column_order)]
        missing, states = given < 0, np.empty_like(given)
        dealt = np.take_along_axis(given, np.argsort(rng.random(missing.shape) + missing, axis=0), 0)
        np.put_along_axis(states, np.argsort(missing, axis=0, kind="stable"), dealt, 0)
        return np.nan_to_num(self._with(self.languages, states[np.argsort(self.order)]).distances, nan=1)


class Lexicon(Counted):
    """Two languages agree on a concept if any of their words for it share a cognate set."""

    unit = "concept"

    def __init__(self, wordlist: WordList) -> None:
        self.languages, self.characters = wordlist.languages, {}
        rows = {language: row for row, language in enumerate(self.languages)}
        for name, concept in wordlist.by_concept().items():
            words, sets = membership([word.sets for word in concept])
            member = np.zeros((len(rows), len(sets)), np.int8)
            places, columns = words.nonzero()
            member[np.array([rows[word.language] for word in concept])[places], columns] = 1
            self.characters[name] = np.where(member.any(axis=1)[:, None], member, np.int8(-1))
        self._compare_pairs()

    def _compare_pairs(self) -> None:
        upper = np.triu_indices(len(self.languages), 1)
        same, both = [], []
        for states in self.characters.values():
            member = (states > 0).astype(np.float32)
            has = member.any(axis=1)
            same.append((member @ member.T)[upper] > 0)
            both.append(has[upper[0]] & has[upper[1]])
        self._same, self._both, self.size = np.array(same, np.float32), np.array(both, np.float32), len(same)

    def among(self, kept: np.ndarray) -> "Lexicon":
        part = Lexicon(WordList([], {}, []))
        part.languages = list(compress(self.languages, kept))
        part.characters = {name: states[kept] for name, states in self.characters.items() if (states[kept] > 0).any()}
        part._compare_pairs()
        return part

    @cached_property
    def state_table(self) -> States:
        has = np.hstack(list(self.characters.values())) > 0
        concepts = np.repeat(np.arange(self.size), [states.shape[1] for states in self.characters.values()])
        used = has.any(axis=0)
        return States(has[:, used], concepts[used], np.arange(self.size), np.zeros(used.sum(), int))

    def possible_states(self, seen: int) -> int:
        return max(2 * seen, FEWEST_POSSIBLE_SETS)

    @property
    def basis(self) -> str:
        return f"{self.size} concepts{self._set_aside}"

    @property
    def key(self) -> str:
        return key_of(self.languages, list(self.characters.values()))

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

    @cached_property
    def order(self) -> np.ndarray:
        return content_order(self.distances)

    @property
    def well_attested(self) -> "Given":
        return self

    def shows_groups(self) -> bool:
        """There is nothing to test it on."""
        return True

    def resampled(self, rng: np.random.Generator, count: int) -> np.ndarray:
        raise InputError("Distances alone cannot be resampled.")


def great_circles(coordinates: Mapping[str, tuple[float, float]]) -> Distances:
    """Kilometres between places given as latitude and longitude."""
    north, east = np.radians(np.array(list(coordinates.values())).reshape(-1, 2)).T
    half = np.sin((north[:, None] - north) / 2) ** 2
    half += np.outer(np.cos(north), np.cos(north)) * np.sin((east[:, None] - east) / 2) ** 2
    return Distances(list(coordinates), 2 * 6371 * np.arcsin(np.sqrt(half.clip(0, 1))))
