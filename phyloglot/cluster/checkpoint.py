"""The state of a training loop, kept after each epoch."""

import tempfile
import time
from pathlib import Path
from typing import Any

import torch

from phyloglot.storage import Location

QUICK, SAVING_SHARE = 2.0, 0.1  # a checkpoint that takes more seconds than this gets only that share of the time


class Checkpoint:
    """One file, replaced whole. Ray's own would wait for its controller, which takes longer than many an epoch.

    By itself it is the `Worker` of a loop that runs alone.
    """

    rank, size, device = 0, 1, torch.device("cpu")

    def __init__(self, file: Location) -> None:
        self._file, self._next_save = file, 0.0

    def show(self, state: str) -> None:
        pass

    def save(self, state: dict[str, Any]) -> None:
        if self.rank or (started := time.monotonic()) < self._next_save:
            return
        with tempfile.TemporaryDirectory() as folder:
            torch.save(state, path := Path(folder, "state.pt"))
            self._file.write(Location(str(path)))
        took = time.monotonic() - started
        self._next_save = started + took / SAVING_SHARE if took > QUICK else 0.0

    def restore(self) -> dict[str, Any] | None:
        if not self._file.is_file():
            return None
        with self._file.local() as path:
            return dict(torch.load(path, map_location="cpu", weights_only=True))
