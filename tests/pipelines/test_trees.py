import json

import commonnexus
import dendropy
import numpy as np
import pandas as pd
import pytest

import phyloglot
from phyloglot.analysis.evidence import Features
from phyloglot.demo.family import evolve
from phyloglot.demo.study import tables
from phyloglot.formats.features import read_features
from phyloglot.formats.languages import Roster
from phyloglot.pipelines.evidence import read_evidence
from phyloglot.storage import Location

NAMES = ["Hla'alua", "阿美語", "Cou (Tsou)", "Hlaalua", "=1", "a: b"]
STATES = ["0 0 0 1 1 ? 1", "0 0 1 1 1 0 1", "0 1 1 0 1 0 1", "1 1 1 0 1 0 1", "1 1 0 0 0 1 1", "1 0 0 0 0 1 ?"]


@pytest.fixture
def family(tmp_path):
    for name, text in tables(evolve(2)).items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


def test_exports_open_under_awkward_names(saved, tmp_path, rows):
    lines = [f"{name},{own.replace(' ', ',')}" for name, own in zip(NAMES, STATES, strict=True)]
    source, out = saved("\n".join(["language,a,b,c,d,e,f,g", *lines])), tmp_path / "out"
    found = phyloglot.tree(source, out, 50, outgroup=["HLA’ALUA"])
    plain = {row["language"].removeprefix("'"): row["plain_name"] for row in rows(out / "names.csv")}
    for name in ("nj", "rooted", "average", "divisive", "consensus_majority", "plain/nj"):
        tree = dendropy.Tree.get(path=out / f"{name}.nwk", schema="newick", preserve_underscores=True)
        assert {tip.taxon.label for tip in tree.leaf_nodes()} == set(plain.values() if "plain" in name else NAMES)
    rooted = dendropy.Tree.get(path=out / "rooted.nwk", schema="newick")
    assert "Hla'alua" in [child.taxon and child.taxon.label for child in rooted.seed_node.child_nodes()]
    matrix = commonnexus.Nexus.from_file(out / "splitstree.nex").DISTANCES.get_matrix()
    assert float(matrix[plain["阿美語"]][plain["Hla'alua"]]) == pytest.approx(1 / 6)
    assert np.loadtxt(out / "distances.phy", skiprows=1, usecols=range(1, 7)) == pytest.approx(
        found.tables["distances"].to_numpy(), abs=1e-8
    )
    iqtree = commonnexus.Nexus.from_file(out / "iqtree.nex").characters.get_matrix()
    assert "".join(iqtree[plain["阿美語"]].values()) == "001110"
    assert f"{plain['阿美語']} 00011101" in " ".join((out / "beast.nex").read_text().split())
    assert (out / "unrooted.pdf").read_bytes().startswith(b"%PDF") and "阿美語" in (out / "unrooted.svg").read_text()
    with pytest.raises(phyloglot.InputError, match="No branch sets the outgroup"):
        phyloglot.tree(source, out, 50, outgroup=["阿美語", "=1"])


def test_a_cognate_matrix_is_resampled_by_concept(family):
    phyloglot.cognates_detect(family / "wordlist.csv", family / "sets")
    features = Features.of(read_features(Location.of(family / "sets/matrix.nex")))
    assert features.size == len(evolve(2)["Aruna"].words) < features.states.shape[1]


def test_any_two_kinds_are_compared(family, rows, command):
    options = ["--reference", family / "true_tree.nwk", "--groups", family / "feature_groups.csv", "--bootstrap", 50]
    printed = command("compare", family / "wordlist.csv", family / "features.csv", "-o", family / "a", *options).stdout
    scores = json.loads((family / "a/metrics.json").read_text())
    assert "8 languages in common" in printed and scores["p"] < 0.05 and scores["rho_without_it"] <= scores["rho"]
    assert {row["verdict"] for row in rows(family / "a/subgroups.csv") if row["evidence"] == "a"} == {"yes"}
    assert all(float(row["baseline_mean"]) < float(row["mean"]) for row in rows(family / "a/groups.csv") if row["mean"])

    phyloglot.tree(family / "wordlist.csv", family / "words", 10, multiscale=False)
    scores = phyloglot.compare(family / "words", family / "true_tree.nwk", family / "b").metrics
    assert (scores["robinson_foulds"], scores["quartet_distance"], scores["quartets_resolved"]) == (0, 0, 1)


def test_too_few_languages_get_no_p_value(saved, tmp_path):
    table = saved("language,a,b,c\nA,1,0,0\nB,1,1,0\nC,0,0,1\nD,0,1,1\n")
    result = phyloglot.compare(table, table, tmp_path / "out")
    assert result.metrics["p"] is None and "No test: it needs 5 languages" in result.summary


def test_a_trees_other_languages_do_not_change_a_comparison(saved, tmp_path):
    names, far = "ABCDEF", np.abs(np.subtract.outer(range(6), range(6))) / 10
    table = saved(
        "\n".join(
            [f"km,{','.join(names)}", *(f"{n},{','.join(map(str, row))}" for n, row in zip(names, far, strict=True))]
        )
    )
    trees = "((A,B),(C,D),(E,F));", "((((A,X),Y),B),(C,D),((E,Z),F));"
    small, large = (phyloglot.compare(table, saved(text, "t.nwk"), tmp_path / "o").metrics for text in trees)
    assert small == large and small["basis_a"] == "given distances" and small["robinson_foulds"] == 2


def test_a_word_list_may_start_with_its_forms(saved):
    words = (f"{c}{v}ta,{name},{c},{v == 'a'}" for c in "ptk" for name, v in zip("ABC", "aiu", strict=True))
    side = read_evidence(saved("\n".join(["form,language,concept,cogid", *words])), Roster(), {})
    assert side.evidence.basis == "3 concepts"


@pytest.mark.parametrize(("diagonal", "far"), [(1, 0.5), (0, -1), (0, "inf")])
def test_what_is_no_distance_is_refused(saved, diagonal, far):
    table = saved(f"language,A,B,C\nB,1,{diagonal},{far}\nA,{diagonal},1,1\nC,1,{far},{diagonal}\n")
    with pytest.raises(phyloglot.InputError, match="should be"):
        read_evidence(table, Roster(), {})


def test_frames_and_trees_give_what_their_files_give(family):
    features, words = (pd.read_csv(family / name).copy() for name in ("features.csv", "wordlist.csv"))
    expected = phyloglot.tree(family / "features.csv", family / "a", 10, multiscale=False)
    wide = words.pivot(index="CONCEPT", columns="DOCULECT", values="IPA").rename_axis("English")
    numbered, turned = features.reset_index(names="Unnamed: 0"), features.set_index("language").T
    for frame in (numbered, features.rename_axis("row"), features.set_index("language", drop=False)):
        assert phyloglot.compare(frame, expected.trees["nj"], family / "b", bootstrap=1).metrics["robinson_foulds"] == 0
        assert phyloglot.load(family / "b").metrics["basis_a"].startswith(f"{features.shape[1] - 1} features")
    for frame in (wide, words.set_index(["DOCULECT", "CONCEPT"])):
        scores = phyloglot.compare(frame, turned, family / "c", languages_in="columns", bootstrap=1).metrics
        assert scores["basis_a"] == f"{len(wide)} concepts" and scores["p"] < 0.05


def test_a_poor_language_keeps_its_distances_and_stays_out_of_a_later_comparison(saved, tmp_path):
    lines = tables(evolve(0))["wordlist.csv"].splitlines()
    hiva = [line for line in lines if "Hiva" in line]
    words = saved("\n".join(line for line in lines if line not in hiva[5:]), "words.csv")
    built = phyloglot.tree(words, tmp_path / "tree", bootstrap=50, multiscale=False)
    assert "Hiva" in built.tables["distances"].columns and "Hiva" not in built.trees["nj"].languages
    for source in (built, tmp_path / "tree/distances.csv"):
        assert "Hiva" not in phyloglot.tree(source, tmp_path / "again").trees["nj"].languages


def test_the_full_languages_keep_their_support_where_most_are_sparse(saved, tmp_path):
    header, *lines = tables(evolve(0))["wordlist.csv"].splitlines()
    sparse = [line for line in lines if line.split(",")[2] in ("hand", "eye", "sun", "two", "dog", "fire")]
    copies = [f"9{n}{line.replace(',', f',Poor{n}', 1)}" for n in (1, 2) for line in sparse]
    words = saved("\n".join([header, *lines, *copies]), "words.csv")
    built = phyloglot.tree(words, tmp_path / "tree", bootstrap=100, multiscale=False)
    assert len(built.trees["nj"].languages) == 8 and min(built.trees["nj"].splits().values()) > 0.9
    assert len(built.trees["placed"].languages) == 24
