"""The test of relation between each two languages: its table, and its outcome in words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phyloglot.formats.tables import to_csv

LEVEL = 0.05
FEWEST_CONCEPTS = 20  # that two languages have in common; with fewer, even close kin could fail the test
MOST_NAMED = 4  # languages of a family, in a sentence
type Families = list[list[str]]  # the tested languages, grouped by demonstrated relation, largest group first


@dataclass(frozen=True)
class Relations:
    """Each matrix is language x language."""

    languages: list[str]
    concepts: np.ndarray  # in common
    resemblance: np.ndarray  # the mean over those concepts
    by_chance: np.ndarray  # what unrelated languages with these words would have
    z: np.ndarray  # the difference, in standard deviations
    p: np.ndarray  # NaN with too few concepts
    family: np.ndarray  # a number for each language, which those with a demonstrated relation share

    @property
    def apart(self) -> np.ndarray:
        """The pairs that were tested, and show no relation either directly or through other languages."""
        return np.asarray((self.family[:, None] != self.family) & ~np.isnan(self.p))

    @property
    def families(self) -> Families:
        members: dict[int, list[str]] = {}
        for language in np.flatnonzero(~np.isnan(self.p).all(axis=1)):
            members.setdefault(self.family[language], []).append(self.languages[language])
        return sorted(map(sorted, members.values()), key=lambda names: (-len(names), names))

    def csv(self) -> str:
        """A row for each pair that could be tested."""
        header = ["Language_A", "Language_B", "Concepts", "Resemblance", "By_Chance", "P", "Relation"]
        return to_csv(header, self._rows())

    def _rows(self) -> Iterator[tuple[object, ...]]:
        by_name = np.argsort(self.languages)
        for place, a in enumerate(by_name):
            later = by_name[place + 1 :]
            for b in later[~np.isnan(self.p[a, later])]:
                if self.family[a] != self.family[b]:
                    relation = "not shown"
                else:
                    relation = "shown" if self.p[a, b] < LEVEL else "through other languages"
                measures = (round(float(matrix[a, b]), 4) for matrix in (self.resemblance, self.by_chance))
                p = float(f"{self.p[a, b]:.3g}")
                yield self.languages[a], self.languages[b], int(self.concepts[a, b]), *measures, p, relation


def outcome(families: Families, languages: list[str]) -> str:
    """What the test says of all the `languages`."""
    if not families:
        return f"No two languages have {FEWEST_CONCEPTS} concepts in common, so their relation could not be tested."
    tested = [language for family in families for language in family]
    if len(families) == 1:
        text = f"{_named(tested)} show a relation beyond chance."
    elif len(families) == len(tested):
        text = f"{_named(tested)} show no relation beyond chance."
    else:
        groups = "; ".join(map(_named, families))
        text = f"The languages form {len(families)} groups, with no relation beyond chance between them: {groups}."
    if untested := sorted(set(languages) - set(tested)):
        text += f" Too few concepts are known to test {_named(untested)}."
    return text


def _named(languages: list[str]) -> str:
    if len(languages) > MOST_NAMED:
        languages = [*languages[: MOST_NAMED - 1], f"{len(languages) - MOST_NAMED + 1} more languages"]
    *first, last = languages
    return f"{', '.join(first)} and {last}" if first else last
