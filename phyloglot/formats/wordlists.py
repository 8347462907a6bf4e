"""Word lists: their entries read as words with sounds and cognate sets."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from phyloglot.errors import InputError, all_faults
from phyloglot.formats import judgements
from phyloglot.formats.entries import Entry, commonest, concept_names, language_names
from phyloglot.formats.form_cells import FormCells
from phyloglot.formats.languages import name_key
from phyloglot.formats.marks import is_gap_form, is_yes
from phyloglot.formats.profiles import PROFILE as PROFILE
from phyloglot.formats.profiles import read_profiles
from phyloglot.formats.sounds import Segments, Transcription, guess_transcription
from phyloglot.formats.spelling import Spelling
from phyloglot.formats.tables import first_column, narrow
from phyloglot.formats.wordlist_files import read_entries
from phyloglot.storage import Location

LONGEST_WORD, MOST_WORDS = 200, 5000  # sounds in a word, and words for a concept
# A form that has this many of a language's concepts, and this share of them, is likely a mark for a gap.
SUSPECT_CONCEPTS, SUSPECT_SHARE = 12, 0.03
MOST_LOAN_MARKS = 20  # in a note
_SEGMENTED_SYNONYMS = re.compile(r"[,;]\s|\s[/~]\s")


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
    morphemes: tuple[str, ...] = ()  # the set of each, in order, where they were judged; "" for one that was not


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
        for word in sorted(self.words, key=lambda w: (w.concept, w.language, w.sounds, w.sets, w.segments, w.form)):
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
        if not any(word.loan for word in self.words):
            raise InputError(
                "No word is marked as a loan, so none can be left out. Mark loans in a column called Loan, "
                "or do without --no-loans, or `loans: false` in a study."
            )
        if not (words := [word for word in self.words if not word.loan]):
            raise InputError("Every word is marked as a loan.")
        return replace(self, words=words)


def read_wordlist(
    source: Location, transcription: Transcription | Location | None = None, coding: str | None = None
) -> WordList:
    """`transcription` may be a folder of orthography profiles. `coding` chooses among several experts' cognate sets."""
    with all_faults() as faults:
        return _read(source, transcription, coding, faults)


def _read(
    source: Location, transcription: Transcription | Location | None, coding: str | None, faults: list[str]
) -> WordList:
    notes: list[str] = []
    entries, is_asjp = read_entries(source, coding, notes, faults)
    alphabet = _alphabet(source, entries, transcription, is_asjp, notes)
    entries = _without_gaps(source, entries, alphabet == "asjp", notes)
    languages = language_names(entries)
    concepts = concept_names(entries, languages)
    by_language = defaultdict(list)
    for entry in entries:
        by_language[languages[entry.language]].append(entry)
    profiles = read_profiles(transcription, sorted(by_language)) if isinstance(transcription, Location) else {}
    readers = {
        language: _LanguageReader(language, own, alphabet, profiles.get(language))
        for language, own in sorted(by_language.items())
    }
    words: dict[str, Word] = {}
    skipped, concept_ids = [], defaultdict(set)
    taken = {entry.id for entry in entries}
    for entry in entries:
        language, concept = languages[entry.language], concepts[entry.concept]
        found = readers[language].words(entry, concept) if language and concept else []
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
            concept_ids[entry.concept_id].add(concept)
    if not words:
        raise InputError(f"{source}: no row has a language, a concept and a form in IPA, ASJP or Latin letters")
    concept, most = Counter(word.concept for word in words.values()).most_common(1)[0]
    if most > MOST_WORDS:
        raise InputError(
            f"{source}: has {most:,} words for {concept!r}, and the limit is {MOST_WORDS:,}. Divide the list."
        )
    remarks = _on_words(list(words.values()))
    if skipped:
        remarks.append(f"left out for want of a language, concept or readable form: {', '.join(skipped)}.")
    remarks += _on_loans(list(readers.values()))
    remarks += _on_letters(list(readers.values()))
    if segmented := sum(bool(entry.segments and profiles.get(languages[entry.language])) for entry in entries):
        remarks.append(f"{segmented} words are read from their segments, and not by a profile.")
    notes += [f"{source.label}: {remark}" for remark in remarks]
    codes = {language: _codes(by_language[language]) for language in sorted({w.language for w in words.values()})}
    readings = {language: str(reader.spelling) for language, reader in readers.items() if str(reader.spelling)}
    return WordList(list(words.values()), codes, notes, dict(concept_ids), readings)


def _alphabet(
    source: Location,
    entries: list[Entry],
    transcription: Transcription | Location | None,
    is_asjp: bool,
    notes: list[str],
) -> Transcription | None:
    """None if each language's own forms are to decide."""
    if isinstance(transcription, str):
        return transcription
    if is_asjp:
        return "asjp"
    forms = (entry.segments or entry.form for entry in entries)
    if guess_transcription(form for form in forms if not is_gap_form(form)) != "asjp":
        return None
    if transcription is None:
        notes.append(f"{source.label}: read as ASJP, by its symbols. If it is not, set the transcription to ipa.")
    return "asjp"


def _without_gaps(source: Location, entries: list[Entry], asjp: bool, notes: list[str]) -> list[Entry]:
    """A cell that holds `NA` or the like is an empty one."""
    kept = []
    marks: Counter[str] = Counter()
    for entry in entries:
        if entry.verbatim:
            kept.append(entry)
            continue
        # A program that splits forms into segments makes `N A` of `NA`.
        joined = entry.segments.replace(" ", "")
        if is_gap_form(joined, asjp):
            entry = replace(entry, segments="", form=joined if entry.form == entry.segments else entry.form)
        if is_gap_form(entry.form, asjp) and not entry.segments:
            marks[entry.form] += 1
        else:
            kept.append(entry)
    if marks:
        notes.append(f"{source.label}: these are read as gaps, not as words: {_counted(marks)}.")
    return kept


def _codes(entries: list[Entry]) -> list[str]:
    """A language's codes may stand on only some of its rows."""
    cells = Counter(entry.code for entry in entries if entry.code.strip() and not is_gap_form(entry.code))
    return commonest(cells).split() if cells else []


class _LanguageReader:
    """Makes words of one language's entries."""

    def __init__(
        self, language: str, entries: list[Entry], alphabet: Transcription | None, profile: dict[str, str] | None
    ) -> None:
        self._language, self._asjp = language, alphabet == "asjp"
        self._cells = FormCells((entry.form for entry in entries if not entry.segments), self._asjp)
        forms = []
        for entry in entries:
            forms += [entry.segments] if entry.segments else [form for form, _ in self._synonyms(entry) if form]
        self.spelling = Spelling(forms, alphabet, profile)
        self.comments: list[str] = []  # which were dropped from forms
        self.loan_marks: Counter[str] = Counter()  # other than a plain yes

    def words(self, entry: Entry, concept: str) -> list[Word]:
        """One for each synonym that has a sound."""
        synonyms = self._synonyms(entry)
        segmented = self._segments(entry, [form for form, _ in synonyms])
        cell = narrow(f",{entry.sets}".replace(f",{entry.concept}-", ",")[1:])  # as in `cognates.csv`
        set_cells = judgements.per_synonym(cell, len(synonyms))
        morpheme_cells = judgements.per_synonym(entry.morphemes, len(synonyms))
        marks = {entry.loan} if judgements.marks_loan(entry.loan) else set()
        if not entry.verbatim:
            marks.update(judgements.loan_marks(entry.cells))
        self.loan_marks.update(mark for mark in marks if not is_yes(mark))
        words = {}
        for (form, comments), segments, sets, morphemes in zip(
            synonyms, segmented, set_cells, morpheme_cells, strict=True
        ):
            classes = self.spelling.classes(segments)
            if any(classes):
                self.comments += comments
                words[form] = Word(
                    id=entry.id,
                    language=self._language,
                    concept=concept,
                    form=form,
                    sounds="".join(classes),
                    sets=judgements.cognate_sets(sets),
                    segments=segments,
                    classes=classes,
                    loan=bool(marks) or self._is_marked_loan(entry, form, sets, comments),
                    cells=entry.cells,
                    guessed=entry.guessed,
                    alignment=tuple(entry.alignment.split()),
                    morphemes=judgements.morpheme_sets(morphemes),
                )
        return list(words.values())

    def _is_marked_loan(self, entry: Entry, form: str, sets: str, comments: list[str]) -> bool:
        """By LingPy's negative set, by ASJP's %, or by a comment."""
        if re.match(r"\s*-\d", sets) or (self._asjp and form.startswith("%") and not entry.verbatim):
            return True
        return any(map(judgements.remarks_loan, (sets, *comments)))

    def _synonyms(self, entry: Entry) -> list[tuple[str, list[str]]]:
        """Each form with its comments."""
        if entry.verbatim:
            return [(entry.form or entry.segments, [])]
        if not entry.segments:
            return self._cells.synonyms(entry.form, entry.typed)
        segmented = _SEGMENTED_SYNONYMS.split(entry.segments)
        if len(segmented) == 1:
            return [(entry.form or entry.segments, [])]
        forms = self._cells.synonyms(entry.form)
        return forms if len(forms) == len(segmented) else [(own.strip(), []) for own in segmented]

    def _segments(self, entry: Entry, forms: list[str]) -> list[Segments]:
        """Of each form's stem, if it is given."""
        stems = [stem for stem, _ in self._cells.synonyms(entry.stem) if re.search(r"\w", stem)]
        if len(stems) == len(forms):
            return [
                self.spelling.given(stem) if entry.segments and " " in stem else self.spelling.segments(stem)
                for stem in stems
            ]
        if not entry.segments:
            return [self.spelling.segments(form) for form in forms]
        if entry.verbatim:
            return [self.spelling.given(entry.segments, verbatim=True)]
        return [self.spelling.given(own) for own in _SEGMENTED_SYNONYMS.split(entry.segments)]


def _on_words(words: list[Word]) -> list[str]:
    remarks = []
    labels = {label for word in words for label in word.sets}
    odd = sorted(label for label in labels if not re.fullmatch(r"[\d+_]+", label))
    if odd and len(odd) < 0.1 * len(labels):
        remarks.append(f"read as cognate sets, though the others are numbers: {', '.join(odd)}.")
    if compounds := sum(bool(word.morphemes) and "+" in "".join(word.sets) for word in words):
        remarks.append(
            f"{compounds} words are judged by morpheme. Words are cognate if all their judged morphemes are."
        )
    if guesses := sum(word.guessed for word in words):
        remarks.append(f"{guesses} words are in a model's sets, which nobody has corrected.")
    concepts_of_language, concepts_of_form = defaultdict(set), defaultdict(set)
    for word in words:
        concepts_of_language[word.language].add(word.concept)
        concepts_of_form[word.language, word.form].add(word.concept)
    suspects = sorted(
        f"{form!r} in {language} ({len(concepts)} concepts)"
        for (language, form), concepts in concepts_of_form.items()
        if len(concepts) >= max(SUSPECT_CONCEPTS, SUSPECT_SHARE * len(concepts_of_language[language]))
    )
    if suspects:
        remarks.append(f"one form stands for many concepts: {', '.join(suspects)}. If it marks a gap, empty its cells.")
    return remarks


def _on_loans(readers: list[_LanguageReader]) -> list[str]:
    marks = sum((reader.loan_marks for reader in readers), Counter[str]())
    if not marks:
        return []
    named = Counter(dict(marks.most_common(MOST_LOAN_MARKS)))
    more = f" and {len(marks) - len(named)} more" if len(marks) > len(named) else ""
    return [f"these are read as marks of a loan: {_counted(named)}{more}. If one is not, write no in its cells."]


def _on_letters(readers: list[_LanguageReader]) -> list[str]:
    remarks = []
    if unknown := sum((reader.spelling.unknown for reader in readers), Counter[str]()):
        remarks.append(
            f"these letters have no sound class and were not compared: {_counted(unknown)}. "
            "An orthography profile can give their sounds."
        )
    if capitals := sum((reader.spelling.capitals for reader in readers), Counter[str]()):
        remarks.append(
            f"these capitals are compared as their small letters: {_counted(capitals)}. "
            "If they are other sounds, an orthography profile can say which."
        )
    if comments := [comment for reader in readers for comment in reader.comments]:
        examples = ", ".join(sorted(set(comments))[:5])
        remarks.append(f"{len(comments)} comments on forms are not read as sounds, such as {examples}.")
    return remarks


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{text} ({counts[text]})" for text in sorted(counts, key=lambda text: (-counts[text], text)))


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
