"""Features given one value a row: a CLDF StructureDataset, with or without its metadata."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from phyloglot.errors import InputError
from phyloglot.formats import cldf
from phyloglot.formats.feature_states import Cells, folded, state_of
from phyloglot.formats.marks import is_gap
from phyloglot.formats.tables import Table
from phyloglot.storage import Location

VALUE_COLUMNS = {
    "language": ("language_id", "language", "language_name", "doculect"),
    "feature": ("parameter_id", "feature_id", "feature", "parameter", "character"),
    "value": ("value",),
}
CODE_COLUMN = {"code": ("code_id",)}


class Value(NamedTuple):
    language: str
    feature: str
    text: str
    code: str
    line: int = 0


def has_one_value_a_row(table: Table) -> bool:
    return all(table.column(names) is not None for names in VALUE_COLUMNS.values())


def cells_of_values(table: Table) -> Cells:
    values = []
    for number, row in table.records(VALUE_COLUMNS | CODE_COLUMN):
        if not (row["language"] and row["feature"]):
            table.fault(number, "lacks its language or its feature. Fill it in, or remove the row.")
        values.append(Value(row["language"], row["feature"], folded(row["value"]), row["code"], number))
    return _cells(table.source, values, {}, {}, {})


def cells_of_dataset(source: Location) -> Cells:
    with cldf.opened(source, "structure dataset") as dataset:
        rows = dataset.rows("ValueTable", "languageReference", "parameterReference", "value", "codeReference")
        code_names = {str(row["id"]): str(row["name"] or "") for row in dataset.rows("CodeTable", "id", "name")}
        names, language_codes = dataset.names("LanguageTable"), dataset.codes()
    values = [
        Value(str(row["languageReference"]), str(row["parameterReference"]), folded(text), code)
        for row in rows
        for text in _listed(row["value"])
        for code in _listed(row["codeReference"])
    ]
    if not values:
        raise InputError(f"{source}: has no ValueTable with values")
    return _cells(source, values, code_names, names, language_codes)


def _listed(cell: object) -> list[str]:
    """A column that has a separator holds lists."""
    parts = cell if isinstance(cell, list) else [cell]
    return [str(part) for part in parts if part is not None] or [""]


def _cells(
    source: Location,
    values: Sequence[Value],
    code_names: Mapping[str, str],
    names: Mapping[str, str],
    language_codes: Mapping[str, str],
) -> Cells:
    by_feature = defaultdict(list)
    for value in values:
        by_feature[value.feature].append(value)
    rows = {language: row for row, language in enumerate(dict.fromkeys(value.language for value in values))}
    texts = np.full((len(rows), len(by_feature)), "", object)
    lines = np.zeros(texts.shape, int)
    several = 0
    for column, given in enumerate(by_feature.values()):
        spellings = _spellings(given, code_names)
        states = {text: state_of(text) for text in spellings.values()}
        found: dict[str, dict[str, str]] = defaultdict(dict)  # each language's states, each with a spelling
        for value in given:
            text = spellings[value.text, value.code]
            if states[text]:
                found[value.language][states[text]] = text
                lines[rows[value.language], column] = value.line
        for language, spelt in found.items():
            if len(spelt) == 1:
                [texts[rows[language], column]] = spelt.values()
            else:
                several += 1
    notes = [f"{source.label}: {several} cells with several values are read as missing."] if several else []
    codes = {names.get(language, language): language_codes.get(language, "").split() for language in rows}
    return Cells([names.get(language, language) for language in rows], list(by_feature), texts, lines, notes, codes)


def _spellings(values: Sequence[Value], code_names: Mapping[str, str]) -> dict[tuple[str, str], str]:
    """The state of each value and code of one feature. Where there is a code, the value only illustrates it."""
    pairs = {(value.text, value.code) for value in values}
    examples = defaultdict(set)
    for text, code in pairs:
        if code:
            examples[code].add(text)
    labels = _code_labels(examples, code_names)
    # A row that lacks its code may repeat a code's name, or a value that only one code has.
    meanings = defaultdict(set)
    for code, texts in examples.items():
        for text in {*texts, folded(code_names.get(code, ""))}:
            if not is_gap(text):
                meanings[text].add(labels[code])
    repeated = {text: min(meant) for text, meant in meanings.items() if len(meant) == 1}
    return {(text, code): labels[code] if code else repeated.get(text, text) for text, code in pairs}


def _code_labels(examples: Mapping[str, set[str]], code_names: Mapping[str, str]) -> dict[str, str]:
    """A spelling for each code. Codes that stand for numbers, or for yes and no, keep that meaning."""
    by_value = {code: min(texts) if len(texts) == 1 else "" for code, texts in examples.items()}
    by_name = {code: code_names.get(code, "") for code in examples}
    gaps = {
        code: ""
        for code, name in by_name.items()
        # In small letters, na and nan are words.
        if by_value[code] == "?" or code.endswith("-NA") or (name not in ("", "na", "nan") and is_gap(folded(name)))
    }
    codes = [code for code in examples if code not in gaps]
    for spellings in (by_value, by_name, {code: code for code in codes}):
        labels = {code: state_of(folded(spellings[code])) for code in codes}
        if all(label.isdecimal() for label in labels.values()) and len(set(labels.values())) == len(codes):
            return labels | gaps
    return {code: f"code {number}" for number, code in enumerate(sorted(codes))} | gaps
