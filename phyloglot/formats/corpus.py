"""The corpus folder: audio for whole recordings, and tables of recordings and windows."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from typing import Any, Literal

import numpy as np
import soundfile

from phyloglot.errors import InputError, all_faults
from phyloglot.formats.streams import Streams
from phyloglot.formats.tables import read_table, rows_csv, to_csv
from phyloglot.storage import Location, key_of

FORMAT = 1
SAMPLE_RATE = 16_000
WINDOW_SECONDS = 5
WINDOW_SAMPLES = SAMPLE_RATE * WINDOW_SECONDS
OTHER = "other"  # the label of sound in none of the languages
UNCORRECTED = "uncorrected.csv"  # the windows that corrections changed, as they were before


@dataclass(frozen=True)
class Recording:
    recording: str
    language: str
    seconds: float
    audio: str  # a path inside the corpus that holds the hash of the original file; empty if nothing was kept
    status: Literal["ok", "failed"]
    message: str
    anchors: str = ""  # their speaker ids, joined by |
    pictures: str = ""  # for a newscast, the folder inside the corpus with its anchors' portraits and sampled windows


@dataclass(frozen=True, slots=True)
class Window:
    recording: str
    start: int
    end: int
    language: str  # empty unless `anchor`
    speaker: str
    anchor: bool  # whether the window counts as speech in the recording's language
    sound: bool
    face: bool
    face_distance: float | None
    headline: str
    doubt: str
    corrected: bool = False


@dataclass(frozen=True)
class Corpus:
    folder: Location
    recordings: list[Recording]
    windows: list[Window]

    @property
    def failed(self) -> list[Recording]:
        return [recording for recording in self.recordings if recording.status == "failed"]

    @property
    def languages(self) -> list[str]:
        return sorted({r.language for r in self.recordings} | {w.language for w in self.windows if w.anchor})

    def renamed(self, names: dict[str, str]) -> "Corpus":
        recordings = [replace(r, language=names[r.language]) for r in self.recordings]
        windows = [replace(w, language=names.get(w.language, w.language)) for w in self.windows]
        return Corpus(self.folder, recordings, windows)

    def summary(self) -> list[dict[str, Any]]:
        """The paper's Table 1: what was recorded, how much of it is usable speech, and by how many speakers."""
        recorded, spoken = defaultdict(list), defaultdict(list)
        for recording in self.recordings:
            recorded[recording.language].append(recording)
        for window in self.windows:
            spoken[window.language].append(window.speaker.casefold())
        return [
            {
                "language": language,
                "recordings": sum(bool(r.audio) for r in recorded[language]),
                "newscasts": sum(bool(r.pictures) for r in recorded[language]),
                "hours": sum(r.seconds for r in recorded[language]) / 3600,
                "anchor_minutes": len(spoken[language]) * WINDOW_SECONDS / 60,
                "anchors": len(set(spoken[language]) - {""}),
            }
            for language in self.languages
        ]


def audio_key(digests: list[str], streams: Streams | None) -> str:
    """Names a recording's sound by its files' content, so that a model knows what it has heard wherever it lies."""
    if streams is None:
        return key_of(1, digests, None)
    channel = [] if streams.channel is None else [streams.channel]
    return key_of(1, digests, [streams.audio, streams.video, *channel])


def corpus_files(corpus: Corpus, detected: Iterable[Window] = ()) -> dict[str, str]:
    """`detected` are its windows before any correction, so that a reader can take the corrections out again."""
    changed = {(window.recording, window.start) for window in corpus.windows if window.corrected}
    before = [window for window in detected if (window.recording, window.start) in changed]
    files = {
        "recordings.csv": _rows_text(Recording, corpus.recordings),
        "windows.csv": _rows_text(Window, corpus.windows),
        UNCORRECTED: _rows_text(Window, before),
    }
    description = json.dumps({"format": FORMAT, "sample_rate": SAMPLE_RATE}) + "\n"
    return files | {"summary.csv": rows_csv(corpus.summary()), "corpus.json": description}


def _rows_text(kind: Any, rows: Iterable[Any]) -> str:
    columns = [field.name for field in fields(kind)]
    return to_csv(columns, map(attrgetter(*columns), rows))


def read_detected(folder: Location) -> Corpus:
    """Without any correction; `corrections.read_corpus` applies those that stand now."""
    if not (folder / "corpus.json").is_file():
        raise InputError(f"{folder}: is not a corpus. Make one with `phyloglot ingest`.")
    if (folder / "corpus.json").read_json()["format"] > FORMAT:
        raise InputError(f"{folder}: was written by a later version of phyloglot. Upgrade to read it.")
    recordings, windows = _read_rows(folder / "recordings.csv", Recording), _read_rows(folder / "windows.csv", Window)
    seconds = {recording.recording: recording.seconds for recording in recordings if recording.audio}
    for window in windows:
        if not 0 <= window.start <= seconds.get(window.recording, 0) - WINDOW_SECONDS + 0.01:
            raise InputError(f"{folder / 'windows.csv'}: {window.recording} has no audio at {window.start} s")
        if window.anchor and not window.language:
            raise InputError(f"{folder / 'windows.csv'}: {window.recording} at {window.start} s has no language")
    kept = _read_rows(folder / UNCORRECTED, Window) if (folder / UNCORRECTED).is_file() else []
    before = _inferred(recordings, windows) | {(window.recording, window.start): window for window in kept}
    return Corpus(folder, recordings, [before[w.recording, w.start] if w.corrected else w for w in windows])


def _inferred(recordings: list[Recording], windows: list[Window]) -> dict[tuple[str, int], Window]:
    """Version 0.2.0 kept no copy of the windows that it corrected, but it left their evidence, which decides."""
    by_name = {recording.recording: recording for recording in recordings}
    speakers = defaultdict(set)
    headline_waived = False
    for window in windows:
        if not window.corrected and (window.anchor or window.face):
            speakers[window.recording].add(window.speaker)
            headline_waived |= window.anchor and window.face and not window.headline
    inferred = {}
    for window in (window for window in windows if window.corrected):
        recording, others = by_name[window.recording], speakers[window.recording]
        presented = window.face and bool(window.headline or headline_waived)
        counts = window.sound and (presented or not recording.pictures)
        if not (counts or window.face):
            speaker = ""
        elif len(others) == 1 and "|" not in recording.anchors:
            [speaker] = others
        else:
            speaker = window.speaker  # if a correction gave this one, nothing shows who it was before
        language = recording.language if counts else ""
        inferred[window.recording, window.start] = replace(
            window, anchor=counts, language=language, speaker=speaker, corrected=False
        )
    return inferred


def _read_rows(source: Location, kind: Any) -> list[Any]:
    readers: dict[Any, Any] = {
        int: int,
        float: float,
        float | None: lambda text: float(text) if text else None,
        bool: lambda text: {"true": True, "false": False}[text.lower()],
    }
    columns = {field.name: [field.name] for field in fields(kind)}
    converters, rows = [readers.get(field.type, str) for field in fields(kind)], []
    with all_faults() as faults:
        table = read_table(source, columns, may_be_empty=True, faults=faults)
        for number, record in table.records(columns):
            try:
                rows.append(kind(*(convert(cell) for convert, cell in zip(converters, record.values(), strict=True))))
            except (ValueError, KeyError) as error:
                table.fault(number, f"expected a number, or true or false: {error}")
    return rows


def read_windows(audio: Location, starts: Iterable[int]) -> np.ndarray:
    """The samples of the windows that start at these seconds, as window x sample."""
    windows = []
    with audio.open() as file, soundfile.SoundFile(file) as sound:
        for start in starts:
            sound.seek(int(start) * SAMPLE_RATE)
            windows.append(sound.read(WINDOW_SAMPLES, dtype="float32"))
    return np.stack(windows)
