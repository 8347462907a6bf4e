"""`corrections.csv`: what a person has found wrong in a corpus. phyloglot reads it and never changes it."""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

from rapidfuzz import process

from phyloglot.errors import InputError, all_faults
from phyloglot.formats.corpus import Corpus, Window, read_detected
from phyloglot.formats.languages import name_key
from phyloglot.formats.spreadsheet_rows import read_as_typed, split_line
from phyloglot.formats.tables import header_key, narrow, to_csv
from phyloglot.storage import Location

COLUMNS = ("recording", "start", "end", "anchor", "language", "speaker")
REMARKS = ("note", "notes", "comment", "comments", "remarks")
ANSWERS = {"": None} | dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


@dataclass(frozen=True)
class Correction:
    place: str  # in its file
    recording: str
    start: float
    end: float
    anchor: bool | None
    language: str
    speaker: str
    end_in_doubt: bool = False  # it is written h:mm:00, as a spreadsheet rewrites m:ss

    def time_beyond(self, seconds: float) -> float | None:
        """A time that a recording of this length cannot have. An end may be rounded up, to mean all the rest."""
        if self.start >= seconds:
            return self.start
        return self.end if self.end_in_doubt and self.end > 2 * seconds else None

    def applied(self, window: Window, language: str) -> Window:
        """A window is dropped if any of it is wrong, and changed otherwise only if all of it is meant."""
        whole = self.start <= window.start and window.end <= self.end
        mixed = not whole and window.anchor and self.language not in ("", window.language)
        if (self.anchor is False or mixed) and self.start < window.end and window.start < self.end:
            return replace(window, anchor=False, language="", corrected=True)
        if self.anchor is False or not whole:
            return window
        if not (window.anchor or self.anchor):
            return window
        language, speaker = self.language or window.language or language, self.speaker or window.speaker
        return replace(window, anchor=True, language=language, speaker=speaker, corrected=True)


def start_corrections(folder: Location) -> None:
    if not (folder / "corrections.csv").is_file():
        (folder / "corrections.csv").write(to_csv(COLUMNS, []))


def read_corrections(folder: Location, recordings: Collection[str]) -> list[Correction]:
    return [correction for source in correction_files(folder) for correction in _read(source, recordings)]


def correction_files(folder: Location) -> list[Location]:
    """A spreadsheet program may have saved it as a workbook, whose rows then come last."""
    return [file for ending in ("csv", "xlsx") if (file := folder / f"corrections.{ending}").is_file()]


def _read(source: Location, recordings: Collection[str]) -> list[Correction]:
    with all_faults() as faults:
        table = read_as_typed(source, COLUMNS, faults)
        # A misspelt start or end would silently widen a row to the whole recording.
        absent = [name for name in COLUMNS if table.column([name]) is None]
        for cell in (cell for cell in table.header if absent and header_key(cell) not in (*COLUMNS, *REMARKS)):
            raise InputError(
                f"{source}: {cell!r} is not a column. Is it one of {', '.join(absent)}? Call notes `note`."
            )
        known, corrections = {name_key(name): name for name in recordings} | {name: name for name in recordings}, []
        for number, row in table.records({name: [name] for name in COLUMNS}):
            if "," in row["recording"] and not any(row[name] for name in COLUMNS[1:]):
                # A whole line, as the review page gives it, was pasted into one cell.
                if "\n" in row["recording"]:
                    table.fault(number, "has several lines in one cell. Give each a row of its own.")
                row |= zip(COLUMNS, split_line(row["recording"]), strict=False)
            typed, answer = row["recording"].replace("\\", "/"), row["anchor"].casefold()
            if not (recording := known.get(typed) or known.get(name_key(typed), "")):
                nearest = process.extractOne(typed, list(recordings))
                table.fault(
                    number, f"the corpus has no recording {typed!r}. The nearest is {nearest and nearest[0]!r}."
                )
            if answer not in ANSWERS or not (answer or row["language"] or row["speaker"]):
                table.fault(number, "should set anchor to true or false, or give a language or a speaker")
            try:
                start, end = _seconds(row["start"] or "0"), _seconds(row["end"] or "inf")
            except ValueError:
                table.fault(number, "start and end should be seconds such as 1200.5, m:ss or h:mm:ss")
                continue
            if not 0 <= start < end:
                table.fault(number, "its end should come after its start")
            place = f"{source}, row {number}"
            changes = ANSWERS.get(answer), row["language"], row["speaker"]
            end_in_doubt = bool(re.fullmatch(r"\d+:\d\d:00", row["end"]))
            corrections.append(Correction(place, recording, start, end, *changes, end_in_doubt))
    return corrections


def _seconds(text: str) -> float:
    text = narrow(text)
    if re.search(r",\d{3}$", text):  # thousands or decimals
        raise ValueError
    parts = [float(part) for part in text.replace(",", ".").split(":")]
    if len(parts) > 3 or any(map(math.isnan, parts)) or any(not 0 <= part < 60 for part in parts[1:]):
        raise ValueError
    return sum(part * 60**power for power, part in enumerate(reversed(parts)))


def corrected(corpus: Corpus, corrections: list[Correction]) -> Corpus:
    """Later rows win."""
    recordings = {recording.recording: recording for recording in corpus.recordings}
    spellings = {name_key(language): language for language in corpus.languages}
    own = defaultdict(list)
    with all_faults() as faults:
        for correction in corrections:
            recording = recordings[correction.recording]
            if recording.status == "ok" and not recording.audio:
                faults.append(f"{correction.place}: {recording.recording} {recording.message}. Name that one.")
            if recording.audio and (late := correction.time_beyond(recording.seconds)):
                faults.append(
                    f"{correction.place}: {recording.recording} ends at {recording.seconds:.0f} s, before "
                    f"{late:.0f} s. A spreadsheet may have read m:ss as hours and minutes; give seconds."
                )
            language = spellings.setdefault(name_key(correction.language), correction.language)
            own[correction.recording].append(replace(correction, language=language))
    windows = []
    for window in corpus.windows:
        for correction in own[window.recording]:
            window = correction.applied(window, recordings[window.recording].language)
        windows.append(window)
    return replace(corpus, windows=windows)


def read_corpus(folder: Location) -> Corpus:
    """With its corrections, which therefore count at once, and without the recordings at hand."""
    corpus = read_detected(folder)
    return corrected(corpus, read_corrections(folder, [recording.recording for recording in corpus.recordings]))
