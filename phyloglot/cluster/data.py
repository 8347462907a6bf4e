"""Runs jobs over many items with Ray Data."""

import os
import pickle
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from phyloglot.cluster.session import Session

WORKER_MEMORY = 1.5e9
MOST_MODEL_COPIES = 8  # on one machine's CPUs; further cores become threads
RETRIES = 2  # Ray's default retries a crashing item forever
# Short recordings share a task, since a task costs as much as decoding a minute of sound.
TASK_BYTES, TASK_RECORDINGS = 2**22, 32
T = TypeVar("T")


def batched(sizes: dict[T, int]) -> list[list[T]]:
    """Recordings in tasks, largest first."""
    tasks: list[list[T]] = [[]]
    for item in sorted(sizes, key=lambda item: -sizes[item]):
        if len(tasks[-1]) == TASK_RECORDINGS or sum(map(sizes.__getitem__, tasks[-1])) > TASK_BYTES:
            tasks.append([])
        tasks[-1].append(item)
    return tasks


def _room(session: Session) -> int:
    return max(1, min(session.resource("CPU"), int(session.resource("memory") // WORKER_MEMORY)))


def _dataset(items: list[Any]) -> Any:
    """Items travel pickled, one to a block. Pickles stay inside Ray, and are never stored."""
    import ray.data

    dataset = ray.data.from_items([{"item": pickle.dumps(item)} for item in items], override_num_blocks=len(items))
    dataset.context.enable_progress_bars = False
    dataset.context.target_max_block_size = 2**19  # or all parts of an item would go to one worker
    return dataset


class _Actor:
    def __init__(self, job: type, arguments: tuple[Any, ...], threads: int) -> None:
        os.environ["OMP_NUM_THREADS"] = str(threads)  # torch reads it when the job imports it
        self._job = job(*arguments)

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        return {"item": pickle.dumps(self._job(pickle.loads(row["item"])))}


def _mapped(
    dataset: Any, job: type, arguments: tuple[Any, ...], workers: int, threads: int, **resources: float
) -> Iterator[Any]:
    from ray.data import ActorPoolStrategy

    pool = ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=1)
    mapped = dataset.map(
        _Actor, fn_constructor_args=(job, arguments, threads), compute=pool, max_task_retries=RETRIES, **resources
    )
    return (pickle.loads(row["item"]) for row in mapped.iter_rows())


def _network_pool(session: Session, most: int) -> tuple[int, int]:
    """How many copies of a network to run, one on each GPU if there are any, and with how many threads each."""
    workers = min(most, _room(session), session.resource("GPU") or (MOST_MODEL_COPIES if session.scratch else most))
    return workers, max(1, session.resource("CPU") // workers) if session.scratch else 1


def map_items(session: Session, label: str, job: type, arguments: tuple[Any, ...], items: list[Any]) -> None:
    """Builds a network's `job(*arguments)` once on each GPU, or on CPUs, and calls it on each item in any order."""
    if items:
        with session.stage(label) as update:
            workers, threads = _network_pool(session, len(items))
            resources = {"num_cpus": threads, "num_gpus": min(session.resource("GPU"), 1)}
            for done, _ in enumerate(_mapped(_dataset(items), job, arguments, workers, threads, **resources), 1):
                update(f"{done} of {len(items)}")


def split_and_map(
    session: Session,
    items: list[Any],
    split: Callable[[int, Any], Iterator[Any]],
    job: type,
    arguments: tuple[Any, ...],
    network: bool = False,
) -> Iterator[Any]:
    """Tasks turn each item into parts with `split(threads, item)`, and a pool of `job(*arguments)` takes the parts.

    The pool reserves no cores. Tasks and pool are busy in turns, and cores set aside for either would idle.
    The pool of a `network` takes the GPUs.
    """
    threads = min(MOST_MODEL_COPIES, max(1, session.resource("CPU") // len(items)))

    def parts(row: dict[str, bytes]) -> Iterator[dict[str, bytes]]:
        return ({"item": pickle.dumps(part)} for part in split(threads, pickle.loads(row["item"])))

    dataset = _dataset(items).flat_map(parts, num_cpus=1, max_retries=RETRIES)
    pool = _network_pool(session, _room(session)) if network else (_room(session), 1)
    return _mapped(dataset, job, arguments, *pool, num_cpus=0, num_gpus=int(network and session.resource("GPU") > 0))
