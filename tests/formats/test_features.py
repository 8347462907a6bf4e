import numpy as np
import pytest

from phyloglot.analysis.evidence import Features
from phyloglot.errors import InputError
from phyloglot.formats.features import read_features, read_groups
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
        ("Language_ID,Parameter_ID,Value\nA,f,1\n", "one value a row"),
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
