"""Where files live, and the keys that make stages resumable."""

import hashlib
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import xxhash
from pyarrow import fs

from phyloglot.errors import InputError

StrPath = str | os.PathLike[str]
PRIVATE = ".phyloglot"


@cache
def _bucket(uri: str) -> fs.FileSystem:
    return fs.FileSystem.from_uri(uri)[0]


@dataclass(frozen=True, order=True)
class Location:
    """A file or folder: an absolute path, or a URI that `pyarrow.fs` knows."""

    uri: str

    @staticmethod
    def of(path: "StrPath | Location", base: "Location | None" = None) -> "Location":
        """Takes a relative `path` from `base`, else from the working folder."""
        text = str(path)
        if "://" in text:
            return Location(text.rstrip("/"))
        text = str(Path(text).expanduser()) if text.startswith("~/") else text
        if base and not base.is_local:
            return base / text
        return Location(os.path.normpath(Path(base.uri if base else Path.cwd(), text)))

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.uri.rstrip('/')}/{name}")

    @property
    def is_local(self) -> bool:
        return "://" not in self.uri

    @property
    def name(self) -> str:
        return PurePosixPath(self.uri).name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.uri).suffix.lower()

    @property
    def parent(self) -> "Location":
        return Location(self.uri.rpartition("/")[0] or "/")

    @property
    def _path(self) -> str:
        return self.uri.split("://", 1)[-1]

    @property
    def _fs(self) -> fs.FileSystem:
        return fs.LocalFileSystem() if self.is_local else _bucket("/".join(self.uri.split("/")[:3]))

    def info(self) -> fs.FileInfo:
        return self._fs.get_file_info(self._path)

    def stamp(self) -> tuple[str, int, int]:
        """Its path, size and time, which tell whether it has changed without reading it."""
        info = self.info()
        return self.uri, info.size, info.mtime_ns

    def is_file(self) -> bool:
        return bool(self.info().type == fs.FileType.File)

    def is_folder(self) -> bool:
        return bool(self.info().type == fs.FileType.Directory)

    def files(self) -> list[str]:
        """Every file below this folder, as sorted relative paths."""
        found = self._fs.get_file_info(fs.FileSelector(self._path, recursive=True, allow_not_found=True))
        return sorted(info.path[len(self._path) + 1 :] for info in found if info.is_file)

    def open(self) -> Any:
        if not self.is_file():
            raise InputError(f"{self}: {'is a folder, not a file' if self.is_folder() else 'no such file'}")
        return self._fs.open_input_file(self._path)

    def read(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    def read_json(self) -> Any:
        return json.loads(self.read())

    def digest(self) -> str:
        with self.open() as file:
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()

    def write(self, content: "bytes | str | Location") -> None:
        """Writes the whole file or none of it."""
        if self.is_local:
            self._fs.create_dir(self.parent._path)
        draft = self.parent / f".{uuid.uuid4().hex}.draft" if self.is_local else self
        with self._fs.open_output_stream(draft._path, compression=None) as target:
            if isinstance(content, Location):
                with content.open() as source:
                    shutil.copyfileobj(source, target)
            else:
                target.write(content.encode() if isinstance(content, str) else content)
        if draft != self:
            self._fs.move(draft._path, self._path)

    def write_json(self, value: Any) -> None:
        self.write(_json(value))

    def write_folder(self, source: "Location") -> None:
        for name in source.files():
            (self / name).write(source / name)

    def delete(self) -> None:
        if self.is_folder():
            self._fs.delete_dir(self._path)
        elif self.is_file():
            self._fs.delete_file(self._path)

    def fetched(self, scratch: Path) -> Path:
        """A path on this machine, for libraries that need one. A remote file or folder is copied into `scratch`."""
        if self.is_local:
            return Path(self.uri)
        copy = Location(str(scratch)) / self.name
        (copy.write_folder if self.is_folder() else copy.write)(self)
        return Path(copy.uri)

    @contextmanager
    def local(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as scratch:
            yield self.fetched(Path(scratch))


def locations(paths: StrPath | Sequence[StrPath]) -> list[Location]:
    return [Location.of(path) for path in (paths if isinstance(paths, list | tuple) else [str(paths)])]


def _json(value: Any) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def key_of(*inputs: Any) -> str:
    """A short hash of JSON values and arrays."""
    text = json.dumps(
        inputs, sort_keys=True, default=lambda array: [array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
    )
    return hashlib.sha256(text.encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Work:
    """One piece of work. Its files are written under its key, and its manifest last."""

    folder: Location

    @staticmethod
    def keyed(root: Location, stage: str, *inputs: Any) -> "Work":
        """`inputs` are all that the result depends on, the stage's version first."""
        return Work(root / stage / key_of(*inputs))

    def __truediv__(self, name: str) -> Location:
        return self.folder / name

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def done(self) -> bool:
        if not (self / "manifest.json").is_file():
            return False
        sizes = (self / "manifest.json").read_json()["files"]
        return all((self / name).info().size == size for name, size in sizes.items())

    @property
    def result(self) -> Any:
        return (self / "manifest.json").read_json()["result"]

    def finish(self, result: Any = None) -> None:
        names = [name for name in self.folder.files() if name != "manifest.json" and not name.endswith(".draft")]
        sizes = {name: (self / name).info().size for name in names}
        (self / "manifest.json").write_json({"files": sizes, "result": result})


Content = bytes | str | Location


class Output:
    """A folder of results. It replaces and removes only files that its command wrote and that nobody has edited."""

    def __init__(self, folder: StrPath | Location, command: str) -> None:
        self.folder = Location.of(folder)
        if self.folder.is_file():
            raise InputError(f"{self.folder}: is a file; the output needs a folder")
        self.work = self.folder / PRIVATE
        self._ledger = self.work / f"written-by-{command}.json"
        self._digests: dict[str, list[str]] = self._ledger.read_json() if self._ledger.is_file() else {}
        self._current: set[str] = set()

    def write(self, name: str, content: Content) -> Location:
        self.write_all({name: content})
        return self.folder / name

    def write_json(self, name: str, value: Any) -> None:
        self.write(name, _json(value))

    def write_all(self, files: Mapping[str, Content]) -> None:
        changed = {}
        for name, given in files.items():
            target, content = self.folder / name, given.encode() if isinstance(given, str) else given
            digest = content.digest() if isinstance(content, Location) else xxhash.xxh3_128_hexdigest(content)
            present = target.digest() if target.is_file() else None
            if present not in (None, digest, *self._digests.get(name, [])):
                raise InputError(
                    f"{target}: phyloglot did not write this file, or it has been edited since. "
                    "Move it or choose another output folder; finished work is kept."
                )
            if present != digest:
                # Both versions are recorded first, so that a kill during the write leaves a file we still own.
                self._digests[name], changed[target] = [digest, *filter(None, [present])], content
        self._current |= set(files)
        if changed:
            self._ledger.write_json(self._digests)
        for target, content in changed.items():
            target.write(content)

    def copy(self, source: Location, prefix: str = "") -> None:
        names = (name for name in source.files() if name != "manifest.json" and not name.startswith("."))
        self.write_all({f"{prefix}/{name}".lstrip("/"): source / name for name in names})

    def publish_model(self, model: Location) -> dict[str, Any]:
        """Makes this folder that model's, and returns its scores."""
        self.copy(model)
        self.remove_stale()
        return dict((model / "metrics.json").read_json())

    def remove(self, *names: str) -> None:
        for name in set(names) & set(self._digests):
            target = self.folder / name
            if target.is_file() and target.digest() in self._digests[name]:
                target.delete()
            while (target := target.parent) != self.folder and not target.files():
                target.delete()
            del self._digests[name]
        self._ledger.write_json(self._digests)

    def remove_stale(self, kept: Sequence[str] = ()) -> None:
        """Removes earlier results that this run did not write again, so that none passes for current.

        The `kept` folders are earlier results that this run took as input.
        """
        inputs = tuple(f"{folder}/" for folder in kept)
        self.remove(
            *(name for name in set(self._digests) - self._current if not str(self.folder / name).startswith(inputs))
        )
