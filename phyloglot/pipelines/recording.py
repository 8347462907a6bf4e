"""What workers do with one recording: decode and survey it, inspect its scenes, and judge its windows."""

import traceback
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from phyloglot.errors import InputError
from phyloglot.formats.corpus import SAMPLE_RATE, audio_key
from phyloglot.formats.sources import Source
from phyloglot.formats.streams import NotARecording, tried_twice
from phyloglot.formats.study import IngestSettings
from phyloglot.storage import PRIVATE, Location, Work
from phyloglot.storage.locations import Stamp

if TYPE_CHECKING:
    from phyloglot.models.anchors.watching import Watcher

REVIEWED = 6  # windows of a recording that are doubtful, and as many again that are not


@dataclass(frozen=True)
class Outcome:
    error: str
    digest: str = ""
    sound: dict[str, Any] = field(default_factory=dict)
    sight: dict[str, Any] | None = None  # of a video


@dataclass(frozen=True)
class Store:
    """Where a corpus keeps the work on each recording."""

    folder: Location
    settings: IngestSettings
    photos: str  # a key of their content

    def receipt(self, stamps: list[Stamp]) -> Work:
        """Knows a recording by its files' stamps, so that it is hashed once."""
        return Work.keyed(self.folder / PRIVATE, "seen", 2, stamps, self.settings.programme)

    def audio(self, digest: str) -> Work:
        return Work(self.folder / "audio" / digest)

    def anchors(self, digest: str) -> Work:
        return Work.keyed(self.folder, "anchors", 1, digest, self.settings.model_dump(exclude={"photos"}), self.photos)

    def stored(self, digest: str) -> Outcome | None:
        if not (audio := self.audio(digest)).done:
            return None
        if not audio.result["video"]:
            return Outcome("", digest, audio.result)
        return Outcome("", digest, audio.result, anchors.result) if (anchors := self.anchors(digest)).done else None

    def outcome(self, receipt: Work) -> Outcome | None:
        """That of a finished recording, or of one that FFmpeg refuses."""
        if not receipt.done:
            return None
        return Outcome(receipt.result["error"]) if "error" in receipt.result else self.stored(receipt.result["digest"])


@dataclass(frozen=True)
class Piece:
    """A recording's news on its way to the driver: an error, nothing more to do, or a shard of its pictures."""

    name: str
    error: str = ""
    digest: str = ""
    number: int = 0
    shards: int = 0
    taken: list[int] = field(default_factory=list)  # pictures in each window
    pictures: list[Any] = field(default_factory=list)  # stills before inspection, samples after it


def survey(store: Store, _: object, threads: int, tasks: list[tuple[Source, Work]]) -> Iterator[Piece]:
    """A recording that cannot be read yields its error, so that the others go on."""
    for source, receipt in tasks:
        try:
            if store.outcome(receipt):  # by an attempt whose news was lost
                yield Piece(source.name)
            else:
                yield from tried_twice(partial(_survey, store, threads, source, receipt))
        except (InputError, PermissionError) as error:
            if isinstance(error, NotARecording):
                receipt.finish({"error": str(error)})
            yield Piece(source.name, str(error))


def _survey(store: Store, threads: int, source: Source, receipt: Work, scratch: Path) -> Iterator[Piece]:
    from phyloglot.pipelines.decoding import decode_audio, decode_video
    from phyloglot.pipelines.listening import audible_streams

    paths = [file.fetched(scratch / str(number)) for number, file in enumerate(source.files)]
    digests = [Location(str(path)).digest() for path in paths]
    streams = None if source.joined else audible_streams(paths[0], store.settings.programme)
    digest = audio_key(digests, streams)
    receipt.finish({"digest": digest})
    if store.stored(digest):
        yield Piece(source.name)
        return
    with (scratch / "pictures").open("w+b") as pictures:
        surveyed, remark = None, ""
        if streams and streams.video is not None:
            sound, surveyed, taken = decode_video(paths[0], streams, threads, scratch / "audio.flac", pictures)
        else:
            sound, remark = decode_audio(paths, streams, scratch / "audio.flac")
        if not sound.length:
            raise InputError("has no sound that can be decoded")
        if streams:
            remark = streams.remark
        if not (audio := store.audio(digest)).done:
            facts = {"seconds": sound.length / SAMPLE_RATE, "sound": sound.windows, "video": bool(surveyed)}
            audio.write_all({"audio.flac": Location.of(scratch / "audio.flac")}, facts | {"remark": remark})
        if not surveyed:
            yield Piece(source.name)
            return
        count, shards = surveyed.shards()
        yield from (Piece(source.name, "", digest, number, count, taken, shard) for number, shard in enumerate(shards))


class Inspector:
    """Loads the face and OCR models once on a worker, and only if it is given pictures."""

    def __init__(self, settings: IngestSettings) -> None:
        self._settings = settings

    @cached_property
    def _watcher(self) -> Watcher:
        from phyloglot.models.anchors.watching import Watcher

        return Watcher(self._settings)

    def __call__(self, piece: Piece) -> Piece:
        if not piece.pictures:
            return piece
        watcher = self._watcher  # models that do not load are no fault of a recording, and end the run
        try:
            return replace(piece, pictures=watcher.watch(piece.pictures))
        except Exception as error:  # dlib, OpenCV and the OCR engines each raise their own kinds
            return replace(piece, pictures=[], error=_logged(error))


def _logged(error: Exception) -> str:
    """Prints the details for the log, and gives the recording's message."""
    traceback.print_exception(error)
    reason = str(error).strip().partition("\n")[0]
    return f"its faces or captions could not be read: {type(error).__name__}: {reason}"


def judge(store: Store, pieces: list[Piece], photos: dict[str, np.ndarray]) -> str:
    """Stores the verdict on a recording, from all its inspected shards. Returns its error, if it has one."""
    for piece in pieces:
        if piece.error or not piece.shards:
            return piece.error
    try:
        pictures, verdict = _verdict(store, pieces, photos)
    except Exception as error:
        return _logged(error)
    store.anchors(pieces[0].digest).write_all(pictures, verdict)
    return ""


def _verdict(store: Store, pieces: list[Piece], photos: dict[str, np.ndarray]) -> tuple[dict[str, bytes], Any]:
    """With the pictures for the review page. Face descriptors go no further."""
    from phyloglot.models.anchors.rule import decide

    samples = [sample for piece in pieces for sample in piece.pictures]
    verdict = decide(samples, pieces[0].taken, store.settings, photos)
    pictures = {
        f"anchor-{number}.jpg": min(anchor.seen.values(), key=anchor.distance).portrait
        for number, anchor in enumerate(verdict.cast.anchors)
    }
    stills = {
        s.window: s.still
        for s in sorted(samples, key=lambda s: s.time)
        if s.still and s.window < len(verdict.sightings)
    }
    kinds: dict[tuple[str, bool], list[int]] = {}
    for window in stills:
        kinds.setdefault((verdict.sightings[window].doubt, bool(verdict.sightings[window].anchors)), []).append(window)
    for (doubt, _), windows in kinds.items():
        for window in windows[:: -(-len(windows) // (REVIEWED if doubt else REVIEWED // 2))]:
            pictures[f"window-{window}.jpg"] = stills[window]
    sightings = [astuple(sighting) for sighting in verdict.sightings]
    cast = verdict.cast
    return pictures, {"anchors": list(cast.anchors.values()), "others": cast.others, "sightings": sightings}
