import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from phyloglot.analysis.scores import b_cubed
from phyloglot.demo.family import evolve
from phyloglot.demo.study import tables
from phyloglot.errors import InputError
from phyloglot.formats.study import ARCHITECTURES
from phyloglot.formats.wordlists import Word, read_wordlist
from phyloglot.models.cognates.clustering import cluster
from phyloglot.models.cognates.design import Design
from phyloglot.models.cognates.detector import Detector, read_detector
from phyloglot.models.cognates.network import Siamese
from phyloglot.models.cognates.pairs import pairs_of
from phyloglot.models.cognates.training import Trainer
from phyloglot.storage import Location


def words(*sets):
    return [Word(str(number), f"L{number}", "hand", "lima", "lima", own) for number, own in enumerate(sets)]


@given(st.integers(0, 10**6), st.integers(2, 12))
def test_clustering_equals_scipy(seed, size):
    probability = np.random.default_rng(seed).random(size * (size - 1) // 2)
    expected = fcluster(linkage(1 - probability, "average"), 0.5, "distance")
    assert b_cubed(expected, cluster(words(*[()] * size), squareform(probability), 0.5, False))["f"] == 1


def test_expert_sets_are_kept_and_never_merged():
    concept, alike = words((), ("1", "9"), ("2",), ()), squareform([0.7, 0.9, 0.1, 0.99, 0.1, 0.1])
    assert cluster(concept, alike, 0.5, True) == [("2",), ("1", "9"), ("2",), ("auto1",)]
    assert len(set(cluster(concept, alike, 0.5, False)[:3])) == 1


def test_pairs_cross_languages_and_share_any_set():
    concept = [*words(("1", "2"), ("2",), ("3",)), Word("synonym", "L0", "hand", "", "a", ("3",))]
    pairs = pairs_of([concept], [])
    found = {(a, b): c for a, b, c in zip(pairs.first, pairs.second, pairs.cognate, strict=True)}
    assert found == {(0, 1): True, (0, 2): False, (1, 2): False, (1, 3): False, (2, 3): True}


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_each_network_learns_resumes_and_reloads(arch, saved, worker, tmp_path):
    wordlist = read_wordlist(saved(tables(evolve(1))["wordlist.csv"]))
    concepts, languages, design = list(wordlist.by_concept().values()), wordlist.languages, Design(arch, 10)

    def fit(running):
        return Trainer(design, 8, pairs_of(concepts[:80], languages), pairs_of(concepts[80:95], languages), 0).fit(
            running, 4
        )

    whole = worker()
    network = fit(whole)
    torch.testing.assert_close(fit(worker(whole.saved[1])).state_dict(), network.state_dict())
    Detector(design, languages, network).write(Location.of(tmp_path))
    scores = read_detector(Location.of(tmp_path)).evaluate(concepts[95:])
    assert scores["accuracy"] > max(0.8, scores["majority_accuracy"] + 0.15)


def test_a_network_with_languages_refuses_others():
    design = Design("char+langs")
    with pytest.raises(InputError, match="not L1"):
        Detector(design, ["L0"], Siamese(design, 1)).score([words((), ())])
