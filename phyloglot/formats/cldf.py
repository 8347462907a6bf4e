"""CLDF datasets."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from phyloglot.errors import InputError
from phyloglot.formats.languages import name_key
from phyloglot.storage import Location

Row = dict[str, Any]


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
        uses = Counter(name_key(row["name"] or "") for row in rows)
        return {
            row["id"]: row["name"] if uses[name_key(row["name"])] == 1 else f"{row['name']} ({row['id']})"
            for row in rows
            if row["name"]
        }

    def codes(self) -> dict[str, str]:
        """Each language's Glottocode and ISO code, by id."""
        rows = self.rows("LanguageTable", "id", "glottocode", "iso639P3code")
        return {row["id"]: f"{row['glottocode'] or ''} {row['iso639P3code'] or ''}" for row in rows}


def is_cldf(source: Location) -> bool:
    return source.is_folder() or source.suffix == ".json"


@contextmanager
def opened(source: Location, kind: str) -> Iterator[Dataset]:
    import pycldf

    folder = source if source.is_folder() else source.parent
    found = [name for name in folder.files() if name.endswith("metadata.json")] if folder == source else [source.name]
    found = [name for name in found if name.startswith("cldf/")] or found
    if len(found) != 1:
        raise InputError(f"{source}: holds {len(found)} CLDF metadata files. Name the one file to read.")
    with folder.local() as path:
        try:
            yield Dataset(pycldf.Dataset.from_metadata(path / found[0]))
        except (ValueError, KeyError, OSError) as error:
            raise InputError(f"{source}: is not a readable CLDF {kind}: {error}") from None
