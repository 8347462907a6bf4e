"""Spreadsheets and delimited text, as people save them."""

import csv
import datetime
import io
import json
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from phyloglot.errors import InputError, all_faults
from phyloglot.storage import Location

Row = tuple[int, list[str]]
Columns = Mapping[str, Sequence[str]]

# What a spreadsheet would run as a formula. A plain file name that starts with a dash stays usable as a path.
FORMULA = r"'*(?:[=@+]|-(?![^(|!]*\.\w+$))"
ESCAPED = rf"^'({FORMULA})"
# Text that must not gain an escape: a lone sign is no formula.
SIGNS = ("+", "-")
OPENED, CLOSED = r'"(?:[^"]|"")*', r'(?:[^"]|"")*"'  # the first and the last line of a quoted cell
MOST_BYTES, MOST_CELLS = 500 * 10**6, 100 * 10**6
MOST_MERGED = 2 * 10**6  # cells in a workbook


@dataclass(frozen=True)
class Table:
    source: Location
    header: list[str]
    rows: list[Row]  # each with its row number in the file
    faults: list[str]

    def column(self, names: Sequence[str]) -> int | None:
        """The position of the first of `names` that the header has."""
        for name in names:
            found = [place for place, cell in enumerate(self.header) if header_key(cell) == header_key(name)]
            found = [place for place in found if self.header[place].casefold() == name] or found
            if len(found) > 1:
                raise InputError(f"{self.source}: the column {self.header[found[0]]!r} appears twice. Rename one.")
            if found:
                return found[0]
        return None

    def records(self, columns: Columns) -> list[tuple[int, dict[str, str]]]:
        """Each row's number and its cells by role; a column that the table lacks is empty."""
        places = {role: self.column(names) for role, names in columns.items()}
        return [
            (number, {role: "" if place is None else cells[place] for role, place in places.items()})
            for number, cells in self.rows
        ]

    def fault(self, row: int, message: str) -> None:
        """Only for a table that was read with `faults`."""
        self.faults.append(f"{self.source}, row {row}: {message}")


def narrow(text: str) -> str:
    """With ASCII for the full-width letters and digits that Chinese and Japanese keyboards type."""
    return text if text.isascii() else re.sub("[！-～]", lambda found: chr(ord(found[0]) - 0xFEE0), text)


def header_key(cell: str) -> str:
    return re.sub(r"[\W_]+", "", narrow(cell).casefold())


def read_bytes(source: Location, limit: int = MOST_BYTES) -> bytes:
    if (source.info().size or 0) > limit:
        raise InputError(f"{source}: is over {limit / 1e6:.0f} MB, which is the limit. Is it the right file?")
    return source.read()


def read_text(source: Location, limit: int = MOST_BYTES) -> str:
    data = read_bytes(source, limit)
    if data.startswith((b"\xd0\xcf\x11\xe0", b"PK\x03\x04")):
        raise InputError(f"{source}: is not text or .xlsx. If it is a spreadsheet, save it as .xlsx or CSV UTF-8.")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def read_table(
    source: Location,
    required: Columns | None = None,
    corners: Sequence[str] = (),
    may_be_empty: bool = False,
    faults: list[str] | None = None,
) -> Table:
    """Reads the one table in a file.

    The header is the first row with the `required` columns, else with one of `corners`, else the first full row.
    Faulty rows join the `faults` of the caller's `all_faults`, if it has any.
    """
    if faults is None:
        with all_faults() as own:
            return read_table(source, required, corners, may_be_empty, own)
    required = required or {}
    grids = _grids(source)
    starts = {
        name: start for name, rows in grids.items() if (start := _header_index(rows, required, corners)) is not None
    }
    if not starts:
        wanted = "; ".join(f"{role} ({' or '.join(names[:3])})" for role, names in required.items())
        raise InputError(f"{source}: found no header row" + (f" with the columns {wanted}" if wanted else ""))
    if len(starts) > 1:
        raise InputError(f"{source}: the sheets {', '.join(starts)} all fit. Keep one of them in the file.")
    [(name, start)] = starts.items()
    (_, header), *body = grids[name][start:]
    if not required and not set(corners) & set(map(header_key, header)) and _usual_width(body) == len(header) + 1:
        header = ["", *header]  # R writes no header above row names
    _limit_cells(source, len(body) * len(header))
    table = Table(source, header, [], faults)
    for number, cells in body:
        if cells == header or (cells[0].startswith(("#", "@")) and len(cells) < max(2, len(header) // 2)):
            continue
        if len(cells) > len(header):
            mend = "Name the last column, or put a cell that holds a comma in quotation marks."
            table.fault(number, f"has {len(cells)} cells, but the header has {len(header)}. {mend}")
            continue
        table.rows.append((number, cells + [""] * (len(header) - len(cells))))
    if not (table.rows or may_be_empty):
        raise InputError(f"{source}: has a header but no rows")
    return table


def _limit_cells(source: Location, cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(f"{source}: has over {MOST_CELLS:,} cells, empty ones included, which is the limit.")


def first_column(source: Location) -> list[tuple[int, str]]:
    """The filled cells of a table's first column, or of a plain list, with their row numbers."""
    rows = next(iter(_grids(source).values()))
    if len({len(cells) for _, cells in rows}) > 1 and _usual_width(rows) == 1 and source.suffix == ".txt":
        rows = _tidy(enumerate(([line] for line in read_text(source).splitlines()), 1))  # its commas are text
    if not (cells := [(number, cells[0]) for number, cells in rows if cells[0]]):
        raise InputError(f"{source}: is empty")
    return cells


def _grids(source: Location) -> dict[str, list[Row]]:
    return _sheets(source) if source.suffix in (".xlsx", ".xlsm") else _delimited(source)


def to_csv(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    """CSV in which text stays text in a spreadsheet, and which `read_table` reads back unchanged."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([_written(cell) for cell in row] for row in chain([header], rows))
    return buffer.getvalue()


def rows_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    header = list(dict.fromkeys(column for row in rows for column in row))
    return to_csv(header, ([row.get(column) for column in header] for row in rows))


def _written(cell: Any) -> Any:
    if isinstance(cell, str):
        return "'" + cell if re.match(FORMULA, cell) and cell not in SIGNS else cell
    if isinstance(cell, bool):
        return str(cell).lower()
    return f"{cell:.10g}" if isinstance(cell, float) else cell


def _tidy(rows: Iterable[tuple[int, Iterable[str]]]) -> list[Row]:
    """Drops empty rows, trailing empty cells and the spaces round cells."""
    tidied = []
    for number, raw in rows:
        cells = [unicodedata.normalize("NFC", cell).strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith("```"):
            tidied.append((number, [c[1:] if c[:1] == "'" and re.match(FORMULA, c) else c for c in cells]))
    return tidied


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _header_index(rows: list[Row], required: Columns, corners: Sequence[str]) -> int | None:
    filled = [(i, cells) for i, (_, cells) in enumerate(rows) if len(cells) > 1 and not cells[0].startswith("# ")]
    wanted = [set(map(header_key, names)) for names in required.values() or [corners]]
    # Further down, a cell such as `name` is more likely a word than a corner.
    named = (
        i
        for i, cells in filled[: None if required else 12]
        if all(names.intersection(map(header_key, cells)) for names in wanted)
    )
    width = _usual_width(rows)
    # An empty corner shows the header too. Otherwise it may be one cell short, as R writes it.
    cornerless = (i for i, cells in filled[:3] if not cells[0] and len(cells) >= width and all(cells[1:]))
    full = (i for i, cells in filled if len(cells) >= width - 1 and 2 * sum(map(bool, cells)) > len(cells))
    return next(named if required else chain(named, cornerless, full), None)


def _delimited(source: Location) -> dict[str, list[Row]]:
    lines = io.StringIO(read_text(source), newline="").readlines()
    # The delimiter is the one on most lines; tabs and semicolons win a tie, since commas also occur in text.
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in lines[:200]))
    # Linguistic TSV is unquoted and uses " as a letter, so only a cell that is quoted whole loses its quotes.
    if delimiter == "\t":
        return {"": _tidy(_tab_separated(lines))}
    reader = csv.reader((line.rstrip(" ") for line in lines), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, cells) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{source}, row {reader.line_num}: {error}") from None
    for number, cells in rows:
        if any(cell.count("\n") and cell.count(delimiter) >= max(1, len(rows[0][1]) - 1) for cell in cells):
            raise InputError(f"{source}, row {number} or above: a quotation mark is opened and not closed")
    return {"": _tidy(rows)}


def _tab_separated(lines: list[str]) -> Iterator[Row]:
    """A spreadsheet quotes a cell that holds a line break, and its row then goes on in the next line."""
    start = 0
    while start < len(lines):
        end = start + 1
        if re.fullmatch(OPENED, lines[start].rpartition("\t")[2]):
            end = _end_of_row(lines, start)
        cells = "".join(lines[start:end]).rstrip("\r\n").split("\t")
        yield start + 1, [_unquoted(cell) for cell in cells]
        start = end


def _end_of_row(lines: list[str], start: int) -> int:
    """For a line that ends inside quotation marks. If no line closes them, the mark was a letter."""
    for number in range(start + 1, len(lines)):
        first, *rest = lines[number].split("\t")
        if re.fullmatch(CLOSED, first.rstrip("\r\n")):
            return _end_of_row(lines, number) if rest and re.fullmatch(OPENED, rest[-1]) else number + 1
        if rest:
            break
    return start + 1


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _sheets(source: Location) -> dict[str, list[Row]]:
    import openpyxl

    file = io.BytesIO(read_bytes(source))
    try:
        _limit_workbook(source, zipfile.ZipFile(file))
        book = openpyxl.load_workbook(file, data_only=True)
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError, TypeError, OSError):
        raise InputError(f"{source}: is not an Excel workbook, or is damaged. Save it again as .xlsx.") from None
    grids = {}
    with all_faults() as faults:
        for sheet in book.worksheets:
            # Its public iterators would make every empty cell up to the last one that has a style.
            texts = {
                at: _cell_text(source, cell, faults) for at, cell in sheet._cells.items() if cell.value is not None
            }
            for merged in sheet.merged_cells.ranges:
                if text := texts.get((merged.min_row, merged.min_col)):
                    texts |= {(row, merged.min_col): text for row in range(merged.min_row, merged.max_row + 1)}
            widths = dict(sorted(texts))
            _limit_cells(source, sum(widths.values()))
            rows = ((row, [texts.get((row, n + 1), "") for n in range(width)]) for row, width in widths.items())
            grids[repr(sheet.title)] = _tidy(rows)
    return grids


def _limit_workbook(source: Location, archive: zipfile.ZipFile) -> None:
    from openpyxl.worksheet.cell_range import CellRange

    if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
        raise InputError(f"{source}: unpacks to over {MOST_BYTES / 1e6:.0f} MB, which is the limit. Save it as CSV.")
    sheets = (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/"))
    sizes = (CellRange(found.decode()).size for xml in sheets for found in re.findall(rb'mergeCell ref="(.*?)"', xml))
    if sum(size["rows"] * size["columns"] for size in sizes) > MOST_MERGED:
        raise InputError(f"{source}: has over {MOST_MERGED:,} merged cells, which is the limit. Unmerge them.")


def _cell_text(source: Location, cell: Any, faults: list[str]) -> str:
    if isinstance(cell.value, datetime.date):
        faults.append(f"{source}, cell {cell.coordinate}: Excel turned this into a date. Retype it as text.")
    text = str(cell.value)
    # Excel keeps a typed leading apostrophe, here a glottal stop, as a flag on the cell.
    return "'" + text if text[:1].isalpha() and getattr(cell, "quotePrefix", False) else text
