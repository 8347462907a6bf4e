"""Undoes what a spreadsheet program does to the rows of a corrections file."""

import csv
import datetime
import io
from collections.abc import Sequence
from dataclasses import replace

from phyloglot.errors import InputError
from phyloglot.formats.tables import Table, first_column, header_key, read_bytes, read_table
from phyloglot.storage import Location


def read_as_typed(source: Location, columns: Sequence[str], faults: list[str]) -> Table:
    """Reads a table whose header has the first of `columns`."""
    try:
        table = read_table(source, {columns[0]: [columns[0]]}, may_be_empty=True, faults=faults)
    except InputError:
        # Where lists are separated by semicolons, a CSV file opens with each line in one cell, the header too.
        (_, header), *lines = first_column(source)
        if not header_key(header).startswith(columns[0]) or "," not in header:
            raise
        names = split_line(header)
        return Table(source, names, [(number, split_line(line) + [""] * len(names)) for number, line in lines], faults)
    if source.suffix != ".xlsx":
        return table
    shown = _times_without_seconds(source)
    rows = [
        (number, [shown.get((number, place, cell), cell) for place, cell in enumerate(cells)])
        for number, cells in table.rows
    ]
    return replace(table, rows=rows)


def split_line(line: str) -> list[str]:
    """The cells of a line of CSV."""
    return [cell.strip() for cells in csv.reader(line.splitlines()) for cell in cells]


def _times_without_seconds(source: Location) -> dict[tuple[int, int, str], str]:
    """Excel stores a typed 0:10 as ten minutes, and still shows 0:10. Gives that, by row, column and stored value."""
    import openpyxl

    shown = {}
    for sheet in openpyxl.load_workbook(io.BytesIO(read_bytes(source)), data_only=True):
        # Its public iterators would make every empty cell up to the last one that has a style.
        for cell in sheet._cells.values():
            if isinstance(cell.value, datetime.time):
                hours, minutes = cell.value.hour, cell.value.minute
            elif isinstance(cell.value, datetime.timedelta):
                hours, minutes = divmod(round(cell.value.total_seconds() / 60), 60)
            else:
                continue
            if "s" not in cell.number_format.lower():
                shown[cell.row, cell.column - 1, str(cell.value)] = f"{hours}:{minutes:02}"
    return shown
