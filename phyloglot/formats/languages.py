"""The languages table, and matching each file's language names to it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rapidfuzz import fuzz, process

from phyloglot.errors import InputError
from phyloglot.formats.tables import header_key, read_table
from phyloglot.storage import Location

NAME = {"name": ("name", "language", "language_name", "doculect")}
DETAILS = {
    "subgroup": ("subgroup",),
    "region": ("region",),
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "long"),
}
CODE_COLUMNS = ("glottocode", "glottolog", "iso639_3", "iso639p3code", "iso_code", "iso", "code")
# Such as other_names, paper_name and aliases, but not family_name.
SPELLING_COLUMN = re.compile(r"(?!family|subgroup|region|group|branch).*(names?|spellings?|alias|aliases)")


@dataclass(frozen=True)
class Language:
    name: str
    spellings: frozenset[str] = frozenset()
    codes: frozenset[str] = frozenset()
    subgroup: str = ""
    coordinates: tuple[float, float] | None = None
    region: str = ""


def name_key(name: str) -> str:
    """What stays of a name without letter case, spacing or the shape of its apostrophes."""
    plain = re.sub("[’‘ʼʻ`´]", "'", unicodedata.normalize("NFC", name).casefold())
    return re.sub(r"[\s_]+", " ", plain).strip()


def read_languages(source: Location) -> list[Language]:
    table = read_table(source, NAME)
    keys = [header_key(cell) for cell in table.header]
    spellings = [place for place, key in enumerate(keys) if SPELLING_COLUMN.fullmatch(key)]
    codes = [place for place, key in enumerate(keys) if key in map(header_key, CODE_COLUMNS)]
    languages: dict[str, Language] = {}
    for (number, record), (_, cells) in zip(table.records(NAME | DETAILS), table.rows, strict=True):
        name, place = record["name"], (record["latitude"], record["longitude"])
        if not name or name_key(name) in languages:
            raise table.error(number, f"{name!r} is listed twice" if name else "the name is empty")
        try:
            coordinates = _coordinates(*place)
        except ValueError:
            raise table.error(number, f"{place} is not a latitude and longitude in degrees") from None
        languages[name_key(name)] = Language(
            name,
            _keys(cells[i] for i in spellings),
            _keys(cells[i] for i in codes),
            record["subgroup"],
            coordinates,
            record["region"],
        )
    return list(languages.values())


def _keys(cells: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, (name_key(part) for cell in cells for part in re.split("[;,|]", cell))))


def _coordinates(latitude: str, longitude: str) -> tuple[float, float] | None:
    if {latitude, longitude} <= {"", "?", "NA", "N/A", "-"}:
        return None
    north, east = (float(text.replace(",", ".").replace("−", "-")) for text in (latitude, longitude))
    if not (abs(north) <= 90 and abs(east) <= 360):
        raise ValueError
    return north, east


@dataclass
class Roster:
    """Gives every language one name across the files of a study, and keeps notes on how."""

    table: Sequence[Language] = ()
    notes: list[str] = field(default_factory=list)
    _unlisted: dict[str, str] = field(default_factory=dict)

    def match(
        self,
        source: Location,
        names: Iterable[str],
        codes: Mapping[str, Sequence[str]] | None = None,
        merge: bool = False,
    ) -> dict[str, str]:
        """Matches by name, then by another spelling, then by a code that is unique on both sides.

        Two spellings of one language in a file are an error, unless `merge` says that they only label things.
        """
        names = list(dict.fromkeys(names))
        matched = {name: found for name in names if (found := self._by_spelling(source, name))}
        own_codes = {name: _keys([name, *(codes or {}).get(name, ())]) for name in names}
        uses = Counter(code for _, code in {(name_key(name), c) for name in names for c in own_codes[name]})
        for name in (name for name in names if name not in matched):
            owners = ([lang.name for lang in self.table if code in lang.codes] for code in own_codes[name])
            unique = {
                owner[0] for code, owner in zip(own_codes[name], owners, strict=True) if uses[code] == 1 == len(owner)
            }
            if len(unique) == 1 and (merge or not unique & set(matched.values())):
                matched[name] = unique.pop()
        first_spelling: dict[str, str] = {}
        for name, language in matched.items():
            other = first_spelling.setdefault(language, name)
            if name_key(other) != name_key(name) and not merge:
                raise InputError(f"{source}: {other!r} and {name!r} are both {language}. Keep one, or rename one.")
            if name_key(name) != name_key(language):
                self.notes.append(f"{source.name}: {name} is read as {language}.")
        unlisted = [name for name in names if name not in matched]
        if unlisted and self.table:
            listed = ", ".join(name + self._hint(name) for name in unlisted)
            self.notes.append(f"{source.name}: not in the languages table, and kept under their own names: {listed}.")
        return matched | {name: self._unlisted.setdefault(name_key(name), name) for name in unlisted}

    @property
    def met(self) -> list[str]:
        """The names in the files so far that the table lacks."""
        return list(self._unlisted.values())

    def known(self, names: Iterable[str]) -> list[str]:
        """Names that the user typed, as the files' languages are called."""
        return [self._by_spelling("the outgroup", n) or self._unlisted.get(name_key(n), n) for n in names]

    def places(self, studied: Collection[str]) -> dict[str, tuple[float, float]]:
        return dict(
            sorted((own.name, own.coordinates) for own in self.table if own.coordinates and own.name in studied)
        )

    def _by_spelling(self, source: object, name: str) -> str | None:
        key = name_key(name)
        found = [language.name for language in self.table if name_key(language.name) == key]
        found = found or [language.name for language in self.table if key in language.spellings]
        if len(found) > 1:
            raise InputError(f"{source}: the languages table gives {name!r} as a spelling of {' and '.join(found)}")
        return found[0] if found else None

    def _hint(self, name: str) -> str:
        names = [language.name for language in self.table]
        nearest = process.extractOne(name, names, scorer=fuzz.ratio, processor=name_key, score_cutoff=80)
        return f" (nearest: {nearest[0]})" if nearest else ""
