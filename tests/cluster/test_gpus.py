"""A real Ray that is told of a GPU which torch cannot use."""

import subprocess
import sys

import pytest
import torch

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a usable GPU")

STAGES = """
import sys
from phyloglot.cluster import local
from phyloglot.cluster.data import map_items, split_and_map
from phyloglot.cluster.session import Session
from phyloglot.cluster.training import train
from phyloglot.errors import PhyloglotError
from phyloglot.formats.study import ClusterSettings
from phyloglot.storage import Work
from phyloglot.storage.provenance import recorded

class Echo:
    def __call__(self, items):
        return items

def take(items):
    pending.clear()
    return ""

local.allocation = lambda: ({"num_cpus": 2, "num_gpus": 1}, {})
with recorded(sys.argv[1], "test", {}, []) as output, Session(output) as session:
    work = Work(output.work / "trained")
    stages = [
        lambda: map_items(session, "Encoding", pending, Echo, (), take),
        lambda: split_and_map(session, "Tagging", pending, lambda *given: [given[-1]], Echo, (), take, network=True),
        lambda: train(session, "Training", work, lambda worker: work.finish(worker.device.type), "gpus"),
    ]
    for stage in stages:
        pending = {"one": (1, 1)}
        try:
            stage()
        except PhyloglotError as error:
            print(repr(str(error)))
    session.stated = ClusterSettings(gpus=0)
    stages[-1]()
    print(work.result)
"""


def test_every_stage_fails_at_once_with_torchs_reason_and_cpus_still_work(tmp_path):
    with pytest.raises((AssertionError, RuntimeError)) as refusal:
        torch.cuda.init()
    ended = subprocess.run([sys.executable, "-c", STAGES, tmp_path / "out"], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    *messages, device = ended.stdout.splitlines()
    assert len(messages) == 3 and device == "cpu"
    for message in messages:
        assert str(refusal.value)[:30] in message and "--gpus 0" in message and "Traceback" not in message
    assert "a worker failed" not in ended.stderr
