"""Carries the corrections in an output folder's `wordlist.tsv` over to the word list, which may have changed since."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count

from phyloglot.formats.edictor import Kept, as_listed
from phyloglot.formats.exported_sets import ALIGNMENT, LOAN, NOTES, PARTS, SET, WORD, WORDLIST, Row, sounds_of
from phyloglot.formats.sets_folder import SetsFolder, list_file
from phyloglot.formats.sounds import Transcription
from phyloglot.formats.tables import read_text
from phyloglot.formats.wordlists import Word, WordList
from phyloglot.storage import Location, Output

REMOVED = "removed.txt"
LANGUAGE, CONCEPT = 0, 1  # places in a word's name as it is listed
MOST_NAMED = 10  # words in a note


@dataclass(frozen=True)
class Corrections:
    """What is needed to write the corrected file anew without losing anything."""

    kept: dict[str, Kept] = field(default_factory=dict)  # by the id of a word
    digests: dict[str, str | None] = field(default_factory=dict)  # of the files, as they were read
    files: dict[str, bytes] = field(default_factory=dict)  # to write beside the results

    @property
    def judged(self) -> set[str]:
        """The ids of the words whose sets were corrected or confirmed."""
        return {word for word, kept in self.kept.items() if SET in kept.parts}

    def read_in(self, folder: Location) -> list[Location]:
        """The files that they came from, for the record of a run."""
        return [folder / name for name in (WORDLIST, REMOVED) if self.digests.get(name)]

    def hand_over(self, output: Output, prefix: str = "") -> None:
        """Call it before the results are written."""
        for name, digest in self.digests.items():
            output.carry_on(f"{prefix}/{name}".lstrip("/"), digest)
        output.write_all(self.files, prefix)


@dataclass(frozen=True)
class _Pair:
    row: Row
    typed: Word  # as the corrected file has it
    listed: Word | None  # as the list has it


def corrected(
    wordlist: WordList,
    source: Location,
    output: Output,
    prefix: str,
    transcription: Transcription | Location | None,
) -> tuple[WordList, Corrections]:
    """`wordlist` was read from `source`. `prefix` is the folder of the cognate sets within `output`."""
    sets = SetsFolder(output.folder / prefix if prefix else output.folder)
    removals = sets.folder / REMOVED
    digests = {file.name: file.digest() if file.is_file() else None for file in (removals, sets.file)}
    if digests[WORDLIST]:
        sets.refuse_corrections_beside(source)
    untouched = output.wrote(f"{prefix}/{WORDLIST}".lstrip("/"))
    if not digests[REMOVED] and (untouched or not sets.rows):
        return wordlist, Corrections()

    removed = [line.strip() for line in read_text(removals).splitlines() if line.strip()] if digests[REMOVED] else []
    removed = sorted(removed + sets.deleted) if sets.rows else removed
    if sets.rows and list_file(source).resolved() == sets.file.resolved():
        rows = {row.entry.id: row for row in sets.rows}
        kept = {word.id: _kept(rows[word.id], rows[word.id].listed_as) for word in wordlist.words if word.id in rows}
        lost: list[str] = []
    else:
        # Orthography profiles are for the list's own spelling. The corrected file has tokens.
        alphabet = transcription if isinstance(transcription, str) else None
        typed = sets.read(alphabet).words if sets.rows else []
        merger = _Merger(wordlist.words, typed, sets.rows, removed)
        wordlist = replace(wordlist, words=merger.words)
        kept, removed, lost = merger.kept, merger.removed, merger.lost

    notes = [_summary(wordlist, kept, removed, sets.file)]
    files = {REMOVED: "".join(f"{name}\n" for name in removed).encode()} if removed or digests[REMOVED] else {}
    if lost:
        copy = f"wordlist-before-{str(digests[WORDLIST])[:8]}.tsv"
        files[copy], digests[copy] = sets.file.read(), digests[WORDLIST]
        more = f" and {len(lost) - MOST_NAMED} more" if len(lost) > MOST_NAMED else ""
        notes.append(
            f"{sets.file}: the list no longer has these words, or has them with other sounds, so their corrections "
            f"are not used: {'; '.join(lost[:MOST_NAMED])}{more}. The file as it was is kept as {copy}."
        )
    if sets.is_older_copy:
        notes.append(f"{sets.file}: dates from before the list last changed, so rows deleted from it are back.")
    if not sets.rows:  # whatever has that name is somebody else's
        del digests[WORDLIST]
    wordlist = replace(wordlist, notes=wordlist.notes + list(filter(None, notes)))
    return wordlist, Corrections(kept, digests, files)


def _kept(row: Row, listed_as: str) -> Kept:
    # Version 0.2.0 has no checksums, so any of its notes may have been typed.
    typed = NOTES in row.corrected or not row.edition
    return Kept(listed_as, tuple(part for part in PARTS if part in row.corrected), row.entry.cells if typed else {})


def _summary(wordlist: WordList, kept: dict[str, Kept], removed: list[str], file: Location) -> str:
    def having(part: str) -> list[Word]:
        return [word for word in wordlist.words if word.id in kept and part in kept[word.id].parts]

    counts = {
        "concepts corrected or confirmed": len({word.concept for word in having(SET)}),
        "words aligned": len(having(ALIGNMENT)),
        "words changed or added": len(having(WORD)),
        "loan marks changed": len([word for word in having(LOAN) if kept[word.id].listed_as]),
        f"words left out, as {REMOVED} lists": len(removed),
    }
    listed = "; ".join(f"{name}: {number}" for name, number in counts.items() if number)
    return f"{file}: its corrections are used ({listed})." if listed else ""


class _Merger:
    """A correction finds its word by language, concept and form, never by id or row."""

    def __init__(self, listed: list[Word], typed: list[Word], rows: list[Row], removed: list[str]) -> None:
        self._listed = listed
        self._waiting: dict[str, list[Word]] = defaultdict(list)
        for word in listed:
            self._waiting[as_listed(word)].append(word)
        before = [row.listed_as for row in rows if row.listed_as] + removed
        self._names = [_renamed(before, list(map(as_listed, listed)), place) for place in (LANGUAGE, CONCEPT)]
        self.removed = sorted(map(self._as_now_listed, removed))
        self.kept: dict[str, Kept] = {}
        self.lost: list[str] = []

        pairs = self._pairs(typed, rows)
        gone = {self._waiting[name].pop().id for name in self.removed if self._waiting[name]}
        merged = {word.id: word for word in listed if word.id not in gone}
        judged = defaultdict(list)
        for pair in pairs:
            if pair.listed is None and pair.row.listed_as:
                if pair.row.corrected:
                    self.lost.append(pair.row.listed_as)
                continue
            word = self._merged(pair)
            merged[word.id] = word
            if SET in pair.row.corrected:
                judged[word.concept].append((word, pair))
        self.words = _with_judgements(merged, judged)

    def _as_now_listed(self, name: str) -> str:
        *names, form = name.split(" | ", 2)
        return " | ".join([*(now.get(own, own) for own, now in zip(names, self._names, strict=False)), form])

    def _pairs(self, typed: list[Word], rows: list[Row]) -> list[_Pair]:
        by_id = {row.entry.id: row for row in rows}
        # An added row may hold synonyms, which are numbered after it.
        own = {word.id: by_id.get(word.id) or by_id[word.id.rpartition("-")[0]] for word in typed}
        found: dict[str, Word] = {}
        # Words that are written alike are told apart by their sounds. The list may also have been given the same
        # change as the file, so a word is looked for as it was listed, and then as it is now.
        for as_it_was, same_sounds in ((True, True), (True, False), (False, False)):
            for word in (word for word in typed if word.id not in found):
                twins = self._waiting[self._as_now_listed(own[word.id].listed_as if as_it_was else as_listed(word))]
                if fitting := [twin for twin in twins if twin.segments == word.segments or not same_sounds]:
                    found[word.id] = next((twin for twin in fitting if twin.id == word.id), fitting[0])
                    twins.remove(found[word.id])
        return [_Pair(own[word.id], word, found.get(word.id)) for word in typed]

    def _merged(self, pair: _Pair) -> Word:
        """With all corrections but its sets."""
        typed, listed, parts = pair.typed, pair.listed, pair.row.corrected
        if listed is None or WORD in parts:
            language = self._names[LANGUAGE].get(typed.language, typed.language)
            concept = self._names[CONCEPT].get(typed.concept, typed.concept)
            word = replace(typed, language=language, concept=concept, cells={}, sets=(), guessed=False, alignment=())
            if listed:
                word = replace(word, id=listed.id, cells=listed.cells, loan=listed.loan)
            if listed and listed.concept == concept:
                word = replace(word, sets=listed.sets, guessed=listed.guessed)
        else:
            word = listed
        if LOAN in parts:
            word = replace(word, loan=typed.loan)
        if ALIGNMENT in parts and len(sounds_of(typed.alignment)) == len(word.segments):
            word = replace(word, alignment=typed.alignment)
        elif ALIGNMENT in parts:
            self.lost.append(as_listed(word))
            parts -= {ALIGNMENT}
        self.kept[word.id] = _kept(replace(pair.row, corrected=parts), as_listed(listed) if listed else "")
        return word


def _renamed(before: list[str], now: list[str], place: int) -> dict[str, str]:
    """The new name of each language or concept that is gone, if exactly one newcomer has all the same words."""

    def vocabularies(names: list[str]) -> dict[str, frozenset[tuple[str, ...]]]:
        words = defaultdict(set)
        for parts in (name.split(" | ", 2) for name in names if name.count(" | ") >= 2):
            words[parts.pop(place)].add(tuple(parts))
        return {name: frozenset(own) for name, own in words.items()}

    old, new = vocabularies(before), vocabularies(now)
    gone, come = defaultdict(list), defaultdict(list)
    for name in old.keys() - new.keys():
        gone[old[name]].append(name)
    for name in new.keys() - old.keys():
        come[new[name]].append(name)
    return {names[0]: come[words][0] for words, names in gone.items() if len(names) == len(come[words]) == 1}


def _with_judgements(words: dict[str, Word], judged: dict[str, list[tuple[Word, _Pair]]]) -> list[Word]:
    """A word that the list has gained since follows most of those that the list puts in its set."""
    labels: dict[str, set[str]] = defaultdict(set)
    for word in words.values():
        labels[word.concept].update(word.sets)
    settled, successors = {}, {}
    for concept, own in judged.items():
        own = sorted(own, key=lambda one: as_listed(one[0]))
        # A row that was left without a set is the model's to place.
        typed = [() if pair.typed.guessed else pair.typed.sets for _, pair in own]
        names, successors[concept] = _set_names(typed, [word.sets for word, _ in own], labels[concept])
        for (word, _), numbers in zip(own, typed, strict=True):
            settled[word.id] = replace(word, sets=_named(numbers, names), guessed=False)
    for word in words.values():
        if word.concept in judged and word.id not in settled:
            settled[word.id] = replace(word, sets=_named(word.sets, successors[word.concept]))
    return [settled.get(word.id, word) for word in words.values()]


def _named(sets: Iterable[str], names: dict[str, str]) -> tuple[str, ...]:
    return tuple(sorted({names.get(own, own) for own in sets}))


def _set_names(
    typed: list[tuple[str, ...]], listed: list[tuple[str, ...]], taken: set[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """A name for each typed set, and the one to which each of the list's sets has mostly gone.

    Every run numbers the sets anew, so the names follow from the words alone. A set keeps the list's name if it can.
    """
    shared: Counter[tuple[str, str]] = Counter()
    for numbers, labels in zip(typed, listed, strict=True):
        shared.update((number, label) for number in numbers for label in labels)
    names: dict[str, str] = {}
    heirs: dict[str, str] = {}
    for (number, label), _ in shared.most_common():
        if heirs.setdefault(label, number) == number:
            names.setdefault(number, label)
    unused = (name for number in count(1) if (name := f"checked{number}") not in taken)
    for number in (number for numbers in typed for number in numbers if number not in names):
        names[number] = next(unused)
    return names, {label: names[number] for label, number in heirs.items()}
