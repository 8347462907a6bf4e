"""Word lists: their entries read as words with sounds and cognate sets."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from rapidfuzz import process

from phyloglot.errors import InputError, all_faults
from phyloglot.formats.entries import Entry
from phyloglot.formats.languages import name_key
from phyloglot.formats.sounds import Segments, Spelling, Transcription, guess_transcription
from phyloglot.formats.tables import NO_VALUE, first_column, narrow, read_table
from phyloglot.formats.wordlist_files import read_entries
from phyloglot.storage import Location

NO_LOAN = rf"f(alse)?|no?|0(\.0)?|-|native|inherited|not .*|.*(no|little) evidence.*|{NO_VALUE}"
BRACKETS = r"\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\]|\{[^}]*\}"
LONGEST_WORD, MOST_WORDS = 200, 5000  # sounds in a word, and words for a concept
PROFILE = {"letters": ("grapheme",), "sounds": ("ipa", "mapping", "clts")}


@dataclass(frozen=True)
class Word:
    id: str
    language: str
    concept: str
    form: str
    sounds: str  # ASJP classes
    sets: tuple[str, ...]  # the expert's cognate sets within the concept; empty if uncoded
    segments: Segments = ()  # of the stem, if one is given
    classes: tuple[str, ...] = ()  # of each segment
    loan: bool = False
    cells: dict[str, str] = field(default_factory=dict, compare=False)  # the user's own columns
    guessed: bool = False  # its sets are a model's, read back unchecked
    alignment: Segments = ()  # its segments and gaps, if a person edited them


def membership(sets: Sequence[tuple[str, ...]]) -> tuple[np.ndarray, list[str]]:
    """Word x set, with 1 where the word is in the set; and the sets' names, sorted."""
    columns = {name: column for column, name in enumerate(sorted({name for own in sets for name in own}))}
    member = np.zeros((len(sets), len(columns)), np.float32)
    cells = [(row, columns[name]) for row, own in enumerate(sets) for name in own]
    member[tuple(np.array(cells, int).reshape(-1, 2).T)] = 1
    return member, list(columns)


@dataclass(frozen=True)
class WordList:
    words: list[Word]
    codes: dict[str, list[str]]  # each language's Glottocode and ISO code, where the list gives them
    notes: list[str]
    concept_ids: dict[str, set[str]] = field(default_factory=dict)  # the concepts that each id stands for
    readings: dict[str, str] = field(default_factory=dict)  # how each language's letters were read

    @property
    def languages(self) -> list[str]:
        return sorted({word.language for word in self.words})

    @property
    def coverage(self) -> list[dict[str, Any]]:
        by_language = defaultdict(list)
        for word in self.words:
            by_language[word.language].append(word)
        return [
            {
                "language": language,
                "words": len(words),
                "concepts": len({word.concept for word in words}),
                "coded": sum(bool(word.sets) and not word.guessed for word in words) / len(words),
                "letters": self.readings.get(language, ""),
            }
            for language, words in sorted(by_language.items())
        ]

    def by_concept(self) -> dict[str, list[Word]]:
        """Concepts and words in an order that does not depend on the file's."""
        concepts: dict[str, list[Word]] = defaultdict(list)
        for word in sorted(self.words, key=lambda word: (word.concept, word.language, word.sounds, word.sets)):
            concepts[word.concept].append(word)
        return dict(concepts)

    def renamed(self, names: dict[str, str]) -> "WordList":
        words = [w if names[w.language] == w.language else replace(w, language=names[w.language]) for w in self.words]
        return replace(self, words=words, readings={names.get(own, own): how for own, how in self.readings.items()})

    def coded_only_in(self, concepts: set[str]) -> "WordList":
        return replace(
            self, words=[word if word.concept in concepts else replace(word, sets=()) for word in self.words]
        )

    def without_guesses(self) -> "WordList":
        """For learning and scoring, where a model's own sets must not pass for judgements."""
        return replace(self, words=[replace(word, sets=()) if word.guessed else word for word in self.words])

    def without_loans(self) -> "WordList":
        if not (words := [word for word in self.words if not word.loan]):
            raise InputError("Every word is marked as a loan.")
        return replace(self, words=words)


def read_wordlist(
    source: Location, transcription: Transcription | Location | None = None, coding: str | None = None
) -> WordList:
    """`transcription` may be a folder of orthography profiles. `coding` chooses among several experts' cognate sets."""
    with all_faults() as faults:
        return _read(source, transcription, faults)


def _read(source: Location, transcription: Transcription | Location | None, faults: list[str]) -> WordList:
    notes: list[str] = []
    entries, is_asjp = read_entries(source, notes, faults)
    languages, concepts = _spellings([entry.language for entry in entries]), _concepts(entries)
    by_language = defaultdict(list)
    for entry in entries:
        by_language[languages[entry.language]].append(entry)
    profiles = _read_profiles(transcription, list(by_language)) if isinstance(transcription, Location) else {}
    stated = transcription if isinstance(transcription, str) else "asjp" if is_asjp else None
    alphabet: Transcription = stated or guess_transcription(entry.segments or entry.form for entry in entries)
    if alphabet == "asjp" and not (stated or profiles):
        notes.append(f"{source.label}: read as ASJP, by its symbols. If it is not, set the transcription to ipa.")
    spellings = {
        language: Spelling(
            [form for e in own for form in ([e.segments] if e.segments else _synonyms(e.form))],
            alphabet,
            profiles.get(language),
        )
        for language, own in by_language.items()
    }
    words: dict[str, Word] = {}
    codes, skipped, concept_ids = {}, [], defaultdict(set)
    unknown: Counter[str] = Counter()
    taken = {entry.id for entry in entries}
    for entry in entries:
        language, concept = languages[entry.language], concepts[entry.concept]
        found = _words(entry, language, concept, spellings[language], unknown) if language and concept else []
        if not found:
            skipped.append(entry.place)
        for number, word in enumerate(found, 1):
            if number > 1:
                word = replace(word, id=next(own for n in count(number) if (own := f"{entry.id}-{n}") not in taken))
                taken.add(word.id)
            if words.setdefault(word.id, word) is not word:
                faults.append(f"{source}, {entry.place}: the id {word.id!r} is used twice. Give each word its own.")
            if len(word.sounds) > LONGEST_WORD:
                faults.append(
                    f"{source}, {entry.place}: has over {LONGEST_WORD} sounds, which is the limit. Is it a note?"
                )
            codes[language] = entry.code.split()
            concept_ids[entry.concept_id].add(concept)
    if not words:
        raise InputError(f"{source}: no row has a language, a concept and a form in IPA, ASJP or Latin letters")
    concept, most = Counter(word.concept for word in words.values()).most_common(1)[0]
    if most > MOST_WORDS:
        raise InputError(
            f"{source}: has {most:,} words for {concept!r}, and the limit is {MOST_WORDS:,}. Divide the list."
        )
    labels = Counter(label for word in words.values() for label in word.sets)
    if (odd := [label for label in labels if not label.isdecimal()]) and len(odd) < 0.1 * len(labels):
        notes.append(f"{source.label}: read as cognate sets, though the others are numbers: {', '.join(odd)}.")
    if guesses := sum(word.guessed for word in words.values()):
        notes.append(f"{source.label}: {guesses} words are in a model's sets, which nobody has corrected.")
    if skipped:
        listed = ", ".join(skipped)
        notes.append(f"{source.label}: left out for want of a language, concept or readable form: {listed}.")
    if unknown:
        counts = ", ".join(f"{letter} ({times})" for letter, times in unknown.most_common())
        notes.append(f"{source.label}: these letters have no sound class and were not compared: {counts}.")
    readings = {language: str(spelling) for language, spelling in sorted(spellings.items()) if str(spelling)}
    return WordList(list(words.values()), codes, notes, dict(concept_ids), readings)


def _spellings(names: list[str]) -> dict[str, str]:
    """The first spelling of each name."""
    first: dict[str, str] = {}
    return {name: first.setdefault(name_key(name), name) for name in dict.fromkeys(names)}


def _concepts(entries: list[Entry]) -> dict[str, str]:
    """`Hand` and `hand` are one concept. `May` and `may` are two, which shows in most languages having both."""
    names, having = _spellings([entry.concept for entry in entries]), defaultdict(set)
    for entry in entries:
        having[entry.concept].add(entry.language)

    def apart(one: set[str], other: set[str]) -> bool:
        return len(one & other) > max(1, len(one | other) / 2)

    return {name: name if apart(having[name], having[first]) else first for name, first in names.items()}


def _words(entry: Entry, language: str, concept: str, spelling: Spelling, unknown: Counter[str]) -> list[Word]:
    """One for each synonym that has a sound."""
    forms = [entry.form or entry.segments] if entry.segments else _synonyms(entry.form)
    stems = _synonyms(entry.stem) if re.search(r"\w", entry.stem) and entry.stem != "NA" else []
    if len(stems) == len(forms):
        segmented = [spelling.given(s) if entry.segments and " " in s else spelling.segments(s, unknown) for s in stems]
    else:
        segmented = (
            [spelling.given(entry.segments)] if entry.segments else [spelling.segments(f, unknown) for f in forms]
        )
    cell = narrow(f",{entry.sets}".replace(f",{entry.concept}-", ",")[1:])  # as in `cognates.csv`
    # Synonyms beside as many sets have one each.
    splits = (re.split(marks, cell) for marks in ("[;/]", "[,;/]") if len(forms) > 1)
    each = next((own for own in splits if len(own) == len(forms)), None)
    sets = list(map(_cognate_sets, each or [cell] * len(forms)))
    loan = bool(re.match(r"-\d", cell) or (entry.loan and not re.fullmatch(NO_LOAN, entry.loan.casefold())))
    words = {
        form: Word(
            entry.id,
            language,
            concept,
            form,
            "".join(classes),
            own,
            segments,
            classes,
            loan,
            entry.cells,
            entry.guessed,
            tuple(entry.alignment.split()),
        )
        for form, segments, own in zip(forms, segmented, sets, strict=True)
        for classes in [spelling.classes(segments, unknown)]
    }
    return [word for word in words.values() if word.sounds]


def _read_profiles(folder: Location, languages: list[str]) -> dict[str, dict[str, str]]:
    """`LANGUAGE.tsv` for one language, and `default.tsv` for what it does not say and for the others."""
    profiles, keys = {}, {name_key(name): name for name in ("default", *languages)}
    for path in map(PurePosixPath, folder.files()):
        if path.suffix.lower() in (".tsv", ".csv", ".txt", ".xlsx", ".prf") and not path.name.startswith("."):
            if name_key(path.stem) not in keys:
                nearest = process.extractOne(path.stem, languages, processor=name_key)
                raise InputError(
                    f"{folder / str(path)}: names no language of the list. The nearest is {nearest and nearest[0]}."
                )
            rows = read_table(folder / str(path), PROFILE).records(PROFILE)
            profiles[keys[name_key(path.stem)]] = {row["letters"]: row["sounds"] for _, row in rows if row["letters"]}
    if not profiles:
        raise InputError(f"{folder}: holds no orthography profiles. Name each after its language, such as Amis.tsv.")
    return {language: profiles.get("default", {}) | profiles.get(language, {}) for language in languages}


def chosen_concepts(source: Location, lists: list[WordList]) -> list[set[str]]:
    """Each list's concepts among the names or ids in a table's first column. The first row may be a header."""
    wanted, chosen = first_column(source), [set[str]() for _ in lists]
    missing = dict(wanted[1:])
    for wordlist, own in zip(lists, chosen, strict=True):
        known = {name_key(key): concepts for key, concepts in wordlist.concept_ids.items()}
        known |= {name_key(concept): {concept} for concept in {word.concept for word in wordlist.words}}
        for row, name in wanted:
            if name_key(name) in known:
                own |= known[name_key(name)]
                missing.pop(row, None)
    if missing or not any(chosen):
        row, name = next(iter(missing.items()), wanted[0])
        raise InputError(f"{source}, row {row}: no word list has the concept {name!r}")
    return chosen


def _synonyms(cell: str) -> list[str]:
    """`lima, rima (hand)` is two forms. A bracket inside a word holds an optional sound, and stays."""
    if cell.isalpha():
        return [cell]
    if cell.casefold() == "n/a" or re.fullmatch(r"#[A-Z/0]+[!?]?", cell):
        return []
    # A whole cell in square brackets is a phonetic form.
    cell = cell[1:-1] if re.fullmatch(r"\[[^\]]*\]", cell) else cell
    uncommented = re.sub(rf"(?<![^\s,;/])(?:{BRACKETS})(?=$|[\s,;/.])", "", cell)
    return [form.strip() for form in re.split(r"(?:[,;/]|\s~\s)(?![^(]*\))", uncommented)]


@lru_cache(2**16)
def _cognate_sets(cell: str) -> tuple[str, ...]:
    """Reads `1, 42` and `some:A/L`. A doubtful `3?` is no judgement; LingPy writes 0 for none and -3 for a loan."""
    if re.fullmatch(NO_VALUE, cell.casefold()):
        return ()
    plain = re.sub(BRACKETS, lambda found: "?" * ("?" in found[0]), cell.rpartition(":")[2]).strip()
    parts = plain.split() if re.fullmatch(r"[\d\s]+", plain) else re.split("[,;/]", plain)
    labels = (re.sub(r"^[-–—]*(0+(?=\d+$))?|\.0$", "", part.strip()) for part in parts)
    return tuple(sorted({label for label in labels if label not in ("", "0") and "?" not in label}))
