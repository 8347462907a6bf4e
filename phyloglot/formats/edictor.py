"""Writes `wordlist.tsv`, which LingPy, EDICTOR and a spreadsheet must all read alike."""

import re
from dataclasses import dataclass, field
from itertools import chain

from phyloglot.formats import exported_sets
from phyloglot.formats.entries import OPTIONAL, REQUIRED
from phyloglot.formats.exported_sets import ALIGNMENT, COLUMNS, LISTED_ALIGNMENT, NOTES, PARTS, columns_of
from phyloglot.formats.sounds import Segments
from phyloglot.formats.tables import FORMULA, SIGNS, header_key
from phyloglot.formats.wordlists import Word

# With an apostrophe before it, EDICTOR would take the gap for a sound. Such a cell can call no function.
STARTS_WITH_GAP = r"- [^(|!]*"


@dataclass(frozen=True)
class Kept:
    """What a word's row keeps from the corrected file."""

    listed_as: str
    parts: tuple[str, ...] = ()  # the corrected ones
    notes: dict[str, str] = field(default_factory=dict)  # the user's own cells, by their column


@dataclass(frozen=True)
class Line:
    word: Word
    sets: list[int]
    alignment: Segments
    confidence: float
    by_model: bool
    kept: Kept


def as_listed(word: Word) -> str:
    return exported_sets.listed_as(word.language, word.concept, word.form)


def wordlist_tsv(lines: list[Line]) -> str:
    """LingPy and EDICTOR want whole numbers for ids, and one set for each word."""
    numbered = all(re.fullmatch(r"[1-9][0-9]{0,8}", line.word.id) for line in lines)
    rows = [_cells(line, line.word.id if numbered else str(number)) for number, line in enumerate(lines, 1)]
    own_columns = _own_columns([line.word for line in lines], rows)
    edition = exported_sets.edition_of(line.kept.listed_as for line in lines)
    noted = _put_back_notes(own_columns, lines)
    for number, (line, row) in enumerate(zip(lines, rows, strict=True)):
        marks = [part for part in PARTS if part in line.kept.parts or (part == NOTES and number in noted)]
        if line.word.alignment and ALIGNMENT not in marks:
            marks.append(LISTED_ALIGNMENT)
        notes = {name: cells[number] for name, cells in own_columns.items()}
        row["CHECKED"] = " ".join(marks)
        row["AS_WRITTEN"] = exported_sets.as_written(edition, row, notes.values())
        row.update(notes)
    header = [*COLUMNS, *own_columns]
    body = ("\t".join(_as_text(row[name], name) for name in header) for row in rows)
    return "\n".join(["\t".join(header), *body]) + "\n"


def _cells(line: Line, number: str) -> dict[str, str]:
    word = line.word
    first, *others = map(str, line.sets)
    as_typed = columns_of(word.alignment) == line.alignment
    return {
        "ID": number,
        "DOCULECT": word.language,
        "CONCEPT": word.concept,
        "IPA": word.form,
        "TOKENS": " ".join(word.segments),
        "COGID": first,
        "ALIGNMENT": " ".join(word.alignment if as_typed else line.alignment),
        "CONFIDENCE": str(line.confidence),
        "FORM_ID": word.id,
        "MODEL_COGID": first if line.by_model else "",
        "OTHER_COGIDS": " ".join(others),
        "LOAN": "true" if word.loan else "",
        "LISTED_AS": line.kept.listed_as,
    }


def _own_columns(words: list[Word], rows: list[dict[str, str]]) -> dict[str, list[str]]:
    """The list's further columns, but for those that only repeat one of `rows`."""
    # Another program must not take an old column for a corrected one.
    reserved = set(map(header_key, chain(COLUMNS, REQUIRED["form"], OPTIONAL["sets"], OPTIONAL["stem"])))
    columns = {}
    for column in dict.fromkeys(column for word in words for column in word.cells):
        cells = [word.cells.get(column, "") for word in words]
        name = re.sub(r"\W+", "_", column.upper())
        twin = "FORM_ID" if name == "ID" else name
        if twin in rows[0] and cells == [row[twin] for row in rows]:
            continue
        while header_key(name) in reserved:
            name = f"ORIGINAL_{name}"
        reserved.add(header_key(name))
        columns[name] = cells
    return columns


def _put_back_notes(columns: dict[str, list[str]], lines: list[Line]) -> set[int]:
    """Writes what was typed in the corrected file into `columns`. Returns the numbers of the lines that it changes."""
    names = {header_key(name): name for name in columns}
    changed = set()
    for number, line in enumerate(lines):
        for column, note in line.kept.notes.items():
            if note and header_key(column) not in names:
                names[header_key(column)] = name = re.sub(r"\W+", "_", column.upper())
                columns[name] = [""] * len(lines)
            cells = columns.get(names.get(header_key(column), ""))
            if cells and cells[number] != note:
                cells[number] = note
                changed.add(number)
    return changed


def _as_text(cell: str, column: str) -> str:
    cell = re.sub("[\t\r\n]", " ", cell)
    if cell.startswith('"'):  # a spreadsheet would take the marks off
        return '"' + cell.replace('"', '""') + '"'
    if cell in SIGNS or (column == "ALIGNMENT" and re.fullmatch(STARTS_WITH_GAP, cell)):
        return cell
    return f"'{cell}" if re.match(FORMULA, cell) else cell
