"""The references come from R's ape, phangorn and vegan."""

import numpy as np
import pytest

import phyloglot
from phyloglot.analysis.correlations import agreement
from phyloglot.analysis.evidence import Distances, Features, great_circles
from phyloglot.analysis.trees import neighbour_joining, shared_splits
from phyloglot.formats.features import read_features
from phyloglot.formats.languages import read_languages
from phyloglot.formats.trees import read_tree
from phyloglot.storage import Location


def table(shared, name):
    return Features.of(read_features(Location.of(shared / f"typology/tables/{name}.csv")))


@pytest.mark.parametrize("name", ["formosan_segments", "formosan_grambank", "common_segments", "common_grambank"])
def test_distances_splits_and_support(shared, rows, tmp_path, name):
    reference = shared / "typology/reference" / name
    found = phyloglot.tree(shared / f"typology/tables/{name}.csv", tmp_path, bootstrap=3000)
    theirs = rows(reference / "dist_manhattan.csv")
    names = [row[""] for row in theirs]
    expected = np.array([[float(row[language]) for language in names] for row in theirs]) / table(shared, name).size
    np.testing.assert_allclose(found.distances.among(names), expected, atol=1e-9)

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
        counts = shared_splits(*(read_tree(Location.of(folder / row[side])) for side in "ab"))
        assert [counts[name] for name in ("languages", "splits_a", "splits_b")] == [
            int(row[name]) for name in ("taxa", "splits_a", "splits_b")
        ]
        assert counts["splits_a"] + counts["splits_b"] - 2 * counts["shared_splits"] == int(row["rf"])


def test_identical_varieties_give_no_false_splits(shared):
    varieties = table(shared, "formosan42_segments")
    trees = set()
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(42)
        names = {f"{place:02}": varieties.languages[i] for place, i in enumerate(order)}
        tree = neighbour_joining(list(names), varieties.distances[np.ix_(order, order)])
        trees.add(frozenset(tree.renamed(names).splits()))
    assert len(trees) == 1
