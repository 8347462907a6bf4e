"""Word lists: CLDF datasets, LingPy TSV and spreadsheets with one word a row."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from phyloglot.errors import InputError
from phyloglot.formats.languages import CODE_COLUMNS, name_key
from phyloglot.formats.sounds import Transcription, guess_transcription, sound_classes
from phyloglot.formats.tables import NO_VALUE, read_table
from phyloglot.storage import Location, key_of

REQUIRED = {
    "language": ("language", "doculect", "language_id", "language_name", "taxon"),
    "concept": ("concept", "parameter_id", "gloss", "meaning"),
    "form": ("form", "ipa", "transcription", "word", "value", "counterpart", "tokens", "segments"),
}
OPTIONAL = {
    "id": ("id",),
    "segments": ("tokens", "segments"),
    "sets": ("cogid", "cognateset_id", "cognate_class", "cognacy", "cognate_set", "cognate_id", "cognate"),
    "code": CODE_COLUMNS,
}
Record = tuple[str, dict[str, str]]  # where the word stands, and its cells by role


@dataclass(frozen=True)
class Word:
    id: str
    language: str
    concept: str
    form: str
    sounds: str  # ASJP classes
    sets: tuple[str, ...]  # the expert's cognate sets within the concept; empty if uncoded


@dataclass(frozen=True)
class WordList:
    words: list[Word]
    codes: dict[str, list[str]]  # each language's Glottocode and ISO code, where the list gives them
    notes: list[str]

    @property
    def languages(self) -> list[str]:
        return sorted({word.language for word in self.words})

    @property
    def key(self) -> str:
        return key_of([list(vars(word).values()) for word in self.words])

    def by_concept(self) -> dict[str, list[Word]]:
        """Concepts and words in an order that does not depend on the file's."""
        concepts: dict[str, list[Word]] = defaultdict(list)
        for word in sorted(self.words, key=lambda word: (word.concept, word.language, word.sounds, word.sets)):
            concepts[word.concept].append(word)
        return dict(concepts)

    def renamed(self, names: dict[str, str]) -> "WordList":
        return replace(self, words=[replace(word, language=names[word.language]) for word in self.words])


def read_wordlist(source: Location, transcription: Transcription | None = None) -> WordList:
    if source.is_folder() or source.suffix == ".json":
        records = _cldf_records(source)
    else:
        table = read_table(source, REQUIRED)
        records = [(f"row {n}", r | {"id": r["id"] or str(n)}) for n, r in table.records(REQUIRED | OPTIONAL)]
    notes = []
    guessed, transcription = not transcription, transcription or guess_transcription(r["form"] for _, r in records)
    if guessed and transcription == "asjp":
        notes.append(f"{source.name}: read as ASJP, by its symbols. If it is not, set the transcription to ipa.")
    words: dict[str, Word] = {}
    codes, skipped = {}, []
    unknown: Counter[str] = Counter()
    spellings: dict[tuple[str, str], str] = {}
    for place, record in records:
        language, concept = (spellings.setdefault((r, name_key(record[r])), record[r]) for r in ("language", "concept"))
        if record["segments"]:
            forms = {
                record["form"] or record["segments"]: sound_classes(record["segments"], transcription, unknown, True)
            }
        else:
            forms = {form: sound_classes(form, transcription, unknown) for form in _synonyms(record["form"])}
        forms = {form: sounds for form, sounds in forms.items() if sounds}
        if not (language and concept and forms):
            skipped.append(place)
            continue
        codes[language] = record["code"].split()
        for number, (form, sounds) in enumerate(forms.items(), 1):
            word_id = record["id"] if number == 1 else f"{record['id']}-{number}"
            if word_id in words:
                raise InputError(f"{source}, {place}: the id {word_id!r} is used twice")
            words[word_id] = Word(word_id, language, concept, form, sounds, _cognate_sets(record["sets"]))
    if not words:
        raise InputError(f"{source}: no row has a language, a concept and a form in IPA, ASJP or Latin letters")
    labels = Counter(label for word in words.values() for label in word.sets)
    if (odd := [label for label in labels if not label.isdecimal()]) and len(odd) < 0.1 * len(labels):
        notes.append(f"{source.name}: read as cognate sets, though the others are numbers: {', '.join(odd)}.")
    if skipped:
        notes.append(f"{source.name}: left out for want of a language, concept or readable form: {', '.join(skipped)}.")
    if unknown:
        counts = ", ".join(f"{letter} ({count})" for letter, count in unknown.most_common())
        notes.append(f"{source.name}: these letters have no sound class and were not compared: {counts}.")
    return WordList(list(words.values()), codes, notes)


def _synonyms(cell: str) -> list[str]:
    """`lima, rima (hand)` is two forms. A bracket inside a word holds an optional sound, and stays."""
    if cell.casefold() == "n/a" or re.fullmatch(r"#[A-Z/0]+[!?]?", cell):
        return []
    uncommented = re.sub(r"\s+(\([^)]*\)|\[[^\]]*\]|\{[^}]*\})(?=$|[\s,;/])", "", cell)
    return [form.strip() for form in re.split(r"[,;/]|\s~\s", uncommented)]


def _cognate_sets(cell: str) -> tuple[str, ...]:
    """Reads `1, 42` and `some:A/L`. A doubtful `3?` is no judgement; LingPy writes 0 for none and -3 for a loan."""
    if re.fullmatch(NO_VALUE, cell.casefold()):
        return ()
    plain = re.sub(r"\(.*?\)|\[.*?\]", "", cell.rpartition(":")[2]).strip()
    parts = plain.split() if re.fullmatch(r"[\d\s]+", plain) else re.split("[,;/]", plain)
    labels = (part.strip().lstrip("-–—").removesuffix(".0") for part in parts)
    return tuple(sorted({label for label in labels if label not in ("", "0") and "?" not in label}))


def _cldf_records(source: Location) -> list[Record]:
    folder = source if source.is_folder() else source.parent
    found = [name for name in folder.files() if name.endswith("metadata.json")] if folder == source else [source.name]
    found = [name for name in found if name.startswith("cldf/")] or found
    if len(found) != 1:
        raise InputError(f"{source}: holds {len(found)} CLDF metadata files. Name the one file to read.")
    with folder.local() as path:
        try:
            return _dataset_records(path / found[0])
        except (ValueError, KeyError, OSError) as error:
            raise InputError(f"{source}: is not a readable CLDF word list: {error}") from None


def _dataset_records(metadata: Path) -> list[Record]:
    from pycldf import Dataset

    dataset = Dataset.from_metadata(metadata)

    def rows(table: str, *terms: str) -> list[dict[str, Any]]:
        if table not in dataset:
            return []
        names = {term: dataset[table, term].name for term in terms if (table, term) in dataset}
        return [row | {term: row[names[term]] if term in names else None for term in terms} for row in dataset[table]]

    def unique_names(table: list[dict[str, Any]]) -> dict[str, str]:
        uses = Counter(name_key(row["name"] or "") for row in table)
        return {
            row["id"]: row["name"] if uses[name_key(row["name"])] == 1 else f"{row['name']} ({row['id']})"
            for row in table
            if row["name"]
        }

    language_rows = rows("LanguageTable", "id", "name", "glottocode", "iso639P3code")
    languages, concepts = unique_names(language_rows), unique_names(rows("ParameterTable", "id", "name"))
    codes = {row["id"]: f"{row['glottocode'] or ''} {row['iso639P3code'] or ''}" for row in language_rows}
    sets = defaultdict(list)
    for row in rows("CognateTable", "formReference", "cognatesetReference"):
        if row.get("Doubt") not in (True, "true"):
            # The separators of a typed cell mean nothing inside a CLDF id, and neither does a 0.
            sets[row["formReference"]].append(re.sub(r"[,;/:?(\[\s]|^(?=0$|-)", "_", str(row["cognatesetReference"])))
    forms = rows(
        "FormTable", "id", "languageReference", "parameterReference", "form", "segments", "cognatesetReference"
    )
    return [
        (
            f"form {row['id']}",
            {
                "id": str(row["id"]),
                "language": languages.get(row["languageReference"], row["languageReference"] or ""),
                "concept": concepts.get(row["parameterReference"], row["parameterReference"] or ""),
                "form": row["form"] or "",
                "segments": " ".join(filter(None, row["segments"] or [])),
                "sets": ",".join(sets[row["id"]]) or str(row["cognatesetReference"] or ""),
                "code": codes.get(row["languageReference"], ""),
            },
        )
        for row in forms
    ]
