"""What a cluster has and can get, and whether its nodes can do the work."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from phyloglot.errors import InputError
from phyloglot.formats.study import ClusterSettings
from phyloglot.storage import Location
from phyloglot.storage.provenance import source_digest

PATIENCE = 900  # seconds after which a stage starts with fewer nodes than were asked for
WORKER_MEMORY = 1.5e9


@dataclass(frozen=True)
class Share:
    """What a stage may use."""

    nodes: dict[str, int]  # the cores of each, by its id
    cpus: int
    gpus: int
    memory: float
    private: bool  # whether no one else uses this Ray

    @property
    def room(self) -> int:
        """How many workers fit."""
        return max(1, min(self.cpus, int(self.memory // WORKER_MEMORY)))

    def __str__(self) -> str:
        counts = {"CPU": self.cpus, "GPU": self.gpus}
        return f"{' and '.join(_counted(n, name) for name, n in counts.items())} on {_counted(len(self.nodes), 'node')}"


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _working_nodes() -> list[dict[str, Any]]:
    import ray

    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]


def present(stated: ClusterSettings, private: bool) -> Share:
    nodes = _working_nodes()
    cpus, gpus, memory = (int(sum(n["Resources"].get(name, 0) for n in nodes)) for name in ("CPU", "GPU", "memory"))
    return Share(
        {node["NodeID"]: int(node["Resources"]["CPU"]) for node in nodes},
        min(cpus, stated.cpus or cpus),
        min(gpus, gpus if stated.gpus is None else stated.gpus),
        memory,
        private,
    )


def ceiling(name: str) -> int:
    """The most CPUs or GPUs that the cluster has, or that its autoscaler says it can start."""
    import ray
    from ray._private.state import state

    return int(
        max(ray.cluster_resources().get(name, 0), (state.get_max_resources_from_cluster_config() or {}).get(name, 0))
    )


def require(name: str, count: int, purpose: str) -> None:
    if count > (most := ceiling(name)):
        raise InputError(
            f"{purpose} needs {_counted(count, name)}, but this Ray has at most {most}, "
            "counting all that an autoscaler can start. Ask for fewer, or use a larger cluster."
        )


def wait_for(name: str, wanted: int, least: int, say: Callable[[str], None], update: Callable[[str], None]) -> None:
    """The demand is a placement group, which the autoscaler sees and which does not outlive this process."""
    import ray

    def count() -> int:
        return int(sum(node["Resources"].get(name, 0) for node in _working_nodes()))

    if count() >= wanted:
        return
    say(f"Waiting for nodes: {count()} of {_counted(wanted, name)} are there.")
    demand, deadline = ray.util.placement_group([{name: 1}] * wanted), time.monotonic() + PATIENCE
    try:
        while (have := count()) < (wanted if time.monotonic() < deadline else least):
            update(f"waiting for nodes, with {have} of {_counted(wanted, name)}")
            time.sleep(1)
    finally:
        ray.util.remove_placement_group(demand)


def _faults(sign: Location, paths: Collection[Location], source: str) -> list[str]:
    """Runs on a node. The run's `sign` has a name that no other folder of the same path holds."""
    if source_digest() != source:
        return ["has another version of phyloglot"]
    faults = []
    for path in (sign, *paths):
        shown = f"the output folder {sign.parent.parent.parent}" if path == sign else path
        try:
            faults += [f"cannot see {shown}"] * (not path.is_file())
        except OSError as error:
            faults.append(f"cannot read {shown}: {error}")
    return faults[:3]


def check_nodes(nodes: Collection[str], sign: Location, paths: Collection[Location]) -> None:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    def probe() -> list[str]:  # sent whole, so that it also runs where phyloglot is missing
        try:
            return list(ray.cloudpickle.loads(call)())
        except ImportError as error:
            return [f"cannot import phyloglot: {error}"]

    source = source_digest()
    call = ray.cloudpickle.dumps(lambda: _faults(sign, paths, source))
    task = ray.remote(num_cpus=0)(probe)
    asked = {n: task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(n, soft=False)).remote() for n in nodes}
    names = {node["NodeID"]: f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})" for node in ray.nodes()}
    if faults := [f"The node {names[node]} {fault}." for node, answer in asked.items() for fault in ray.get(answer)]:
        mend = (
            "Every node needs the same phyloglot, and the files at the same paths: on shared storage, or in a bucket."
        )
        raise InputError("\n".join([*faults[:12], mend]))
