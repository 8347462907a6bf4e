"""Runs a training loop with Ray Train."""

import math
import time
from collections.abc import Callable
from typing import Any, Literal

from phyloglot.cluster.progress import Update, polling
from phyloglot.cluster.resources import Share
from phyloglot.cluster.session import Resized, Session, WorkersFailed
from phyloglot.storage import Work

Size = Literal["one core", "one machine", "gpus"]


def train(session: Session, label: str, work: Work, loop: Callable[[Any], None], size: Size, workers: int = 0) -> None:
    """Calls `loop(worker)` on each worker. It carries on from its last checkpoint, and finishes `work`.

    `size` is what a worker can use. By default there is one, or one for each GPU.
    """
    scratch = work.folder.parent / f"{work.key}.training"
    progress = scratch / "progress.txt"

    def attempt(share: Share, update: Update) -> None:
        import ray.train
        from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError

        from phyloglot.cluster.torch_workers import RayWorker, Rendezvous, Trainer

        if work.done:
            return
        gpus = share.gpus if size == "gpus" else 0
        count = workers or gpus or 1
        cores = 1 if gpus or size == "one core" else max(1, min(share.cpus, max(share.nodes.values())) // count)
        trainer = Trainer(
            lambda: loop(RayWorker(scratch / "state.pt", progress, cores)),
            torch_config=Rendezvous("nccl" if gpus else "gloo", folder=session.scratch),
            scaling_config=ray.train.ScalingConfig(
                num_workers=count, use_gpu=bool(gpus), resources_per_worker={"GPU": 1} if gpus else {"CPU": cores}
            ),
            run_config=ray.train.RunConfig(
                name=f"run-{time.time_ns()}",
                storage_path=str(scratch),
                failure_config=ray.train.FailureConfig(controller_failure_limit=0),
            ),
        )
        progress.write(f"waiting for free {'GPUs' if gpus else 'cores'} ({count * cores})")
        with polling(lambda: update(progress.read().decode())):
            try:
                trainer.fit()
            except ray.train.TrainingFailedError as error:
                cause = getattr(error, "controller_failure", error)
                if isinstance(cause, WorkerGroupStartupTimeoutError):
                    raise Resized from error  # by itself, Ray would wait for ever for a node that is gone
                raise WorkersFailed from cause

    session.run(label, attempt, size == "gpus", workers, math.inf if size == "gpus" and session.stated.gpus else 1)
    _ = work.result  # the checkpoint stays unless the result can be seen
    scratch.delete()
