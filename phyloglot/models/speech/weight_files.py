"""Reads an encoder's weights in each form that they are published in, and never runs code from them."""

import json
import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor

from phyloglot.errors import InputError

NAMES = ("model.safetensors", "pytorch_model.bin")  # the first that a folder has is used
LFS_POINTER = b"version https://git-lfs"
ZIP = b"PK\x03\x04"
NUMBER_TYPES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


def read_weights(folder: Path) -> dict[str, Tensor]:
    return {name: values for file in _files(folder) for name, values in _read(file).items()}


def read_json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise _damaged(file) from error


def _files(folder: Path) -> list[Path]:
    for name in NAMES:
        if (folder / name).is_file():
            return [folder / name]
        index = folder / f"{name}.index.json"
        if index.is_file():
            return [folder / part for part in sorted(set(read_json(index).get("weight_map", {}).values()))]
    raise InputError(f"{folder}: has no weights. It needs {' or '.join(NAMES)}.")


def _damaged(file: Path) -> InputError:
    # In Hugging Face's cache the file is a link, and deleting that would leave the damaged copy.
    return InputError(f"{file.name} is cut short or damaged. Delete {file.resolve()} and download or copy it again.")


def _read(file: Path) -> dict[str, Tensor]:
    if not file.is_file():
        raise InputError(f"{file}: this part of the weights is missing. Download or copy it again.")
    with file.open("rb") as stream:
        start = stream.read(len(LFS_POINTER))
    if start == LFS_POINTER:
        raise InputError(f"{file}: is a Git LFS pointer, not the weights. Run `git lfs pull` where it was cloned.")
    try:
        if file.suffix == ".safetensors":
            return load_file(file)
        if start.startswith(ZIP):
            return dict(_read_zip(file))
        with file.open("rb") as stream:
            return _read_old_form(stream)
    except _MoreThanWeights as error:
        raise InputError(
            f"{file}: holds Python objects besides weights ({error}). It was not loaded, since they could run code. "
            "Ask its maker for a model.safetensors."
        ) from error
    except Exception as error:  # a damaged pickle can raise any kind
        raise _damaged(file) from error


class _MoreThanWeights(Exception):
    """A file names this class or function."""


def _read_zip(file: Path) -> Any:
    if unsafe := torch.serialization.get_unsafe_globals_in_checkpoint(file):
        raise _MoreThanWeights(min(unsafe))
    return torch.load(file, map_location="cpu", weights_only=True, mmap=True)


class _View(NamedTuple):
    """Where a tensor lies in a block of numbers."""

    block: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Layout(pickle.Unpickler):
    """Gives a `_View` for each tensor. A file can call nothing but that and `OrderedDict`."""

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        self.number_types: dict[str, torch.dtype] = {}  # of each block

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: _View(*arguments[:4])
        if (module, name) == ("torch._utils", "_rebuild_parameter"):
            return lambda view, *_: view
        if module == "torch" and name in NUMBER_TYPES:
            return name
        raise _MoreThanWeights(f"{module}.{name}")

    def persistent_load(self, reference: Any) -> str:
        _kind, number_type, block, _device, _length, part_of_block = reference
        if part_of_block:
            raise ValueError("only torch before 0.4.1 wrote parts of blocks")
        self.number_types[block] = NUMBER_TYPES[number_type]
        return str(block)


def _read_old_form(stream: BinaryIO) -> dict[str, Tensor]:
    """The form from before torch 1.6, which torch itself opens only by trusting the file.

    It is five pickles, and then each block of numbers after its length.
    """
    if _Layout(stream).load() != torch.serialization.MAGIC_NUMBER:
        raise ValueError("torch did not write this")
    _version, _machine = _Layout(stream).load(), _Layout(stream).load()
    layout = _Layout(stream)
    views: dict[str, _View] = layout.load()
    blocks = {}
    for key in _Layout(stream).load():
        length = int.from_bytes(stream.read(8), "little")
        blocks[key] = torch.empty(length, dtype=layout.number_types[key])
        space = blocks[key].view(torch.uint8).numpy()
        if stream.readinto(space) != len(space):  # type: ignore[attr-defined]
            raise EOFError
    return {name: blocks[view.block].as_strided(view.shape, view.strides, view.offset) for name, view in views.items()}
