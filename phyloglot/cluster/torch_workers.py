"""Ray Train's side of a torch training loop."""

import tempfile
import time
import uuid
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray.train
import torch
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.train.torch.config import _setup_torch_process_group, _TorchBackend

from phyloglot.storage import Location

SAVING_SHARE = 0.1  # of the time; where epochs are too short for that, some are not saved


class RayWorker:
    """What a training loop needs from Ray: see `phyloglot.models.worker.Worker`."""

    def __init__(self, progress: Location, threads: int) -> None:
        torch.set_num_threads(threads)
        context = ray.train.get_context()
        self.rank, self.size, self.device = context.get_world_rank(), context.get_world_size(), get_device()
        self._progress, self._next_save = progress, 0.0

    def show(self, state: str) -> None:
        if self.rank == 0:
            self._progress.write(state)

    def save(self, state: dict[str, Any]) -> None:
        started = time.monotonic()
        due = [started >= self._next_save]
        if self.size > 1:
            torch.distributed.broadcast_object_list(due)
        if not due[0]:
            return
        with tempfile.TemporaryDirectory() if self.rank == 0 else nullcontext() as folder:
            if folder:
                torch.save(state, Path(folder, "state.pt"))
            ray.train.report({}, ray.train.Checkpoint.from_directory(folder) if folder else None)
        self._next_save = started + (time.monotonic() - started) / SAVING_SHARE

    def restore(self) -> dict[str, Any] | None:
        if not (checkpoint := ray.train.get_checkpoint()):
            return None
        with checkpoint.as_directory() as folder:
            return dict(torch.load(Path(folder, "state.pt"), map_location="cpu", weights_only=True))


class Trainer(TorchTrainer):
    def _register_sigint_handler(self, controller: Any) -> None:
        """Leaves Ctrl-C alone. Ray's handler would turn it into a successful exit, and outlive the training."""


@dataclass
class FileRendezvous(TorchConfig):
    """Workers meet through a file, because torch's own store listens on every network interface."""

    @property
    def backend_cls(self) -> type:
        return _FileBackend


class _FileBackend(_TorchBackend):
    def on_start(self, group: Any, config: Any) -> None:
        url = f"{config.init_method}/rendezvous-{uuid.uuid4().hex}"
        size = len(group)
        ray.get(
            [
                group.execute_single_async(i, _setup_torch_process_group, config.backend, i, size, url)
                for i in range(size)
            ]
        )
