"""One Ray actor that spreads calls over the cluster and gathers their results."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from phyloglot.cluster.progress import Update
from phyloglot.cluster.resources import Share
from phyloglot.cluster.session import Session

Call = tuple[Any, ...]  # a function, then its arguments


class Coordinator:
    def run(self, calls: list[Call], shared: dict[int, Any], cores: int) -> Iterator[tuple[int, Any]]:
        """Calls that waited for a core would have the autoscaler start nodes, so no more are sent than there are."""
        import ray

        stored = {key: ray.put(value) for key, value in shared.items()}
        task, waiting = ray.remote(num_cpus=1)(_apply), enumerate(calls)
        running: dict[Any, int] = {}
        for _ in range(len(calls)):
            for number, call in islice(waiting, cores - len(running)):
                running[task.remote(*(stored[key] for key in call))] = number
            [finished], _ = ray.wait(list(running))
            yield running.pop(finished), ray.get(finished)


def _apply(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def fan_out(session: Session, label: str, calls: list[Call]) -> list[Any]:
    """Each call's result, in order. An argument that many calls share is sent once."""

    def attempt(share: Share, update: Update) -> list[Any]:
        import ray

        shared = {id(argument): argument for call in calls for argument in call}
        # It takes no core of its own, so that one core is enough.
        actor = ray.remote(num_cpus=0)(Coordinator).remote()
        results = {}
        for reference in actor.run.remote([tuple(map(id, call)) for call in calls], shared, share.cpus):
            number, results[number] = ray.get(reference)
            update(f"{len(results)} of {len(calls)}")
        return [results[number] for number in range(len(calls))]

    return session.run(label, attempt) if calls else []
