"""Runs a training loop with Ray Train."""

from collections.abc import Callable
from typing import Any

from phyloglot.cluster.progress import polling
from phyloglot.cluster.session import Session
from phyloglot.errors import InputError
from phyloglot.storage import Work


def train(
    session: Session,
    label: str,
    work: Work,
    loop: Callable[[Any], None],
    heavy: bool = False,
    workers: int | None = None,
) -> None:
    """Calls `loop(worker)` on each worker. It carries on from the last checkpoint of the same `work`.

    A `heavy` loop gets a worker for each GPU by default. Without GPUs, the workers share one node's cores.
    """
    checkpoints = work.folder.parent / f"{work.key}.training"
    progress = checkpoints / "progress.txt"
    with session.stage(label) as update:
        import ray.train

        from phyloglot.cluster.torch_workers import FileRendezvous, RayWorker, Trainer

        gpus = session.resource("GPU") if heavy else 0
        cores = max(1, *(int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]))
        count = workers or gpus or 1
        if count > (gpus or cores):
            raise InputError(
                f"{count} workers were asked for, but there are only {gpus or cores} {'GPUs' if gpus else 'cores'}"
            )
        cores //= count
        backend = "nccl" if gpus else "gloo"
        trainer = Trainer(
            lambda: loop(RayWorker(progress, 1 if gpus else cores)),
            torch_config=FileRendezvous(backend, f"file://{session.scratch}") if session.scratch else None,
            scaling_config=ray.train.ScalingConfig(
                num_workers=count, use_gpu=bool(gpus), resources_per_worker={"GPU": 1} if gpus else {"CPU": cores}
            ),
            run_config=ray.train.RunConfig(
                name="run", storage_path=str(checkpoints), checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1)
            ),
        )
        with polling(update, lambda: progress.read().decode() if progress.is_file() else "starting"):
            trainer.fit()
    checkpoints.delete()
