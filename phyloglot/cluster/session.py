"""Joins a Ray cluster, or starts a private one, once there is work for it; and sees each stage through."""

import math
import os
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from rich.console import Console

from phyloglot.cluster import leftovers, local, resources
from phyloglot.cluster.progress import Update, say, stage_line
from phyloglot.cluster.resources import Share
from phyloglot.errors import InputError, PhyloglotError
from phyloglot.formats.study import ClusterSettings
from phyloglot.storage import Location, Output

LONGEST_SCRATCH_PARENT = 20  # Ray's sockets lie some 80 bytes deeper, and a socket's path holds 103
TRIES = 3  # of a stage whose workers fail while their nodes live
FOLDERS_CHECKED = 50


class Resized(Exception):
    """A stage has stopped in order to go on with other nodes."""


class WorkersFailed(Exception):
    """Raised from an error of Ray Train, Tune or a row of Data, so that it counts as Ray's own do."""


class Session:
    """A command's progress lines and Ray. Use it in a `with` block, inside that of its output folder."""

    def __init__(self, output: Output, address: str | None = None, stated: ClusterSettings | None = None) -> None:
        self.output, self.stated = output, stated or ClusterSettings()
        self.scratch: Path | None = None  # set if this session started Ray
        self.trainers = 0  # the most Ray Train workers that a later stage will want, to be refused at once
        self._address = address or os.environ.get("RAY_ADDRESS") or "local"
        self._exit = ExitStack()
        # Progress keeps its own way to the terminal, for while standard error goes to the log.
        encoding = sys.stderr.encoding
        own = sys.stderr is sys.__stderr__ and os.fdopen(os.dup(2), "w", encoding=encoding, errors="replace")
        self._console = Console(file=self._exit.enter_context(own) if own else sys.stderr, force_jupyter=False)
        self._log_path: Path | None = None
        self._paths: set[Location] = set()
        self._checked: set[str] = set()  # the nodes that see them
        self._told = ""
        self._failed = False

    def __enter__(self) -> Self:
        leftovers.clear_abandoned(_scratch_parent())
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self._failed = kind is PhyloglotError
        self._exit.close()

    def say(self, text: str) -> None:
        say(self._console, text)

    @property
    def on_cluster(self) -> bool:
        """Whether workers may be on other machines."""
        return self._address != "local" or (_ray_is_open() and len(sys.modules["ray"].nodes()) > 1)

    def must_see(self, files: Iterable[Location]) -> None:
        """Notes files that workers will read. One in each folder is looked for on each node, before it gets work."""
        chosen = sorted({file.parent: file for file in files}.values())
        if new := set(chosen[:: 1 + len(chosen) // FOLDERS_CHECKED]) - self._paths:
            self._paths |= new
            self._checked.clear()

    def present(self) -> Share:
        return resources.present(self.stated, bool(self.scratch))

    def run[T](
        self, label: str, attempt: Callable[[Share, Update], T], gpus: bool = False, workers: int = 0, most: float = 1
    ) -> T:
        """Calls `attempt` until it returns, again whenever workers are lost. It must carry on from finished work.

        With `gpus`, the stage can use them. Of those, or else of cores, it needs exactly `workers` if that is set, and
        otherwise waits for no more than the `most` that it can keep busy.
        """
        self.connect()
        from ray.exceptions import RayError

        with stage_line(self._console, label) as update, self._logged():
            failures = 0
            while True:
                nodes = set(self.present().nodes)
                try:
                    share, most = self._obtain(gpus, workers, most, update), 1  # once under way, it waits no more
                    return attempt(share, update)
                except Resized:
                    continue
                except (RayError, WorkersFailed) as error:
                    traceback.print_exc()
                    if isinstance(cause := _cause(error), PhyloglotError):
                        raise cause from error
                    failures += nodes <= set(self.present().nodes)
                    if failures == TRIES:
                        summary, logs = str(cause).strip()[-300:], self.output.folder / "logs"
                        raise PhyloglotError(
                            f"{label} failed: {type(cause).__name__}: {summary}\nThe details are in {logs}"
                        ) from error
                    self.say(f"{label}: a worker failed ({type(cause).__name__}). Carrying on from what is finished.")

    def _obtain(self, gpus: bool, workers: int, most: float, update: Update) -> Share:
        kind = "GPU" if gpus and (self.stated.gpus or (workers and self._may_have_gpus())) else "CPU"
        stated = self.stated.gpus if kind == "GPU" else self.stated.cpus
        if workers > (stated or workers):
            raise InputError(f"{workers} workers were asked for, but only {stated} {kind}s.")
        self._require(kind, workers or 1, "Training" if workers else "The work")
        wanted = int(min(stated, most, self._most(kind, stated))) if stated else 1
        resources.wait_for(kind, workers or wanted, workers or 1, self.say, update)
        share = self.present()
        if str(share) != self._told:
            self._told = self.output.record["resources"] = str(share)
            self.say(f"Using {share}.")
        if gpus and not share.gpus and self.stated.gpus is None and self._most("GPU", 1):
            self.say("No GPU is running. Set cluster.gpus (--gpus) to have the autoscaler start some.")
        if not self.scratch and self.output.lease:
            resources.check_nodes(set(share.nodes) - self._checked, self.output.lease.sign, self._paths)
            self._checked |= set(share.nodes)
        return share

    @cached_property
    def _limits(self) -> dict[str, float]:
        return {"CPU": 0, "GPU": 0} if self.scratch else resources.autoscaler_limits()

    def _most(self, name: str, wanted: int) -> float:
        """How many CPUs or GPUs there can be. The autoscaler is looked at only if fewer than `wanted` are there."""
        return there if (there := resources.there(name)) >= wanted else max(there, self._limits[name])

    def _require(self, name: str, wanted: int, purpose: str) -> None:
        if wanted > (most := self._most(name, wanted)):
            raise resources.too_many(purpose, wanted, name, most)

    def _may_have_gpus(self) -> bool:
        return bool(self.stated.gpus) or (self.stated.gpus != 0 and 0 < self._most("GPU", 1) < math.inf)

    @contextmanager
    def _logged(self) -> Iterator[None]:
        terminal = os.dup(2)
        os.dup2(self._log.fileno(), 2)  # Ray's C++ core writes there directly
        try:
            with redirect_stdout(self._log), redirect_stderr(self._log):
                yield
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)

    def connect(self) -> None:
        """Makes sure that Ray runs, and that it could ever give what is asked. All that it prints goes to the log."""
        if self._log_path:
            return
        folder = self.output.folder
        logs = Path(
            str(folder / "logs") if folder.is_local else self._exit.enter_context(tempfile.TemporaryDirectory())
        )
        logs.mkdir(parents=True, exist_ok=True)
        self._log_path = logs / "ray.log"
        # Ray's log handlers keep this file after the session, so it is left open.
        self._log = self._log_path.open("a", buffering=1, encoding="utf-8")
        if not folder.is_local:
            self._exit.callback(self._upload, logs)
        if not _ray_is_open():
            with self._logged(), _keeping_sigterm():
                self._start_private(logs) if self._address == "local" else self._join()
            where = "on this machine" if self.scratch else f"at {self._address}"
            self.say(f"Ray runs {where}. Its log is in {folder / 'logs'}")
        self._require("CPU", self.stated.cpus or 0, "cluster.cpus (--cpus)")
        self._require("GPU", self.stated.gpus or 0, "cluster.gpus (--gpus)")
        if self.trainers:
            self._require("GPU" if self._may_have_gpus() else "CPU", self.trainers, "fine_tune.workers")

    def _upload(self, logs: Path) -> None:
        with suppress(OSError):
            (self.output.folder / "logs" / time.strftime("%Y%m%d-%H%M%S")).write_folder(Location(str(logs)))

    def _join(self) -> None:
        self._exit.enter_context(local.environment(local.QUIET))
        import ray

        host, _, port = self._address.rpartition(":")
        try:
            if "://" in host:
                raise ValueError("give the head's HOST:6379, or submit the command with `ray job submit`")
            if port.isdecimal():  # Ray itself would try for many minutes
                socket.create_connection((host.strip("[]"), int(port)), 10).close()
            self._exit.callback(ray.shutdown)
            ray.init(self._address, log_to_driver=False)
        except (OSError, ValueError, ray.exceptions.RayError) as error:
            raise PhyloglotError(f"Could not join Ray at {self._address}: {error}") from error

    def _start_private(self, logs: Path) -> None:
        token = {"RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN", local.TOKEN)}
        self._exit.enter_context(local.environment(local.QUIET | local.LOOPBACK | token))
        try:
            self.scratch = Path(tempfile.mkdtemp(prefix=leftovers.PREFIX, dir=_scratch_parent()))
            self._exit.callback(self._stop_private, self.scratch, logs)
            leftovers.claim(self.scratch)
            local.start(self.scratch)
        except Exception as error:  # Ray raises many kinds, a bare Exception among them
            traceback.print_exc()
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise PhyloglotError(
                f"Ray could not start on this machine: {reason}\nThe details are in {self.output.folder / 'logs'}"
            ) from error

    def _stop_private(self, scratch: Path, logs: Path) -> None:
        import ray

        with self._logged():
            ray.shutdown()
        if self._failed:
            with suppress(OSError):
                name = logs / time.strftime("ray-processes-%Y%m%d-%H%M%S")
                shutil.make_archive(str(name), "gztar", scratch / "session_latest" / "logs")
        shutil.rmtree(scratch, ignore_errors=True)


def _scratch_parent() -> Path:
    parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    return Path(parent if len(parent) < LONGEST_SCRATCH_PARENT else "/tmp")


def _ray_is_open() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """Ray puts in a handler of its own, which would also outlive it."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def _cause(error: BaseException) -> BaseException:
    """Unwraps the error that a worker raised. Where several failed, phyloglot's own is the reason for the others."""
    wrapped = error.__cause__ if isinstance(error, WorkersFailed) else getattr(error, "cause", None)
    inner = [*getattr(error, "worker_failures", {}).values(), wrapped]
    causes = [_cause(own) for own in inner if isinstance(own, BaseException)] or [error]
    return max(causes, key=lambda cause: isinstance(cause, PhyloglotError))
