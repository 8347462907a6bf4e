"""Trees as other programs and Glottolog write them."""

import pytest

from phyloglot.errors import InputError
from phyloglot.formats.kinds import is_tree, kind_of
from phyloglot.formats.languages import Language, Roster, read_languages
from phyloglot.formats.trees import read_tree
from phyloglot.pipelines.reference import read_given_tree, read_reference
from phyloglot.storage import Location

GLOTTOLOG = """\
((('Coast [coas1111]':1,'Hill [hill1111]':1)'Ana [anaa1111][ana]-l-':1,'Be''e {Peru} [beee1111][bee]-l-':1)\
'East [east1111]':1,('Ulu [uluu1111]':1)'Cho [choo1111][cho]-l-':1,'Du [duuu1111][duu]-l-':1)'Big [bigg1111]':1;
(('Cho [choo2222]':1,'Ulu [uluu2222]':1)'Efe [efee1111][efe]-l-':1,'Du [duuu2222][dux]-l-':1)'Small [smal1111]':1;
'Lone [lone1111][lon]-l-':1;
"""


def groups(tree):
    return {" ".join(sorted(clade)): tree.labels.get(clade) for clade in tree.clades}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.treefile", "((A:1e-06,B:1)95.2/100:1,(C[&rate=1,h={1,2}]:1,D:[&x=1]2)0.9:1,E:1E-3);"),
        ("a.nwk", "[made [by; hand]]\n((A,B)Node2/88/1E-3,(C,D)75%,E)-/100;"),
        (
            "a.tre",
            "#NEXUS\nBegin trees; Translate 1 A, 2 'B', 3 C,\n4 D, 5 E;\n"
            "tree * TREE1 [&lnP=-3] = [&R] ((1[&h={1,2}]:1,2:1)[&posterior=1]:1,(3:1,4:1)1:[&rate=2]1,5:2);\nEnd;",
        ),
        ("a.nex", "#NEXUS begin taxa; taxlabels A B C D E; end; begin trees; tree 'a=b' = ((1,B),(3,4),5); end;"),
    ],
)
def test_supports_and_annotations_name_no_group(saved, name, text):
    source = saved(text, name)
    tree = read_tree(source)
    assert tree.languages == set("ABCDE") and groups(tree) == {"A B": None, "C D": None} and not tree.labels
    assert is_tree(source) and kind_of(source) == "reference_tree"


def test_a_sample_of_trees_is_refused(saved):
    with pytest.raises(InputError, match="several trees of the same languages"):
        read_tree(saved("#NEXUS begin trees; tree a = ((A,B),C); tree b = ((A,C),B); end;", "run.trees"))


def test_glottolog_by_code_and_by_name(saved):
    codes = {"Anaish": "anaa1111", "Upland": "hill1111", "Doo": "dux", "Du": "duuu1111"}
    roster = Roster([Language(name, codes=frozenset([code])) for name, code in codes.items()])
    tree = read_reference(saved(GLOTTOLOG, "g.nwk"), roster, {*codes, "Be'e (Peru)", "Cho", "Efe", "Lone", "Ulu"})
    assert groups(tree) == {
        "Anaish Be'e (Peru) Cho Du Upland": "Big",
        "Anaish Be'e (Peru) Upland": "East",
        "Anaish Upland": "Ana",
        "Doo Efe": "Small",
    }
    assert "Lone" in tree.languages and "Ulu" not in tree.languages
    assert "g.nwk: Cho is taken for Cho [choo1111], by its name." in roster.notes
    assert any("Ulu is left out, since it fits Ulu [uluu1111] and Ulu [uluu2222]" in note for note in roster.notes)


def test_the_codes_in_a_data_file_serve_and_may_be_shared(saved):
    source, roster = saved(GLOTTOLOG, "g.nwk"), Roster()
    codes = {"North": ["anaa1111"], "South": ["anaa1111"], "X": ["beee1111"], "Y": ["duuu1111"]}
    roster.match(source, codes, codes)
    expected = {"North South X": "East", "North South": "Ana"}
    assert groups(read_reference(source, roster, set(codes))) == groups(read_given_tree(source, roster)) == expected


def test_glottolog_as_evidence_has_languages_and_no_dialects(saved):
    tree = read_given_tree(saved(GLOTTOLOG, "g.nwk"), Roster())
    assert tree.languages == {"Ana", "Be'e (Peru)", "Cho", "Du (duuu1111)", "Du (duuu2222)", "Efe", "Lone"}


def test_a_language_above_its_dialects_in_a_typed_tree(saved):
    source = saved("(((Budai,Tona)Rukai,Tsou)South,OldAmis,Thao);", "t.nwk")
    roster = Roster()
    studied = set(roster.match(source, ["Rukai", "Tsou", "Old Amis", "Thao"]).values())
    tree = read_reference(source, roster, studied)
    assert tree.languages == studied and groups(tree) == {"Rukai Tsou": "South"}


def test_the_published_classification(shared):
    data = Location.of(shared)
    roster = Roster(read_languages(data / "typology/languages.csv"))
    expected = read_tree(data / "typology/trees/common_glottolog.nwk")
    tree = read_reference(data / "glottolog/classification.nex", roster, set(expected.languages))
    assert (tree.languages, tree.splits()) == (expected.languages, expected.splits())
