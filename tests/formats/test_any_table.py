"""Each reader of tables, given each way in which a table is saved; and what is too large to read."""

import csv
import io
import re
import zipfile

import openpyxl
import pandas as pd
import pytest

import phyloglot
from phyloglot.errors import InputError
from phyloglot.formats.corrections import read_corrections
from phyloglot.formats.features import read_features, read_groups
from phyloglot.formats.languages import read_languages
from phyloglot.formats.sources import read_sources
from phyloglot.formats.study_file import read_study
from phyloglot.formats.tables import read_table
from phyloglot.formats.trees import read_tree
from phyloglot.formats.wordlists import read_wordlist

NAMES = ["nan", "NA", "Hla'alua", '=A<b>&(c):"d', "阿美語"]
READERS = {
    "manifest": (
        [["path", "language", "speaker"], *([f"{n}.wav", name, "null"] for n, name in enumerate(NAMES))],
        lambda file: [(s.name, s.language, s.speaker) for s in read_sources(file)],
    ),
    "words": (
        [
            ["language", "concept", "form", "cogid"],
            *([n, "I", f, "1"] for n, f in zip(NAMES, ["na", "nan", "null", "ta", "ku"], strict=True)),
        ],
        lambda file: [(w.language, w.concept, w.form, w.sets) for w in read_wordlist(file).words],
    ),
    "features": (
        [["language", "f1", "f2"], *([name, str(n % 2), str(n // 3)] for n, name in enumerate(NAMES))],
        lambda file: (lambda table: (table.languages, table.states.tolist()))(read_features(file)),
    ),
    "groups": ([["feature", "group"], *(["f1", name] for name in NAMES)], lambda file: read_groups(file, ["f1"])),
    "languages": (
        [["name", "subgroup", "latitude", "longitude"], *([name, "null", "23.5", "121"] for name in NAMES)],
        lambda file: [(own.name, own.subgroup, own.coordinates) for own in read_languages(file)],
    ),
    "corrections": (
        [["recording", "start", "end", "language"], *(["a.ts", "5", "7.5", name] for name in NAMES)],
        lambda file: [(c.start, c.end, c.language) for c in read_corrections(file.parent, ["a.ts"])],
    ),
}


def text(rows, delimiter=",", ending="\n"):
    csv.writer(buffer := io.StringIO(), delimiter=delimiter, lineterminator=ending).writerows(rows)
    return buffer.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    book.active.append(["Collected in 2019"])
    sheet = book.create_sheet("Data")
    for row in rows:
        sheet.append(row)
    for cell in (cell for row in sheet.iter_rows() for cell in row):
        cell.data_type = "s"
    sheet["XFD1048576"].number_format = "0.0"
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


FORMS = {
    "semicolons": lambda rows: text(rows, ";"),
    "Excel's Unicode text": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "a byte-order mark": lambda rows: text(rows, ",", "\r\n").encode("utf-8-sig"),
    "a title and empty rows": lambda rows: "Survey, 2019\n\n" + text(rows).replace("\n", "\n,,\n"),
    "spaces": lambda rows: text([[f" {cell} " for cell in row] for row in rows]),
    "capitals": lambda rows: text([[cell.upper() for cell in rows[0]], *rows[1:]]),
    "a further column": lambda rows: text([[*rows[0], "Notes"], *([*row, "checked"] for row in rows[1:])]),
    "full-width digits": lambda rows: text(
        [
            [c.translate({n: n + 0xFEE0 for n in range(46, 58)}) if re.fullmatch(r"[\d.]+", c) else c for c in r]
            for r in rows
        ]
    ),
    "a code fence": lambda rows: f"```csv\n{text(rows)}```\n",
    "xlsx": workbook,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("reader", READERS)
def test_a_table_as_it_is_saved_equals_the_clean_one(saved, reader, form):
    rows, read = READERS[reader]
    clean = read(saved(text(rows), "clean/corrections.csv"))
    assert all(repr(name) in repr(clean) for name in NAMES)
    assert read(saved(FORMS[form](rows), f"saved/corrections.{'xlsx' if form == 'xlsx' else 'csv'}")) == clean


def test_names_come_back_from_data_frames_unchanged(tmp_path):
    frame = pd.DataFrame({"f1": [0, 0, 1, 1, 1, 1], "f2": [0, 1, None, 1, 0, 0], "f3": True}, [*NAMES, "007"])
    result = phyloglot.tree(frame, tmp_path, 10, multiscale=False)
    distances = result.tables["distances"]
    assert set(distances.index) == set(distances.columns) == result.trees["nj"].languages == set(frame.index)
    assert distances.loc["Hla'alua", "nan"] == 0.5 and set(result.tables["delta"].language) == set(frame.index)


def altered(old, new):
    source = zipfile.ZipFile(io.BytesIO(workbook([["a", "b"], ["1", "2"]])))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("read", "name", "content", "message"),
    [
        (read_tree, "t.nwk", "(" * 10**5 + "a" + ",b)" * 10**5, "nested over 400 deep"),
        (read_study, "s.yaml", "a: " + "[" * 5000 + "]" * 5000, "nested over 20 deep"),
        (
            read_study,
            "s.yaml",
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)),
            "50,000",
        ),
        (read_study, "s.yaml", "#" * 10**6 + "\n", "over 1 MB"),
        (read_table, "t.csv", "a," * 20_000 + "b\n" + "1,2\n" * 20_000, "cells"),
        (
            read_table,
            "t.xlsx",
            altered(b"</sheetData>", b'</sheetData><mergeCells><mergeCell ref="A1:XFD999999"/></mergeCells>'),
            "merged",
        ),
        (read_table, "t.xlsx", altered(b"</sheetData>", b""), "damaged"),
        (read_table, "t.xls", b"\xd0\xcf\x11\xe0" + bytes(99), "save it as .xlsx"),
        (read_wordlist, "w.csv", "language,concept,form\nA,x," + "ta" * 200, "row 2: has over 200 sounds"),
    ],
    ids=range(9),
)
def test_limits(saved, read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content, name))


def test_a_ladder_at_the_limit_is_read(saved):
    tree = read_tree(saved("(" * 399 + "a" + "".join(f",b{n})" for n in range(399)) + ";", "t.nwk"))
    assert len(tree.languages) == 400 and tree.newick().count("(") == 399
