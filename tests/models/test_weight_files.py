import json
import shutil
from fractions import Fraction

import pytest
import torch
from safetensors.torch import save_file

from phyloglot.errors import InputError
from phyloglot.models.speech.encoder import load_encoder
from phyloglot.models.speech.weight_files import read_weights
from phyloglot.models.speech.weights import pin

FORMS = ["old", "zip", "safetensors"]


def save(weights, folder, form):
    if form == "safetensors":
        save_file(weights, folder / "model.safetensors")
        return folder / "model.safetensors"
    torch.save(weights, folder / "pytorch_model.bin", _use_new_zipfile_serialization=form == "zip")
    return folder / "pytorch_model.bin"


@pytest.fixture
def weights(tiny_xlsr, tmp_path):
    shutil.copy(tiny_xlsr / "config.json", tmp_path)
    return torch.load(tiny_xlsr / "pytorch_model.bin")


def loaded(folder):
    return load_encoder(pin(str(folder))).state_dict()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_encoder(form, weights, tiny_xlsr, tmp_path):
    save(weights, tmp_path, form)
    torch.testing.assert_close(loaded(tmp_path), loaded(tiny_xlsr), atol=0, rtol=0)


def test_the_old_form_keeps_views_and_number_types(tmp_path):
    layer, table = torch.nn.BatchNorm1d(3), torch.randn(4, 6)
    weights = layer.state_dict()  # an OrderedDict with attributes
    weights.update(whole=table, turned=table.T[2:, 1:], half=table.half(), brain=table.bfloat16(), own=layer.weight)
    save(weights, tmp_path, "old")
    torch.testing.assert_close(read_weights(tmp_path), dict(weights), atol=0, rtol=0)


def test_weights_in_parts(weights, tiny_xlsr, tmp_path):
    parts = {name: f"model-{number % 2}.safetensors" for number, name in enumerate(weights)}
    for part in set(parts.values()):
        save_file({name: weights[name] for name in parts if parts[name] == part}, tmp_path / part)
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": parts}))
    torch.testing.assert_close(loaded(tmp_path), loaded(tiny_xlsr), atol=0, rtol=0)
    (tmp_path / "model-1.safetensors").unlink()
    with pytest.raises(InputError, match=r"model-1\.safetensors: this part of the weights is missing"):
        loaded(tmp_path)


@pytest.mark.parametrize("form", FORMS)
def test_a_broken_download_is_named(form, weights, tmp_path):
    file = save(weights, tmp_path, form)
    whole = file.read_bytes()
    for broken in (b"", whole[:40], whole[:2000], whole[:-1], b"<html>Not found</html>"):
        file.write_bytes(broken)
        with pytest.raises(InputError, match=f"{file.name} is cut short or damaged"):
            loaded(tmp_path)
    file.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize {len(whole)}\n")
    with pytest.raises(InputError, match="git lfs pull"):
        loaded(tmp_path)


@pytest.mark.parametrize("form", ["old", "zip"])
def test_python_objects_are_refused(form, weights, tmp_path):
    save(weights | {"rate": Fraction(1, 3)}, tmp_path, form)
    with pytest.raises(InputError, match=r"besides weights \(fractions\.Fraction\)"):
        loaded(tmp_path)


def test_a_folder_without_weights_or_with_the_wrong_config(weights, tmp_path):
    with pytest.raises(InputError, match="has no weights"):
        loaded(tmp_path)
    save(weights, tmp_path, "zip")
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"intermediate_size": 48}))
    with pytest.raises(InputError, match="another model's"):
        loaded(tmp_path)
    config.write_text(config.read_text()[:50])
    with pytest.raises(InputError, match=r"config\.json is cut short"):
        loaded(tmp_path)
