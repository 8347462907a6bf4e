"""A private Ray on this machine: on loopback, and within what the machine or its Slurm allocation gives."""

import os
import secrets
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import psutil

from phyloglot.machine import cores, slurm

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",  # `ray start` sends one report regardless
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # would upload the working folder
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.25",
}
LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # node address 127.0.0.1, and no route look-up
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
AT_HOME = {
    "XDG_CACHE_HOME": ".cache",
    "EASYOCR_MODULE_PATH": ".EasyOCR",
    "AWS_CONFIG_FILE": ".aws/config",
    "AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials",
}
TOKEN = secrets.token_hex(32)  # Ray reads its token once in a process, so all its private clusters share one
OBJECT_STORE_SHARE = 0.2  # of an allocation's memory


def private_home(folder: Path) -> dict[str, str]:
    """Ray asks cloud metadata addresses where it runs, unless it finds a cluster's file in its home."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    kept = {name: os.environ.get(name) or str(Path.home() / path) for name, path in AT_HOME.items()}
    return {"HOME": str(folder)} | kept


def allocation() -> tuple[dict[str, Any], dict[str, str]]:
    """Options for `ray.init` and its environment. By itself, Ray counts all that the machine has."""
    from ray._private.utils import get_num_cpus

    options: dict[str, Any] = {"num_cpus": max(1, min(cores(), int(get_num_cpus(override_docker_cpu_warning=True))))}
    if "SLURM_JOB_ID" not in os.environ:
        return options, {}
    if megabytes := slurm("MEM_PER_NODE") or slurm("MEM_PER_CPU") * options["num_cpus"]:
        memory = min(megabytes * 2**20, psutil.virtual_memory().total)
        store = max(int(memory * OBJECT_STORE_SHARE), 80 * 2**20)  # Ray's least
        options |= {"object_store_memory": store, "_memory": max(memory - store, 1)}
    if not (gpus := os.environ.get("CUDA_VISIBLE_DEVICES", "")):
        options["num_gpus"] = 0
    # Ray would kill its own workers when other jobs fill the node's memory.
    return options, {"RAY_memory_monitor_refresh_ms": "0", "CUDA_VISIBLE_DEVICES": gpus}


def start(scratch: Path) -> None:
    import ray
    from ray._private import ray_constants

    ray_constants.ENABLE_RAY_CLUSTER = False  # read at import, which the caller may have done already
    options, variables = allocation()
    shield = _deaf_to_slurm() if "SLURM_JOB_ID" in os.environ else nullcontext()
    with environment(private_home(scratch) | variables), shield:
        ray.init("local", include_dashboard=False, log_to_driver=False, _temp_dir=str(scratch), **options)


@contextmanager
def _deaf_to_slurm() -> Iterator[None]:
    """Slurm sends SIGTERM to all processes at once. If Ray's ended first, its core would abort this one."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})  # children inherit it
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
