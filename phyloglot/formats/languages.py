"""The languages table, and matching each file's language names to it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import pairwise

from rapidfuzz import fuzz, process

from phyloglot.errors import InputError, all_faults
from phyloglot.formats.marks import is_gap
from phyloglot.formats.tables import Table, header_key, narrow, read_table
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
LETTER = r"[^\W\d_]"


@dataclass(frozen=True)
class Language:
    name: str
    spellings: frozenset[str] = frozenset()
    codes: frozenset[str] = frozenset()
    subgroup: str = ""
    coordinates: tuple[float, float] | None = None
    region: str = ""


@lru_cache(2**16)
def name_key(name: str) -> str:
    """What stays of a name without letter case, spacing or the shape of its apostrophes."""
    plain = re.sub("[’‘ʼʻ`´]", "'", unicodedata.normalize("NFC", narrow(name)).casefold())
    return re.sub(r"[\s_]+", " ", plain).strip()


@lru_cache(2**16)
def words_key(name: str) -> str:
    """A language's name as its words, so that BurmishAchang is Burmish-Achang, and Amis. is Amis.

    Spaces between words count, since Ba Na is not Bana. So do apostrophes, clicks and the marks among digits.
    """
    spaced = "".join(f" {b}" if a.islower() and b.isupper() else b for a, b in pairwise(f" {name}"))
    unhyphenated = re.sub(rf"(?<={LETTER})[-‐–](?={LETTER})", " ", name_key(spaced))
    return re.sub(rf"(?<={LETTER}{LETTER})[.。](?= |$)", "", unhyphenated)


def repeated(names: Sequence[str]) -> list[list[int]]:
    """The places of the names that spell one language, for each language that has several."""
    found = set()
    for key in (name_key, words_key):
        places = defaultdict(list)
        for place, name in enumerate(names):
            places[key(name)].append(place)
        found |= {tuple(same) for same in places.values() if len(same) > 1}
    return sorted(map(list, found))


def read_languages(source: Location) -> list[Language]:
    with all_faults() as faults:
        return _languages(read_table(source, NAME, faults=faults))


def _languages(table: Table) -> list[Language]:
    keys = [header_key(cell) for cell in table.header]
    spellings = [place for place, key in enumerate(keys) if SPELLING_COLUMN.fullmatch(key)]
    codes = [place for place, key in enumerate(keys) if key in map(header_key, CODE_COLUMNS)]
    languages: dict[str, Language] = {}
    for (number, record), (_, cells) in zip(table.records(NAME | DETAILS), table.rows, strict=True):
        name, place = record["name"], (record["latitude"], record["longitude"])
        if not name or name_key(name) in languages:
            table.fault(
                number, f"{name!r} is listed twice. Keep one row." if name else "the name is empty. Fill it in."
            )
        try:
            coordinates = _coordinates(*place)
        except ValueError:
            coordinates = None
            table.fault(number, f"{place} is not a latitude and longitude in degrees. Write them as 23.5 and 121.4.")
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
    if all(text == "-" or is_gap(text) for text in (latitude, longitude)):
        return None
    north, east = (float(narrow(text).replace(",", ".").replace("−", "-")) for text in (latitude, longitude))
    if not (abs(north) <= 90 and abs(east) <= 360):
        raise ValueError
    return north, east


@dataclass
class Roster:
    """Gives every language one name across the files of a study, and keeps notes on how."""

    table: Sequence[Language] = ()
    notes: list[str] = field(default_factory=list)
    respelt: list[str] = field(default_factory=list)  # notes on mere letter case, spacing and apostrophes
    _unlisted: dict[str, str] = field(default_factory=dict)  # by `name_key`
    _unlisted_by_words: dict[str, str] = field(default_factory=dict)
    _codes_in_files: dict[str, frozenset[str]] = field(default_factory=dict)

    def match(
        self,
        source: Location,
        names: Iterable[str],
        codes: Mapping[str, Sequence[str]] | None = None,
        merge: bool = False,
        stored: bool = False,
    ) -> dict[str, str]:
        """Matches by name, then by another spelling, then by a code that is unique on both sides.

        Two spellings of one language in a file are an error, unless `merge` says that they only label things.
        Languages that a `stored` result tells apart, such as Amis and Amis., stay apart.
        """
        names, codes = list(dict.fromkeys(names)), codes or {}
        alike = Counter({name_key(name): words_key(name) for name in names}.values())
        exact = {name for name in names if stored and alike[words_key(name)] > 1}
        matched = {name: found for name in names if (found := self._by_spelling(source, name, name in exact))}
        by_code = self._by_code(names, codes, matched, merge)
        matched |= by_code
        unlisted = [name for name in names if name not in matched]
        if unlisted and self.table:
            free = sorted({language.name for language in self.table} - set(matched.values()))
            listed = ", ".join(name + hint(name, free) for name in unlisted)
            self.notes.append(f"{source.label}: not in the languages table, and kept under their own names: {listed}.")
        for name in sorted(unlisted, key=lambda name: name.endswith(".")):  # a stray full stop is not passed on
            first = self._unlisted_by_words.setdefault(words_key(name), self._unlisted.get(name_key(name), name))
            self._unlisted.setdefault(name_key(name), name if name in exact else first)
        matched |= {name: self._unlisted[name_key(name)] for name in unlisted}

        first_spelling: dict[str, str] = {}
        with all_faults() as faults:
            for name, language in matched.items():
                other = first_spelling.setdefault(language, name)
                if not (merge or other == name or repeated([other, name])):
                    faults.append(f"{source}: {other!r} and {name!r} are both {language}. Keep one, or rename one.")
                if name_key(name) != name_key(language):
                    how = "its code" if name in by_code else "another spelling"
                    self.notes.append(f"{source.label}: {name} is read as {language}, by {how}.")
                elif name != language:
                    self.respelt.append(f"{source.label}: {name} is read as {language}.")
                if given := _keys(codes.get(name, ())):
                    self._codes_in_files.setdefault(language, given)
        return matched

    def _by_code(
        self, names: Sequence[str], codes: Mapping[str, Sequence[str]], matched: Mapping[str, str], merge: bool
    ) -> dict[str, str]:
        """Matches for the names that are not `matched` yet. A name may itself be a code."""
        own_codes = {name: _keys([name, *codes.get(name, ())]) for name in names}
        uses = Counter(code for _, code in {(name_key(name), code) for name in names for code in own_codes[name]})
        found, taken = {}, set(matched.values())
        for name in names:
            owners = [self._index["code", code] for code in own_codes[name] if uses[code] == 1]
            unique = {owner[0] for owner in owners if len(owner) == 1}
            if name not in matched and len(unique) == 1 and (merge or not unique & taken):
                found[name] = unique.pop()
                taken.add(found[name])
        return found

    def language(self, name: str) -> Language:
        """What is known of a matched language. Where the table gives no codes, those of its files serve."""
        listed = self._by_name.get(name) or Language(name)
        return replace(listed, codes=listed.codes or self._codes_in_files.get(name, frozenset()))

    @cached_property
    def _by_name(self) -> dict[str, Language]:
        return {language.name: language for language in self.table}

    @cached_property
    def _index(self) -> dict[tuple[str, str], list[str]]:
        index = defaultdict(list)
        for own in self.table:
            for kind, keys in (("name", [name_key(own.name)]), ("spelling", own.spellings), ("code", own.codes)):
                for key in keys:
                    index[kind, key].append(own.name)
            for key in {words_key(spelling) for spelling in (own.name, *own.spellings)}:
                index["words", key].append(own.name)
        return index

    @property
    def met(self) -> list[str]:
        """The names in the files so far that the table lacks."""
        return list(dict.fromkeys(self._unlisted.values()))

    def known(self, names: Iterable[str]) -> list[str]:
        """Names that the user typed, as the files' languages are called."""
        return [
            self._by_spelling("the outgroup", name)
            or self._unlisted.get(name_key(name))
            or self._unlisted_by_words.get(words_key(name), name)
            for name in names
        ]

    def places(self, studied: Collection[str]) -> dict[str, tuple[float, float]]:
        return dict(
            sorted((own.name, own.coordinates) for own in self.table if own.coordinates and own.name in studied)
        )

    def _by_spelling(self, source: object, name: str, exact: bool = False) -> str | None:
        found = self._index["name", name_key(name)] or self._index["spelling", name_key(name)]
        if len(found) > 1:
            raise InputError(f"{source}: the languages table gives {name!r} as a spelling of {' and '.join(found)}")
        if not (found or exact):
            found = self._index["words", words_key(name)]
        return found[0] if len(found) == 1 else None


def hint(name: str, names: Sequence[str]) -> str:
    nearest = process.extractOne(name, names, scorer=fuzz.ratio, processor=name_key, score_cutoff=70)
    return f" (nearest: {nearest[0]})" if nearest else ""
