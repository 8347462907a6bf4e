"""Tells what a file holds from its header and its cells, whether or not it has faults."""

import re
from contextlib import suppress

from phyloglot.errors import InputError
from phyloglot.formats import cldf, entries, features, languages, sources, wordlists
from phyloglot.formats.tables import Columns, Table, header_key, read_table, read_text
from phyloglot.formats.trees import NEWICK_SUFFIXES
from phyloglot.storage import Location

TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".txt", ".qlc", ".prf", ".asjp", ".tab")
CORNERS = (*features.LANGUAGE_HEADERS, *features.FEATURE_HEADERS, *entries.CONCEPT["concept"], "name", "grapheme")
MOST_STATES = 8


def any_table(source: Location) -> Table | None:
    if not cldf.is_cldf(source) and source.suffix not in features.NEXUS_SUFFIXES:
        with suppress(InputError):
            return read_table(source, corners=CORNERS, faults=[])
    return None


def is_wordlist(source: Location, table: Table | None) -> bool:
    """A feature table may have a column of meanings too, but few different words in its cells."""
    if cldf.is_cldf(source):
        with cldf.opened(source, "dataset") as dataset:
            return dataset.has("FormTable")
    if source.suffix == ".txt" and re.search(entries.ASJP_HEADING, read_text(source)):
        return True
    if not table or table.column(entries.CONCEPT["concept"]) is None:
        return False
    form = table.column(entries.REQUIRED["form"])
    if table.column(entries.REQUIRED["language"]) is None:
        cells = {cell for _, own in table.rows for cell in own[2:]}
    else:
        cells = set() if form is None else {own[form] for _, own in table.rows}
    return sum(any(map(str.isalpha, cell)) for cell in cells) > MOST_STATES


def kind_of(file: Location) -> str:
    """The study's setting that it could serve; or `groups`, `profile`, `table` for any other table, or nothing."""
    if file.suffix in NEWICK_SUFFIXES:
        return "reference_tree"
    if file.suffix in features.NEXUS_SUFFIXES:
        return "features" if re.search(rb"(?i)begin\s+(data|characters)", file.read()) else "table"
    if file.suffix not in TABLES and not file.name.endswith("metadata.json"):
        return "table" if file.suffix in (".xls", ".ods") else ""
    try:
        table = any_table(file)
        if is_wordlist(file, table):
            return "wordlist"
        return "features" if cldf.is_cldf(file) else _by_columns(table) if table else ""
    except InputError:
        return "table"


def _by_columns(table: Table) -> str:
    def has(columns: Columns) -> bool:
        return all(table.column(names) is not None for names in columns.values())

    named = {"recordings": sources.REQUIRED, "wordlist": entries.REQUIRED, "profile": wordlists.PROFILE}
    for kind, columns in (named | {"groups": features.GROUPS} if len(table.header) <= 4 else named).items():
        if has(columns):
            return kind
    keys = list(map(header_key, table.header))
    about = {*features.DESCRIPTIONS, *map(header_key, languages.CODE_COLUMNS), "long"}
    rest = [n for n, key in enumerate(keys) if n and key not in about and not languages.SPELLING_COLUMN.fullmatch(key)]
    if has(languages.NAME) and 2 * len(rest) < len(keys):
        return "languages"
    cells = [own[place] for _, own in table.rows for place in rest]
    return "features" if len(rest) > 1 and len(set(cells)) <= max(3, len(cells) / 4) else "table"
