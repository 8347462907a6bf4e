"""Clears away what is left of a private Ray whose command was killed: its agents and its temporary folder."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from phyloglot.storage.lease import is_here, this_process

PREFIX = "pg"  # of a private Ray's temporary folder
OWNER = "phyloglot-owner.json"


def claim(scratch: Path) -> None:
    """Notes that this process starts a Ray in `scratch`."""
    (scratch / OWNER).write_text(json.dumps(this_process()))


def clear_abandoned(parent: Path) -> None:
    for claim_file in parent.glob(f"{PREFIX}*/{OWNER}"):
        with suppress(OSError, ValueError, psutil.Error):  # another run may be writing or clearing it just now
            if _is_abandoned(claim_file):
                _end_writers(claim_file.parent)
                shutil.rmtree(claim_file.parent)


def _is_abandoned(claim_file: Path) -> bool:
    """Any living process with the owner's number counts as the owner, since start times move with the clock."""
    if claim_file.stat().st_uid != psutil.Process().uids().effective:
        return False
    owner = json.loads(claim_file.read_text())
    if not is_here(owner):
        return False
    return not psutil.pid_exists(owner["pid"]) or psutil.Process(owner["pid"]).status() == psutil.STATUS_ZOMBIE


def _end_writers(scratch: Path) -> None:
    """Ray's agents wipe their command line and environment, so they are known by the logs that they write."""
    user, folder = psutil.Process().uids().effective, scratch.resolve()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.uids().effective != user or not _is_rays(process):
                continue
            if any(Path(file.path).is_relative_to(folder) for file in process.open_files()):
                process.kill()


def _is_rays(process: psutil.Process) -> bool:
    """Not a pager or an editor, in which someone reads those logs. Before an agent takes its title, it has its path."""
    return any(word.startswith("ray::") or "/site-packages/ray/" in word for word in process.cmdline()[:3])
