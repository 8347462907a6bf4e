"""Reads back the tables that `cognates detect` writes, and tells what a person has changed in `wordlist.tsv`."""

import csv
import io
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from phyloglot.formats.entries import OPTIONAL, REQUIRED, Entry, concept_names, from_long, language_names
from phyloglot.formats.marks import is_gap, is_no, is_yes
from phyloglot.formats.sounds import Segments
from phyloglot.formats.tables import Table, read_text
from phyloglot.storage import Location

WORDLIST, WRITTEN = "wordlist.tsv", "written.json"
# LingPy's columns come first. The last three let the file itself show what was changed, wherever it is copied.
COLUMNS = (
    *("ID", "DOCULECT", "CONCEPT", "IPA", "TOKENS", "COGID", "ALIGNMENT", "CONFIDENCE", "FORM_ID"),
    *("MODEL_COGID", "OTHER_COGIDS", "LOAN", "CHECKED", "LISTED_AS", "AS_WRITTEN"),
)
# The parts of a row that can be corrected. CHECKED names those that have been.
WORD, SET, ALIGNMENT, LOAN, NOTES = PARTS = ("word", "set", "alignment", "loan", "notes")
LISTED_ALIGNMENT = "listed-alignment"  # it came with the word list, and is no correction of this file's
SPREADSHEET_ERROR = r"#[A-Z/0]+[!?]|Err:\d+"
type Cells = Mapping[str, str]  # by the names in `COLUMNS`


@dataclass(frozen=True)
class Row:
    entry: Entry
    listed_as: str  # the word of the list that it stands for; empty if a person added it
    corrected: frozenset[str]  # its parts, now or before an earlier run
    changed: frozenset[str]  # its parts, since it was written
    edition: str  # tells which rows the file was written with; empty in a file of version 0.2.0

    @property
    def edited(self) -> bool:
        return bool(self.changed)


def is_exported(table: Table) -> bool:
    return has_rows(table) or table.column(["sound_classes"]) is not None


def has_rows(table: Table) -> bool:
    """Whether it is a `wordlist.tsv`, under any name."""
    return table.column(["model_cogid"]) is not None


def read_entries(table: Table) -> list[Entry]:
    if has_rows(table):
        return [row.entry for row in read_rows(table)]
    sources = table.records({"source": ("source",)})
    return [
        replace(entry, guessed=record["source"] == "model", verbatim=True)
        for entry, (_, record) in zip(from_long(table), sources, strict=True)
    ]


def listed_as(language: str, concept: str, form: str) -> str:
    """Names a word by what it is. Ids are often row numbers, which change with the list."""
    return " | ".join(map(_plain, (language.replace("|", "/"), concept.replace("|", "/"), form)))


def edition_of(words: Iterable[str]) -> str:
    return _checksum(sorted(words))


def as_written(edition: str, cells: Cells, notes: Iterable[str]) -> str:
    """It starts with a letter, so that no spreadsheet takes it for a number."""
    return ".".join([f"e{edition}", *_checksums(cells, notes).values()])


def _checksums(cells: Cells, notes: Iterable[str]) -> dict[str, str]:
    """Of each part, less what a spreadsheet changes by itself."""
    sets = re.sub(r"\.0\b", "", f"{cells['COGID']} {cells['OTHER_COGIDS']}")
    word = [cells["DOCULECT"].casefold(), cells["CONCEPT"].casefold(), cells["IPA"], cells["TOKENS"]]
    return {
        WORD: _checksum(word),
        SET: _checksum([sets.removeprefix("-")]),
        ALIGNMENT: _checksum([cells["ALIGNMENT"]]),
        LOAN: _checksum([cells["LOAN"].casefold(), str(sets.startswith("-"))]),
        NOTES: _checksum(sorted(note.casefold() for note in map(_plain, notes) if note)),
    }


def _checksum(texts: Iterable[str]) -> str:
    return format(zlib.crc32("\t".join(map(_plain, texts)).encode()), "x")


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def columns_of(alignment: Iterable[str]) -> Segments:
    """Without the brackets that EDICTOR puts round columns to be ignored."""
    return tuple(segment for segment in alignment if segment not in ("(", ")"))


def sounds_of(alignment: Iterable[str]) -> Segments:
    return tuple(segment for segment in columns_of(alignment) if segment != "-")


def read_rows(table: Table) -> list[Row]:
    """The `table` must have been read with `faults`."""
    table = replace(table, rows=[(number, cells) for number, cells in table.rows if not cells[0].startswith("#")])
    names: dict[str, tuple[str, ...]] = {name: (name.lower(),) for name in COLUMNS}
    names |= {"DOCULECT": ("doculect", *REQUIRED["language"]), "CONCEPT": REQUIRED["concept"]}
    ours = {table.column(own) for own in names.values()}
    theirs = {name: place for place, name in enumerate(table.header) if name and place not in ours}
    records = table.records(names | {"code": OPTIONAL["code"], "concept_id": OPTIONAL["concept_id"]})
    earlier = _as_first_released(table)

    rows = []
    for (number, cells), (_, line) in zip(records, table.rows, strict=True):
        notes = {name: line[place] for name, place in theirs.items()}
        rows.append(_row(table, number, _without_fillers(cells), notes, earlier))
    entries = [row.entry for row in rows]
    concepts = concept_names(entries, language_names(entries))
    written = [cells | {"CONCEPT": concepts[cells["CONCEPT"]]} for _, cells in records]
    return _with_whole_alignments(_with_whole_concepts(rows, written), written)


def _without_fillers(cells: dict[str, str]) -> dict[str, str]:
    """EDICTOR fills the cells of a new row with `?`, and R writes `NA` for an empty one."""
    for name in ("FORM_ID", "MODEL_COGID", "OTHER_COGIDS", "LOAN", "CHECKED", "LISTED_AS", "AS_WRITTEN"):
        if is_gap(cells[name]):
            cells[name] = ""
    for name in ("TOKENS", "ALIGNMENT"):
        if cells[name] == "?":
            cells[name] = ""
    cells["MODEL_COGID"] = cells["MODEL_COGID"].removesuffix(".0")
    cells["ALIGNMENT"] = re.sub(r"^=(?=-)", "", cells["ALIGNMENT"])  # a spreadsheet took a first gap for a minus
    return cells


def _row(table: Table, number: int, cells: Cells, notes: dict[str, str], earlier: Mapping[str, Cells]) -> Row:
    marks, confirmed = _checked(table, number, cells["CHECKED"])
    if added := not cells["FORM_ID"]:
        listed, edition, changed, marks = "", "", set(PARTS), set()
        notes = {name: "" if note == "?" else note for name, note in notes.items()}
        if cells["COGID"] in ("", "0", "?"):
            changed.remove(SET)
        if "-" not in cells["ALIGNMENT"] or sounds_of(cells["ALIGNMENT"].split()) != tuple(cells["TOKENS"].split()):
            changed.remove(ALIGNMENT)  # it came along with a copied row
    else:
        listed, edition, changed = _changes(cells, notes, earlier)
    if re.fullmatch(SPREADSHEET_ERROR, cells["ALIGNMENT"]) and ALIGNMENT not in marks:
        changed.discard(ALIGNMENT)
    if confirmed:
        changed.add(SET)
    corrected = changed | (marks & set(PARTS))
    if not cells["ALIGNMENT"]:
        corrected.discard(ALIGNMENT)

    aligned = ALIGNMENT in corrected or LISTED_ALIGNMENT in marks
    if aligned and cells["ALIGNMENT"] and sounds_of(cells["ALIGNMENT"].split()) != tuple(cells["TOKENS"].split()):
        table.fault(
            number,
            f"the alignment {cells['ALIGNMENT']!r} does not have the sounds of the tokens {cells['TOKENS']!r}. "
            "Mend one of them, or empty the alignment to have it made anew.",
        )
    entry = Entry(
        place=f"row {number}",
        id=f"added-{_checksum([str(number), cells['IPA']])}" if added else cells["FORM_ID"],
        language=cells["DOCULECT"],
        concept=cells["CONCEPT"],
        form=cells["IPA"],
        segments=cells["TOKENS"],
        sets=f"{cells['COGID']} {cells['OTHER_COGIDS']}".strip(),
        loan=cells["LOAN"],
        code=cells["code"],
        concept_id=cells["concept_id"],
        cells=notes,
        guessed=SET not in changed,  # for now; its concept decides
        alignment=cells["ALIGNMENT"] if aligned else "",
        verbatim=not added,
    )
    return Row(entry, listed, frozenset(corrected), frozenset(changed), edition)


def _checked(table: Table, number: int, cell: str) -> tuple[set[str], bool]:
    """The names that a run wrote under CHECKED, and whether a person has confirmed the concept there."""
    words = set(re.findall(r"[^\s,;]+", cell.casefold()))
    names = words & {*PARTS, LISTED_ALIGNMENT}
    answers = words - names
    if all(map(is_no, answers)):
        return names, False
    if not all(map(is_yes, answers)):
        table.fault(
            number,
            f"CHECKED has {cell!r}. Write yes to confirm the concept's sets, or no. "
            "A remark can go in a column of your own.",
        )
    return names, True


def _changes(cells: Cells, notes: dict[str, str], earlier: Mapping[str, Cells]) -> tuple[str, str, set[str]]:
    """The word that a row stands for, its file's edition, and the parts that differ from what was written."""
    now = _checksums(cells, notes.values())
    edition, *checksums = cells["AS_WRITTEN"].removeprefix("e").split(".")
    if len(checksums) == len(PARTS):
        listed, before = cells["LISTED_AS"], dict(zip(PARTS, checksums, strict=True))
    else:
        written = earlier.get(cells["FORM_ID"]) or {**cells, "COGID": cells["MODEL_COGID"] or cells["COGID"]}
        listed, edition = listed_as(written["DOCULECT"], written["CONCEPT"], written["IPA"]), ""
        if written["IPA"] == f'"{cells["IPA"]}"':  # version 0.2.0 did not protect quotation marks
            written = {**written, "IPA": cells["IPA"]}
        before = _checksums(written, notes.values())
    return listed, edition, {part for part in PARTS if now[part] != before[part]}


def _with_whole_concepts(rows: list[Row], records: list[dict[str, str]]) -> list[Row]:
    """Whoever changes or confirms one set of a concept has judged all its words."""
    judged = {cells["CONCEPT"] for row, cells in zip(rows, records, strict=True) if not row.entry.guessed}
    found = []
    for row, cells in zip(rows, records, strict=True):
        if cells["CONCEPT"] in judged:
            found.append(replace(row, entry=replace(row.entry, guessed=False), corrected=row.corrected | {SET}))
        elif WORD in row.changed and cells["MODEL_COGID"]:  # the model's set was for the word as it stood
            loan = "true" if row.entry.sets.startswith("-") else row.entry.loan
            found.append(replace(row, entry=replace(row.entry, sets="", loan=loan)))
        else:
            found.append(replace(row, entry=replace(row.entry, guessed=bool(cells["MODEL_COGID"]))))
    return found


def _with_whole_alignments(rows: list[Row], records: list[dict[str, str]]) -> list[Row]:
    """The unchanged rows of an edited alignment are part of it, as long as they still fit."""
    widths = defaultdict(set)
    for row, cells in zip(rows, records, strict=True):
        if ALIGNMENT in row.corrected and row.edited:
            widths[cells["CONCEPT"], cells["COGID"]].add(len(columns_of(cells["ALIGNMENT"].split())))
    found = []
    for row, cells in zip(rows, records, strict=True):
        alignment = cells["ALIGNMENT"].split()
        fits = len(columns_of(alignment)) in widths[cells["CONCEPT"], cells["COGID"]]
        if fits and sounds_of(alignment) == tuple(cells["TOKENS"].split()):
            entry = replace(row.entry, alignment=cells["ALIGNMENT"])
            row = replace(row, entry=entry, corrected=row.corrected | {ALIGNMENT})
        found.append(row)
    return found


def _as_first_released(table: Table) -> dict[str, Cells]:
    is_old = table.source.name == WORDLIST and table.column(["as_written"]) is None
    return first_released_rows(table.source.parent) if is_old else {}


def first_released_rows(folder: Location) -> dict[str, Cells]:
    """The rows as version 0.2.0 wrote them, by id. Its `wordlist.tsv` has no checksums, but `cldf/` has the same."""
    if (folder / WRITTEN).is_file() or not (folder / "cldf/cognates.csv").is_file():
        return {}
    languages = {row["ID"]: row["Name"] for row in cldf_rows(folder, "languages")}
    concepts = {row["ID"]: row["Name"] for row in cldf_rows(folder, "parameters")}
    judgements = defaultdict(list)
    for row in cldf_rows(folder, "cognates"):
        judgements[row["Form_ID"]].append(row)
    rows: dict[str, Cells] = {}
    for form in cldf_rows(folder, "forms"):
        first, *others = judgements[form["ID"]]
        rows[form["Local_ID"]] = {
            "DOCULECT": languages[form["Language_ID"]],
            "CONCEPT": concepts[form["Parameter_ID"]],
            "IPA": form["Form"],
            "TOKENS": form["Segments"],
            "COGID": first["Cognateset_ID"],
            "OTHER_COGIDS": " ".join(row["Cognateset_ID"] for row in others),
            "ALIGNMENT": first["Alignment"],
            "LOAN": "true" if form["Loan"] == "true" else "",
        }
    return rows


def cldf_rows(folder: Location, table: str) -> list[dict[str, str]]:
    """Of the CLDF dataset that `cognates detect` wrote, whose layout is known."""
    return list(csv.DictReader(io.StringIO(read_text(folder / f"cldf/{table}.csv"), newline="")))
