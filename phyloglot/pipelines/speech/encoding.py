"""Runs a speech encoder over a corpus, on Ray Data."""

from collections import defaultdict
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from phyloglot.cluster.data import ABANDONED, Pending, map_items
from phyloglot.cluster.session import Session
from phyloglot.errors import PhyloglotError
from phyloglot.formats.corpus import OTHER, WINDOW_SAMPLES, read_windows
from phyloglot.models.speech.splits import Clip
from phyloglot.models.speech.weights import Pretrained, copied
from phyloglot.storage import Location, Work, each

WINDOWS_AT_ONCE = 64


def for_workers(session: Session, encoder: Pretrained) -> Pretrained:
    """On a cluster, the driver's download is put in the output folder, so that nodes need no internet."""
    if encoder.is_folder:
        session.must_see([Location(encoder.name) / "config.json"])
    elif session.on_cluster:
        return copied(encoder, Work(session.output.work / "encoders" / encoder.revision))
    return encoder


class Listener:
    """An encoder on a worker. It is loaded on the first call, because Ray retries a failing constructor."""

    def __init__(self, source: Pretrained, depth: int | None = None) -> None:
        self._source, self._depth = source, depth
        self._encoder: Any = None

    def vectors(self, waveforms: np.ndarray, layers: int | None = None) -> np.ndarray:
        """Of all layers, exactly; or for tagging, quickly and of the lowest `layers` alone."""
        from phyloglot.models.speech.encoder import load_encoder

        if not self._encoder:
            self._encoder = load_encoder(self._source, self._depth)
            self._encoder.quicken(layers or 0)
        return np.asarray(self._encoder.listen(waveforms, layers))


class _Encoding(Listener):
    def __call__(self, items: list[tuple[Location, list[int], Work]]) -> list[str]:
        for audio, starts, work in (item for item in items if not item[2].done):
            batches = (starts[first : first + WINDOWS_AT_ONCE] for first in range(0, len(starts), WINDOWS_AT_ONCE))
            with audio.local() as path:
                vectors = np.concatenate([self.vectors(read_windows(Location(str(path)), batch)) for batch in batches])
            layers = [safetensors.save({"vectors": layer.copy()}) for layer in vectors.swapaxes(0, 1)]
            work.write_all({f"{number}.safetensors": own for number, own in enumerate(layers, 1)}, len(layers))
        return [work.key for _, _, work in items]


class Encoded:
    """Where each clip's vectors lie. A recording is encoded once, whatever else changes in the study."""

    def __init__(
        self, session: Session, corpus: Location, clips: list[Clip], encoder: Pretrained, depth: int | None = None
    ) -> None:
        numbers = defaultdict(list)
        for number, clip in enumerate(clips):
            numbers[clip.audio, clip.language == OTHER].append(number)
        items = [
            (
                corpus / audio,
                starts,
                Work.keyed(session.output.work, "encoded", 2, encoder.revision, depth, audio, starts),
            )
            for (audio, _), own in numbers.items()
            for starts in [[clips[number].start for number in own]]
        ]
        self._works = [work for _, _, work in items]
        done = each(lambda work: work.done, self._works, session.output.work)
        pending: Pending[Any] = {
            item[2].key: (item, 4 * len(item[1]) * WINDOW_SAMPLES)
            for item, own in zip(items, done, strict=True)
            if not own
        }

        def take(keys: list[str]) -> str:
            for key in keys:
                pending.pop(key, None)
            return f"{len(items) - len(pending)} of {len(items)}"

        if pending:
            session.must_see(item[0] for item, _ in pending.values())
            map_items(session, "Encoding speech", pending, _Encoding, (for_workers(session, encoder), depth), take)
        if pending:
            raise PhyloglotError("\n".join(f"{item[0]}: {ABANDONED}" for item, _ in pending.values()))
        self._order = np.argsort([number for own in numbers.values() for number in own])
        self.layers: int = self._works[0].result

    def read(self, layer: int) -> np.ndarray:
        """Clip x dimension, for a layer counted from 1."""
        files = [work / f"{layer}.safetensors" for work in self._works]
        return np.concatenate(each(lambda file: safetensors.load(file.read())["vectors"], files, files[0]))[self._order]
