"""What workers do with one recording: decode and survey it, inspect its scenes, and judge its windows."""

import tempfile
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from phyloglot.errors import InputError
from phyloglot.formats.corpus import SAMPLE_RATE, audio_key
from phyloglot.formats.sources import Source
from phyloglot.formats.streams import NotARecording, probe
from phyloglot.formats.study import IngestSettings
from phyloglot.storage import PRIVATE, Location, Work

if TYPE_CHECKING:
    from phyloglot.models.anchors.watching import Watcher

REVIEWED = 6  # windows of a recording that are doubtful, and as many again that are not


@dataclass(frozen=True)
class Store:
    """Where a corpus keeps the work on each recording."""

    folder: Location
    settings: IngestSettings
    photos: str  # a key of their content

    def receipt(self, source: Source) -> Work:
        """Knows a recording by its path, size and time, so that it is hashed once."""
        facts = [file.stamp() for file in source.files]
        return Work.keyed(self.folder / PRIVATE, "seen", 1, facts, self.settings.programme)

    def audio(self, digest: str) -> Work:
        return Work(self.folder / "audio" / digest)

    def anchors(self, digest: str) -> Work:
        return Work.keyed(self.folder, "anchors", 1, digest, self.settings.model_dump(exclude={"photos"}), self.photos)

    def has(self, digest: str) -> bool:
        return self.audio(digest).done and (not self.audio(digest).result["video"] or self.anchors(digest).done)

    def outcome(self, source: Source) -> dict[str, str] | None:
        """The digest of a finished recording, or the error of one that FFmpeg refuses."""
        found = receipt.result if (receipt := self.receipt(source)).done else None
        return found if found and ("error" in found or self.has(found["digest"])) else None


@dataclass(frozen=True)
class Piece:
    """A recording's news on its way to the driver: an error, nothing more to do, or a shard of its pictures."""

    name: str
    error: str = ""
    digest: str = ""
    shards: int = 0
    taken: list[int] = field(default_factory=list)  # pictures in each window
    pictures: list[Any] = field(default_factory=list)  # stills before inspection, samples after it


def survey(store: Store, threads: int, sources: list[Source]) -> Iterator[Piece]:
    """A recording that cannot be read yields its error, so that the others go on."""
    for source in sources:
        receipt = store.receipt(source)
        try:
            with tempfile.TemporaryDirectory() as scratch:
                yield from _survey(store, threads, source, receipt, Path(scratch))
        except (InputError, PermissionError) as error:
            if isinstance(error, NotARecording):
                receipt.finish({"error": str(error)})
            yield Piece(source.name, str(error))


def _survey(store: Store, threads: int, source: Source, receipt: Work, scratch: Path) -> Iterator[Piece]:
    from phyloglot.pipelines.decoding import decode_audio, decode_video

    paths = [file.fetched(scratch / str(number)) for number, file in enumerate(source.files)]
    digests = [Location(str(path)).digest() for path in paths]
    streams = None if source.joined else probe(paths[0], store.settings.programme)
    digest = audio_key(digests, streams)
    receipt.finish({"digest": digest})
    if store.has(digest):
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
        audio = store.audio(digest)
        (audio / "audio.flac").write(Location(str(scratch / "audio.flac")))
        audio.finish(
            {"seconds": sound.length / SAMPLE_RATE, "sound": sound.windows, "video": bool(surveyed), "remark": remark}
        )
        if not surveyed:
            yield Piece(source.name)
            return
        count, shards = surveyed.shards()
        yield from (Piece(source.name, "", digest, count, taken, shard) for shard in shards)


class Inspector:
    """Loads the face and OCR models once on a worker, and only if it is given pictures."""

    def __init__(self, settings: IngestSettings) -> None:
        self._settings = settings

    @cached_property
    def _watcher(self) -> "Watcher":
        from phyloglot.models.anchors.watching import Watcher

        return Watcher(self._settings)

    def __call__(self, piece: Piece) -> Piece:
        return replace(piece, pictures=self._watcher.watch(piece.pictures)) if piece.pictures else piece


def judge(store: Store, pieces: list[Piece], photos: dict[str, np.ndarray]) -> None:
    """Stores the verdict on a recording, from all its inspected shards. Face descriptors go no further."""
    from phyloglot.models.anchors.rule import decide

    samples, work = [sample for piece in pieces for sample in piece.pictures], store.anchors(pieces[0].digest)
    verdict = decide(samples, pieces[0].taken, store.settings, photos)
    for number, anchor in enumerate(verdict.cast.anchors):
        (work / f"anchor-{number}.jpg").write(min(anchor.seen.values(), key=anchor.distance).portrait)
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
            (work / f"window-{window}.jpg").write(stills[window])
    sightings = [astuple(sighting) for sighting in verdict.sightings]
    work.finish({"anchors": list(verdict.cast.anchors.values()), "others": verdict.cast.others, "sightings": sightings})
