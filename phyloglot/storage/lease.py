"""Keeps a second run out of an output folder. Buckets and some disks have no locks, so each run leaves a sign."""

import os
import re
import socket
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from phyloglot.errors import InputError, PhyloglotError
from phyloglot.storage.locations import DRAFT, Location

RENEWAL, EXPIRY = 5.0, 45.0  # seconds
DRAFT_NAME = re.compile(r"\.[0-9a-f]{32}" + re.escape(DRAFT))


class Lease:
    """A run writes its sign before it looks for others, so of two that start together at least one sees the other."""

    def __init__(self, signs: Location, guarded: Location) -> None:
        self.sign, self._guarded = signs / f"{uuid.uuid4().hex}.json", guarded
        self._owner = this_process()
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def take(self) -> None:
        self.sign.write_json(self._owner)
        self._renewer.start()
        try:
            for name in self.sign.parent.files():
                if name != self.sign.name and not name.endswith(DRAFT):
                    self._outlast(self.sign.parent / name)
            if self._guarded.is_local:
                self._remove_drafts()
        except BaseException:
            self.release()
            raise

    def check(self) -> None:
        if not self.sign.is_file():
            raise PhyloglotError(f"{self._guarded}: was removed, or taken over by another run while this one stalled.")

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        with suppress(OSError):
            self.sign.delete()

    def _renew(self) -> None:
        while not self._released.wait(RENEWAL):
            with suppress(OSError):
                if self.sign.is_file():
                    self.sign.write_json(self._owner)

    def _outlast(self, other: Location) -> None:
        """Removes the sign of a run that is gone. Both signs' times are the storage's, so clocks need not agree."""
        if not (renewed := other.info().mtime_ns):
            return
        owner: dict[str, Any] = dict.fromkeys(self._owner, "unknown")
        with suppress(InputError):  # its run has just ended, or a power cut has emptied it
            owner |= other.read_json()
        if is_here(owner):
            alive = _is_running(owner)
        else:
            print(f"Making sure that the run on {owner['host']} has ended ...", file=sys.stderr)
            while renewed == other.info().mtime_ns and (self.sign.info().mtime_ns or renewed) - renewed < EXPIRY * 1e9:
                self.check()
                other.refresh()
                time.sleep(RENEWAL / 10)
            alive = other.info().mtime_ns not in (None, renewed)
        if alive:
            raise PhyloglotError(
                f"{self._guarded}: another run is writing here (process {owner['pid']} on {owner['host']}). "
                "Wait for it, or choose another output folder."
            )
        with suppress(OSError):
            other.delete()

    def _remove_drafts(self) -> None:
        """Those that a killed run left. A folder further down that has a sign of its own is another run's."""
        top, signs = Path(self._guarded.uri), Path(self.sign.parent.uri)
        signs_within = signs.relative_to(top)
        for name, subfolders, files in os.walk(top):
            folder = Path(name)
            if folder != top and signs_within.parts[0] in subfolders and any((folder / signs_within).glob("*.json")):
                subfolders.clear()
                continue
            for draft in (folder / file for file in files if DRAFT_NAME.fullmatch(file)):
                with suppress(OSError):
                    # Among the signs, a fresh draft may be that of a run that is just starting.
                    if folder != signs or time.time() - draft.stat().st_mtime > RENEWAL:
                        draft.unlink()


def this_process() -> dict[str, Any]:
    return {
        "host": socket.gethostname(),
        "container": os.path.realpath("/proc/self/ns/pid").rpartition("/")[2],  # each numbers its processes anew
        "pid": os.getpid(),
        "since": psutil.Process().create_time(),
    }


def is_here(owner: dict[str, Any]) -> bool:
    """Whether its process number means anything to this process."""
    here = this_process()
    return all(owner[name] == here[name] for name in ("host", "container"))


def _is_running(owner: dict[str, Any]) -> bool:
    try:
        process = psutil.Process(owner["pid"])
        return abs(process.create_time() - owner["since"]) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
