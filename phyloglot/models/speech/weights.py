"""Finds an encoder's files, without loading them."""

import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock

from phyloglot.errors import InputError
from phyloglot.storage import Location, Work, key_of

WEIGHTS = ("model*.safetensors*", "pytorch_model*.bin*")  # the first that a model has is used


@dataclass(frozen=True)
class Pretrained:
    name: str  # on the Hugging Face hub, or a folder
    revision: str  # the hub's commit, or a hash of the folder's files

    @property
    def is_folder(self) -> bool:
        return self.name.startswith("/") or "://" in self.name


def pin(name: str) -> Pretrained:
    """Downloads the encoder if it is missing, and fixes its revision."""
    if not Pretrained(name, "").is_folder:
        return Pretrained(name, hub_folder(name).name)
    folder = Location(name)
    return Pretrained(name, key_of([_digest(*(folder / file).stamp()) for file in files_of(folder)]))


@cache
def _digest(path: str, *_stamp: object) -> str:
    return Location(path).digest()


def copied(encoder: Pretrained, copy: Work) -> Pretrained:
    """The same encoder, with its files in `copy`."""
    if not copy.done:
        source = Location(encoder.name if encoder.is_folder else str(hub_folder(encoder.name, encoder.revision)))
        copy.write_all({file: source / file for file in files_of(source)})
    return Pretrained(str(copy.folder), encoder.revision)


def on_this_machine(encoder: Pretrained) -> Path:
    """Its folder. One in a bucket is fetched once for all the machine's workers."""
    if not encoder.is_folder:
        return hub_folder(encoder.name, encoder.revision)
    if Location(encoder.name).is_local:
        return Path(encoder.name)
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "phyloglot", "encoders", encoder.revision)
    with FileLock(f"{folder}.lock"):
        return Path(copied(encoder, Work(Location.of(folder))).name)


def files_of(folder: Location) -> list[str]:
    files = [file for file in folder.files() if any(Path(file).match(p) for p in ("*config.json", *WEIGHTS))]
    if "config.json" not in files:
        raise InputError(f"{folder}: has no config.json, so it is not an encoder")
    return files


def hub_folder(name: str, revision: str | None = None) -> Path:
    """The cached copy. The hub is asked only if there is none."""
    from huggingface_hub import snapshot_download

    failure: object = "it has no PyTorch weights"
    for cached in (True, False):
        if not cached:
            print(f"Fetching {name} from Hugging Face.", file=sys.stderr)
        for weights in WEIGHTS:
            try:
                patterns = ["config.json", "preprocessor_config.json", weights]
                folder = Path(
                    snapshot_download(name, revision=revision, allow_patterns=patterns, local_files_only=cached)
                )
            except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
                failure = str(error).strip().partition("\n")[0]
                continue
            if any(file.is_file() for file in folder.glob(weights)):  # a link outlives a deleted download
                return folder
    raise InputError(f"The encoder {name!r} is not a folder, and could not be fetched from Hugging Face: {failure}")
