"""Joins a Ray cluster, or starts a private one on loopback, once there is work for it."""

import os
import secrets
import shutil
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Self

from rich.console import Console

from phyloglot.cluster.progress import Update, say, stage_line
from phyloglot.errors import PhyloglotError
from phyloglot.storage import Output

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # would upload the working folder
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.25",  # each report waits for the next check
}
LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # node address 127.0.0.1, and no route look-up
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
LONGEST_SCRATCH_PARENT = 20  # Ray's sockets lie some 80 bytes deeper, and a socket's path holds 103
TOKEN = secrets.token_hex(32)  # Ray reads its token once in a process, so all its private clusters share one


class Session:
    """A command's output folder, progress lines and Ray. Use it in a `with` block."""

    def __init__(self, output: Output, address: str | None = None) -> None:
        self.output = output
        self.scratch: Path | None = None  # set if this session started Ray
        self._address = address or os.environ.get("RAY_ADDRESS") or "local"
        self._exit = ExitStack()
        # Progress keeps its own way to the terminal, for while standard error goes to the log.
        encoding = sys.stderr.encoding
        own = sys.stderr is sys.__stderr__ and os.fdopen(os.dup(2), "w", encoding=encoding, errors="replace")
        self._console = Console(file=self._exit.enter_context(own) if own else sys.stderr)
        self._log_path: Path | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exit.close()

    def say(self, text: str) -> None:
        say(self._console, text)

    def resource(self, name: str) -> int:
        """How much CPU, GPU or memory the cluster has. Call it inside a stage."""
        import ray

        return int(ray.cluster_resources().get(name, 0))

    @contextmanager
    def stage(self, label: str) -> Iterator[Update]:
        """Makes sure that Ray runs, shows progress, and sends all that Ray prints to the log."""
        if not self._log_path:
            self._connect()
        from ray.exceptions import RayError

        with stage_line(self._console, label) as update, self._logged():
            try:
                yield update
            except RayError as error:
                traceback.print_exc()
                raise _explained(error, f"{label} failed", self._log_path) from error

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

    def _connect(self) -> None:
        folder = self.output.folder
        logs = Path(str(folder / "logs") if folder.is_local else tempfile.mkdtemp(prefix="phyloglot-logs-"))
        logs.mkdir(parents=True, exist_ok=True)
        self._log_path = logs / "ray.log"
        # Ray's log handlers keep this file after the session, so it is left open.
        self._log = self._log_path.open("a", buffering=1, encoding="utf-8")
        if "ray" in sys.modules and sys.modules["ray"].is_initialized():
            return
        private = self._address == "local"
        self._exit.enter_context(_environment(QUIET | (LOOPBACK if private else {})))
        with self._logged():
            import ray

            if private:
                self._start_private(logs)
            else:
                self._exit.callback(ray.shutdown)
                try:
                    ray.init(self._address, log_to_driver=False)
                except (ConnectionError, ValueError) as error:
                    raise PhyloglotError(f"Could not join Ray at {self._address}: {error}") from error
        where = "on this machine" if private else f"at {self._address}"
        self.say(f"Ray {where}: {self.resource('CPU')} CPUs, {self.resource('GPU')} GPUs. Its log is {self._log_path}")

    def _start_private(self, logs: Path) -> None:
        import ray
        from ray._private import ray_constants

        parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
        self.scratch = Path(
            tempfile.mkdtemp(prefix="pg", dir=parent if len(parent) < LONGEST_SCRATCH_PARENT else "/tmp")
        )
        self._exit.callback(self._stop_private, self.scratch, logs)
        ray_constants.ENABLE_RAY_CLUSTER = False  # read at import, which the caller may have done already
        # Ray asks cloud metadata addresses where it runs unless it finds this file in its home.
        (self.scratch / "ray_bootstrap_config.yaml").write_text("{}")
        home = {
            "HOME": str(self.scratch),
            "EASYOCR_MODULE_PATH": os.environ.get("EASYOCR_MODULE_PATH") or str(Path.home() / ".EasyOCR"),
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
        }
        self._exit.enter_context(_environment({"RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN", TOKEN)}))
        with _environment(home):
            ray.init("local", include_dashboard=False, log_to_driver=False, _temp_dir=str(self.scratch))

    def _stop_private(self, scratch: Path, logs: Path) -> None:
        import ray

        with self._logged():
            ray.shutdown()
        with suppress(OSError):
            shutil.make_archive(str(logs / "ray-processes"), "gztar", scratch / "session_latest" / "logs")
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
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


def _explained(error: BaseException, summary: str, log: Path | None) -> PhyloglotError:
    """Unwraps the error that a worker raised."""
    while inner := getattr(error, "cause", None) or next(iter(getattr(error, "worker_failures", {}).values()), None):
        error = inner
    if isinstance(error, PhyloglotError):
        return error
    return PhyloglotError(f"{summary}: {type(error).__name__}: {str(error).strip()[-300:]}\nThe details are in {log}")
