"""What a killed run leaves does not outlast the next."""

import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from phyloglot.cluster.session import Session
from phyloglot.storage import Output

RUN = """
import sys
from phyloglot.cluster.session import Session
from phyloglot.storage import Output

with Output(sys.argv[1], "test") as output, Session(output) as session:
    session.connect()
    with (output.folder / "tables/big.csv").drafted("half"):
        print(session.scratch, flush=True)
        input()
"""


def living(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def end(processes):
    for process in living(processes):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def test_the_next_run_clears_up_after_a_killed_one_and_never_after_a_live_one(tmp_path, monkeypatch):
    def run_in(folder):
        with Output(folder, "test") as output, Session(output):
            pass

    with ExitStack() as stack:
        monkeypatch.setenv("RAY_TMPDIR", stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        monkeypatch.delenv("RAY_ADDRESS", raising=False)
        command = [sys.executable, "-c", RUN, tmp_path / "out"]
        run = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        scratch = Path(run.stdout.readline().strip())
        assert scratch.is_absolute(), "Ray did not start"
        started = psutil.Process(run.pid).children(recursive=True)
        stack.callback(end, started)
        servers = [process for process in started if process.name() in ("raylet", "gcs_server")]
        log = stack.enter_context((scratch / "session_latest/logs/raylet.out").open())
        reader = stack.enter_context(subprocess.Popen(["sleep", "600"], stdin=log))
        stack.callback(reader.kill)
        (tmp_path / "out/essay.draft").write_text("mine")

        run_in(tmp_path)  # which holds the live run's folder
        assert len(living(servers)) == 2 and scratch.exists() and len(list(tmp_path.rglob("*/tables/.*.draft"))) == 1

        run.kill()
        run.wait()
        run_in(tmp_path / "out")
        psutil.wait_procs(living(started), timeout=3)
        assert not living(started) and not scratch.exists()
        assert [path.name for path in tmp_path.rglob("*.draft") if path.parent.name != "running"] == ["essay.draft"]
        assert reader.poll() is None
