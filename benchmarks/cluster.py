"""Runs phyloglot on Ray nodes that are network and mount namespaces of this machine. Needs root, and iproute2.

    python benchmarks/cluster.py study    the demo's study through an S3 server (SeaweedFS), against one machine's
    python benchmarks/cluster.py scale    ingestion on one node and on two, each pinned to one core

All runs inside one outer namespace with no route out, and ends with it.
"""

import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from huggingface_hub.constants import HF_HUB_CACHE
from pyarrow import fs

import phyloglot
from phyloglot.cluster import local
from phyloglot.storage import Location

ROOT = Path(__file__).resolve().parents[1]
OUT, BIN = ROOT / "out" / "cluster", Path(sys.executable).parent
S3 = {
    "AWS_ENDPOINT_URL": "http://10.77.0.1:8333",
    "AWS_ACCESS_KEY_ID": "key",
    "AWS_SECRET_ACCESS_KEY": "secret",
    "AWS_EC2_METADATA_DISABLED": "true",
}
TOKEN = secrets.token_hex(32)
MINUTES, COUNTS = 15, (2, 8)  # the recordings of the two runs whose difference is timed


def shell(command):
    subprocess.run(command, shell=True, check=True)


class Node:
    """Has its own address, /tmp, /dev/shm and home, and an empty folder in place of each `hidden` one."""

    def __init__(self, number, cpus, hidden=(), core=None):
        self.address, private = f"10.77.0.{10 + number}", OUT / f"node{number}"
        (private / "home").mkdir(parents=True)
        self.variables = local.QUIET | local.private_home(private / "home") | S3
        self.variables |= {"HOME": "/tmp/home", "XDG_CACHE_HOME": "/tmp/home/cache", "HF_HUB_CACHE": HF_HUB_CACHE}
        self.variables["PYTHONPATH"] = str(ROOT)
        self.variables |= {"RAY_AUTH_TOKEN": TOKEN, "GLOO_SOCKET_IFNAME": "eth0", "PATH": f"{BIN}:/usr/bin:/usr/sbin"}
        self.pin = "" if core is None else f"taskset -c {core}"
        self.holder = subprocess.Popen(["unshare", "--net", "--mount", "--uts", "--ipc", "sleep", "infinity"])
        time.sleep(0.5)
        shell(f"ip link add v{number} master hub up type veth peer name eth0 netns {self.holder.pid}")
        self.run(f"ip address add {self.address}/24 dev eth0; ip link set eth0 up; ip link set lo up")
        self.run(f"hostname node{number}; mount --bind {private} /tmp; mount -t tmpfs none /dev/shm")
        for folder in hidden:
            self.run(f"mount -t tmpfs none {folder}")
        role = "--address=10.77.0.10:6379" if number else "--head --dashboard-host=0.0.0.0"
        self.run(f"ray start {role} --node-ip-address={self.address} --num-cpus={cpus} >/tmp/start.log 2>&1")

    def run(self, command):
        entered = f"{self.pin} nsenter --target {self.holder.pid} --net --mount --uts --ipc sh -ec"
        subprocess.run([*entered.split(), f"cd /tmp; {command}"], env=self.variables, check=True)


def study():
    os.environ.update(S3)
    (OUT / "s3").mkdir()
    server = f"weed server -dir={OUT / 's3'} -ip=10.77.0.1 -s3 -master.telemetry=false -master.volumeSizeLimitMB=500"
    subprocess.Popen(server.split(), stderr=subprocess.DEVNULL)
    # The nodes get phyloglot from the job. The head alone has the encoder, and no node has the study's files.
    hidden = [ROOT / "phyloglot", ROOT / "out"]
    head = Node(0, 0, hidden)
    for number in (1, 2, 3):
        Node(number, 1, [*hidden, HF_HUB_CACHE])
    fs.FileSystem.from_uri("s3://data?allow_bucket_creation=true")[0].create_dir("data")
    alone = phyloglot.load(ROOT / "out" / "demo")
    for name in (name for name in (alone.folder / "study").files() if not name.startswith(".")):
        Location(f"s3://data/study/{name}").write(alone.folder / "study" / name)
    job = "python -m phyloglot run s3://data/study/study.yaml -o s3://data/results"
    (OUT / "home").mkdir()
    submitted = f"{BIN}/ray job submit --address http://{head.address}:8265 --working-dir {ROOT} -- {job}"
    quiet = local.QUIET | local.private_home(OUT / "home") | {"RAY_AUTH_TOKEN": TOKEN}
    subprocess.run(submitted.split(), env=os.environ | quiet, check=True)
    compare(alone, phyloglot.load("s3://data/results"))


def compare(alone, spread):
    suffixes = (".csv", ".nwk", ".flac", ".jpg", "metrics.json")
    names = [
        n for n in alone.folder.files() if n.endswith(suffixes) and not n.startswith("study/") and "/." not in f"/{n}"
    ]
    unequal = [name for name in names if (alone.folder / name).read() != (spread.folder / name).read()]
    print(f"{len(names) - len(unequal)} of {len(names)} files are the same, byte for byte. The others:")
    for name in unequal:
        one, other = (re.split(r"(-?\d+\.\d+(?:e-\d+)?)", (r.folder / name).read().decode()) for r in (alone, spread))
        gap = np.abs(np.array(one[1::2], float) - np.array(other[1::2], float)).max()
        print(f"{name}: its numbers differ by at most {gap:.0e}")
        assert one[::2] == other[::2] and gap < 1e-5 and not name.startswith("corpus/")


def scale():
    from ingest_speed import broadcast_clip, repeated

    broadcast_clip()
    for number in range(max(COUNTS)):
        repeated(OUT / f"in/{number}.ts", MINUTES, f"news{number}")
    for count in COUNTS:
        (OUT / f"{count}.csv").write_text("path,language\n" + "".join(f"in/{n}.ts,News\n" for n in range(count)))
    timed = (
        "import json, resource, sys, time, phyloglot; started = time.time(); "
        "phyloglot.ingest(sys.argv[1], sys.argv[2], '10.77.0.10:6379'); "
        "json.dump([time.time() - started, time.process_time()], open(sys.argv[2] + '.json', 'w'))"
    )
    nodes, rates = [], []
    for core in sorted(os.sched_getaffinity(0))[:2]:
        nodes.append(Node(len(nodes), 1, core=core))
        times = []
        for count in COUNTS:
            corpus = OUT / f"corpus-{len(nodes)}-{count}"
            nodes[0].run(f"python -c {shlex.quote(timed)} {OUT}/{count}.csv {corpus} 2>/dev/null")
            times.append(json.loads(Path(f"{corpus}.json").read_text()))
        wall, driver = np.diff(times, axis=0)[0] * 60 / MINUTES / (COUNTS[1] - COUNTS[0])
        rates.append(wall)
        print(f"{len(nodes)} nodes: {np.round(times, 1)[:, 0]} s; a further hour {wall:.1f} s, driver {driver:.1f} s")
    print(f"Two nodes are {rates[0] / rates[1]:.2f} times as fast")
    shutil.rmtree(OUT / "in")


if __name__ == "__main__":
    if os.getpid() != 1:
        if sys.argv[1] == "study":
            phyloglot.run_demo(ROOT / "out" / "demo")
        shutil.rmtree(OUT, ignore_errors=True)
        OUT.mkdir(parents=True)
        os.execvp("unshare", ["unshare", "--net", "--pid", "--kill-child", "--mount-proc", sys.executable, *sys.argv])
    shell("ip link set lo up; ip link add hub up type bridge; ip address add 10.77.0.1/24 dev hub")
    {"study": study, "scale": scale}[sys.argv[1]]()
