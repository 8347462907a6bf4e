import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phyloglot.errors import InputError
from phyloglot.formats.tables import read_table, to_csv
from phyloglot.storage import Location

CLEAN = "language,a,b\nnan,1,0\n阿美語,0,?\nHla'alua,1,1\n"
CELLS = [line.split(",") for line in CLEAN.splitlines()]


def cells(table):
    return [table.header, *(row for _, row in table.rows)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "My survey\n\n" + CLEAN.replace("\n", "\n,,\n"),
        "Survey, second round\n" + CLEAN,
        "# a comment, with, commas\n" + CLEAN,
        CLEAN.replace(",", " , "),
    ],
)
def test_a_table_as_people_save_it(saved, content):
    assert cells(read_table(saved(content), corners=["language"])) == CELLS


def test_faults_name_their_row(saved):
    with pytest.raises(InputError, match="row 5: has 4 cells"):
        read_table(saved(CLEAN + "Thao,1,0,1\n"))
    with pytest.raises(InputError, match="line 2: this is not UTF-8"):
        read_table(saved("language,a\nfrançais,1\n".encode("cp1252")))
    with pytest.raises(InputError, match="quotation mark"):
        read_table(saved(CLEAN.replace("nan", '"nan')))


def test_a_quote_in_tsv_is_a_letter(saved):
    assert cells(read_table(saved('id\tform\n1\t"aba\n2\tk"a\n')))[1:] == [["1", '"aba'], ["2", 'k"a']]


def test_workbook(tmp_path):
    book, path = openpyxl.Workbook(), Location.of(tmp_path / "words.xlsx")
    book.active.append(["About this list"])
    sheet = book.create_sheet("Words")
    for row in (["Language", "Form"], ["Amis", "ina"], [None, 5]):
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    sheet["B2"].quotePrefix = True
    book.save(path.uri)
    required = {"form": ["form"]}
    assert cells(read_table(path, required))[1:] == [["Amis", "'ina"], ["Amis", "5"]]
    sheet["B3"] = datetime.date(2020, 3, 1)
    book.save(path.uri)
    with pytest.raises(InputError, match="B3: Excel turned this into a date"):
        read_table(path, required)


@given(st.lists(st.text("=+-@'\",;a(. 語", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5))
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, rows, texts):
    location = Location.of(tmp_path_factory.mktemp("csv") / "t.csv")
    location.write(to_csv(["text", "n"], ([text, 1] for text in texts)))
    assert [row[0] for _, row in read_table(location, {"text": ["text"]}).rows] == texts
    assert not any(row["text"].startswith(("=", "@")) for row in rows(location))


def test_a_quoted_line_break_stays_in_its_cell_of_a_tsv(saved):
    text = 'language\tform\tnote\nAmis\t"lima\nrima"\t"a\n\nb"\nBunun\tima\t"stressed\nTsou\tk"\tx\n'
    assert read_table(saved(text, "words.tsv")).rows == [
        (2, ["Amis", "lima\nrima", "a\n\nb"]),
        (6, ["Bunun", "ima", '"stressed']),
        (7, ["Tsou", 'k"', "x"]),
    ]
