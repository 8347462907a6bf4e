"""CLDF datasets."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from phyloglot.errors import InputError
from phyloglot.formats.languages import name_key, words_key
from phyloglot.storage import Location

Row = dict[str, Any]
# A dataset without metadata is known by the standard names of its files.
MAIN_TABLES = ("forms.csv", "values.csv")
OTHER_TABLES = {
    "languages.csv": "LanguageTable",
    "parameters.csv": "ParameterTable",
    "codes.csv": "CodeTable",
    "cognates.csv": "CognateTable",
    "borrowings.csv": "BorrowingTable",
}


class Dataset:
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset

    def has(self, table: str) -> bool:
        return table in self._dataset

    def rows(self, table: str, *terms: str) -> list[Row]:
        """With each of the ontology's `terms` as a further key, whatever its column is called."""
        if not self.has(table):
            return []
        names = {term: self._dataset[table, term].name for term in terms if (table, term) in self._dataset}
        return [row | {t: row[names[t]] if t in names else None for t in terms} for row in self._dataset[table]]

    def names(self, table: str) -> dict[str, str]:
        """By id. A name that several have gets the id added."""
        rows = self.rows(table, "id", "name")
        names = {row["id"]: row["name"] for row in rows if row["name"]}
        for key in (name_key, words_key) if table == "LanguageTable" else (name_key,):
            uses = Counter(map(key, names.values()))
            names = {own: name if uses[key(name)] == 1 else f"{name} ({own})" for own, name in names.items()}
        return names

    def codes(self) -> dict[str, str]:
        """Each language's Glottocode and ISO code, by id."""
        rows = self.rows("LanguageTable", "id", "glottocode", "iso639P3code")
        return {row["id"]: f"{row['glottocode'] or ''} {row['iso639P3code'] or ''}" for row in rows}


def is_cldf(source: Location) -> bool:
    return source.is_folder() or source.suffix == ".json"


@contextmanager
def opened(source: Location, kind: str) -> Iterator[Dataset]:
    folder = source if source.is_folder() else source.parent
    found = [name for name in folder.files() if name.endswith("metadata.json")] if folder == source else [source.name]
    found = [name for name in found if name.startswith("cldf/")] or found
    found = found or [name for name in folder.files() if name.removeprefix("cldf/") in MAIN_TABLES]
    if len(found) != 1:
        raise InputError(f"{source}: holds {len(found)} CLDF datasets. Name the one file to read.")
    with folder.local() as path, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unspecified column")  # they are read as text
        try:
            yield Dataset(_load(path / found[0]))
        except (ValueError, KeyError, OSError) as error:
            raise InputError(f"{source}: is not a readable CLDF {kind}: {error}") from None


def _load(file: Path) -> Any:
    import pycldf

    if file.name not in MAIN_TABLES:
        return pycldf.Dataset.from_metadata(file)
    dataset = pycldf.Dataset.from_data(file)
    for name, table in OTHER_TABLES.items():
        if file.with_name(name).exists():
            dataset.add_component(table)
    return dataset
