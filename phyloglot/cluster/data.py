"""Runs jobs over many items with Ray Data."""

import pickle
from collections.abc import Callable, Iterator
from typing import Any

from phyloglot.cluster.session import Session

WORKER_MEMORY = 1.5e9
MOST_MODEL_COPIES = 8  # on one machine's CPUs; further cores become threads
RETRIES = 2  # Ray's default retries a crashing item forever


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
    def __init__(self, job: type, arguments: tuple[Any, ...]) -> None:
        self._job = job(*arguments)

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        return {"item": pickle.dumps(self._job(pickle.loads(row["item"])))}


def _mapped(dataset: Any, job: type, arguments: tuple[Any, ...], workers: int, **resources: float) -> Iterator[Any]:
    from ray.data import ActorPoolStrategy

    pool = ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=1)
    mapped = dataset.map(
        _Actor, fn_constructor_args=(job, arguments), compute=pool, max_task_retries=RETRIES, **resources
    )
    return (pickle.loads(row["item"]) for row in mapped.iter_rows())


def map_items(session: Session, label: str, job: type, arguments: tuple[Any, ...], items: list[Any]) -> list[Any]:
    """Builds a network's `job(*arguments)` once on each GPU, or on CPUs, and calls it on each item in any order."""
    results: list[Any] = []
    if items:
        with session.stage(label) as update:
            gpus = session.resource("GPU")
            workers = min(len(items), _room(session), gpus or (MOST_MODEL_COPIES if session.scratch else len(items)))
            threads = max(1, session.resource("CPU") // workers) if session.scratch else 1
            for result in _mapped(_dataset(items), job, arguments, workers, num_cpus=threads, num_gpus=min(gpus, 1)):
                results.append(result)
                update(f"{len(results)} of {len(items)}")
    return results


def split_and_map(
    session: Session,
    items: list[Any],
    split: Callable[[int, Any], Iterator[Any]],
    job: type,
    arguments: tuple[Any, ...],
) -> Iterator[Any]:
    """Tasks turn each item into parts with `split(threads, item)`, and a pool of `job(*arguments)` takes the parts.

    The pool reserves no cores. It is busy only in bursts, and cores set aside for it would idle.
    """
    threads = min(MOST_MODEL_COPIES, max(1, session.resource("CPU") // len(items)))

    def parts(row: dict[str, bytes]) -> Iterator[dict[str, bytes]]:
        return ({"item": pickle.dumps(part)} for part in split(threads, pickle.loads(row["item"])))

    dataset = _dataset(items).flat_map(parts, num_cpus=1, max_retries=RETRIES)
    return _mapped(dataset, job, arguments, _room(session), num_cpus=0)
