"""Tables of typological features, and their groups."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from phyloglot.errors import InputError, all_faults
from phyloglot.formats import cldf, nexus
from phyloglot.formats.languages import name_key
from phyloglot.formats.tables import NO_VALUE, Table, header_key, narrow, read_table
from phyloglot.storage import Location

Measure = Literal["share", "jaccard", "correlation"]
Orientation = Literal["rows", "columns"]
NEXUS_SUFFIXES = (".nex", ".nexus", ".nxs")
FEWEST_SETS = 10  # of a NEXUS file, for them to be its concepts and not its feature groups
SAME_STATE = {
    **dict.fromkeys(("+", "yes", "true"), "1"),
    **dict.fromkeys(("-", "−", "–", "—", "no", "false"), "0"),
}
LANGUAGE_HEADERS = (
    "language",
    "languages",
    "languagename",
    "doculect",
    "variety",
    "dialect",
    "taxon",
    "taxa",
    "lang",
    "languageid",
)
GROUPS = {"feature": ("feature",), "group": ("group",)}
FEATURE_HEADERS = ("feature", "features", "featureid", "parameter", "character")
# Counted as features, these would bring the known classification or the map into the tree.
DESCRIPTIONS = {
    *LANGUAGE_HEADERS,
    *("name", "id", "no", "glottocode", "iso", "isocode", "iso6393", "family", "branch", "subgroup", "group", "region"),
    *("macroarea", "latitude", "longitude", "lat", "lon", "speakers", "category", "description", "total", "sum"),
    *("note", "notes", "comment", "comments", "remarks", "source", "sources", "reference", "references"),
}


@dataclass(frozen=True)
class FeatureTable:
    languages: list[str]
    features: list[str]
    states: np.ndarray  # language x feature; each state is a category number, and -1 is missing
    notes: list[str]
    codes: dict[str, list[str]] = field(default_factory=dict)
    groups: dict[str, list[int]] = field(default_factory=dict)  # those that the file itself names
    units: np.ndarray | None = None  # each column's concept, where the columns are cognate sets
    rows: tuple[Sequence[int], Sequence[int]] = ((), ())  # in the file, of the languages or of the features


def read_features(
    source: Location, known_languages: Collection[str] = (), languages_in: Orientation | None = None
) -> FeatureTable:
    """Reads a spreadsheet, a CLDF StructureDataset or a NEXUS matrix."""
    with all_faults() as faults:
        if cldf.is_cldf(source):
            table = _from_cldf(source)
        elif source.suffix in NEXUS_SUFFIXES:
            table = _from_nexus(source)
        else:
            table = _from_sheet(source, known_languages, languages_in, faults)
        for kind, names, rows in (("language", map(name_key, table.languages), 0), ("feature", table.features, 1)):
            places = defaultdict(list)
            for number, name in enumerate(names):
                places[name].append(table.rows[rows][number] if table.rows[rows] else 0)
            for name, own in (entry for entry in places.items() if entry[0] and len(entry[1]) > 1):
                where = f", rows {' and '.join(map(str, own))}" * any(own)
                faults.append(f"{source}{where}: the {kind} {name!r} appears twice. Keep one, or rename one.")
    if ((table.states == table.states.max(axis=0)) | (table.states < 0)).all():
        raise InputError(
            f"{source}: no feature differs between its languages. An empty cell is unknown; write 0 for absent."
        )
    return table


def _from_nexus(source: Location) -> FeatureTable:
    rows, sets, several = nexus.read_matrix(source)
    letters = np.frombuffer("".join(rows.values()).encode("utf-32-le"), np.uint32).reshape(len(rows), -1)
    symbols = np.union1d(np.flatnonzero(np.bincount(letters.ravel())), [ord("0")])
    states = np.where(letters == ord("?"), -1, np.searchsorted(symbols[symbols != ord("?")], letters)).astype(np.int32)
    notes = [f"{source.label}: {several} cells with several states are read as missing."] * bool(several)
    # The smallest set that has a column is its unit, and a column in none is its own.
    units = np.arange(states.shape[1]) + len(sets)
    for number, columns in enumerate(sorted(sets.values(), key=len, reverse=True)):
        units[columns] = number
    concepts = units if len(set(units[units < len(sets)])) >= FEWEST_SETS else None
    return FeatureTable(list(rows), [str(n + 1) for n in range(states.shape[1])], states, notes, {}, sets, concepts)


def _from_cldf(source: Location) -> FeatureTable:
    with cldf.opened(source, "structure dataset") as dataset:
        values = dataset.rows("ValueTable", "languageReference", "parameterReference", "value", "codeReference")
        names, codes = dataset.names("LanguageTable"), dataset.codes()
    cells: dict[tuple[str, str], set[str]] = defaultdict(set)
    for row in values:
        state = str(row["codeReference"] or "" if row["value"] is None else row["value"]).casefold()
        cells[row["languageReference"], row["parameterReference"]] |= (
            set() if re.fullmatch(NO_VALUE, state) else {state}
        )
    if not cells:
        raise InputError(f"{source}: has no ValueTable with values")
    ids, features = (list(dict.fromkeys(key[part] for key in cells)) for part in (0, 1))
    written = np.array([[min(own) if len(own := cells[i, f]) == 1 else "" for f in features] for i in ids], object)
    several = sum(len(own) > 1 for own in cells.values())
    notes = [f"{source.label}: {several} cells with several values are read as missing."] * bool(several)
    languages = [names.get(own, own) for own in ids]
    return FeatureTable(
        languages, features, _numbered(written), notes, {names.get(i, i): codes.get(i, "").split() for i in ids}
    )


def _name_like(names: list[str]) -> float:
    return sum(bool(re.fullmatch(r"[^\W\d_][^\d?]{2,}", name)) and not name.islower() for name in names) / len(names)


def _from_sheet(
    source: Location, known_languages: Collection[str], languages_in: Orientation | None, faults: list[str]
) -> FeatureTable:
    """Language x feature, or its transpose where the header or the `known_languages` show it."""
    table = read_table(source, corners=(*LANGUAGE_HEADERS, *FEATURE_HEADERS), faults=faults)
    keys = [header_key(cell) for cell in table.header]
    if "value" in keys and {"parameterid", *FEATURE_HEADERS} & set(keys):
        raise InputError(f"{source}: has one value a row. Give one language a row and one feature a column.")
    first = next((keys.index(key) for key in (*LANGUAGE_HEADERS, *FEATURE_HEADERS, "name") if key in keys), 0)
    # Beside Lat, Long is a place and not a vowel length.
    described = DESCRIPTIONS | ({"long"} if "lat" in keys else set())
    ignored = [place for place, cell in enumerate(table.header) if keys[place] in described or cell == "#"]
    kept = [place for place, cell in enumerate(table.header) if cell and place not in (first, *ignored)]
    rows = [(number, cells) for number, cells in table.rows if header_key(cells[first]) not in ("total", "sum")]
    for number, cells in rows:
        if not cells[first]:
            table.fault(number, f"has no name in column {first + 1}. Fill it in, or remove the row.")
        if unnamed := [place + 1 for place in range(first + 1, len(cells)) if cells[place] and not table.header[place]]:
            table.fault(number, f"column {unnamed[0]} has a value but no header. Name the column.")
    if not (kept and rows):
        raise InputError(f"{source}: has no features")
    languages, features = [cells[first] for _, cells in rows], [table.header[place] for place in kept]
    written = np.array([[narrow(cells[place]).casefold() for place in kept] for _, cells in rows], dtype=object)
    known = set(map(name_key, known_languages))
    in_header, in_rows = (len(known & set(map(name_key, names))) for names in (features, languages))
    shown = in_header != in_rows or keys[first] in (*LANGUAGE_HEADERS, *FEATURE_HEADERS)
    if (
        not (languages_in or shown)
        and _name_like(features) > 0.8
        and (_name_like(languages) < 0.5 or len(languages) > len(features))
    ):
        raise InputError(
            f"{source}: its columns, such as {features[0]!r}, may be the languages. "
            "Set languages_in (--languages-in) to rows or columns."
        )
    places = [place for place, key in enumerate(keys) if key in ("glottocode", "iso", "isocode", "iso6393")]
    codes = {cells[first]: [cells[place] for place in places] for _, cells in rows}
    numbers = [number for number, _ in rows]
    lines = np.broadcast_to(np.array(numbers)[:, None], written.shape)
    placed: tuple[Sequence[int], Sequence[int]] = numbers, ()
    if languages_in == "columns" or (not languages_in and (in_header > in_rows or keys[first] in FEATURE_HEADERS)):
        languages, features, written, codes = features, languages, written.T, {}
        lines, placed = lines.T, placed[::-1]
    states, worded = _states(table, written, lines, languages, features)
    skipped = [table.header[place] for place in ignored if place != first] + ["totals"] * (len(rows) < len(table.rows))
    notes = {"not read as features": skipped, "read as features whose states are words": worded}
    notes["its rows are taken for the languages, such as"] = [] if shown or languages_in else languages[:3]
    return FeatureTable(
        languages,
        features,
        states,
        [f"{source.label}: {what}: {', '.join(own)}." for what, own in notes.items() if own],
        codes,
        rows=placed,
    )


def _states(
    table: Table, written: np.ndarray, lines: np.ndarray, languages: list[str], features: list[str]
) -> tuple[np.ndarray, list[str]]:
    """The state numbers, and the features that stand out from a table of numbers by having words."""

    def refuse(row: int, column: int, why: str) -> None:
        table.fault(lines[row, column], f"{languages[row]} has {written[row, column]!r} for {features[column]}, {why}")

    spellings = set(written.flat)
    reasons = {
        text: "but states are categories. Give each a name or a whole number."
        for text in spellings
        if re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", text)
    }
    if others := spellings & {"0", "no", "false"} or ("+" not in spellings and spellings & {"2"}):
        why = f"which beside {min(others)} may mean absent or unknown. Write 0 or ?."
        reasons |= dict.fromkeys(spellings & set("-−–—"), why)
    for row, column in np.argwhere(np.vectorize(reasons.__contains__)(written)) if reasons else []:
        refuse(row, column, reasons[written[row, column]])
    state_of = {text: "" if text in reasons else _state(text) or "" for text in spellings}
    worded = []
    for place, cells in enumerate(written.T if not all(own.isdecimal() for own in state_of.values() if own) else []):
        coded = [state_of[text] for text in cells]
        words = [row for row, state in enumerate(coded) if state and not state.isdecimal()]
        # Beside yes and no, another word is a further state.
        if not any(map(str.isalpha, set(cells) & SAME_STATE.keys())) and 2 * len(words) <= sum(map(bool, coded)):
            for row in words:
                refuse(row, place, "unlike the other languages' values. Write one of theirs, or ? if it is unknown.")
        worded += [features[place]] * bool(words)
    return _numbered(written), worded if 2 * len(worded) < len(features) else []


def _state(text: str) -> str | None:
    if re.fullmatch(r"\d+([.,]0+)?(e\+?0+)?", text):  # as a spreadsheet's number formats write it
        return re.split("[.,e]", text)[0]
    return None if re.fullmatch(rf"{NO_VALUE}|\d+([/&]\d+)+", text) else SAME_STATE.get(text, text)


def _numbered(written: np.ndarray) -> np.ndarray:
    """0 and 1 keep their meaning."""
    state_of = {text: _state(text) for text in set(written.flat)}
    states = {own: n for n, own in enumerate(["0", "1", *sorted(set(filter(None, state_of.values())) - {"0", "1"})])}
    numbers = {text: states[state] if state else -1 for text, state in state_of.items()}
    return np.array([[numbers[text] for text in row] for row in written], dtype=np.int32)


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
