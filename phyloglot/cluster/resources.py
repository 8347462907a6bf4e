"""What a cluster has and can get, and whether its nodes can do the work."""

import math
import re
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phyloglot.errors import InputError, PhyloglotError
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

    return [node for node in ray.nodes() if node["Alive"] and {"CPU", "GPU"} & set(node["Resources"])]


def present(stated: ClusterSettings, private: bool) -> Share:
    nodes = _working_nodes()
    cpus, gpus, memory = (int(sum(n["Resources"].get(name, 0) for n in nodes)) for name in ("CPU", "GPU", "memory"))
    return Share(
        {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in nodes},
        min(cpus, stated.cpus or cpus),
        min(gpus, gpus if stated.gpus is None else stated.gpus),
        memory,
        private,
    )


def there(name: str) -> int:
    return int(sum(node["Resources"].get(name, 0) for node in _working_nodes()))


def autoscaler_limits() -> dict[str, float]:
    """The most CPUs and GPUs that the autoscaler may run. Ray does not say, so its file is read on the head.

    They are 0 without an autoscaler, and infinite where it runs elsewhere, as on Kubernetes.
    """
    import ray

    def read(port: str) -> Any:  # sent whole, since the head may lack phyloglot
        import psutil
        import yaml

        for process in psutil.process_iter(["cmdline"]):
            words = process.info["cmdline"] or []
            options = dict(word.partition("=")[::2] for word in words)
            if re.search(r"autoscaler\S*monitor.py", " ".join(words)) and options.get("--gcs-address", "").endswith(
                port
            ):
                file = options.get("--autoscaling-config")
                return yaml.safe_load(Path(file).expanduser().read_text()) if file else {}
        return None

    port = ":" + ray.get_runtime_context().gcs_address.rpartition(":")[2]
    config = ray.get(ray.remote(num_cpus=0, resources={"node:__internal_head__": 0.001})(read).remote(port))
    return {name: math.inf if config is None else most_startable(config, name) for name in ("CPU", "GPU")}


def most_startable(config: dict[str, Any], name: str) -> int:
    kinds, limit = config.get("available_node_types", {}), config.get("max_workers", 2)
    sizes = {kind: own.get("resources", {}).get(name, 0) for kind, own in kinds.items()}
    workers = [sizes[kind] for kind, own in kinds.items() for _ in range(own.get("max_workers", limit))]
    return int(sizes.get(config.get("head_node_type"), 0) + sum(sorted(workers, reverse=True)[:limit]))


def too_many(purpose: str, count: int, name: str, most: float | None) -> InputError:
    has = "its autoscaler cannot start so many" if most is None else f"this Ray has at most {most:.0f}"
    return InputError(f"{purpose} needs {_counted(count, name)}, but {has}. Ask for fewer, or use a larger cluster.")


def _refused(demand: Any) -> bool:
    """Whether the autoscaler has found that no nodes of its own could ever meet this placement group."""
    import ray
    from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply

    status = GetClusterStatusReply.FromString(ray._private.worker.global_worker.gcs_client.get_cluster_status())
    return any(demand.id.hex() in own.details for own in status.autoscaling_state.infeasible_gang_resource_requests)


def wait_for(name: str, wanted: int, least: int, say: Callable[[str], None], update: Callable[[str], None]) -> None:
    """The demand is a placement group, which the autoscaler sees and which does not outlive this process."""
    import ray

    if there(name) >= wanted:
        return
    say(f"Waiting for nodes: {there(name)} of {_counted(wanted, name)} are there.")
    demand, deadline = ray.util.placement_group([{name: 1}] * wanted), time.monotonic() + PATIENCE
    try:
        while (have := there(name)) < (wanted if time.monotonic() < deadline else least):
            if time.monotonic() > deadline:
                raise PhyloglotError(
                    f"Only {have} of {_counted(least, name)} came in {PATIENCE // 60} minutes. See `ray status`."
                )
            if _refused(demand):
                raise too_many("The work", wanted, name, None)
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
