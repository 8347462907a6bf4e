import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from phyloglot.cluster import local
from phyloglot.cluster.gpus import OLDEST_DRIVERS
from phyloglot.cluster.resources import most_startable
from phyloglot.formats.study_file import read_study
from phyloglot.storage import Location

ROOT = Path(__file__).parents[2]


def test_the_cluster_file_fits_rays_schema(monkeypatch):
    from ray.autoscaler._private.util import prepare_config, validate_config

    monkeypatch.chdir(ROOT)
    config = prepare_config(yaml.safe_load((ROOT / "ray-cluster.yaml").read_text()))
    validate_config(config)
    assert config["auth_mode"] == "token" and "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]
    assert (most_startable(config, "CPU"), most_startable(config, "GPU")) == (16 * 16 + 4 * 8, 4)
    assert most_startable(config | {"max_workers": 2}, "CPU") == 32
    assert "ray-wheels" not in str(config)  # the default would install a nightly Ray
    for kind in config["available_node_types"].values():  # the default image's driver is too old
        assert "nvidia-driver" in kind["node_config"]["ImageId"]


@pytest.mark.parametrize("name", ["ray-cluster.yaml", "examples/rayjob.yaml"])
def test_images_have_the_locked_ray_python_and_cuda(name):
    packages = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    locked = {package["name"]: package.get("version") for package in packages}
    python = (ROOT / ".python-version").read_text().strip().replace(".", "")
    cuda = locked["cuda-toolkit"].partition(".")[0]
    tags = set(re.findall(r"rayproject/ray:([\w.-]+)", (ROOT / name).read_text()))
    assert tags == {f"{locked['ray']}-py{python}-{platform}" for platform in ("cpu", f"cu{cuda}0")}
    assert f"driver {OLDEST_DRIVERS[cuda]} or later" in (ROOT / name).read_text()


def test_the_example_studies_are_valid(tmp_path):
    for name in ("languages.csv", "recordings", "blust.nwk", "features.csv", "feature_groups.csv"):
        (tmp_path / name).touch()
    paper = read_study(Location.of(shutil.copy(ROOT / "examples/paper-study.yaml", tmp_path)))
    assert (paper.speech.fine_tune.learning_rate, paper.cluster.gpus) == (1e-3, 4)
    assert read_study(Location.of(ROOT / "examples/sweep.yaml"), needs_evidence=False).cognates.trials == 64
    subprocess.run(["bash", "-n", ROOT / "examples/slurm.sh"], check=True)


def test_an_allocation_without_gpus_hides_the_nodes(monkeypatch):
    for name, value in {"JOB_ID": "1", "CPUS_ON_NODE": "1", "MEM_PER_CPU": "1000"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    options, variables = local.allocation()
    assert (options["num_cpus"], options["num_gpus"], variables["CUDA_VISIBLE_DEVICES"]) == (1, 0, "")
    assert options["_memory"] + options["object_store_memory"] == 1000 * 2**20
