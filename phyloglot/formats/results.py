"""What the Python API returns: an output folder, as data frames and trees."""

import io
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from phyloglot.errors import InputError
from phyloglot.formats.tables import ESCAPED, to_csv
from phyloglot.formats.trees import Tree
from phyloglot.storage import PRIVATE, Location, Output, StrPath, key_of

if TYPE_CHECKING:
    import pandas as pd

    from phyloglot.formats.corpus import Recording

type TableSource = StrPath | pd.DataFrame
# Text, even where every cell looks like a number.
TEXT_COLUMNS = re.compile(
    r"(?i)language(_[ab])?|recording|speaker|predicted|headline|concept|form(_[ab])?|.*id|sound_.*|alignment|a|b|group"
    r"|evidence|split|cluster|name|plain_name|message|rests_most_on|segments|compare|examples|letters|glottocode"
)


class _Files[T](Mapping[str, T]):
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
        elif file.parent.name != "cldf" and file.name != "metadata.csv":  # those are for programs, and never escaped
            frame[name] = cells.str.replace(ESCAPED, r"\1", regex=True)
    return frame.set_index(frame.columns[0]) if square else frame


def as_file(given: "TableSource | Tree", output: StrPath) -> Location:
    """A data frame or a tree is kept with the output, so that the run can be repeated."""
    if isinstance(given, str | os.PathLike | Location):
        return Location.of(given)
    if isinstance(given, Tree):
        text, ending = given.newick(), "nwk"
    elif hasattr(given, "columns"):
        text, ending = _csv(given), "csv"
    else:
        raise InputError(f"Expected a path, a data frame or a tree, not {type(given).__name__}.")
    (file := Location.of(output) / PRIVATE / "given" / f"given-{key_of(text)}.{ending}").write(text)
    return file


def _csv(frame: Any) -> str:
    """The index counts unless it only numbers the rows, or repeats a column."""

    def header(name: Any) -> str:
        return "" if name is None or re.fullmatch(r"Unnamed: \d+", str(name)) else str(name)

    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    index = [own.to_series() for own in levels if own.name not in frame.columns]
    index = [own for own in index if own.dtype.kind != "i" or header(own.name).lower().endswith("id")]
    columns = index + [own for name, own in frame.items() if header(name) or own.dtype.kind != "i"]
    cells = (own.astype(object).where(own.notna(), "").tolist() for own in columns)
    rows = ([" ".join(c) if isinstance(c, list | tuple) else c for c in row] for row in zip(*cells, strict=True))
    return to_csv([header(own.name) for own in columns], rows)
