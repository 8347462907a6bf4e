"""What a worker does with one recording: decode it, watch it and judge its windows."""

import tempfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import soundfile

from phyloglot.errors import InputError
from phyloglot.formats.corpus import SAMPLE_RATE, WINDOW_SAMPLES
from phyloglot.storage import PRIVATE, Location, Work

if TYPE_CHECKING:
    from phyloglot.formats.media import Streams
    from phyloglot.models.anchors.watching import Watcher

VERSION = 1
SILENCE = 10 ** (-55 / 20)  # -55 dB of full scale
LEAST_SOUND = 0.2  # the share of a window that must be above silence


def _receipt(corpus: Location, file: Location) -> Work:
    """Knows a file by its path, size and time, so that it is hashed once."""
    info = file.info()
    return Work.keyed(corpus / PRIVATE, "seen", str(file), info.size, info.mtime_ns)


def _work(corpus: Location, digest: str) -> Work:
    return Work(corpus / "recordings" / f"{digest}-{VERSION}")


def finished(corpus: Location, file: Location) -> Work | None:
    receipt = _receipt(corpus, file)
    return work if receipt.done and (work := _work(corpus, receipt.result)).done else None


class RecordingJob:
    def __init__(self, corpus: Location) -> None:
        self._corpus = corpus

    @cached_property
    def _watcher(self) -> "Watcher":
        from phyloglot.models.anchors.watching import Watcher

        return Watcher()

    def __call__(self, item: dict[str, Any]) -> dict[str, Any]:
        """A recording that cannot be read returns its error, so that the others go on."""
        file = Location(item["path"])
        receipt = _receipt(self._corpus, file)
        try:
            with file.local() as path:
                digest = Location(str(path)).digest()
                if not (work := _work(self._corpus, digest)).done:
                    work.finish(self._ingest(path, work))
        except (InputError, PermissionError) as error:
            return item | {"error": str(error).removeprefix(f"{file}: ")}
        receipt.finish(digest)
        return item | {"error": ""}

    def _ingest(self, path: Path, work: Work) -> dict[str, Any]:
        from phyloglot.formats.media import decode_audio, probe

        streams = probe(path)
        with tempfile.TemporaryDirectory() as scratch:
            audio = Path(scratch, "audio.flac")
            decode_audio(path, streams, audio)
            seconds, sound = _listen(audio)
            seen = {} if streams.video is None else self._watch(path, streams, seconds, len(sound), work)
            (work / "audio.flac").write(Location(str(audio)))
        return {"seconds": seconds, "sound": sound} | seen

    def _watch(self, path: Path, streams: "Streams", seconds: float, windows: int, work: Work) -> dict[str, Any]:
        import cv2

        from phyloglot.formats.media import sample_pictures
        from phyloglot.models.anchors.faces import crop
        from phyloglot.models.anchors.rule import decide

        samples, portraits = [], {}
        for sample, picture in self._watcher.watch(sample_pictures(path, streams, seconds)):
            samples.append(sample)
            if sample.face and sample.lines and id(sample.face) not in portraits:
                portrait = crop(picture, sample.face.box, margin=(sample.face.box[2] - sample.face.box[0]) // 2)
                portraits[id(sample.face)] = cv2.imencode(".jpg", portrait[..., ::-1])[1].tobytes()
        anchors, sightings = decide(samples, windows)
        for number, anchor in enumerate(anchors):
            (work / f"anchor-{number}.jpg").write(portraits[id(anchor.introduced.face)])
        return {"anchors": [a.name for a in anchors], "sightings": [[s.anchor, s.headline] for s in sightings]}


def _listen(audio: Path) -> tuple[float, list[bool]]:
    """The length of the audio, and whether each whole window has sound."""
    try:
        with soundfile.SoundFile(audio) as file:
            blocks = file.blocks(WINDOW_SAMPLES, dtype="float32", frames=file.frames // WINDOW_SAMPLES * WINDOW_SAMPLES)
            loud = [np.mean(block.reshape(-1, SAMPLE_RATE // 50).std(axis=1) > SILENCE) for block in blocks]
            return file.frames / SAMPLE_RATE, [bool(share >= LEAST_SOUND) for share in loud]
    except soundfile.LibsndfileError:
        raise InputError("has no sound that can be decoded") from None
