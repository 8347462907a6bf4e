"""Runs a speech encoder over a corpus, on Ray Data."""

from collections import defaultdict
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from phyloglot.cluster.data import map_items
from phyloglot.cluster.session import Session
from phyloglot.formats.corpus import OTHER, read_windows
from phyloglot.models.speech.splits import Clip
from phyloglot.models.speech.weights import Pretrained
from phyloglot.storage import Location, Work

WINDOWS_AT_ONCE = 64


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
    def __call__(self, item: tuple[Location, list[int], Work]) -> None:
        audio, starts, work = item
        batches = (starts[first : first + WINDOWS_AT_ONCE] for first in range(0, len(starts), WINDOWS_AT_ONCE))
        vectors = np.concatenate([self.vectors(read_windows(audio, batch)) for batch in batches])
        for layer in range(vectors.shape[1]):
            (work / f"{layer + 1}.safetensors").write(safetensors.save({"vectors": vectors[:, layer].copy()}))
        work.finish(vectors.shape[1])


class Encoded:
    """Where each clip's vectors lie. A recording is encoded once, whatever else changes in the study."""

    def __init__(
        self, session: Session, corpus: Location, clips: list[Clip], encoder: Pretrained, depth: int | None = None
    ) -> None:
        numbers = defaultdict(list)
        for number, clip in enumerate(clips):
            numbers[clip.audio, clip.language == OTHER].append(number)
        self._works, pending = [], []
        for (audio, _), own in numbers.items():
            starts = [clips[number].start for number in own]
            self._works.append(Work.keyed(session.output.work, "encoded", 2, encoder.revision, depth, audio, starts))
            if not self._works[-1].done:
                pending.append((corpus / audio, starts, self._works[-1]))
        map_items(session, "Encoding speech", _Encoding, (encoder, depth), pending)
        self._order = np.argsort([number for own in numbers.values() for number in own])
        self.layers: int = self._works[0].result

    def read(self, layer: int) -> np.ndarray:
        """Clip x dimension, for a layer counted from 1."""
        arrays = [safetensors.load((work / f"{layer}.safetensors").read())["vectors"] for work in self._works]
        return np.concatenate(arrays)[self._order]
