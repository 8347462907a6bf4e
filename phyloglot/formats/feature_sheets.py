"""Feature tables with a language in each row, or in each column."""

import re
from collections.abc import Collection, Sequence
from statistics import median_low
from typing import Literal

import numpy as np

from phyloglot.errors import InputError
from phyloglot.formats.feature_states import Cells, folded
from phyloglot.formats.languages import name_key, words_key
from phyloglot.formats.tables import Table, header_key

Orientation = Literal["rows", "columns"]
LANGUAGE_HEADERS = (
    *("language", "languages", "languagename", "doculect", "variety"),
    *("dialect", "taxon", "taxa", "lang", "languageid"),
)
FEATURE_HEADERS = ("feature", "features", "featureid", "parameter", "character")
CODE_HEADERS = ("glottocode", "iso", "isocode", "iso6393", "iso639p3code")
# Counted as features, these would bring the known classification or the map into the tree.
DESCRIPTIONS = {
    *LANGUAGE_HEADERS,
    *CODE_HEADERS,
    *("name", "id", "no", "code", "abbreviation", "glottolog", "family", "branch", "subgroup", "group", "genus"),
    *("stock", "clade", "classification", "lineage", "region", "area", "macroarea", "country", "countries"),
    *("province", "latitude", "longitude", "lat", "lon", "lng", "altitude", "elevation", "speakers", "population"),
    *("endangerment", "author", "coder", "coders", "contributor", "category", "description", "total", "sum"),
    *("note", "notes", "comment", "comments", "remarks", "source", "sources", "reference", "references"),
}
# The same in several words, such as Wals_code, Subgroup 2 or Number of speakers.
DESCRIBING_PHRASE = re.compile(
    r"\w+ (code|id)|(language|family|other|alternative) (names?|family|group)"
    r"|(population|subgroup|subfamily|subbranch|latitude|longitude|glottocode)(\b.*|\d+)"
    r"|(\S+ ){0,2}speakers( ?(in )?[(\[\d].*)?"
)
# A year or a head count: 1990s, 1990-95, c. 200,000, 1.5 million. As 1.000 may be the state 1, it is neither.
QUANTITY = re.compile(
    r"(?!\d[.,]000$)(?:(?:ca?\.?|about|approx\.?|over|under|[~≈<>]) ?)?"
    r"(?:(?P<whole>(?!\d\.\d+$)[1-9]\d{0,2}(?:[,.'’\s]\d{3}){1,3}|\d{1,12})"
    r"(?:['’]?s|[+?]|\s?[-–]\s?\d[-\d,.]*| \(.*\))?"
    r"|(?P<units>\d{1,3})(?:[.,]\d+)? ?(?P<unit>k|thousand|million))"
)


def cells_of_sheet(table: Table, known_languages: Collection[str], languages_in: Orientation | None) -> Cells:
    """Language x feature, or its transpose where the header or the `known_languages` show it."""
    source, header = table.source, table.header
    keys = [header_key(cell) for cell in header]
    if "value" in keys and {"parameterid", *FEATURE_HEADERS} & set(keys):
        raise InputError(f"{source}: has one value a row, but no column `language`.")
    first = next((keys.index(key) for key in (*LANGUAGE_HEADERS, *FEATURE_HEADERS, "name") if key in keys), 0)
    for number, cells in table.rows:
        if not cells[first] and not any(header_key(cell) in ("total", "sum") for cell in cells):
            table.fault(number, f"has no name in column {first + 1}. Fill it in, or remove the row.")
        if unnamed := [place + 1 for place in range(first + 1, len(cells)) if cells[place] and not header[place]]:
            table.fault(number, f"column {unnamed[0]} has a value but no header. Name the column.")
    rows = [(number, cells) for number, cells in table.rows if header_key(cells[first]) not in ("total", "sum")]
    skipped = ["totals"] if len(rows) < len(table.rows) else []
    rows = [(number, cells) for number, cells in rows if cells[first]]
    places = [place for place, cell in enumerate(header) if cell and place != first]
    down, across = [cells[first] for _, cells in rows], [header[place] for place in places]
    described = _described_by_name(across)
    plain_across = [name for place, name in enumerate(across) if place not in described]
    if not (plain_across and rows):
        raise InputError(f"{source}: has no features")
    texts = np.array([[folded(cells[place]) for place in places] for _, cells in rows], object)
    lines = np.broadcast_to(np.array([number for number, _ in rows])[:, None], texts.shape)

    notes = []
    orientation = languages_in or _shown_orientation(keys[first], down, plain_across, known_languages)
    if not orientation:
        if _name_like(plain_across) > 0.8 and (_name_like(down) < 0.5 or len(down) > len(plain_across)):
            raise InputError(
                f"{source}: its columns, such as {plain_across[0]!r}, may be the languages. "
                "Set languages_in (--languages-in) to rows or columns."
            )
        notes.append(f"{source.label}: its rows are taken for the languages, such as: {', '.join(down[:3])}.")
    languages, features = down, across
    if orientation == "columns":  # then the describing columns are about the features
        skipped = [across[place] for place in sorted(described)] + skipped
        columns = [place for place in range(len(across)) if place not in described]
        languages, features, texts, lines = plain_across, down, texts[:, columns].T, lines[:, columns].T

    code_places = [place for place, name in enumerate(features) if header_key(name) in CODE_HEADERS]
    codes = {language: list(row[code_places]) for language, row in zip(languages, texts, strict=True)}
    described = _described_by_name(features)
    described |= _described_by_numbers(features, texts, described)
    if skipped := [features[place] for place in sorted(described)] + skipped:
        notes.insert(0, f"{source.label}: not read as features: {', '.join(skipped)}.")
    if not (kept := [place for place in range(len(features)) if place not in described]):
        raise InputError(f"{source}: has no features")
    return Cells(languages, [features[place] for place in kept], texts[:, kept], lines[:, kept], notes, codes)


def _shown_orientation(
    corner: str, down: Sequence[str], across: Sequence[str], known_languages: Collection[str]
) -> Orientation | None:
    known = {key(name) for name in known_languages for key in (name_key, words_key)}
    in_header, in_rows = (sum(name_key(n) in known or words_key(n) in known for n in names) for names in (across, down))
    if in_header > in_rows or corner in FEATURE_HEADERS:
        return "columns"
    return "rows" if in_rows > in_header or corner in LANGUAGE_HEADERS else None


def _name_like(names: Sequence[str]) -> float:
    return sum(bool(re.fullmatch(r"[^\W\d_][^\d?]{2,}", name)) and not name.islower() for name in names) / len(names)


def _described_by_name(names: Sequence[str]) -> set[int]:
    """The places of those that describe a language or a feature."""
    keys = [header_key(name) for name in names]
    # Beside Lat, Long is a place and not a vowel length.
    descriptions = DESCRIPTIONS | ({"long"} if "lat" in keys else set())
    return {
        place
        for place, name in enumerate(names)
        if keys[place] in descriptions or name == "#" or DESCRIBING_PHRASE.fullmatch(words_key(name))
    }


def _size(quantity: re.Match[str]) -> int:
    if quantity["whole"]:
        return int(re.sub(r"\D", "", quantity["whole"]))
    return int(quantity["units"]) * (10**6 if quantity["unit"] == "million" else 1000)


def _described_by_numbers(features: Sequence[str], texts: np.ndarray, described: Collection[int]) -> set[int]:
    """Years and head counts under any header: numbers from 100 up that dwarf the states of the usual feature."""
    sizes = {text: _size(found) for text in set(texts.flat) if (found := QUANTITY.fullmatch(text))}
    if max(sizes.values(), default=0) < 100:
        return set()
    numbers = {
        place: [sizes[text] for text in column if text in sizes]
        for place, column in enumerate(texts.T)
        if place not in described
    }
    usual = median_low([max(column, default=1) for column in numbers.values()] or [1])
    return {
        place
        for place, column in numbers.items()
        # The header alone does not tell, since `year` is also a concept with cognate classes.
        if column and median_low(column) >= (1000 if header_key(features[place]) == "year" else max(100, 20 * usual))
    }
