"""Pieces of work, kept under a hash of all that they depend on."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from phyloglot.errors import InputError, PhyloglotError
from phyloglot.storage.locations import DRAFT, Content, Location, each

MANIFEST = "manifest.json"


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
    _manifest: dict[str, Any] = field(default_factory=dict, compare=False)  # once it is known to be done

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
        if not self._manifest:
            self.folder.refresh()  # another machine may just have finished it
            try:
                manifest = (self / MANIFEST).read_json()
            except InputError:  # there is none, or a power cut has left it empty
                return False
            if all(size == (self / name).info().size for name, size in manifest["files"].items()):
                self._manifest.update(manifest)
        return bool(self._manifest)

    @property
    def result(self) -> Any:
        if not self.done:
            raise PhyloglotError(
                f"{self.folder}: a worker's files cannot be seen here. Do all nodes share this folder?"
            )
        return self._manifest["result"]

    def write_all(self, files: Mapping[str, Content], result: Any = None) -> None:
        """Writes its files, and finishes it."""
        each(lambda name: (self / name).write(files[name]), files, self.folder)
        self.finish(result)

    def finish(self, result: Any = None) -> None:
        names = [name for name in self.folder.files() if name != MANIFEST and not name.endswith(DRAFT)]
        sizes = {name: (self / name).info().size for name in names}
        (self / MANIFEST).write_json({"files": sizes, "result": result})
