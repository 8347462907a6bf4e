"""Runs a job over many items with Ray Data."""

from typing import Any

from phyloglot.cluster.session import Session

WORKER_MEMORY = 1.5e9
MOST_MODEL_COPIES = 8  # on CPUs; further cores become threads


def map_items(
    session: Session,
    label: str,
    job: type,
    arguments: tuple[Any, ...],
    items: list[dict[str, Any]],
    network: bool = False,
) -> list[dict[str, Any]]:
    """Builds `job(*arguments)` once on each worker and calls it on each item. Results come in any order.

    A job that runs a `network` gets a GPU if there are any, and several cores otherwise.
    """
    if not items:
        return []
    with session.stage(label) as update:
        import ray.data

        cpus, gpus = max(1, session.resource("CPU")), session.resource("GPU") if network else 0
        room = max(1, int(session.resource("memory") // WORKER_MEMORY))
        workers = min(len(items), cpus, room, gpus or (MOST_MODEL_COPIES if network and session.scratch else cpus))
        threads = cpus // workers if network and session.scratch else 1
        dataset = ray.data.from_items(items, override_num_blocks=len(items)).map(
            job,
            fn_constructor_args=arguments,
            compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=1),
            num_cpus=threads,
            num_gpus=min(gpus, 1),
            max_task_retries=2,  # Ray's default retries a crashing item forever
        )
        dataset.context.enable_progress_bars = False
        results = []
        for row in dataset.iter_rows():
            results.append(dict(row))
            update(f"{len(results)} of {len(items)}")
        return results
