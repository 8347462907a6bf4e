"""The entries of a word list, as text: from CLDF, LingPy, ASJP, or a spreadsheet in long or wide form."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from phyloglot.errors import InputError
from phyloglot.formats import cldf
from phyloglot.formats.languages import CODE_COLUMNS
from phyloglot.formats.tables import Table, header_key, read_table, read_text
from phyloglot.storage import Location

CONCEPT = {"concept": ("concept", "parameter_id", "gloss", "meaning")}
REQUIRED = {
    "language": ("language", "doculect", "language_id", "language_name", "taxon"),
    **CONCEPT,
    "form": ("form", "ipa", "transcription", "word", "value", "counterpart", "tokens", "segments"),
}
OPTIONAL = {
    "id": ("form_id", "id"),
    "segments": ("tokens", "segments"),
    "stem": ("stem", "root"),
    "sets": ("cogid", "cognateset_id", "cognate_class", "cognacy", "cognate_set", "cognate_id", "cognate"),
    "loan": ("loan", "borrowed", "borrowing"),
    "code": CODE_COLUMNS,
    "concept_id": ("concept_id", "global_id", "concepticon_id"),
}
COGNATE_WORD = r"cog(nacy|nate(set|s)?)?(class)?(id$)?"
ABOUT_THE_CONCEPT = (
    r"|id|no|nr|number|num|rank|notes?|comments?|remarks?|source|category|pos|semanticfield|.*(gloss|concept).*"
)


@dataclass(frozen=True)
class Entry:
    place: str  # where it stands in its file
    id: str
    language: str
    concept: str
    form: str
    segments: str = ""
    stem: str = ""
    sets: str = ""
    loan: str = ""
    code: str = ""
    concept_id: str = ""
    cells: dict[str, str] = field(default_factory=dict)  # the user's own columns


def read_entries(source: Location) -> tuple[list[Entry], bool]:
    """The entries, and whether the file's format says that they are in ASJP."""
    if cldf.is_cldf(source):
        with cldf.opened(source, "word list") as dataset:
            return _from_cldf(dataset), False
    if source.suffix == ".txt" and re.search(r"^\S+\{.*\}", text := read_text(source), re.MULTILINE):
        return _from_asjp(text), True
    table = read_table(source, CONCEPT)
    if any(table.column(names) is not None for role, names in REQUIRED.items() if role != "concept"):
        return _from_long(
            read_table(source, REQUIRED) if None in map(table.column, REQUIRED.values()) else table
        ), False
    return _from_wide(table), False


def _from_long(table: Table) -> list[Entry]:
    used = [table.column(REQUIRED[role]) for role in ("language", "concept")]
    own = [(place, name) for place, name in enumerate(table.header) if name and place not in used]
    return [
        Entry(f"row {number}", **record | {"id": record["id"] or str(number)}, cells={n: cells[i] for i, n in own})
        for (number, record), (_, cells) in zip(table.records(REQUIRED | OPTIONAL), table.rows, strict=True)
    ]


def _from_wide(table: Table) -> list[Entry]:
    """A cognate column belongs to the language that it names, else to the one on its left."""
    concept, keys = table.column(CONCEPT["concept"]) or 0, [header_key(cell) for cell in table.header]
    about = [place for place, key in enumerate(keys) if re.fullmatch(ABOUT_THE_CONCEPT, key) and place != concept]
    # Each cognate column, with the rest of its header.
    marks = {place: re.sub(COGNATE_WORD, "", key) for place, key in enumerate(keys) if re.search(COGNATE_WORD, key)}
    marks = {place: rest for place, rest in marks.items() if rest in keys or not rest.strip("0123456789")}
    languages = [place for place in range(len(keys)) if place not in (concept, *about, *marks)]
    if repeated := [table.header[place] for place in languages if keys.count(keys[place]) > 1]:
        raise InputError(f"{table.source}: the column {repeated[0]!r} appears twice")
    sets: dict[int, int] = {}
    for place, rest in marks.items():
        named = [own for own in languages if keys[own] == rest]
        if not (owners := named or [own for own in languages if own == place - 1]) or owners[0] in sets:
            raise InputError(f"{table.source}: the column {table.header[place]!r} should name or follow its language")
        sets[owners[0]] = place
    if len(languages) < 2:
        raise InputError(f"{table.source}: needs the columns language and form, or a column for each language")
    return [
        Entry(
            f"row {number} ({table.header[place]})",
            f"{number}-{place + 1}",
            table.header[place],
            cells[concept],
            cells[place],
            sets=cells[sets[place]] if place in sets else "",
            cells={table.header[own]: cells[own] for own in about if table.header[own]},
        )
        for number, cells in table.rows
        for place in languages
        if cells[place]
    ]


def _from_asjp(text: str) -> list[Entry]:
    """The ASJP database's text: XXX is a missing word, and % marks a loan."""
    entries, language, code = [], "", ""
    concepts: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if heading := re.match(r"(\S+)\{", line):
            language, code = heading[1], ""
        elif language and (word := re.match(r"(\d+)\s+([^\t]*?)\s*\t(.*?)(?://|$)", line)):
            forms = [form.strip() for form in word[3].split(",") if form.strip() != "XXX"]
            for place, form in enumerate(forms, 1):
                own = f"{number}-{place}" if place > 1 else str(number)
                loan, concept = "true" * form.startswith("%"), concepts.setdefault(word[1], word[2])
                entries.append(
                    Entry(
                        f"line {number}",
                        own,
                        language,
                        concept,
                        form.lstrip("%"),
                        loan=loan,
                        code=code,
                        concept_id=word[1],
                    )
                )
        elif language and (iso := re.search(r"\s([a-z]{3})\s*$", line)):
            code = iso[1]
    return entries


def _from_cldf(dataset: cldf.Dataset) -> list[Entry]:
    languages, concepts = dataset.names("LanguageTable"), dataset.names("ParameterTable")
    codes = dataset.codes()
    sets = defaultdict(list)
    for row in dataset.rows("CognateTable", "formReference", "cognatesetReference"):
        if row.get("Doubt") not in (True, "true"):
            # The separators of a typed cell mean nothing inside a CLDF id, and neither does a 0.
            sets[row["formReference"]].append(re.sub(r"[,;/:?(\[\s]|^(?=0$|-)", "_", str(row["cognatesetReference"])))
    terms = ("id", "languageReference", "parameterReference", "form", "segments", "cognatesetReference")
    return [
        Entry(
            f"form {row['id']}",
            str(row["id"]),
            languages.get(row["languageReference"], row["languageReference"] or ""),
            concepts.get(row["parameterReference"], row["parameterReference"] or ""),
            row["form"] or "",
            _text(row["segments"]),
            _text(row.get("Stem") or row.get("Root")),
            ",".join(sets[row["id"]]) or _text(row["cognatesetReference"]),
            _text(row.get("Loan")),
            codes.get(row["languageReference"], ""),
            _text(row["parameterReference"]),
            {n: _text(cell) for n, cell in row.items() if n not in (*terms, "Language_ID", "Parameter_ID")},
        )
        for row in dataset.rows("FormTable", *terms)
    ]


def _text(cell: Any) -> str:
    return " ".join(map(_text, cell)) if isinstance(cell, list) else "" if cell is None else str(cell)
