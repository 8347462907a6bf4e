"""How much of this machine a process may use."""

import os


def slurm(name: str) -> int:
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0


def cores() -> int:
    """Those that this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, slurm("CPUS_PER_TASK") or slurm("CPUS_ON_NODE") or allowed)
