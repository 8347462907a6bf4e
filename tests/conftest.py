import csv
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import imageio_ffmpeg
import pytest
from hypothesis import settings

from phyloglot.storage import Location

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    data = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not data.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs ../shared/data")
    return data


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as server:
            return server.getsockname()[1]

    return find


@pytest.fixture
def browse():
    """Opens a page in Chromium with no network. Any error, dialog or request for another file fails the test."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium")
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])

        def opened(path):
            page = browser.new_context(offline=True).new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: faults.append(dialog))
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("request", lambda r: r.url.startswith(("blob:", path.as_uri())) or faults.append(r.url))
            page.goto(path.as_uri())
            return page

        yield opened
    assert not faults


@pytest.fixture
def download():
    def saved(page, selector, label):
        with page.expect_download() as started:
            page.locator(selector).locator(f"xpath=(preceding::button|.//button)[.='{label}'][last()]").click()
        return Path(started.value.path())

    return saved


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        location = Location.of(tmp_path / name)
        location.write(content)
        return location

    return save


@pytest.fixture(scope="session")
def rows():
    def read(path):
        with Path(str(path)).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture(scope="session")
def command():
    def run(*arguments, status=0):
        ended = subprocess.run(
            [sys.executable, "-m", "phyloglot", *map(str, arguments)], capture_output=True, text=True
        )
        assert ended.returncode == status, ended.stderr
        assert "Traceback" not in ended.stderr
        return ended

    return run


@pytest.fixture(scope="session")
def ffmpeg():
    """Writes test recordings with the wheel's FFmpeg, which has every encoder and option."""

    def run(options, folder):
        command = [imageio_ffmpeg.get_ffmpeg_exe(), "-nostdin", "-v", "error", "-y", *options.split()]
        subprocess.run(command, cwd=folder, check=True)

    return run


@pytest.fixture
def worker():
    """Runs a training loop in this process, and keeps its checkpoints."""
    import copy

    import torch

    class Alone:
        rank, size, device = 0, 1, torch.device("cpu")

        def __init__(self, checkpoint=None):
            self.checkpoint, self.saved = checkpoint, []

        def show(self, state):
            pass

        def save(self, state):
            self.saved.append(copy.deepcopy(state))

        def restore(self):
            return self.checkpoint

    return Alone


@pytest.fixture(scope="session")
def tiny_xlsr(tmp_path_factory):
    """Random weights laid out like XLSR-53's: layer norm, the pre-training class, a .bin file and no tokenizer."""
    import torch
    from transformers import Wav2Vec2Config, Wav2Vec2ForPreTraining

    folder = tmp_path_factory.mktemp("xlsr")
    config = Wav2Vec2Config(
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        conv_dim=[16] * 7,
        conv_bias=True,
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
        architectures=["Wav2Vec2ForPreTraining"],
    )
    torch.manual_seed(0)
    old_names = {"parametrizations.weight.original0": "weight_g", "parametrizations.weight.original1": "weight_v"}
    weights = Wav2Vec2ForPreTraining(config).state_dict()
    for new, old in old_names.items():
        weights = {name.replace(new, old): value for name, value in weights.items()}
    config.save_pretrained(folder)
    torch.save(weights, folder / "pytorch_model.bin")
    return folder
