"""What the Python API returns: an output folder, as data frames and trees."""

import io
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from phyloglot.errors import InputError
from phyloglot.formats.tables import ESCAPED, to_csv
from phyloglot.formats.trees import Tree
from phyloglot.storage import PRIVATE, Location, Output, StrPath, key_of

if TYPE_CHECKING:
    import pandas as pd

    from phyloglot.formats.corpus import Recording

T = TypeVar("T")
TableSource: TypeAlias = "StrPath | pd.DataFrame"
# Text, even where every cell looks like a number.
TEXT_COLUMNS = re.compile(
    r"(?i)language(_[ab])?|recording|speaker|predicted|headline|concept|form(_[ab])?|.*id|sound_.*|alignment|a|b|group"
    r"|evidence|split|cluster|name|plain_name|message|rests_most_on|segments|compare|examples"
)


class _Files(Mapping[str, T]):
    """A folder's files with one ending, by their paths without it. Each is read when it is asked for."""

    def __init__(self, folder: Location, suffix: str, read: Callable[[Location], T]) -> None:
        self._folder, self._suffix, self._read = folder, suffix, read

    @cached_property
    def _names(self) -> list[str]:
        found = (name for name in self._folder.files() if name.endswith(self._suffix))
        return [name.removesuffix(self._suffix) for name in found if not re.search(r"(^|/)(\.|plain/)", name)]

    def __getitem__(self, name: str) -> T:
        if not (file := self._folder / f"{name}{self._suffix}").is_file():
            raise KeyError(f"{name} is not among {self._names}")
        return self._read(file)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(self._names)


@dataclass(frozen=True, repr=False)
class Results:
    """A command's output folder. It can be passed on wherever that folder's path can."""

    folder: Location
    path: str  # of the report, else of the folder
    summary: str = ""  # what the command prints
    notes: list[str] = field(default_factory=list)
    skipped: "list[Recording]" = field(default_factory=list)  # recordings that could not be read

    @staticmethod
    def of(output: Output, summary: str = "", skipped: "list[Recording] | None" = None) -> "Results":
        return Results(output.folder, str(output.folder), summary or str(output.folder), output.notes, skipped or [])

    @property
    def tables(self) -> "Mapping[str, pd.DataFrame]":
        """Each CSV file, such as `splits` or `corpus/windows`."""
        return _Files(self.folder, ".csv", _frame)

    @property
    def trees(self) -> Mapping[str, Tree]:
        """Each Newick file, such as `nj` or `trees/lexicon/nj`."""
        return _Files(self.folder, ".nwk", lambda file: Tree.from_newick(file.read().decode()))

    @property
    def metrics(self) -> dict[str, Any]:
        """Its `metrics.json`."""
        return dict((self.folder / "metrics.json").read_json())

    def __fspath__(self) -> str:
        return str(self.folder)

    __str__ = __fspath__

    def __repr__(self) -> str:
        return f"Results in {self.folder}\n  tables: {self.tables}\n  trees: {self.trees}"


def load(folder: StrPath) -> Results:
    """Opens what a command has written, without running anything."""
    if not (location := Location.of(folder)).is_folder():
        raise InputError(f"{location}: no such folder")
    report = location / "report.html"
    return Results(location, str(report if report.is_file() else location))


def _frame(file: Location) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.read_csv(io.BytesIO(file.read()), dtype=str, keep_default_na=False)
    frame.columns = frame.columns.str.replace(ESCAPED, r"\1", regex=True)
    square = file.name == "distances.csv"
    for place, name in enumerate(frame.columns):
        cells = frame.iloc[:, place]
        filled = cells[cells != ""]
        text = (
            place == 0 if square else TEXT_COLUMNS.fullmatch(name) or (name, file.name) == ("anchors", "recordings.csv")
        )
        if not text and len(filled) and filled.isin(["true", "false"]).all():
            frame[name] = cells.map({"true": True, "false": False}).astype(bool if cells.all() else "boolean")
        elif not text and pd.to_numeric(filled, errors="coerce").notna().all():
            frame[name] = pd.to_numeric(cells)
        else:
            frame[name] = cells.str.replace(ESCAPED, r"\1", regex=True)
    return frame.set_index(frame.columns[0]) if square else frame


def as_file(table: TableSource, output: StrPath) -> Location:
    """A data frame is kept with the output, so that the run can be repeated. Its index counts if it holds names."""
    if "pandas" not in sys.modules or not isinstance(table, sys.modules["pandas"].DataFrame):
        return Location.of(str(table))
    frame: Any = table
    frame = (
        frame
        if frame.index.dtype.kind == "i" and not frame.index.name
        else frame.rename_axis(frame.index.name or "").reset_index()
    )
    text = to_csv(list(map(str, frame.columns)), frame.astype(object).where(frame.notna(), "").to_numpy().tolist())
    (file := Location.of(output) / PRIVATE / "frames" / f"frame-{key_of(text)}.csv").write(text)
    return file
