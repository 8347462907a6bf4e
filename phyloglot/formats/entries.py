"""The entries of a word list, as text, and how a table in long or wide form gives them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from phyloglot.errors import InputError
from phyloglot.formats.judgements import LOAN_COLUMNS, cognate_sets, whole_word_set
from phyloglot.formats.languages import CODE_COLUMNS, name_key, words_key
from phyloglot.formats.marks import is_gap, is_gap_form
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
    "morphemes": ("cogids", "partial_cognacy", "partialids", "partialid", "partial_cogids"),
    "loan": LOAN_COLUMNS,
    "code": CODE_COLUMNS,
    "concept_id": ("concept_id", "global_id", "concepticon_id"),
}
ASJP_HEADING = r"(?m)^[^\s{,][^{\t\n,]*\{.*[|}]"
# What a wide list's header may add to a language's name.
COGNATE_WORDS = r"(cog(nacy|nates?)?|sets?|class(es)?|codes?)(set|class|code|ids?|no|nr|number)*\d*"
MORPHEME_WORDS = "|".join(map(header_key, OPTIONAL["morphemes"]))
LOAN_WORDS = r"loan(word)?s?|borrow(ed|ings?)"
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
    verbatim: bool = False  # `cognates detect` wrote it: form, segments and loan are final, and `NA` is a word
    morphemes: str = ""  # the set of each, in order
    typed: bool = True  # a person may have put several forms in the cell, with any mark between them


def commonest(spellings: Counter[str]) -> str:
    """Ties never go by the order of rows: `Amis` wins over `AMIS` and `amis`."""
    return min(spellings, key=lambda spelling: (-spellings[spelling], spelling.isupper(), spelling))


def _spellings(names: list[str], key: Callable[[str], str] = name_key) -> dict[str, str]:
    """The commonest spelling of each name."""
    by_key: dict[str, Counter[str]] = defaultdict(Counter)
    for name, times in Counter(names).items():
        by_key[key(name)][name] = times
    return {name: commonest(spellings) for spellings in by_key.values() for name in spellings}


def language_names(entries: list[Entry]) -> dict[str, str]:
    """`AMIS`, `Amis` and `Amis.` are one language, unless `cognates detect` has told them apart."""
    names = _spellings([entry.language for entry in entries])
    if all(entry.verbatim for entry in entries):
        return names
    by_words = _spellings([names[entry.language] for entry in entries], words_key)
    return {name: by_words[usual] for name, usual in names.items()}


def concept_names(entries: list[Entry], languages: dict[str, str]) -> dict[str, str]:
    """`Hand`, `hand` and `hand.` are one concept. `May` and `may` are two if most languages have both."""
    names = _spellings([entry.concept for entry in entries], lambda name: name_key(name).removesuffix("."))
    having = defaultdict(set)
    for entry in entries:
        having[entry.concept].add(languages[entry.language])

    def apart(one: set[str], other: set[str]) -> bool:
        return len(one & other) > max(1, len(one | other) / 2)

    return {name: name if apart(having[name], having[usual]) else usual for name, usual in names.items()}


def from_long(table: Table, coding: str | None = None) -> list[Entry]:
    """One entry for each of the table's rows, in their order. `coding` is the header of the cognate sets to read."""
    used = [table.column(REQUIRED[role]) for role in ("language", "concept")]
    own = [(place, name) for place, name in enumerate(table.header) if name and place not in used]
    columns = REQUIRED | OPTIONAL | {"variety": ("language_id", "doculect")}
    if coding is not None:
        columns |= {"sets": (), "morphemes": (coding,)} if is_partial(coding) else {"sets": (coding.casefold(),)}
    records: list[tuple[int, dict[str, Any]]] = table.records(columns)
    for _, record in records:
        if _names_no_variety(record["variety"]):
            record["variety"] = ""
    varieties = Counter(
        name for name, _ in {(words_key(r["language"]), name_key(r["variety"])) for _, r in records if r["variety"]}
    )
    entries = []
    for (number, record), (_, cells) in zip(records, table.rows, strict=True):
        variety, ipa = record.pop("variety"), record.pop("ipa")
        if variety and varieties[words_key(record["language"])] > 1:  # two lists under one name are two languages
            record["language"] += f" ({variety})"
        record["id"] = record["id"] or str(number)
        if ipa and not (is_gap_form(ipa) and record["form"]):
            record["form"] = ipa
        entries.append(Entry(f"row {number}", **record, cells={name: cells[i] for i, name in own}))
    return _with_sets_from_morphemes(entries)


def _names_no_variety(cell: str) -> bool:
    """`na` and `nan` are the ISO codes of Nauruan and Min Nan."""
    return cell not in ("na", "nan") and (is_gap(cell) or cell in ("-", "None"))


def _with_sets_from_morphemes(entries: list[Entry]) -> list[Entry]:
    """Judgements of morphemes give the sets only where nobody judged whole words, as the two are numbered apart."""
    if any(entry.morphemes for entry in entries) and not any(cognate_sets(entry.sets) for entry in entries):
        return [
            replace(entry, sets=",".join(map(whole_word_set, re.split("[;,]", entry.morphemes)))) for entry in entries
        ]
    return entries


def is_partial(header: str) -> bool:
    """Whether a column of cognate sets has one for each morpheme."""
    return header_key(header).startswith(tuple(map(header_key, OPTIONAL["morphemes"])))


def from_wide(table: Table, notes: list[str]) -> list[Entry]:
    """A column of cognate sets or loans belongs to the language that it names, else to the one on its left."""
    keys = [header_key(cell) for cell in table.header]
    if (concept := table.column(CONCEPT["concept"])) is None:
        concept = int(len(keys) > 1 and all(cells[0].isdecimal() for _, cells in table.rows))

    def is_bare(place: int) -> bool:
        """Whether it holds judgements and names no language."""
        return bool(re.fullmatch(f"{COGNATE_WORDS}|{MORPHEME_WORDS}|{LOAN_WORDS}", keys[place]))

    def named(place: int, words: str) -> int | None:
        """The column whose header this one adds those words to."""
        fits = (n for n, key in enumerate(keys) if key and re.fullmatch(f"{key}({words})|({words}){key}", keys[place]))
        return next((number for number in fits if not is_bare(number)), None)

    def owners(words: str) -> dict[int, int]:
        """The columns that are headed with those words, each with its language's."""
        found = {place: owner for place in rest if (owner := named(place, words)) is not None}
        for place in rest:
            if re.fullmatch(words, keys[place]):
                found[place] = next((left for left in reversed(range(place)) if not is_bare(left)), -1)
        return found

    def by_language(columns: dict[int, int]) -> dict[int, int]:
        found: dict[int, int] = {}
        for place, owner in columns.items():
            if owner not in languages or found.setdefault(owner, place) != place:
                raise InputError(
                    f"{table.source}: the column {table.header[place]!r} should name or follow its language"
                )
        return found

    rest = [place for place in range(len(keys)) if place != concept]
    morpheme_columns, loan_columns = owners(MORPHEME_WORDS), owners(LOAN_WORDS)
    set_columns = {place: owner for place, owner in owners(COGNATE_WORDS).items() if place not in morpheme_columns}
    about = [n for n in rest if re.fullmatch(ABOUT_THE_CONCEPT, keys[n]) or named(n, REMARK_WORDS) is not None]
    languages = [place for place in rest if place not in (*about, *set_columns, *morpheme_columns, *loan_columns)]
    if repeated := [table.header[place] for place in languages if keys.count(keys[place]) > 1]:
        raise InputError(f"{table.source}: the column {repeated[0]!r} appears twice")
    sets, morphemes, loans = by_language(set_columns), by_language(morpheme_columns), by_language(loan_columns)
    if len(languages) < 2:
        raise InputError(f"{table.source}: needs the columns language, concept and form, or a column for each language")
    names = ", ".join(table.header[place] for place in languages)
    notes.append(f"{table.source.name}: read with the concepts in column {concept + 1}, and the languages {names}.")
    entries = [
        Entry(
            f"row {number} ({table.header[place]})",
            f"{number}-{place + 1}",
            table.header[place],
            cells[concept],
            cells[place],
            sets=cells[sets[place]] if place in sets else "",
            morphemes=cells[morphemes[place]] if place in morphemes else "",
            loan=cells[loans[place]] if place in loans else "",
            cells={table.header[own]: cells[own] for own in about if table.header[own]},
        )
        for number, cells in table.rows
        for place in languages
        if cells[place]
    ]
    return _with_sets_from_morphemes(entries)
