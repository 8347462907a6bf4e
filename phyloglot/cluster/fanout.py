"""One Ray actor that spreads calls over the cluster and gathers their results."""

from collections.abc import Callable, Iterator
from typing import Any

from phyloglot.cluster.session import Session

Call = tuple[Any, ...]  # a function, then its arguments


class Coordinator:
    def run(self, calls: list[Call], shared: dict[int, Any]) -> Iterator[tuple[int, Any]]:
        import ray

        stored = {key: ray.put(value) for key, value in shared.items()}
        task = ray.remote(num_cpus=1)(_apply)
        pending = {task.remote(*(stored[key] for key in call)): number for number, call in enumerate(calls)}
        while pending:
            [finished], _ = ray.wait(list(pending))
            yield pending.pop(finished), ray.get(finished)


def _apply(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def fan_out(session: Session, label: str, calls: list[Call]) -> list[Any]:
    """Each call's result, in order. An argument that many calls share is sent once."""
    if not calls:
        return []
    with session.stage(label) as update:
        import ray

        shared = {id(argument): argument for call in calls for argument in call}
        # It takes no core of its own, so that one core is enough.
        actor = ray.remote(num_cpus=0)(Coordinator).remote()
        results = {}
        for reference in actor.run.remote([tuple(map(id, call)) for call in calls], shared):
            number, results[number] = ray.get(reference)
            update(f"{len(results)} of {len(calls)}")
        return [results[number] for number in range(len(calls))]
