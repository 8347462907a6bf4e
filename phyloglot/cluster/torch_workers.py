"""Ray Train's side of a torch training loop."""

import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray.train
import torch
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.train.torch.config import _setup_torch_process_group, _TorchBackend

from phyloglot.cluster.checkpoint import Checkpoint
from phyloglot.cluster.gpus import require_gpu
from phyloglot.storage import Location


class RayWorker(Checkpoint):
    """What a training loop needs from Ray: see `phyloglot.models.worker.Worker`."""

    def __init__(self, file: Location, progress: Location, threads: int) -> None:
        super().__init__(file)
        torch.set_num_threads(threads)
        context = ray.train.get_context()
        self.rank, self.size, self.device = context.get_world_rank(), context.get_world_size(), get_device()
        self._progress = progress
        self.show("preparing")

    def show(self, state: str) -> None:
        if self.rank == 0:
            self._progress.write(state)


class Trainer(TorchTrainer):
    def _register_sigint_handler(self, controller: Any) -> None:
        """Leaves Ctrl-C alone. Ray's handler would turn it into a successful exit, and outlive the training."""


@dataclass
class Rendezvous(TorchConfig):
    """Given a `folder`, workers meet through a file, because torch's own store listens on every network interface."""

    folder: Path | None = None

    @property
    def backend_cls(self) -> type:
        return _Backend


class _Backend(_TorchBackend):
    def on_start(self, group: Any, config: Any) -> None:
        if config.backend == "nccl":  # which would fail first, and not say why
            group.execute(require_gpu)
        if not config.folder:
            super().on_start(group, config)
            return
        url = f"file://{config.folder}/rendezvous-{uuid.uuid4().hex}"
        size = len(group)
        ray.get(
            [
                group.execute_single_async(i, _setup_torch_process_group, config.backend, i, size, url)
                for i in range(size)
            ]
        )
