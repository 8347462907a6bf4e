"""The record of a run: its versions, settings and inputs."""

import platform
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from numbers import Integral
from pathlib import Path
from typing import Any

import xxhash

from phyloglot.errors import InputError
from phyloglot.ffmpeg_program import find_ffmpeg
from phyloglot.storage.locations import Location, StrPath, each
from phyloglot.storage.output import Output

LIBRARIES = (
    *("ray", "torch", "transformers", "numpy", "scipy", "numba", "scikit-learn", "onnxruntime"),
    *("imageio-ffmpeg", "av", "dlib-bin", "rapidocr", "easyocr", "opencv-python-headless", "pycldf"),
)
DECODING_COMMANDS = ("ingest", "speech-tag", "run")
# Of a folder, these are hashed. Recordings are hashed by the workers that read them.
TABLES = (".csv", ".tsv", ".xlsx", ".txt", ".prf", ".json", ".zip")
DATA = (*TABLES, ".safetensors", ".bin", ".onnx", ".eaf", ".textgrid", ".jpg", ".jpeg", ".png")
NOT_DATA = (".", "audio/", "anchors/", "logs/", "run-")


@cache
def source_digest() -> str:
    """Tells apart two states of phyloglot that have one version number."""
    package = Path(__file__).parents[1]
    return xxhash.xxh3_64_hexdigest(b"".join(file.read_bytes() for file in sorted(package.rglob("*.py"))))


def _versions(command: str) -> dict[str, str]:
    versions = {"phyloglot": sys.modules["phyloglot"].__version__, "source": source_digest()}
    versions |= {"python": platform.python_version(), "system": platform.platform()}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    if command in DECODING_COMMANDS:
        versions["ffmpeg"] = find_ffmpeg().version
    return versions


def _files(source: Location) -> list[Location]:
    if source.name.endswith("metadata.json"):
        return [source.parent / n for n in source.parent.files() if "/" not in n and n.lower().endswith(TABLES)]
    if source.is_folder():
        return [source / n for n in source.files() if n.lower().endswith(DATA) and not n.startswith(NOT_DATA)]
    if not source.is_file():
        raise InputError(f"{source}: no such file or folder")
    return [source]


@contextmanager
def recorded(
    folder: StrPath, command: str, settings: dict[str, Any], inputs: Iterable[StrPath | Location | None]
) -> Iterator[Output]:
    """A command's output folder. If the command ends well, it gets the record and loses stale results."""
    if not (isinstance(seed := settings.get("seed", 0), Integral) and 0 <= int(seed) < 2**32):
        raise InputError(f"The seed should be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    sources = [Location.of(source) for source in inputs if source]
    files = [file for source in sources for file in _files(source)]
    digests = dict(zip(map(str, files), each(Location.digest, files, *sources), strict=True))
    with Output(folder, command) as output:
        output.record = {"command": command, "versions": _versions(command), **settings, "inputs": digests}
        yield output
        output.remove_stale(sources)
        output.write_json(output.record_name, output.record | {"notes": output.notes})
