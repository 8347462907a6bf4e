"""The folder of cognate sets that `cognates detect` and `run` write, as a word list for any command."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from phyloglot.errors import InputError
from phyloglot.formats import exported_sets
from phyloglot.formats.entries import REQUIRED
from phyloglot.formats.exported_sets import WORDLIST, WRITTEN, Row
from phyloglot.formats.relations import Families
from phyloglot.formats.sounds import Transcription
from phyloglot.formats.tables import read_table
from phyloglot.formats.wordlists import WordList, read_wordlist
from phyloglot.storage import Location, to_json

SAVED_AS = ("wordlist.xlsx", "wordlist.csv", "wordlist.txt")  # what a spreadsheet offers instead of the file's name
EXPORTS = ("cognates.csv", "cldf", "cldf/Wordlist-metadata.json")


def written_json(words: list[str], loans: bool, families: Families) -> str:
    """`words` are those of `wordlist.tsv`, as they are listed."""
    return to_json({"loans": loans, "families": families, "words": words})


def exported_rows(file: Location) -> list[Row]:
    """Empty if it is not a `wordlist.tsv` that phyloglot wrote, under this or any other name."""
    if not file.is_file() or file.suffix not in (".tsv", ".csv", ".txt", ".xlsx"):
        return []
    try:
        table = read_table(file, REQUIRED, faults=[])
    except InputError:
        return []
    if not exported_sets.has_rows(table):
        return []
    rows = exported_sets.read_rows(table)
    if table.faults:
        raise InputError("\n".join(table.faults))
    return rows


@dataclass(frozen=True)
class SetsFolder:
    folder: Location

    @staticmethod
    def of(source: Location) -> "SetsFolder | None":
        """The one that `source` is, or that a study wrote in `source`, or whose `wordlist.tsv` it is."""
        folders = [source.parent] if source.name == WORDLIST else [source, source / "cognates"]
        for folder in folders:
            if (folder / WORDLIST).is_file() and (folder / "matrix.nex").is_file():
                return SetsFolder(folder)
        return None

    @property
    def file(self) -> Location:
        return self.folder / WORDLIST

    @cached_property
    def rows(self) -> list[Row]:
        return exported_rows(self.file)

    @cached_property
    def _written(self) -> dict[str, Any]:
        return dict(file.read_json()) if (file := self.folder / WRITTEN).is_file() else {}

    @property
    def loans(self) -> bool:
        """Whether they counted in its distances. Version 0.2.0 says so only in the record of its run."""
        if self._written:
            return bool(self._written["loans"])
        if (record := self.folder / "run-cognates-detect.json").is_file():
            return bool(record.read_json()["loans"])
        if (record := self.folder.parent / "run.json").is_file() and self.folder.name == "cognates":
            return bool(record.read_json()["study"]["cognates"]["loans"])
        return True

    @property
    def families(self) -> Families | None:
        """What the test of relation found, if it was made on the words that the folder has now."""
        changed = self.deleted or any(exported_sets.WORD in row.changed for row in self.rows)
        return None if changed else self._written.get("families")

    @property
    def is_older_copy(self) -> bool:
        """Whether `wordlist.tsv` was saved back from a run whose list had other words."""
        editions = {row.edition for row in self.rows if row.listed_as} - {""}
        return bool(self._written and editions - {exported_sets.edition_of(self._written["words"])})

    @property
    def deleted(self) -> list[str]:
        """The words, as they are listed, whose rows have been taken out since the file was written."""
        if not self._written:
            first = exported_sets.first_released_rows(self.folder).values()
            written = [exported_sets.listed_as(row["DOCULECT"], row["CONCEPT"], row["IPA"]) for row in first]
        elif self.is_older_copy or not any(row.edition for row in self.rows):
            written = []
        else:
            written = self._written["words"]
        present = Counter(row.listed_as for row in self.rows if row.entry.form or row.entry.segments)
        return sorted(filter(None, (Counter(written) - present).elements()))

    @property
    def is_corrected(self) -> bool:
        return bool(self.deleted) or any(row.edited for row in self.rows)

    def refuse_corrections_beside(self, source: Location) -> None:
        """They would be passed over, unless that file is the `source`."""
        for file in (self.folder / name for name in SAVED_AS):
            is_newer = file != source and file.is_file() and file.info().mtime_ns > self.file.info().mtime_ns
            if is_newer and any(row.edited for row in exported_rows(file)):
                raise InputError(
                    f"{file}: has corrections, but only those in {WORDLIST} count. "
                    f"Save it over that file as tab-separated UTF-8 text, or move it out of the folder."
                )

    def read(self, transcription: Transcription | Location | None, coding: str | None = None) -> WordList:
        wordlist = read_wordlist(self.file, transcription, coding)
        codes = dict(wordlist.codes)
        with suppress(InputError):  # `wordlist.tsv` has no column for them, and may be all that is left
            for row in exported_sets.cldf_rows(self.folder, "languages"):
                if row["Name"] in codes and row["Glottocode"]:
                    codes[row["Name"]] = codes[row["Name"]] or [row["Glottocode"]]
        return replace(wordlist, codes=codes)


def list_file(source: Location) -> Location:
    """What is read for `source`. A folder's other files are behind, once its `wordlist.tsv` has been edited.

    Nor do they tell that loans were left out.
    """
    if sets := SetsFolder.of(source):
        return sets.file
    for name in EXPORTS:
        if str(source).endswith(f"/{name}"):
            sets = SetsFolder.of(Location(str(source).removesuffix(name) + WORDLIST))
            if sets and (sets.is_corrected or not sets.loans):
                return sets.file
    return source


def checked_in(source: Location) -> set[str]:
    """The ids of the words whose sets a person has corrected or confirmed, if the list came from phyloglot."""
    return {row.entry.id for row in exported_rows(list_file(source)) if exported_sets.SET in row.corrected}


def read_list(
    source: Location, transcription: Transcription | Location | None = None, coding: str | None = None
) -> WordList:
    """Any word list. Of a folder of cognate sets, it is the file that people correct."""
    if not (sets := SetsFolder.of(list_file(source))):
        return read_wordlist(source, transcription, coding)
    sets.refuse_corrections_beside(source)
    wordlist = sets.read(transcription, coding)
    if SetsFolder.of(source) or not sets.is_corrected:
        return wordlist
    return replace(
        wordlist, notes=[f"{source.label}: {WORDLIST} has been corrected, and is read instead.", *wordlist.notes]
    )
