"""Tells which kind of file a word list is, and reads its entries."""

import re

from phyloglot.errors import InputError
from phyloglot.formats import cldf, exported_sets
from phyloglot.formats.entries import (
    ASJP_HEADING,
    CONCEPT,
    OPTIONAL,
    REQUIRED,
    Entry,
    from_asjp,
    from_cldf,
    from_long,
    from_wide,
)
from phyloglot.formats.tables import header_key, read_table, read_text
from phyloglot.storage import Location


def read_entries(source: Location, notes: list[str], faults: list[str]) -> tuple[list[Entry], bool]:
    """The entries, and whether the file's format says that they are in ASJP."""
    if cldf.is_cldf(source):
        with cldf.opened(source, "word list") as dataset:
            return from_cldf(dataset, notes), False
    if source.suffix == ".txt" and re.search(ASJP_HEADING, text := read_text(source)):
        return from_asjp(text), True
    try:
        table = read_table(source, REQUIRED, faults=faults)
    except InputError:
        table = read_table(source, corners=CONCEPT["concept"], faults=faults)
        keys = list(map(header_key, table.header))
        if set(keys) & set(map(header_key, REQUIRED["language"])) or set(keys[1:]) & set(REQUIRED["form"]):
            raise
        return from_wide(table, notes), False
    if exported_sets.is_exported(table):
        return exported_sets.read_entries(table), False
    if table.column(OPTIONAL["sets"]) is None and (unused := [cell for cell in table.header if "cog" in cell.lower()]):
        notes.append(f"{source.name}: {unused[0]} is not read as cognate sets. Call it COGID if it holds them.")
    return from_long(table), False
