"""A head from `ray start`, jobs from `ray job submit`, and a Slurm allocation; and all that gets killed in them."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile

import phyloglot
from phyloglot.cluster import local
from phyloglot.demo.family import evolve
from phyloglot.demo.newscasts import Shot, render
from phyloglot.demo.study import portraits, tables
from phyloglot.ffmpeg_program import find_ffmpeg

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's processes and sockets")
RAY = Path(sys.executable).with_name("ray")
STUDY = "wordlist: wordlist.csv\ncognates: {trials: 3, epochs: 3, keep_expert_sets: false}\nanalysis: {bootstrap: 99}\n"
RESULTS = ("cognates/model/trials.csv", "cognates/cognates.csv", "trees/lexicon/nj.nwk")
# On loopback `ray start --address` refuses to run, so this starts the node as that would.
NODE = """
import signal, sys
from ray._private import node, parameter
ports = {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": 0}
node.Node(parameter.RayParams(gcs_address=sys.argv[1], num_cpus=1, object_store_memory=10**8, **ports), head=False)
print("started")
signal.pause()
"""
FFMPEG = """#!/bin/sh
case "$*" in *pipe*)
    echo "$*" >> {folder}/decoded
    case "$*" in *stall*) if rm {folder}/stall-decoding; then echo $$ > {folder}/stalled; sleep 600; fi;; esac;;
esac
exec {ffmpeg} "$@"
"""


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


def kill(process):
    family = [process, *process.children(recursive=True)]
    for send in (psutil.Process.suspend, psutil.Process.kill):  # so that none outlives another and reports on it
        for member in family:
            with suppress(psutil.NoSuchProcess):
                send(member)


def stalled(folder):
    pid = until(lambda: (folder / "stalled").exists() and (folder / "stalled").read_text().strip())
    (folder / "stalled").unlink()
    return psutil.Process(int(pid))


def spied(folder):
    return {"SPY_FOLDER": str(folder), "PYTHONPATH": str(Path(__file__).with_name("spy"))}


def write_study(folder):
    (folder / "wordlist.csv").write_text(tables(evolve(2))["wordlist.csv"], encoding="utf-8")
    (folder / "study.yaml").write_text(STUDY)
    return folder / "study.yaml"


class Cluster:
    def __init__(self, folder, free_port):
        self.folder, self.nodes = folder, []
        port, dashboard = free_port(), free_port()
        self.address, self.jobs = f"127.0.0.1:{port}", f"http://127.0.0.1:{dashboard}"
        (folder / "ffmpeg").write_text(FFMPEG.format(folder=folder, ffmpeg=find_ffmpeg().path))
        (folder / "ffmpeg").chmod(0o755)
        self.env = {**os.environ, **local.QUIET, **local.LOOPBACK, **local.private_home(folder), **spied(folder)}
        self.env |= {
            "PATH": f"{RAY.parent}:{os.environ['PATH']}",
            "IMAGEIO_FFMPEG_EXE": str(folder / "ffmpeg"),
            "RAY_AUTH_TOKEN": local.TOKEN,
            "RAY_TMPDIR": str(folder),
            "RAY_health_check_period_ms": "500",
        }
        ports = f"--port={port} --dashboard-port={dashboard} --dashboard-agent-listen-port={free_port()}"
        options = f"{ports} --min-worker-port=0 --max-worker-port=0 --ray-client-server-port={free_port()}"
        self.head = self.start(RAY, "start", "--head", "--block", "--num-cpus=0", *options.split())
        assert any("--block" in line for line in self.head.stdout)

    def start(self, *command, **options):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return psutil.Popen(list(map(str, command)), env=self.env | {"PYTHONUNBUFFERED": "1"}, **output, **options)

    def add_node(self):
        self.nodes.append(self.start(sys.executable, "-c", NODE, self.address))
        assert "started\n" in self.nodes[-1].stdout

    def submit(self, *command):
        return self.start(RAY, "job", "submit", "--address", self.jobs, "--", "phyloglot", *command)

    def command(self, *command, **options):
        return self.start("phyloglot", *command, "--address", self.address, **options)


def ended(process, status):
    log = process.communicate(timeout=400)[0]
    assert process.returncode == status and "Traceback" not in log, log
    return log


@pytest.fixture(scope="module")
def cluster(free_port):
    folder = Path(tempfile.mkdtemp(prefix="pg", dir="/tmp"))  # a socket's path must be short
    cluster = Cluster(folder, free_port)
    cluster.add_node()
    cluster.add_node()
    yield cluster
    for process in (*cluster.nodes, cluster.head):
        with suppress(psutil.NoSuchProcess):
            kill(process)
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="module")
def allocated(tmp_path_factory):
    """A study in an allocation of one core. It is stopped in its search, as Slurm does it, and requeued."""
    folder = tmp_path_factory.mktemp("slurm")
    command = [sys.executable, "-m", "phyloglot", "run", write_study(folder), "-o", folder / "out"]
    slurm = {"SLURM_JOB_ID": "1", "SLURM_CPUS_PER_TASK": "1", "SLURM_MEM_PER_NODE": "4000"}
    plain = {name: value for name, value in os.environ.items() if name not in ("CI", "ORT_DISABLE_TELEMETRY")}
    options = {"env": plain | slurm | spied(folder), "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    (folder / "stall-trial-1").write_text("3")
    first = psutil.Popen(command, text=True, **options)
    stalled(folder)
    family = [first, *first.children(recursive=True)]
    raylet = next(" ".join(process.cmdline()) for process in family if process.name() == "raylet")
    for process in family[1:]:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    time.sleep(1)  # the worst order in which the signals can arrive
    first.terminate()
    log = ended(first, 143)
    left = [process for process in psutil.wait_procs(family, 20)[1] if process.status() != psutil.STATUS_ZOMBIE]

    watch = f"strace -f --seccomp-bpf -qq -e trace=connect,bind,sendto -o {folder}/sockets".split()
    ended(psutil.Popen(watch * bool(shutil.which("strace")) + command, text=True, **options), 0)
    return {"folder": folder, "log": log, "raylet": raylet, "left": left}


def assert_each_epoch_ran_once(folder, output, but=0):
    """`but` so many, which had ended in the instant of a kill and were not yet saved."""
    epochs = Counter((folder / "epochs").read_text().splitlines())
    assert epochs.total() - len(epochs) <= but
    searched = phyloglot.load(output).tables["cognates/model/trials"].epochs.sum()
    assert Counter(line.split()[0] for line in epochs) == {"trial": searched, "held-out": 3, "all": 3}


def test_slurm_keeps_to_its_allocation_and_carries_on_after_sigterm(allocated):
    assert "Using 1 CPU and 0 GPUs" in allocated["log"] and not allocated["left"]
    sizes = re.search(r",memory,(\d+),object_store_memory,(\d+)", allocated["raylet"]).groups()
    assert 0.9 * 4000 * 2**20 < sum(map(int, sizes)) <= 4000 * 2**20
    assert_each_epoch_ran_once(allocated["folder"], allocated["folder"] / "out")


def test_a_local_run_keeps_to_loopback(allocated):
    if not shutil.which("strace"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs strace")
    calls = (allocated["folder"] / "sockets").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"(?:::ffff:)?([^"]+)"', calls))
    assert addresses and addresses <= {"127.0.0.1", "::1"} and "htons(53)" not in calls  # nor a name looked up


def test_a_job_survives_its_driver_in_the_search_and_a_worker_in_training(cluster, allocated, tmp_path):
    command = "run", write_study(tmp_path), "-o", tmp_path / "out"
    (cluster.folder / "stall-trial-1").write_text("5")
    job = cluster.submit(*command)
    stalled(cluster.folder)
    [sign] = (tmp_path / "out/.phyloglot/running").glob("*.json")
    os.kill(json.loads(sign.read_text())["pid"], signal.SIGKILL)
    assert "failed" in ended(job, 1) and not (tmp_path / "out/report.html").exists()

    (cluster.folder / "stall-held-out-2").write_text("0")
    job = cluster.submit(*command)
    stalled(cluster.folder).kill()
    log = ended(job, 0)
    assert "Using 2 CPUs and 0 GPUs on 2 nodes" in log and "a worker failed" in log and "\r" not in log
    assert_each_epoch_ran_once(cluster.folder, tmp_path / "out", but=1)
    for name in RESULTS:
        assert (tmp_path / "out" / name).read_bytes() == (allocated["folder"] / "out" / name).read_bytes()


def test_what_can_never_work_fails_the_job_before_any_work(cluster, tmp_path):
    (study := write_study(tmp_path)).write_text(STUDY + "cluster: {gpus: 2}")
    job = cluster.submit("run", study, "-o", tmp_path / "out")
    # To each process, this path is its own working folder.
    unseen = cluster.command("cognates", "train", "wordlist.csv", "-o", "/proc/self/cwd/model", cwd=tmp_path)
    assert "needs 2 GPUs, but this Ray has at most 0" in ended(job, 1)
    assert "cannot see the output folder /proc/self/cwd/model" in ended(unseen, 2)


def ingest_with_a_stall(cluster, folder, noise, lengths):
    (folder / "in/Amis").mkdir(parents=True)
    for name, seconds in lengths.items():
        soundfile.write(folder / f"in/Amis/{name}.wav", noise[: seconds * 16000], 16000)
    (cluster.folder / "stall-decoding").touch()
    return cluster.command("ingest", folder / "in", "-o", folder / "corpus")


def test_ingestion_survives_a_node(cluster, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, 16000 * 200)
    reading = [Shot(10, portraits()[:1], "#1d4e89", headline=text) for text in ("A dry year ahead", "New school opens")]
    card, footage = Shot(5, portraits()[:1], "#1d4e89", card="Anchor Mara Tolin"), Shot(5, portraits()[1:])
    render([card, reading[0], footage, reading[1]], noise[: 30 * 16000], 16000, tmp_path / "in/Thao/news.mp4")
    lengths = {"a": 200, "b": 190, "c": 180, "stall": 170, "e": 160, "f": 150}  # the longest are taken first
    run = ingest_with_a_stall(cluster, tmp_path, noise, lengths)
    ancestors = stalled(cluster.folder).parents()
    finished = {json.loads(path.read_text())["result"]["seconds"] for path in tmp_path.glob("corpus/audio/*/*.json")}
    kill(next(node for node in cluster.nodes if node in ancestors))
    assert "Using 1 CPU" in ended(run, 0)

    windows = phyloglot.load(tmp_path / "corpus").tables["windows"].query("anchor")
    expected = {f"Amis/{name}.wav": list(range(0, seconds, 5)) for name, seconds in lengths.items()}
    assert windows.groupby("recording").start.apply(list).to_dict() == expected | {"Thao/news.mp4": [5, 10, 20, 25]}
    decoded = Counter(re.findall(r"Amis/(\w+)\.wav", (cluster.folder / "decoded").read_text()))
    assert len(finished) >= 2 and all(decoded[name] == 1 for name in lengths if lengths[name] in finished)


def test_a_node_that_joins_is_put_to_work(cluster, tmp_path):
    for node in [node for node in cluster.nodes if node.poll() is None][1:]:
        kill(node)
    noise = np.random.default_rng(1).normal(0, 0.1, 16000 * 200)
    lengths = {"stall": 200, "g": 190, "h": 180, "i": 170, "j": 160}
    run = ingest_with_a_stall(cluster, tmp_path, noise, lengths)
    stalled(cluster.folder)
    cluster.add_node()
    assert re.findall(r"Using (\d) CPU", ended(run, 0))[-2:] == ["1", "2"]
    windows = phyloglot.load(tmp_path / "corpus").tables["windows"]
    assert windows.groupby("recording").size().to_dict() == {f"Amis/{n}.wav": s // 5 for n, s in lengths.items()}
