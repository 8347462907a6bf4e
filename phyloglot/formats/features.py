"""Tables of typological features, and their groups."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from phyloglot.errors import InputError
from phyloglot.formats.languages import name_key
from phyloglot.formats.tables import header_key, read_table
from phyloglot.storage import Location

MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null"}
SAME_STATE = {
    **dict.fromkeys(("+", "yes", "true", "1.0", "1,0"), "1"),
    **dict.fromkeys(("-", "−", "–", "no", "false", "0.0", "0,0"), "0"),
}
LANGUAGE_HEADERS = {"language", "languages", "name", "languagename", "doculect", "taxon", "languageid"}
# Columns that describe a language. Counted as features they would pull every distance the same way.
DESCRIPTIONS = LANGUAGE_HEADERS | {
    *("id", "glottocode", "iso", "isocode", "iso6393", "family", "subgroup", "region", "macroarea"),
    *("latitude", "longitude", "note", "notes", "comment", "comments", "source", "description"),
}


@dataclass(frozen=True)
class FeatureTable:
    languages: list[str]
    features: list[str]
    states: np.ndarray  # language x feature; each state is a category number, and -1 is missing


def read_features(source: Location, known_languages: Collection[str] = ()) -> FeatureTable:
    """Reads a language x feature table, or its transpose where the header or the `known_languages` show it."""
    table = read_table(source)
    keys = [header_key(cell) for cell in table.header]
    if {"value", "parameterid"} <= set(keys) or {"value", "feature"} <= set(keys):
        raise InputError(f"{source}: has one value a row. Give one language a row and one feature a column.")
    first = next((place for place, key in enumerate(keys) if key in LANGUAGE_HEADERS), 0)
    kept = [place for place, key in enumerate(keys) if place != first and key not in DESCRIPTIONS]
    for number, cells in table.rows:
        if not cells[first]:
            raise table.error(number, "has no name in its first column")
        if unnamed := [place + 1 for place in kept if cells[place] and not table.header[place]]:
            raise table.error(number, f"column {unnamed[0]} has a value but no header")
    kept = [place for place in kept if table.header[place]]
    languages, features = [cells[first] for _, cells in table.rows], [table.header[place] for place in kept]
    values = np.array([[cells[place].casefold() for place in kept] for _, cells in table.rows], dtype=object)
    known = set(map(name_key, known_languages))
    in_header, in_rows = (len(known & set(map(name_key, names))) for names in (features, languages))
    if in_header > in_rows or keys[first] in ("feature", "features", "featureid", "parameter"):
        languages, features, values = features, languages, values.T
    for kind, names in (("language", map(name_key, languages)), ("feature", features)):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"{source}: the {kind} {repeated[0]!r} appears twice")
    if not features:
        raise InputError(f"{source}: has no feature columns")
    spelled = {SAME_STATE.get(value, value): value for value in set(values.flat)}
    if "0" in values and "-" in values and "+" not in values:
        raise InputError(f"{source}: has both 0 and '-', so '-' may mean absent or unknown. Write 0 or ? for it.")
    numbers = {state: number for number, state in enumerate(sorted(spelled))}
    states = [[-1 if value in MISSING else numbers[SAME_STATE.get(value, value)] for value in row] for row in values]
    return FeatureTable(languages, features, np.array(states, dtype=np.int32))


def read_groups(source: Location, features: list[str]) -> dict[str, list[int]]:
    """The positions of each group's features. Groups may overlap, and may name features that the table lacks."""
    columns = {"feature": ("feature",), "group": ("group",)}
    table = read_table(source, columns)
    places = {feature: place for place, feature in enumerate(features)}
    groups: dict[str, set[int]] = {}
    spellings: dict[str, str] = {}
    for _, record in table.records(columns):
        if record["feature"] in places and record["group"]:
            group = spellings.setdefault(name_key(record["group"]), record["group"])
            groups.setdefault(group, set()).add(places[record["feature"]])
    if not groups:
        raise InputError(f"{source}: names none of its table's features, such as {features[0]!r}")
    return {group: sorted(members) for group, members in sorted(groups.items())}
