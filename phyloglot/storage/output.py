"""A command's output folder."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import xxhash

from phyloglot.errors import InputError
from phyloglot.storage.lease import Lease
from phyloglot.storage.locations import Content, Location, StrPath, each, to_json
from phyloglot.storage.work import MANIFEST

PRIVATE = ".phyloglot"
# These say that their folder is a whole corpus or model, so they go first and come last.
SEALS = ("corpus.json", "model.json")
REPORT = "report.html"


class Output:
    """It replaces and removes only files that its command wrote and that nobody has edited.

    In a `with` block, it keeps other runs out.
    """

    def __init__(self, folder: StrPath | Location, command: str) -> None:
        self.folder = Location.of(folder)
        if self.folder.is_file():
            raise InputError(f"{self.folder}: is a file; the output needs a folder")
        if "/runtime_resources/working_dir_files/" in f"{self.folder}/":
            raise InputError(
                f"{self.folder}: lies in the job's working folder, which Ray deletes when the job ends. "
                "Give an absolute path on shared storage, or s3://BUCKET/FOLDER."
            )
        self.work = self.folder / PRIVATE
        self.record_name = "run.json" if command == "run" else f"run-{command}.json"
        self.record: dict[str, Any] = {}  # see `recorded`
        self.notes: list[str] = []
        self.lease: Lease | None = None
        self._ledger = self.work / f"written-by-{command}.json"
        self._current: set[str] = set()
        self._carried: dict[str, str | None] = {}
        self._held: dict[str, Content] | None = None

    def __enter__(self) -> Self:
        self.lease = Lease(self.work / "running", self.folder)
        self.lease.take()
        return self

    def __exit__(self, *_: object) -> None:
        if self.lease:
            self.lease.release()

    def note(self, *notes: str) -> None:
        """Tells the user something that bears on the results."""
        self.notes += notes
        for note in notes:
            print(note, file=sys.stderr)

    @cached_property
    def _digests(self) -> dict[str, list[str]]:
        return self._ledger.read_json() if self._ledger.is_file() else {}

    def _save_ledger(self) -> None:
        if self.lease:
            self.lease.check()
        self._ledger.write_json(self._digests)

    def _present(self, name: str) -> str | None:
        return target.digest() if (target := self.folder / name).is_file() else None

    def wrote(self, name: str) -> bool:
        """Whether the file is still as this command left it."""
        return self._present(name) in self._digests.get(name, [])

    def carry_on(self, name: str, digest: str | None) -> None:
        """The run has read a person's edits in this file, when it had that `digest`, and will write them back.

        The file stays that person's: it is replaced in one step, and never removed.
        """
        self._carried[name] = digest

    @contextmanager
    def all_at_once(self) -> Iterator[None]:
        """Holds back what is written until the block ends well, so that a refusal leaves the earlier results whole."""
        held: dict[str, Content] = {}
        self._held = held
        try:
            yield
        finally:
            self._held = None
        self.write_all(held)

    def write(self, name: str, content: Content) -> Location:
        self.write_all({name: content})
        return self.folder / name

    def write_json(self, name: str, value: Any) -> None:
        self.write(name, to_json(value))

    def write_all(self, files: Mapping[str, Content], prefix: str = "") -> None:
        """Whenever it is stopped, old and new files are not left side by side."""
        named = {f"{prefix}/{name}".lstrip("/"): content for name, content in files.items()}
        if self._held is not None:
            self._held.update(named)
            return
        contents = {name: own.encode() if isinstance(own, str) else own for name, own in named.items()}
        changed = []
        for (name, content), present in zip(contents.items(), each(self._present, contents, self.folder), strict=True):
            digest = content.digest() if isinstance(content, Location) else xxhash.xxh3_128_hexdigest(content)
            if present not in (None, digest, self._carried.get(name), *self._digests.get(name, [])):
                raise InputError(
                    f"{self.folder / name}: phyloglot did not write this file, or it has been edited since. "
                    "Move it or choose another output folder; finished work is kept."
                )
            if present != digest:
                # Both versions are recorded first, so that a kill during the write leaves a file we still own.
                self._digests[name] = [digest, *filter(None, [present])]
                changed.append(name)
        self._current |= set(contents)
        disowned = [self._digests.pop(name) for name in contents if name in self._carried and name in self._digests]
        if not (changed or disowned):
            return
        carried = [name for name in changed if name in self._carried]
        seals = [name for name in contents if name.rpartition("/")[2] in SEALS]
        rest = [name for name in changed if name not in (*seals, *carried)]
        with ExitStack() as drafts:
            publish = {
                n: drafts.enter_context((self.folder / n).drafted(contents[n])) for n in (*carried, *rest, *seals)
            }
            self._save_ledger()
            for name in carried:
                publish[name]()
            for names in (seals, rest):
                each(Location.delete, [self.folder / n for n in names if (self.folder / n).is_file()], self.folder)
            # The record, the report and an earlier model's other files must not outlive what they belong to.
            sealed = tuple(seal[: seal.rfind("/") + 1] for seal in seals)
            earlier = set(self._digests) - self._current
            self.remove(*(name for name in earlier if name in (self.record_name, REPORT) or name.startswith(sealed)))
            for names in (rest, seals):
                each(lambda name: publish[name](), names, self.folder)

    def copy(self, source: Location, prefix: str = "") -> None:
        names = (name for name in source.files() if name != MANIFEST and not name.rpartition("/")[2].startswith("."))
        self.write_all({name: source / name for name in names}, prefix)

    def remove(self, *names: str) -> None:
        if not (own := set(names) & set(self._digests)):
            return
        self._save_ledger()
        for name in own:
            target = self.folder / name
            if self._present(name) in self._digests.pop(name):
                target.delete()
            with suppress(OSError):  # until a folder is not empty
                while (target := target.parent) != self.folder and target.is_local:
                    Path(target.uri).rmdir()
        self._save_ledger()

    def remove_stale(self, kept: Sequence[Location] = ()) -> None:
        """Removes earlier results that this run did not write again, so that none passes for current.

        The `kept` files and folders are earlier results that this run took as input.
        """
        own = f"{self.folder.resolved()}/"
        # An input that holds the output folder does not make all results inputs.
        inputs = tuple(path for location in kept if not own.startswith(path := f"{location.resolved()}/"))
        stale = set(self._digests) - self._current
        self.remove(*(name for name in stale if not f"{(self.folder / name).resolved()}/".startswith(inputs)))
