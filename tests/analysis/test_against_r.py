"""The references come from R's ape, cluster, phangorn, pvclust and vegan."""

from collections import Counter

import numpy as np
import pytest

import phyloglot
from phyloglot.analysis.bootstrap import Block, blocks, built, count_groups, members, multiscale_fit
from phyloglot.analysis.correlations import agreement
from phyloglot.analysis.evidence import Distances, Features, great_circles
from phyloglot.analysis.phylogeny import Phylogeny, neighbour_joining
from phyloglot.analysis.quartets import delta_scores, pairings, quartets
from phyloglot.analysis.trees import tree_distances
from phyloglot.formats.features import read_features
from phyloglot.formats.languages import read_languages
from phyloglot.formats.trees import read_tree
from phyloglot.storage import Location

TABLES = ["formosan_segments", "formosan_grambank", "common_segments", "common_grambank", "sicoli_holton2014"]


def table(shared, name, measure="share"):
    path = shared / f"typology/tables/{name}.csv"
    found = read_features(Location.of(path if path.exists() else shared / f"typology/nexus/{name}.nex"))
    return Features.of(found, measure=measure)


def matrix(rows, path):
    theirs = rows(path)
    names = [row[""] for row in theirs]
    return names, np.array([[float(row[language]) for language in names] for row in theirs])


@pytest.mark.parametrize("name", ["formosan_segments", "formosan_grambank", "common_segments", "common_grambank"])
def test_distances_splits_and_support(shared, rows, tmp_path, name):
    reference = shared / "typology/reference" / name
    found = phyloglot.tree(shared / f"typology/tables/{name}.csv", tmp_path, bootstrap=10000, multiscale=False)
    names, counts = matrix(rows, reference / "dist_manhattan.csv")
    expected = counts / table(shared, name).size
    np.testing.assert_allclose(found.tables["distances"].loc[names, names], expected, atol=1e-9)

    splits = {row["split"]: row for row in rows(tmp_path / "splits.csv")}
    wanted = {row["split"]: row for row in rows(reference / "nj_bootstrap.csv") if float(row["length"]) > 1e-9}
    assert splits.keys() == wanted.keys()
    for split, row in wanted.items():
        assert float(splits[split]["length"]) == pytest.approx(float(row["length"]), abs=1e-6)
        # ape also counts replicates in which the branch has no length.
        assert -0.06 < float(splits[split]["support"]) - float(row["support"]) < 0.04


def test_mantel_and_partial_mantel(shared, rows):
    languages = read_languages(Location.of(shared / "typology/languages.csv"))
    places = great_circles({language.name: language.coordinates for language in languages})
    for row in rows(shared / "typology/reference/mantel.csv"):
        if row["b"] == "grambank":
            sides = [table(shared, f"{row['set']}_{row[side]}") for side in "ab"]
            found = agreement(*(Distances(side.languages, side.distances) for side in sides), places, 9999, 0)
            given = "_given_geography" if row["given"] == "km" else ""
            assert found["languages"] == int(row["taxa"])
            assert found["rho" + given] == pytest.approx(float(row["rho"]), abs=1e-6)
            assert found["p" + given] == pytest.approx(float(row["p"]), abs=0.02)


def test_shared_splits_give_robinson_foulds(shared, rows):
    folder = shared / "typology/reference"
    for row in rows(folder / "rf.csv"):
        counts = tree_distances(*(read_tree(Location.of(folder / row[side])) for side in "ab"))
        assert [counts[name] for name in ("languages", "splits_a", "splits_b")] == [
            int(row[name]) for name in ("taxa", "splits_a", "splits_b")
        ]
        assert counts["robinson_foulds"] == int(row["rf"])


def test_identical_varieties_give_no_false_splits(shared):
    varieties = table(shared, "formosan42_segments")
    trees = set()
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(42)
        names = {f"{place:02}": varieties.languages[i] for place, i in enumerate(order)}
        tree = neighbour_joining(list(names), varieties.distances[np.ix_(order, order)])
        trees.add(frozenset(tree.renamed(names).splits()))
    assert len(trees) == 1


@pytest.mark.parametrize("name", TABLES)
def test_other_distances_dendrograms_and_delta_scores(shared, rows, name):
    reference = shared / "typology/reference" / name

    def found(measure):
        return Distances((own := table(shared, name, measure)).languages, own.distances).among(names)

    names, jaccard = matrix(rows, reference / "dist_binary.csv")
    np.testing.assert_allclose(found("jaccard"), jaccard, atol=1e-9)
    np.testing.assert_allclose(1 - found("correlation"), matrix(rows, reference / "pearson.csv")[1], atol=1e-9)
    # Where a quartet's three sums are equal, ape divides rounding errors, and scores it anywhere from 0 to 1.
    chosen = quartets(len(names))
    tied = np.ptp(pairings(found("share"), chosen), axis=0) < 1e-10
    slack = np.bincount(chosen.ravel(), np.tile(tied, 4)) / np.bincount(chosen.ravel())
    excess = [float(row["delta"]) for row in rows(reference / "delta.csv")] - delta_scores(found("share"))
    assert ((excess > -1e-6) & (excess < slack + 1e-6)).all()
    # R breaks ties by the file's order, so the languages are named by their rows.
    numbers = [f"{row:02}" for row in range(len(names))]
    for method, file in (("average", "hclust_average.csv"), ("divisive", "diana.csv")):
        heights = {"|".join(sorted(members(g, names))): h for g, h in built(method, numbers, found("share")).items()}
        wanted = {row["cluster"]: float(row["height"]) for row in rows(reference / file)}
        assert {c: h for c, h in heights.items() if "|" in c} == pytest.approx(
            {c: wanted.get(c) for c in heights if "|" in c}
        )
        # R also keeps a cluster that is no closer than the one above it.
        for cluster in wanted.keys() - heights.keys():
            above = min((c for c in heights if set(cluster.split("|")) < set(c.split("|"))), key=len)
            assert wanted[cluster] == pytest.approx(heights[above])


@pytest.mark.parametrize(("measure", "name"), [("correlation", "correlation"), ("jaccard", "binary")])
def test_au_bp_and_si(shared, rows, measure, name):
    reference, features = shared / "typology/reference/formosan_segments", table(shared, "formosan_segments", measure)
    plan = blocks(features, 3000, True)
    values = Phylogeny.of(features, plan, [count_groups(features, b, 0) for b in plan]).dendrograms["average"].values
    for row, counts in zip(
        rows(reference / f"pvclust_{name}.csv"), rows(reference / f"pvclust_{name}_counts.csv"), strict=True
    ):
        clade, wanted = (
            frozenset(counts.pop("cluster").split("|")),
            {key: float(row[key]) for key in ("au", "bp", "si")},
        )
        shares, scales = np.array([(int(count) / 10000, int(size[1:]) / 70) for size, count in counts.items()]).T
        assert multiscale_fit(shares, scales) == pytest.approx(wanted, abs=1e-6)
        for key in wanted if len(clade) < 16 else ():
            assert values[clade][key] == pytest.approx(
                wanted[key], abs=0.02 + 8 * float(row["se.au"]) * (2 if key == "si" else 1)
            )


def test_consensus(shared, saved):
    reference, features = shared / "typology/reference/formosan_segments", table(shared, "formosan_segments")
    trees = [read_tree(saved(line, "one.nwk")) for line in (reference / "trees200.nwk").read_text().splitlines()]
    bits = (sum(1 << features.languages.index(name) for name in split) for tree in trees for split in tree.splits())
    found = Phylogeny.of(
        features, [Block(0, 200, 0, ("nj",))], [{"nj": Counter(n.to_bytes(8, "little") for n in bits)}]
    )
    for strict, name in ((True, "strict"), (False, "majority")):
        assert (
            found.consensus(strict).splits().keys()
            == read_tree(Location.of(reference / f"consensus_{name}.nwk")).splits().keys()
        )
    assert found.majority[frozenset(["Paiwan", "Rukai"])] == 0.775


@pytest.mark.parametrize(("name", "shape"), [("bouckaert2012", (103, 6280)), ("grollemund2015", (424, 3859))])
def test_large_nexus_files_give_apes_tree(shared, name, shape):
    features, theirs = table(shared, name), read_tree(Location.of(shared / f"typology/reference/{name}_nj.nwk"))
    found = neighbour_joining(features.languages, features.distances)
    assert features.states.shape == shape and found.splits().keys() <= theirs.splits().keys()
    assert len(found.splits()) > 0.97 * len(theirs.splits())  # the rest have no length
