"""Runs a speech encoder over a corpus, on Ray Data."""

from collections import defaultdict
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from phyloglot.cluster.data import map_items
from phyloglot.cluster.session import Session
from phyloglot.formats.corpus import read_windows
from phyloglot.models.speech.splits import Clip
from phyloglot.models.speech.weights import Pretrained
from phyloglot.storage import Location, Work


class _EncodingJob:
    def __init__(self, source: Pretrained) -> None:
        self._source = source
        self._encoder: Any = None  # loaded on the first call: Ray retries a failing constructor

    def __call__(self, item: dict[str, Any]) -> dict[str, Any]:
        import torch

        from phyloglot.models.speech.encoder import load_encoder, mixed_precision

        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._encoder = self._encoder or load_encoder(self._source).to(device)
        size, starts, vectors = 64 if device.type == "cuda" else 8, list(item["starts"]), []
        for first in range(0, len(starts), size):
            waveforms = torch.from_numpy(read_windows(Location(item["audio"]), starts[first : first + size]))
            with torch.inference_mode(), mixed_precision(device):
                vectors.append(self._encoder(waveforms.to(device)).cpu().numpy())
        work = Work(Location(item["work"]))
        (work / "vectors.safetensors").write(safetensors.save({"vectors": np.concatenate(vectors)}))
        work.finish()
        return {"work": item["work"]}


class Encoded:
    """Where each clip's vectors lie. A recording is encoded once, whatever else changes in the study."""

    def __init__(self, session: Session, corpus: Location, clips: list[Clip], encoder: Pretrained) -> None:
        numbers = defaultdict(list)
        for number, clip in enumerate(clips):
            numbers[clip.audio].append(number)
        self._parts, pending = [], []
        for audio, own in numbers.items():
            starts = [clips[number].start for number in own]
            work = Work.keyed(session.output.work, "encoded", 1, encoder.revision, audio, starts)
            self._parts.append((work, own))
            if not work.done:
                pending.append({"audio": str(corpus / audio), "starts": starts, "work": str(work.folder)})
        map_items(session, "Encoding speech", _EncodingJob, (encoder,), pending)

    def read(self, layers: int | slice = slice(None)) -> np.ndarray:
        """Clip x layer x dimension, or clip x dimension for one layer, which is counted from 0."""
        arrays = [
            safetensors.load((work / "vectors.safetensors").read())["vectors"][:, layers].copy()
            for work, _ in self._parts
        ]
        return np.concatenate(arrays)[np.argsort([number for _, own in self._parts for number in own])]
