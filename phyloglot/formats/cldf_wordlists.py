"""The entries of a CLDF Wordlist."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from phyloglot.formats import cldf
from phyloglot.formats.codings import EXPERT, Judgement, is_program, one_coding
from phyloglot.formats.entries import OPTIONAL, Entry
from phyloglot.formats.judgements import whole_word_set
from phyloglot.formats.tables import header_key
from phyloglot.storage import Location

FORM_TERMS = (
    "id",
    "languageReference",
    "parameterReference",
    "form",
    "segments",
    "stem",
    "root",
    "cognatesetReference",
)


def read_entries(source: Location, dataset: cldf.Dataset, coding: str | None, notes: list[str]) -> list[Entry]:
    languages, concepts, codes = dataset.names("LanguageTable"), dataset.names("ParameterTable"), dataset.codes()
    cognate_rows = dataset.rows("CognateTable", "formReference", "cognatesetReference", "segmentSlice", "source")
    exported = any("Judged_By" in row for row in cognate_rows)  # by `cognates detect`
    judgements = defaultdict(list)
    for judgement in one_coding(source, list(map(_judgement, cognate_rows)), coding, notes):
        judgements[judgement.form].append(judgement)
    borrowed = _borrowed(source, dataset, notes)
    rows = dataset.rows("FormTable", *FORM_TERMS)
    header = list(rows[0]) if rows else []
    own_columns = [name for name in header if name not in (*FORM_TERMS, "Language_ID", "Parameter_ID")]
    columns = {role: _column(own_columns, OPTIONAL[role]) for role in ("sets", "morphemes", "stem", "loan")}
    # Beside a CognateTable, a `Cognacy` column is only the source's text, from which that table was made.
    set_column = "" if cognate_rows else columns["sets"]
    has_sets = bool(cognate_rows) or any(row["cognatesetReference"] or row.get(set_column) for row in rows)
    entries = []
    for row in rows:
        cells = {name: _text(row.get(name)) for name in own_columns}
        own = judgements[row["id"]]
        judged_parts = _in_order([judgement for judgement in own if judgement.part], cells.get("Cognacy", ""))
        morphemes = judged_parts or cells.get(columns["morphemes"], "")
        sets = (
            ",".join(judgement.label for judgement in own if judgement.label and not judgement.part)
            or whole_word_set(judged_parts if has_sets else morphemes)
            or _text(row["cognatesetReference"])
            or cells.get(set_column, "")
        )
        language = _text(row["languageReference"])
        # A form may be given for several concepts.
        meanings = row["parameterReference"]
        for place, concept in enumerate(sorted(meanings) if meanings and isinstance(meanings, list) else [meanings]):
            entries.append(
                Entry(
                    place=f"form {row['id']}",
                    id=f"{row['id']}-{concept}" if place else str(row["id"]),
                    language=languages.get(language, language),
                    concept=concepts.get(_text(concept), _text(concept)),
                    form=_text(row["form"]),
                    segments=_text(row["segments"]),
                    stem=_text(row["stem"]) or _text(row["root"]) or cells.get(columns["stem"], ""),
                    sets=sets,
                    morphemes=morphemes,
                    loan="true" if row["id"] in borrowed else cells.get(columns["loan"], ""),
                    code=codes.get(language, ""),
                    concept_id=_text(concept),
                    cells=cells,
                    guessed=any(judgement.guessed or is_program(judgement.method) for judgement in own),
                    verbatim=exported,
                    typed=False,
                )
            )
    return entries


def _judgement(row: cldf.Row) -> Judgement:
    part = _text(row["segmentSlice"] or row.get("Segment_Slice") or row.get("Morpheme_Index"))
    label = _text(row["cognatesetReference"])
    if _text(row.get("Doubt")).casefold() == "true" or (part and label == "0"):
        label = ""
    return Judgement(
        form=row["formReference"],
        # The separators of a typed cell mean nothing inside a CLDF id, and neither does a 0.
        label=re.sub(r"[,;/:?(\[\s]|^(?=0$|-)", "_", label),
        part=part,
        method=_text(row.get("Cognate_Detection_Method")) or EXPERT,
        source=re.sub(r"\[[^\]]*\]", "", _text(row["source"])),  # without pages
        guessed=row.get("Judged_By") == "model",
    )


def _in_order(parts: list[Judgement], cognacy: str) -> str:
    """The morphemes' sets as a `COGIDS` cell. Some datasets give no places, but the numbers in the word's `Cognacy`."""
    numbers = cognacy.split()
    if sorted(numbers) == sorted(judgement.part for judgement in parts):
        parts = sorted(parts, key=lambda judgement: (numbers.index(judgement.part), judgement.label))
    else:
        parts = sorted(parts, key=lambda own: ([int(n) for n in re.findall(r"\d+", own.part)], own.label))
    return " ".join(judgement.label or "0" for judgement in parts)


def _borrowed(source: Location, dataset: cldf.Dataset, notes: list[str]) -> set[str]:
    """The forms that the BorrowingTable gives as loans, unless a program says so."""
    rows = dataset.rows("BorrowingTable", "id", "targetFormReference")
    by_people = [
        row
        for row in rows
        if not is_program(_text(row.get("Borrowing_Detection_Method"))) and not _text(row["id"]).startswith("auto-")
    ]
    if unused := len(rows) - len(by_people):
        notes.append(f"{source.label}: {unused} borrowings that a program found are not counted as loans.")
    return {row["targetFormReference"] for row in by_people}


def _column(header: list[str], names: Sequence[str]) -> str:
    """For what has no CLDF property, or lacks it in this dataset."""
    return next((column for name in names for column in header if header_key(column) == header_key(name)), "")


def _text(cell: Any) -> str:
    if isinstance(cell, list):
        return " ".join(map(_text, cell))
    return "" if cell is None else str(cell)
