import numpy as np
import pytest

from phyloglot.analysis.evidence import Features
from phyloglot.errors import InputError
from phyloglot.formats.features import read_features, read_groups

EXPECTED = [[0, 1 / 2, 2 / 3], [1 / 2, 0, 1], [2 / 3, 1, 0]]


@pytest.mark.parametrize(
    "content",
    [
        "language,f,g,order\nA,1,0,SOV\nB,1,?,VSO\nC,0,0,SVO\n",
        "language,f,g,order\nC,no,No,3\nA,YES,no,1\nB,yes,NA,2\n",
        ",f,g,order\nA,+,-,SOV\nB,+,,VSO\nC,-,-,SVO\n",
        "f,g,order\nA,TRUE,FALSE,SOV\nB,TRUE,NA,VSO\nC,FALSE,FALSE,SVO\n",
        "ID,Language,Glottocode,f,g,order\n1,A,a,1,0,SOV\n2,B,b,1,?,VSO\n3,C,c,0,0,SVO\n",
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
        ("Language_ID,Parameter_ID,Value\nA,f,1\n", "one value a row"),
    ],
)
def test_faults(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_features(saved(content))


def test_groups_overlap(saved):
    assert read_groups(saved("feature,group\nf,x\nf,y\ng,X\nh,z\n"), ["f", "g"]) == {"x": [0, 1], "y": [0]}
