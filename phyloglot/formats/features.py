"""Tables of typological features, and their groups."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from phyloglot.errors import InputError, all_faults
from phyloglot.formats import cldf
from phyloglot.formats.feature_sheets import FEATURE_HEADERS, LANGUAGE_HEADERS, cells_of_sheet
from phyloglot.formats.feature_sheets import Orientation as Orientation
from phyloglot.formats.feature_states import Cells, numbered_states
from phyloglot.formats.feature_values import cells_of_dataset, cells_of_values, has_one_value_a_row
from phyloglot.formats.languages import name_key, repeated
from phyloglot.formats.nexus_matrix import read_matrix
from phyloglot.formats.nexus_syntax import NEXUS_SUFFIXES
from phyloglot.formats.tables import read_table
from phyloglot.storage import Location

Measure = Literal["share", "jaccard", "correlation"]
FEWEST_SETS = 10  # of a NEXUS file, for them to be its concepts and not its feature groups
GROUPS = {"feature": ("feature",), "group": ("group",)}


@dataclass(frozen=True)
class FeatureTable:
    languages: list[str]
    features: list[str]
    states: np.ndarray  # language x feature; each state is a category number, and -1 is missing
    notes: list[str]
    codes: dict[str, list[str]] = field(default_factory=dict)
    groups: dict[str, list[int]] = field(default_factory=dict)  # those that the file itself names
    units: np.ndarray | None = None  # each column's concept, where the columns are cognate sets


def read_features(
    source: Location, known_languages: Collection[str] = (), languages_in: Orientation | None = None
) -> FeatureTable:
    """Reads a spreadsheet, a CLDF StructureDataset or a NEXUS matrix."""
    with all_faults() as faults:
        if source.suffix in NEXUS_SUFFIXES:
            table = _from_nexus(source)
            lines = np.zeros(table.states.shape, np.int8)
        else:
            cells = _cells(source, known_languages, languages_in, faults)
            states, worded = numbered_states(source, cells, faults)
            notes = list(cells.notes)
            if worded:
                notes.append(f"{source.label}: read as features whose states are words: {', '.join(worded)}.")
            table, lines = FeatureTable(cells.languages, cells.features, states, notes, cells.codes), cells.lines
        faults += _repeats(source, table, lines)
    if ((table.states == table.states.max(axis=0)) | (table.states < 0)).all():
        raise InputError(
            f"{source}: no feature differs between its languages. An empty cell is unknown; write 0 for absent."
        )
    return table


def _cells(
    source: Location, known_languages: Collection[str], languages_in: Orientation | None, faults: list[str]
) -> Cells:
    if cldf.is_cldf(source):
        return cells_of_dataset(source)
    table = read_table(source, corners=(*LANGUAGE_HEADERS, *FEATURE_HEADERS), faults=faults)
    if has_one_value_a_row(table):
        return cells_of_values(table)
    return cells_of_sheet(table, known_languages, languages_in)


def _repeats(source: Location, table: FeatureTable, lines: np.ndarray) -> Iterator[str]:
    """A fault for each language or feature that is given twice. `lines` has each cell's row in the file, or 0."""

    def fault(kind: str, name: str, rows: np.ndarray) -> str:
        numbers = sorted(set(rows.tolist()) - {0})
        where = f", rows {' and '.join(map(str, numbers))}" if len(numbers) > 1 else ""
        return f"{source}{where}: the {kind} {name!r} appears twice. Keep one, or rename one."

    for places in repeated(table.languages):
        yield fault("language", name_key(table.languages[places[0]]), lines[places].max(axis=1))
    columns = defaultdict(list)
    for column, feature in enumerate(table.features):
        columns[feature].append(column)
    for feature, places in columns.items():
        if len(places) > 1:
            yield fault("feature", feature, lines[:, places].max(axis=0))


def _from_nexus(source: Location) -> FeatureTable:
    matrix = read_matrix(source)
    # The smallest set that has a column is its unit, and a column in none is its own.
    units = np.arange(len(matrix.characters)) + len(matrix.sets)
    for number, columns in enumerate(sorted(matrix.sets.values(), key=len, reverse=True)):
        units[columns] = number
    concepts = units if len(set(units[units < len(matrix.sets)])) >= FEWEST_SETS else None
    return FeatureTable(matrix.languages, matrix.characters, matrix.states, matrix.notes, {}, matrix.sets, concepts)


def read_groups(source: Location, features: list[str]) -> tuple[dict[str, list[int]], list[str]]:
    """The positions of each group's features, and a note on those that the table lacks. Groups may overlap."""
    exact = {feature: place for place, feature in enumerate(features)}
    loose = {name_key(feature): place for feature, place in exact.items()}
    groups: dict[str, set[int]] = {}
    spellings: dict[str, str] = {}
    unmatched = []
    for _, record in read_table(source, GROUPS).records(GROUPS):
        place = exact.get(record["feature"], loose.get(name_key(record["feature"])))
        if place is None:
            unmatched.append(record["feature"])
        elif record["group"]:
            groups.setdefault(spellings.setdefault(name_key(record["group"]), record["group"]), set()).add(place)
    if not groups:
        raise InputError(f"{source}: names none of its table's features, such as {features[0]!r}")
    notes = [f"{source.label}: not in its feature table: {', '.join(dict.fromkeys(unmatched))}."] if unmatched else []
    return {group: sorted(members) for group, members in sorted(groups.items())}, notes
