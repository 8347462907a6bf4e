"""Finds a recording's main sound and picture. FFmpeg looks in a subprocess, since a damaged file can crash it."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from phyloglot.errors import InputError
from phyloglot.ffmpeg_program import find_ffmpeg

PATIENCE = 120  # seconds without progress, after which FFmpeg counts as hung
INTERRUPTED = 255  # FFmpeg's status after a signal that it catches
# Playlists and concat files are absent: decoding reads the given file and nothing else.
READ_ONE_FILE = {
    "protocol_whitelist": "file",
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dv,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,"
    "nistsphere,ogg,rm,w64,wav,wtv,wv",
}
NOT_THE_MAIN_SOUND = re.compile(r"\((visual impaired|descriptions|comment)\)")


class DecoderStopped(InputError):
    """FFmpeg hung or was killed."""


class NotARecording(InputError):
    """A fault of the file itself, so there is no need to try it again."""


@dataclass(frozen=True)
class Streams:
    audio: int
    video: int | None
    channel: int | None = None  # the one to read, counted from 0; otherwise all are mixed
    is_main_track: bool = True

    @property
    def remark(self) -> str:
        if not self.is_main_track:
            return "has a silent main track, so another track was read"
        if self.channel is not None:
            return f"is silent when its channels are mixed, so channel {self.channel + 1} alone was read"
        return ""


def tried_twice[T](read: Callable[[Path], Iterator[T]]) -> Iterator[T]:
    """`read` gets a scratch folder. FFmpeg may have been killed for no fault of the recording."""
    for last in (False, True):
        try:
            with tempfile.TemporaryDirectory() as scratch:
                yield from read(Path(scratch))
            return
        except DecoderStopped:
            if last:
                raise


def probe(path: Path, programme: str = "") -> Streams:
    """`programme` is the number or name of the one to read, where a transport stream holds several."""
    return probe_with_length(path, programme)[0]


def _description(path: Path) -> str:
    """What FFmpeg says of the file and its streams."""
    options = [part for name, value in READ_ONE_FILE.items() for part in (f"-{name}", value)]
    command = [find_ffmpeg().path, "-nostdin", "-hide_banner", *options, "-i", f"file:{path}"]
    try:
        ended = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", timeout=PATIENCE)
    except subprocess.TimeoutExpired:
        raise DecoderStopped(f"FFmpeg did not open it within {PATIENCE} s") from None
    if ended.returncode < 0 or ended.returncode == INTERRUPTED:
        raise DecoderStopped(f"FFmpeg crashed on it, with status {ended.returncode}")
    if "Input #0" not in ended.stderr:
        raise NotARecording("is not a sound or video file" if path.stat().st_size else "is empty")
    return ended.stderr


def probe_with_length(path: Path, programme: str) -> tuple[Streams, float]:
    """The length in seconds is the file's own claim, or 0, and good for an estimate alone."""
    description = _description(path)
    clock = re.search(r"Duration: (\d+):(\d+):([\d.]+)", description)
    seconds = sum(float(part) * 60**power for power, part in enumerate(clock.groups()[::-1])) if clock else 0.0
    return _main_streams(_chosen(description, programme)), seconds


def probe_with_tracks(path: Path, programme: str) -> tuple[Streams, dict[int, str]]:
    """With the channel layout of the main track, and then of each other one that is no description or commentary."""
    listing = _chosen(_description(path), programme)
    main, layouts = _main_streams(listing), {}
    for number, details in _tracks(listing):
        if number == main.audio or not NOT_THE_MAIN_SOUND.search(details):
            layout = re.search(r" Hz, ([1-9]\d* channels|[a-z\d.]+(?:\([a-z-]+\))?)(?=,| \(|$)", details)
            layouts[number] = layout[1] if layout else "mono"
    return main, layouts


def _main_streams(listing: str) -> Streams:
    if not (tracks := _tracks(listing)):
        raise NotARecording("has no sound")
    videos = [number for number, details in _streams(listing, "Video") if "(attached pic)" not in details]
    return Streams(tracks[0][0], videos[0] if videos else None)


def _tracks(listing: str) -> list[tuple[int, str]]:
    """The main one first."""
    return sorted(
        _streams(listing, "Audio"), key=lambda s: (bool(NOT_THE_MAIN_SOUND.search(s[1])), "(default)" not in s[1])
    )


def quarter_turns(path: Path, video: int) -> int:
    """How many, anticlockwise, set the picture upright."""
    details = re.split(rf"Stream #0:{video}\b", _description(path))[1].partition("Stream #")[0]
    rotation = re.search(r"rotation of (-?[\d.]+) degrees", details)
    return round(float(rotation[1]) / 90) % 4 if rotation else 0


def _streams(listing: str, kind: str) -> list[tuple[int, str]]:
    """A stream that is announced but never sent has no sample rate or size."""
    sent = r"\d Hz" if kind == "Audio" else r", \d+x\d+"
    found = re.findall(rf"^ {{2,4}}Stream #0:(\d+)\S*: {kind}: (.*)", listing, re.MULTILINE)
    return [(int(number), details) for number, details in found if re.search(sent, details)]


def _chosen(listing: str, wanted: str) -> str:
    parts = re.split(r"^  Program (\d+)", listing.partition("\n  No Program")[0], flags=re.MULTILINE)
    programmes = {
        (number, "".join(re.findall(r"service_name *: (.*)", text)[:1]).strip()): text
        for number, text in zip(parts[1::2], parts[2::2], strict=True)
        if _streams(text, "Audio")
    }
    if len(programmes) < 2:
        return next(iter(programmes.values()), listing)
    for (number, name), text in programmes.items():
        if wanted and wanted.casefold() in (number, name.casefold()):
            return text
    names = ", ".join(f"{number} ({name})" if name else number for number, name in programmes)
    raise NotARecording(
        f"holds several programmes: {names}. Name one with --programme, or ingest.programme in a study."
    )
