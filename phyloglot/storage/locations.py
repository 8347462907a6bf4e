"""Files on a disk or in a bucket."""

import hashlib
import io
import json
import os
import posixpath
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import xxhash
from pyarrow import fs

from phyloglot.errors import InputError

StrPath = str | os.PathLike[str]
Stamp = tuple[str, int, str]
CHUNK = 2**23  # bytes in one request to a bucket
REQUESTS_AT_ONCE = 16
DRAFT = ".draft"


@cache
def _filesystem(bucket: str) -> fs.FileSystem:
    if not bucket:
        return fs.LocalFileSystem()
    try:
        # Without the option, the smallest file takes three requests.
        return fs.FileSystem.from_uri(bucket + "?allow_delayed_open=true" * bucket.startswith("s3:"))[0]
    except ValueError as error:
        raise InputError(f"{bucket}: {error}") from None


@dataclass(frozen=True, order=True)
class Location:
    """A file or folder: an absolute path, or a URI that `pyarrow.fs` knows."""

    uri: str

    @staticmethod
    def of(path: "StrPath | Location", base: "Location | None" = None) -> "Location":
        """Takes a relative `path` from `base`, else from the working folder."""
        text = str(path).removeprefix("file://")
        text = str(Path(text).expanduser()) if text.startswith("~/") else text
        if base and not base.is_local and "://" not in text and not text.startswith("/"):
            text = f"{base}/{text}"
        if "://" in text:
            scheme, _, rest = text.partition("://")
            return Location(f"{scheme}://{posixpath.normpath(rest)}")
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
    def label(self) -> str:
        """For a note. Every CLDF dataset's folder has one name."""
        return f"{self.parent.name}/cldf" if self.name == "cldf" else self.name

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
        return _filesystem("" if self.is_local else "/".join(self.uri.split("/")[:3]))

    def info(self) -> fs.FileInfo:
        return self._fs.get_file_info(self._path)

    def stamp(self) -> Stamp:
        """Its path, size and version, which tell whether it has changed without reading it."""
        info = self.info()
        if not self.is_local or info.size is None:
            return self.uri, info.size, str(info.mtime_ns)
        # Another file of the same size and time may have been moved or copied into its place.
        status = Path(self.uri).stat()
        return self.uri, info.size, f"{info.mtime_ns} {status.st_ctime_ns} {status.st_ino}"

    def resolved(self) -> str:
        return os.path.realpath(self.uri) if self.is_local else self.uri

    def refresh(self) -> None:
        """NFS remembers for a minute that a file was missing, unless its folder is opened."""
        for folder in (self.parent.parent, self.parent, self) if self.is_local else ():
            with suppress(OSError):
                os.close(os.open(folder.uri, os.O_RDONLY))

    def is_file(self) -> bool:
        return bool(self.info().type == fs.FileType.File)

    def is_folder(self) -> bool:
        return bool(self.info().type == fs.FileType.Directory)

    def files(self) -> list[str]:
        """Every file below this folder, as sorted relative paths."""
        found = self._fs.get_file_info(fs.FileSelector(self._path, recursive=True, allow_not_found=True))
        return sorted(info.path[len(self._path) + 1 :] for info in found if info.is_file)

    def broken_links(self) -> list[str]:
        """The links below this folder that lead nowhere, which `files` passes over."""
        folders = os.walk(self.uri, followlinks=True) if self.is_local else ()
        paths = (Path(folder, name) for folder, _, names in folders for name in names)
        return sorted(path.relative_to(self.uri).as_posix() for path in paths if not os.access(path, os.F_OK))

    def why_missing(self) -> str:
        if self.is_local and Path(self.uri).is_symlink():
            return f"is a link to {self.resolved()}, which is missing. Is its disk attached?"
        return f"no such file: {self}"

    def open(self) -> Any:
        try:
            return io.BufferedReader(self._fs.open_input_file(self._path), 2**16 if self.is_local else 2**19)
        except OSError:
            if self.is_file():
                raise
            raise InputError(f"{self}: {'is a folder, not a file' if self.is_folder() else 'no such file'}") from None

    def read(self) -> bytes:
        with self.open() as file:
            return bytes(file.raw.read())

    def read_json(self) -> Any:
        try:
            return json.loads(self.read())
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self}: is not JSON: {error}") from None

    def digest(self) -> str:
        with self.open() as file:
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()

    def write(self, content: "Content") -> None:
        """Writes the whole file or none of it."""
        with self.drafted(content) as publish:
            publish()

    @contextmanager
    def drafted(self, content: "Content") -> Iterator[Callable[[], None]]:
        """Gives a function that puts the file in place. On a disk it is written first, so that cannot fill the disk."""
        if not self.is_local:
            # pyarrow cannot abandon an upload, and would complete a cut one. Ctrl-C does not reach a thread.
            with ThreadPoolExecutor(1) as thread:
                yield lambda: thread.submit(self._fill, content).result()
            return
        self._fs.create_dir(self.parent._path)
        draft = self.parent / f".{uuid.uuid4().hex}{DRAFT}"
        try:
            draft._fill(content)
            yield lambda: self._fs.move(draft._path, self._path)
        finally:
            Path(draft.uri).unlink(missing_ok=True)

    def _fill(self, content: "Content") -> None:
        data = content.encode() if isinstance(content, str) else content
        source = data.open() if isinstance(data, Location) else io.BytesIO(data)
        with source, self._fs.open_output_stream(self._path, compression=None) as target:
            while True:
                try:
                    chunk = source.read(CHUNK)
                except OSError:
                    target.close()  # which publishes the part
                    self.delete()
                    raise
                if not target.write(chunk):
                    return

    def write_json(self, value: Any) -> None:
        self.write(to_json(value))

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


Content = bytes | str | Location


def locations(paths: StrPath | Sequence[StrPath]) -> list[Location]:
    return [Location.of(path) for path in (paths if isinstance(paths, list | tuple) else [str(paths)])]


def each[T](function: Callable[[Any], T], items: Iterable[Any], *touched: Location) -> list[T]:
    """Maps a function that reads or writes. If it `touched` a bucket, whose every request waits, calls overlap."""
    if all(location.is_local for location in touched):
        return list(map(function, items))
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return list(pool.map(function, items))


def to_json(value: Any) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False, default=str) + "\n"
