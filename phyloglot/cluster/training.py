"""Runs a training loop with Ray Train."""

from collections.abc import Callable
from typing import Any

from phyloglot.cluster.progress import polling
from phyloglot.cluster.session import Session
from phyloglot.storage import Work


def train(session: Session, label: str, work: Work, loop: Callable[[Any], None], heavy: bool = False) -> None:
    """Calls `loop(worker)` on each worker. It carries on from the last checkpoint of the same `work`.

    A `heavy` loop gets one worker for each GPU. Otherwise one worker gets the cores of one node.
    """
    checkpoints = work.folder.parent / f"{work.key}.training"
    progress = checkpoints / "progress.txt"
    with session.stage(label) as update:
        import ray.train

        from phyloglot.cluster.torch_workers import FileRendezvous, RayWorker, Trainer

        gpus = session.resource("GPU") if heavy else 0
        cores = max(1, *(int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]))
        backend = "nccl" if gpus else "gloo"
        trainer = Trainer(
            lambda: loop(RayWorker(progress, 1 if gpus else cores)),
            torch_config=FileRendezvous(backend, f"file://{session.scratch}") if session.scratch else None,
            scaling_config=ray.train.ScalingConfig(
                num_workers=gpus or 1, use_gpu=bool(gpus), resources_per_worker={"GPU": 1} if gpus else {"CPU": cores}
            ),
            run_config=ray.train.RunConfig(
                name="run", storage_path=str(checkpoints), checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1)
            ),
        )
        with polling(update, lambda: progress.read().decode() if progress.is_file() else "starting"):
            trainer.fit()
    checkpoints.delete()
