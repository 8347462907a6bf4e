"""Tells which kind of file a word list is, and reads its entries."""

import re
from dataclasses import replace

from phyloglot.errors import InputError
from phyloglot.formats import asjp, cldf, cldf_wordlists, exported_sets
from phyloglot.formats.codings import choice_needed, is_program, named_coding
from phyloglot.formats.entries import ASJP_HEADING, CONCEPT, OPTIONAL, REQUIRED, Entry, from_long, from_wide
from phyloglot.formats.tables import Table, header_key, read_table, read_text
from phyloglot.storage import Location

# Such as COGID, COGID_Blust or `Ross cognacy`.
CODING_HEADER = r".*(cogid|cognacy|cognate(set|class|id)|partialid).*|cognates?"


def read_entries(source: Location, coding: str | None, notes: list[str], faults: list[str]) -> tuple[list[Entry], bool]:
    """The entries, and whether the file's format says that they are in ASJP."""
    if cldf.is_cldf(source):
        with cldf.opened(source, "word list") as dataset:
            return cldf_wordlists.read_entries(source, dataset, coding, notes), False
    if source.suffix == ".txt" and re.search(ASJP_HEADING, text := read_text(source)):
        _refuse_coding(source, coding)
        return asjp.read_entries(source, text, notes, faults), True
    try:
        table = read_table(source, REQUIRED, faults=faults)
    except InputError:
        table = read_table(source, corners=CONCEPT["concept"], faults=faults)
        keys = list(map(header_key, table.header))
        if set(keys) & set(map(header_key, REQUIRED["language"])) or set(keys[1:]) & set(REQUIRED["form"]):
            raise
        _refuse_coding(source, coding)
        return from_wide(_uncommented(table, notes), notes), False
    table = _uncommented(table, notes)
    if exported_sets.is_exported(table):
        _refuse_coding(source, coding)
        return exported_sets.read_entries(table), False
    column = _coding_column(table, coding, notes)
    entries = from_long(table, column)
    if column is not None and is_program(column):
        entries = [replace(entry, guessed=True) for entry in entries]
    return entries, False


def has_coding(source: Location, coding: str) -> bool:
    """Whether it is a word list in which that coding can be chosen."""
    if not (source.is_file() or cldf.is_cldf(source)):
        return False
    try:
        read_entries(source, coding, [], [])
    except InputError:
        return False
    return True


def _uncommented(table: Table, notes: list[str]) -> Table:
    """As in LingPy, a row that starts with # is a comment. If all do, # is part of their ids."""
    rows = [(number, cells) for number, cells in table.rows if not cells[0].startswith("#")]
    if len(rows) in (0, len(table.rows)) or header_key(table.header[0]) == "formid":
        return table
    comments = ", ".join(str(number) for number, cells in table.rows if cells[0].startswith("#"))
    notes.append(f"{table.source.label}: these rows start with # and are read as comments: {comments}.")
    return replace(table, rows=rows)


def _coding_column(table: Table, coding: str | None, notes: list[str]) -> str | None:
    """The header of the cognate sets to read, unless it is one of the usual."""
    choices = [cell for cell in table.header if re.fullmatch(CODING_HEADER, header_key(cell))]
    if coding is not None:
        named = [cell for cell in table.header if header_key(cell) == header_key(coding)]
        return named_coding(table.source, coding, {*choices, *named})
    if table.column((*OPTIONAL["sets"], *OPTIONAL["morphemes"])) is None:
        if len(choices) > 1:
            raise choice_needed(table.source, choices)
        if unused := choices or [cell for cell in table.header if "cog" in cell.lower()]:
            notes.append(
                f"{table.source.name}: {unused[0]} is not read as cognate sets. Call it COGID if it holds them."
            )
    return None


def _refuse_coding(source: Location, coding: str | None) -> None:
    if coding is not None:
        named_coding(source, coding, ())
