"""What a training loop may ask of whatever runs it."""

from typing import Any, Protocol

import torch


class Worker(Protocol):
    rank: int
    size: int
    device: torch.device

    def show(self, state: str) -> None:
        """Tells the user how far the loop is."""

    def save(self, state: dict[str, Any]) -> None:
        """Offers a checkpoint. Every worker must call it."""

    def restore(self) -> dict[str, Any] | None:
        """The last checkpoint of an interrupted run."""


def shared(network: torch.nn.Module, worker: Worker) -> torch.nn.Module:
    """The network with its gradients averaged over all workers."""
    return torch.nn.parallel.DistributedDataParallel(network) if worker.size > 1 else network


def gathered(value: Any, worker: Worker) -> list[Any]:
    """Every worker's value, in the order of their ranks."""
    values = [value] * worker.size
    if worker.size > 1:
        torch.distributed.all_gather_object(values, value)
    return values
