import numpy as np
import pycldf
import pytest

from phyloglot.analysis.evidence import Features
from phyloglot.errors import InputError
from phyloglot.formats.features import read_features, read_groups
from phyloglot.formats.kinds import any_table, is_wordlist
from phyloglot.storage import Location

EXPECTED = [[0, 1 / 2, 2 / 3], [1 / 2, 0, 1], [2 / 3, 1, 0]]


@pytest.mark.parametrize(
    "content",
    [
        "language,f,g,order\nA,1,0,SOV\nB,1,?,VSO\nC,0,0,SVO\n",
        "language,f,g,order\nC,no,No,3\nA,YES,no,1\nB,yes,NA,2\n",
        ",f,g,order\nA,+,-,SOV\nB,+,,VSO\nC,-,-,SVO\n",
        "f,g,order\nA,TRUE,FALSE,SOV\nB,TRUE,NA,VSO\nC,FALSE,FALSE,SVO\n",
        "ID,Language,Glottocode,f,g,order\n1,A,a,1,0,SOV\n2,B,b,1,?,VSO\n3,C,c,0,0,SVO\n",
        "No.,Variety,Branch,Lat,Long,f,g,order\n1,A,x,1,2,1,0,SOV\n2,B,x,3,4,1,unknown,VSO\n3,C,y,5,6,0,0,SVO\n,Total,,,,2,0,3\n",
        "Category,Feature,A,B,C\nx,f,1,1,0\nx,g,0,#DIV/0!,0\ny,order,SOV,VSO,SVO\n",
        "language,f,g,order\nA,yes,no,yes\nB,yes,?,no\nC,no,no,both\n",
        "order,case,f\nA,OSV,tri,1\nB,VSO,,1\nC,SVO,tri,0\n",
        "language,f,g,order\nA,Y,N,SOV\nB,yes,?,VSO\nC,n,No,SVO\n",
        "language,f,g,gender\nA,T,F,M\nB,TRUE,,F\nC,F,FALSE,N\n",
        "language,f,g,gender\nA,Y,F,M\nB,Y,,F\nC,N,F,N\n",
        "language,f,g,order\nA,present,absent,SOV\nB,1,?,VSO\nC,absent,0,SVO\n",
        "language,feature,value\nA,f,1\nB,f,yes\nC,f,0\nA,g,0\nC,g,0\nA,o,SOV\nB,o,VSO\nC,o,SVO\n",
        "language,f,g,order\nA,yes.,none.,SOV\nB,yes,n.a.,VSO\nC,no,none,SVO\n",
        "feature,A,B,C\nf,1,1,0\ng,0,?,0\norder,SOV,VSO,SVO\n",
    ],
)
def test_states_are_categories_however_written(saved, content):
    np.testing.assert_allclose(Features.of(read_features(saved(content))).distances, EXPECTED)


def test_known_names_show_a_transposed_table(saved):
    assert read_features(saved(",A,B,C\nf,1,1,0\ng,0,1,0\n"), ["a", "b"]).languages == ["A", "B", "C"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("language,f,g\nA,1,0\na,0,1\n", "'a' appears twice"),
        ("language,f,f\nA,1,0\nB,0,1\n", "'f' appears twice"),
        ("language,f,g\nA,1,-\nB,0,1\n", "absent or unknown"),
        ("language,p,t\nA,+,\nB,+,+\n", "write 0 for absent"),
        ("language,p,t\nA,1,0\nB,1?,1\n", "B has '1\\?' for p"),
        ("language,p,t\nA,1,0,Li 2004,p. 3\nB,1,1,Li 2001,p. 4\n", "row 2: has 5 cells"),
        (",Amis,Thao,Tsou\nGB020,1,0,1\nGB021,0,0,1\n", "Set languages_in"),
        ("language,f,g\nA,yes,-\nB,no,no\n", "absent or unknown"),
        ("language,f,g\nA,0.25,1\nB,0,1\n", "states are categories"),
        ("Society,Parameter_ID,Value\nA,f,1\n", "one value a row"),
        ("language,f,g\nA,5e-05,1\nB,0,1\n", "states are categories"),
        ("language,f,g\nA,51%,1\nB,7%,0\n", "states are categories"),
        ("language,f,g\nA,Y,-\nB,N,N\n", "absent or unknown"),
        ("language,f,g\nOldNorse,1,0\nOld_Norse,0,1\n", "rows 2 and 3: the language .* appears twice"),
    ],
)
def test_faults(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_features(saved(content))


def test_groups_overlap(saved):
    groups, [note] = read_groups(saved("feature,group\nf,x\nf,y\nG,X\nh,z\n"), ["f", "g"])
    assert groups == {"x": [0, 1], "y": [0]} and note.endswith("not in its feature table: h.")


@pytest.mark.parametrize(
    "matrix",
    [
        "format missing=?; matrix\nA 100\n'B' 1?1\nC 0 0 2\n;end;",
        "FORMAT INTERLEAVE GAP=-; MATRIX\nA 1 [Thèse]\nB 1\nC 0\n\nA 00\nB -1\nC 02\nend;",
        "format matchchar=.; matrix\nA\n10\n0\nB .{01}1\nC 0.2;\nend;",
    ],
)
def test_nexus_as_it_is_written(saved, matrix):
    text = f"Cite this; begin data;\n#NEXUS\nbegin data; title 'continuous matrix'; dimensions ntax=3 nchar=3; {matrix}"
    np.testing.assert_allclose(Features.of(read_features(saved(text.encode("latin-1"), "t.nex"))).distances, EXPECTED)
    with pytest.raises(InputError, match="NTAX is 4"):
        read_features(saved(text.replace("ntax=3", "ntax=4"), "t.nex"))


def test_cldf_agrees_with_its_own_table(shared, rows):
    folder = shared / "typology/cldf_formosan_grambank"
    table, names = read_features(Location.of(folder)), {r["ID"]: r["Name"] for r in rows(folder / "languages.csv")}
    coded = [row for row in rows(folder / "values.csv") if row["Value"] not in ("", "?")]
    assert (table.states >= 0).sum() == len(coded) and table.states.shape == (15, 195)
    for row in coded:
        assert table.states[
            table.languages.index(names[row["Language_ID"]]), table.features.index(row["Parameter_ID"])
        ] == int(row["Value"])


@pytest.mark.parametrize("gap", ["NA", "NaN", "NULL", "n.a.", "N/A", "#N/A", "<NA>", "n.d.", "XXX", ".", "no data"])
def test_a_gap_is_no_state(saved, gap):
    table = read_features(saved(f"language,f,order\nA,1,SOV\nB,{gap},{gap}\nC,0,VSO\n"))
    assert (table.states < 0).tolist() == [[False, False], [True, True], [False, False]]


@pytest.mark.parametrize("transposed", [False, True])
def test_what_describes_a_language_is_set_aside_and_listed(saved, transposed):
    grid = [
        ["language", "Population (2010)", "Year", "Wals_code", "Subgroup", "Glottocode", "Recorded", "f", "g", "h"],
        ["A", "900", "1987", "aaa", "1", "aaaa1234", "2003", "1", "0", "2"],
        ["B", "41000", "2015", "bbb", "1", "bbbb1234", "2004", "1", "1", "1"],
        ["C", "12", "1987", "ccc", "2", "cccc1234", "2004", "0", "1", "1"],
    ]
    if transposed:
        grid = [["feature", "A", "B", "C"], *list(zip(*grid, strict=True))[1:]]
    table = read_features(saved("\n".join(map(",".join, grid))))
    assert table.features == ["f", "g", "h"] and table.states.tolist() == [[1, 0, 2], [1, 1, 1], [0, 1, 1]]
    assert table.notes == [
        "table.csv: not read as features: Population (2010), Year, Wals_code, Subgroup, Glottocode, Recorded."
    ]
    assert table.codes["B"] == ["bbbb1234"]


def test_cognate_classes_with_running_numbers_are_features(saved):
    table = read_features(saved("language,hand,year,eye\nA,1,140,260\nB,2,141,260\nC,1,141,261\n"))
    assert table.features == ["hand", "year", "eye"]


def structure_dataset(folder, values, codes=(), value_column="Value"):
    dataset = pycldf.StructureDataset.in_dir(folder)
    dataset.add_component("CodeTable")
    dataset["ValueTable", "Value"].name = value_column
    columns = ("ID", "Language_ID", "Parameter_ID", value_column, "Code_ID")
    dataset.write(
        ValueTable=[dict(zip(columns, (str(n), *row), strict=True)) for n, row in enumerate(values)],
        CodeTable=[{"ID": code, "Parameter_ID": code[0], "Name": name} for code, name in codes],
    )
    return Location.of(folder)


@pytest.mark.parametrize("form", ["metadata", "a column renamed", "no metadata"])
def test_in_cldf_the_code_is_the_state(tmp_path, form):
    values = [("A", "n", "mo", "nm"), ("B", "n", "na", "nm"), ("C", "n", "mo", "nk"), ("D", "n", "nasal", None)]
    values += [("A", "p", "ku", "py"), ("B", "p", None, "pn"), ("C", "p", "x", "pu"), ("D", "p", "?", None)]
    codes = [("nm", "nasal"), ("nk", "stop"), ("py", "present"), ("pn", "absent"), ("pu", "Missing data")]
    source = structure_dataset(tmp_path, values, codes, "State" if form == "a column renamed" else "Value")
    if form == "no metadata":
        (tmp_path / "StructureDataset-metadata.json").unlink()
    negator, plural = read_features(source).states.T.tolist()
    assert negator[0] == negator[1] == negator[3] != negator[2] and min(negator) >= 0
    assert plural == [1, 0, -1, -1]
    assert not is_wordlist(source, any_table(source))


def test_a_value_table_alone_is_no_word_list(saved):
    rows = [f"{n},L{n},f,{'ma' * n},f-{n % 2}" for n in range(1, 13)]
    source = saved("\n".join(["ID,Language_ID,Parameter_ID,Value,Code_ID", *rows]), "values.csv")
    assert not is_wordlist(source, any_table(source))
    states = read_features(source).states.ravel().tolist()
    assert states == states[:2] * 6 and states[0] != states[1]


def test_measurements_in_cldf_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"B has '0\.75' for f, but states are categories"):
        read_features(structure_dataset(tmp_path, [("A", "f", "1", None), ("B", "f", "0.75", None)]))


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Speakers (2010)", ("few", "many", "few")),
        ("Size", ("200,000", "1,500", "c. 30 000")),
        ("Size", ("2 million", "1.5 million", "20k")),
        ("Year", ("1990s", "1980s", "1990-95")),
    ],
)
def test_years_and_head_counts_as_people_write_them(saved, header, cells):
    rows = "".join(f'{name},"{cell}",1.000,{name}\n' for name, cell in zip("ABC", cells, strict=True))
    table = read_features(saved(f"language,{header},f,Speakers mark gender\n{rows}"))
    assert table.features == ["f", "Speakers mark gender"]
