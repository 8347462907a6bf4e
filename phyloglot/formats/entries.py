"""The entries of a word list, as text: from CLDF, LingPy, ASJP, or a spreadsheet in long or wide form."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from phyloglot.errors import InputError
from phyloglot.formats import cldf
from phyloglot.formats.languages import CODE_COLUMNS, name_key
from phyloglot.formats.tables import Table, header_key

CONCEPT = {"concept": ("concept", "parameter_id", "gloss", "meaning")}
REQUIRED = {
    "language": ("language", "doculect", "language_id", "language_name", "taxon"),
    **CONCEPT,
    "form": ("form", "ipa", "transcription", "word", "value", "counterpart", "tokens", "segments"),
}
OPTIONAL = {
    "id": ("form_id", "id"),
    "ipa": ("ipa", "transcription"),
    "segments": ("tokens", "segments"),
    "stem": ("stem", "root"),
    "sets": ("cogid", "cognateset_id", "cognate_class", "cognacy", "cognate_set", "cognate_id", "cognate", "cognates"),
    "loan": ("loan", "borrowed", "borrowing"),
    "code": CODE_COLUMNS,
    "concept_id": ("concept_id", "global_id", "concepticon_id"),
}
ASJP_HEADING = r"(?m)^[^\s{]+\{.*\}"
# What a wide list's header may add to a language's name.
COGNATE_WORDS = r"(cog(nacy|nates?)?|sets?|class(es)?|codes?)(set|class|code|ids?|no|nr|number)*\d*"
REMARK_WORDS = r"notes?|comments?|remarks?|sources?|gloss|meaning|pages?"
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
    guessed: bool = False  # its set is a model's, and nobody has corrected its concept
    alignment: str = ""  # segments and gaps, if a person edited them
    verbatim: bool = False  # a program wrote the form, so it is a word even if it looks like a mark for a gap


def from_long(table: Table) -> list[Entry]:
    """One entry for each of the table's rows, in their order."""
    used = [table.column(REQUIRED[role]) for role in ("language", "concept")]
    own = [(place, name) for place, name in enumerate(table.header) if name and place not in used]
    records = table.records(REQUIRED | OPTIONAL | {"variety": ("language_id", "doculect")})
    varieties = Counter(
        name for name, _ in {(name_key(r["language"]), name_key(r["variety"])) for _, r in records if r["variety"]}
    )
    entries = []
    for (number, record), (_, cells) in zip(records, table.rows, strict=True):
        variety, ipa = record.pop("variety"), record.pop("ipa")
        if variety and varieties[name_key(record["language"])] > 1:  # two lists under one name are two languages
            record["language"] += f" ({variety})"
        record["id"] = record["id"] or str(number)
        record["form"] = ipa or record["form"]
        entries.append(Entry(f"row {number}", **record, cells={name: cells[i] for i, name in own}))
    return entries


def from_wide(table: Table, notes: list[str]) -> list[Entry]:
    """A cognate column belongs to the language that it names, else to the one on its left."""
    keys = [header_key(cell) for cell in table.header]
    if (concept := table.column(CONCEPT["concept"])) is None:
        concept = int(len(keys) > 1 and all(cells[0].isdecimal() for _, cells in table.rows))

    def named(place: int, words: str) -> int | None:
        """The column whose header this one adds those words to."""
        fits = (n for n, key in enumerate(keys) if key and re.fullmatch(f"{key}({words})|({words}){key}", keys[place]))
        return next((number for number in fits if not re.fullmatch(COGNATE_WORDS, keys[number])), None)

    rest = [place for place in range(len(keys)) if place != concept]
    owners = {place: named(place, COGNATE_WORDS) for place in rest}
    owners |= {place: place - 1 for place in rest if re.fullmatch(COGNATE_WORDS, keys[place])}
    about = [n for n in rest if re.fullmatch(ABOUT_THE_CONCEPT, keys[n]) or named(n, REMARK_WORDS) is not None]
    languages = [place for place in rest if place not in about and owners[place] is None]
    if repeated := [table.header[place] for place in languages if keys.count(keys[place]) > 1]:
        raise InputError(f"{table.source}: the column {repeated[0]!r} appears twice")
    sets: dict[int, int] = {}
    for place, owner in owners.items():
        if owner is not None and (owner not in languages or sets.setdefault(owner, place) != place):
            raise InputError(f"{table.source}: the column {table.header[place]!r} should name or follow its language")
    if len(languages) < 2:
        raise InputError(f"{table.source}: needs the columns language, concept and form, or a column for each language")
    names = ", ".join(table.header[place] for place in languages)
    notes.append(f"{table.source.name}: read with the concepts in column {concept + 1}, and the languages {names}.")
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


def from_asjp(text: str) -> list[Entry]:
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


def from_cldf(dataset: cldf.Dataset, notes: list[str]) -> list[Entry]:
    languages, concepts = dataset.names("LanguageTable"), dataset.names("ParameterTable")
    codes = dataset.codes()
    sets: dict[str, list[str]] = defaultdict(list)
    judgements = dataset.rows("CognateTable", "formReference", "cognatesetReference", "segmentSlice")
    if partial := sum(bool(row["segmentSlice"]) for row in judgements):
        notes.append(f"{partial} judgements are of parts of words. Words that share any part count as cognate.")
    for row in judgements:
        if row.get("Doubt") not in (True, "true"):
            # The separators of a typed cell mean nothing inside a CLDF id, and neither does a 0.
            sets[row["formReference"]].append(re.sub(r"[,;/:?(\[\s]|^(?=0$|-)", "_", str(row["cognatesetReference"])))
    guessed = {row["formReference"] for row in judgements if row.get("Judged_By") == "model"}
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
            row["id"] in guessed,
        )
        for row in dataset.rows("FormTable", *terms)
    ]


def _text(cell: Any) -> str:
    return " ".join(map(_text, cell)) if isinstance(cell, list) else "" if cell is None else str(cell)
