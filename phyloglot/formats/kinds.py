"""Tells what a file holds from its header and its cells, whether or not it has faults."""

import re
from contextlib import suppress

from phyloglot.errors import InputError
from phyloglot.formats import cldf, entries, features, languages, sources, wordlists
from phyloglot.formats.feature_sheets import DESCRIPTIONS, FEATURE_HEADERS, LANGUAGE_HEADERS
from phyloglot.formats.feature_states import folded, state_of
from phyloglot.formats.feature_values import has_one_value_a_row
from phyloglot.formats.nexus_syntax import MATRIX_BLOCKS, NEXUS_SUFFIXES, read_commands
from phyloglot.formats.tables import Columns, Table, header_key, read_table, read_text
from phyloglot.formats.trees import NEWICK_SUFFIXES
from phyloglot.storage import Location

TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".txt", ".qlc", ".prf", ".asjp", ".tab")
CORNERS = (*LANGUAGE_HEADERS, *FEATURE_HEADERS, *entries.CONCEPT["concept"], "name", "grapheme")
GLOSS_LANGUAGES = ("english", "chinese", "中文", "spanish", "french", "word", "item")  # may head a wide list's concepts
MOST_STATES = 8


def any_table(source: Location) -> Table | None:
    if not cldf.is_cldf(source) and source.suffix not in NEXUS_SUFFIXES:
        with suppress(InputError):
            return read_table(source, corners=CORNERS + GLOSS_LANGUAGES, faults=[])
    return None


def is_square(table: Table) -> bool:
    return {cells[0] for _, cells in table.rows} == set(table.header[1:])


def is_tree(source: Location) -> bool:
    """A NEXUS file is one if it has trees and no matrix."""
    if source.suffix in NEXUS_SUFFIXES:
        blocks = _blocks(source)
        return "TREES" in blocks and blocks.isdisjoint(MATRIX_BLOCKS)
    if source.suffix == ".txt":
        text = read_text(source).strip()
        return text.startswith("(") and text.endswith(";")
    return source.suffix in NEWICK_SUFFIXES


def _blocks(source: Location) -> set[str]:
    return {command.block for command in read_commands(source)}


def _is_structure_dataset(table: Table) -> bool:
    """CLDF without metadata. A word list may have the same three columns."""
    return has_one_value_a_row(table) and (table.source.name == "values.csv" or table.column(["code_id"]) is not None)


def is_wordlist(source: Location, table: Table | None, may_be_states: bool = False) -> bool:
    """A feature table may have a column of meanings too, but few different words in its cells.

    Where the user has said that some table holds features, it takes many to tell.
    """
    if table and _is_structure_dataset(table):
        return False
    if cldf.is_cldf(source):
        with cldf.opened(source, "dataset") as dataset:
            return dataset.has("FormTable")
    if source.suffix == ".txt" and re.search(entries.ASJP_HEADING, read_text(source)):
        return True
    if not table:
        return False
    form, concept = table.column(entries.REQUIRED["form"]), table.column(entries.CONCEPT["concept"])
    if table.column(entries.REQUIRED["language"]) is not None:
        cells = [] if form is None or concept is None else [own[form] for _, own in table.rows]
    elif concept is not None or header_key(table.header[0]) in GLOSS_LANGUAGES:
        cells = [cell for _, own in table.rows for cell in own[2:] if cell]
    else:
        return False
    words = sum(any(map(str.isalpha, cell)) for cell in set(cells))
    return words > max(MOST_STATES, len(cells) / 10 * (may_be_states or concept is None))


def kind_of(file: Location) -> str:
    """The study's setting that it could serve; or `groups`, `profile`, `table` for any other table, or nothing."""
    try:
        if is_tree(file):
            return "reference_tree"
        if file.suffix in NEXUS_SUFFIXES:
            return "table" if _blocks(file).isdisjoint(MATRIX_BLOCKS) else "features"
        if file.suffix not in TABLES and not file.name.endswith("metadata.json"):
            return "table" if file.suffix in (".xls", ".ods") else ""
        table = any_table(file)
        if is_wordlist(file, table):
            return "wordlist"
        if cldf.is_cldf(file) or (table and _is_structure_dataset(table)):
            return "features"
        if table:
            return _by_columns(table)
        return "" if file.suffix == ".txt" else "table"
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
    about = {*DESCRIPTIONS, *map(header_key, languages.CODE_COLUMNS), "long"}
    rest = [n for n, key in enumerate(keys) if n and key not in about and not languages.SPELLING_COLUMN.fullmatch(key)]
    if has(languages.NAME) and (2 * len(rest) < len(keys) or table.source.name.lower().startswith("languages.")):
        return "languages"
    names = [own[0] for _, own in table.rows]
    if 2 * len(set(names)) <= len(names) or is_square(table):  # such as a list of speakers, or distances
        return "table"
    cells = [own[place] for _, own in table.rows for place in rest]
    sentences = sum(len(cell) > 30 for cell in cells) > len(cells) / 20  # they describe features
    states = {state_of(folded(cell)) for cell in set(cells)}
    return "features" if len(rest) > 1 and len(states) <= max(3, len(cells) / 4) and not sentences else "table"
