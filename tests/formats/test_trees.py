import dendropy
import pytest

from phyloglot.errors import InputError
from phyloglot.formats.trees import Tree, read_tree

NAMES = ["Hla'alua", "阿美語", "=a<b>&c", "Old Norse (west): x", "plain_name", "a, b;c"]


def test_newick_opens_in_dendropy_and_reads_back(saved):
    pair = frozenset(NAMES[:2])
    tree = Tree(frozenset(NAMES), {pair: 0.5} | {frozenset([name]): 1.0 for name in NAMES}, {pair: 0.9})
    theirs = dendropy.Tree.get(data=tree.newick(), schema="newick")
    assert {leaf.taxon.label for leaf in theirs.leaf_node_iter()} == set(NAMES)
    assert theirs.length() == 6.5
    back = read_tree(saved(tree.newick(), "tree.nwk"))
    assert (back.languages, back.clades) == (tree.languages, [pair])


def test_a_typed_tree(saved):
    tree = read_tree(saved("(\n  (Hla'alua, \n Old Norse)Odd pair ,\r\n (C,D)0.9:1,E);", "tree.nwk"))
    assert tree.languages == {"Hla'alua", "Old Norse", "C", "D", "E"}
    assert list(tree.labels.values()) == ["Odd pair"]


@pytest.mark.parametrize("text", ["((A,B),C;", "(A,B,a);", "(A,B,C);(A,C,B);", "language,x", "(A,,B);"])
def test_faults_name_the_file(saved, text):
    with pytest.raises(InputError, match=r"tree\.nwk"):
        read_tree(saved(text, "tree.nwk"))
