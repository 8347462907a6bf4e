from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from phyloglot.analysis.scores import b_cubed
from phyloglot.demo.family import evolve
from phyloglot.demo.study import tables
from phyloglot.errors import InputError
from phyloglot.formats.models import SHIPPED
from phyloglot.formats.sounds import ALPHABET
from phyloglot.formats.study import ARCHITECTURES, CognateSettings
from phyloglot.formats.study_file import validated
from phyloglot.formats.wordlists import Word, read_wordlist
from phyloglot.models.cognates.alignment import SYMBOLS, compare
from phyloglot.models.cognates.clustering import cluster
from phyloglot.models.cognates.comparison import Comparison, general_scores
from phyloglot.models.cognates.course import Course
from phyloglot.models.cognates.design import Design, default_design, designs
from phyloglot.models.cognates.detector import Detector, read_detector
from phyloglot.models.cognates.network import read_network
from phyloglot.models.cognates.pairs import judged_pairs, judgements
from phyloglot.models.cognates.reflexes import aligned

FORMS = st.text("ptkai", min_size=1, max_size=8)


def words(*sets):
    return [Word(str(number), f"L{number}", "hand", "lima", "lima", own) for number, own in enumerate(sets)]


@pytest.fixture
def concepts(saved):
    return list(read_wordlist(saved(tables(evolve(1))["wordlist.csv"])).by_concept().values())


@given(st.integers(0, 10**6), st.integers(2, 30))
def test_clustering_equals_scipy(seed, size):
    probability = np.random.default_rng(seed).random(size * (size - 1) // 2)
    expected = fcluster(linkage(1 - probability, "average"), 0.5, "distance")
    assert b_cubed(expected, cluster(words(*[()] * size), squareform(probability), 0.5, False))["f"] == 1


def test_expert_sets_are_kept_and_never_merged():
    concept, alike = words((), ("1", "9"), ("2",), ()), squareform([0.7, 0.9, 0.1, 0.99, 0.1, 0.1])
    assert cluster(concept, alike, 0.5, True) == [("2",), ("1", "9"), ("2",), ("auto1",)]
    assert len(set(cluster(concept, alike, 0.5, False)[:3])) == 1


def test_pairs_cross_languages_and_share_any_set():
    concept = [*words(("1", "2"), ("2",), ("3",), ()), Word("synonym", "L0", "hand", "", "a", ("3",))]
    found = {(a, b): judgements(concept)[a, b] for a, b in np.argwhere(judged_pairs(concept))}
    assert found == {(0, 1): 1, (0, 2): 0, (1, 2): 0, (1, 4): 0, (2, 4): 1}


@given(FORMS, FORMS)
def test_alignment_under_unit_costs_is_the_edit_distance(one, other):
    sounds = np.array([[ALPHABET.index(sound) for sound in form.ljust(8, "p")] for form in (one, other)])
    arrays = sounds, np.array([len(one), len(other)]), np.array([[0, 1]])
    [score], columns = compare(*arrays, np.eye(SYMBOLS) - 1, np.ones(1, np.float32))
    assert -score == Levenshtein.distance(one, other) == columns.sum() - columns.trace()
    assert (columns[:-1].sum(), columns[:, :-1].sum()) == (len(one), len(other))


@given(st.lists(FORMS, min_size=1, max_size=6))
def test_an_alignment_keeps_every_segment_in_order_and_has_no_empty_column(forms):
    members = [Word(str(n), f"L{n}", "x", form, form, (), (*form, "⁵⁵"), (*form, "")) for n, form in enumerate(forms)]
    [rows] = aligned([members], general_scores([]))
    assert all(tuple(s for s in row if s != "-") == word.segments for word, row in rows) and len(rows) == len(forms)
    columns = list(zip(*(row for _, row in rows), strict=True))
    assert all(set(column) != {"-"} for column in columns) and set(columns[-1]) == {"⁵⁵"}


def test_a_regular_correspondence_joins_unlike_words_but_never_through_itself():
    rng = np.random.default_rng(0)
    stems = ["".join(rng.choice(list(own)) for own in ("ptkmnslr", "aiu") * 3) for _ in range(120)]

    def probability(rule):
        forms = [("tatuti", "kakuki"), *((stem, stem.translate(rule)) for stem in stems)]
        listed = [
            [Word("", own, str(n), "", form, ()) for own, form in zip("AB", both, strict=True)]
            for n, both in enumerate(forms)
        ]
        return read_detector(SHIPPED).score(Comparison(listed), [0])[0][1][0, 1]

    assert probability({}) + 0.2 < 0.9 < probability(str.maketrans("tk", "k7"))


def test_the_shipped_model_finds_simulated_cognates_as_its_weights_do(concepts):
    detector = read_detector(SHIPPED)
    scored = detector.score(Comparison(concepts))
    assert detector.evaluate(scored)["b_cubed"]["f"] > 0.95 and detector.overlap(concepts) == 0
    in_torch = replace(detector, run=read_network(SHIPPED, detector.design, 0).run).score(Comparison(concepts))
    for (_, one), (_, other) in zip(scored, in_torch, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-3)
        np.testing.assert_allclose(one, one.T, atol=1e-4)


@pytest.mark.parametrize("design", [*map(default_design, ARCHITECTURES), default_design("char", published=True)])
def test_each_system_learns_and_resumes(design, concepts, worker):
    whole = worker()
    network, _, scores = Course([concepts], design, 6, 0, False).fit(whole)
    assert scores["accuracy"] > max(0.75, scores["majority_accuracy"] + 0.15)
    if whole.saved:
        resumed = worker(whole.saved[3])
        torch.testing.assert_close(
            Course([concepts], design, 6, 0, False).fit(resumed)[0].state_dict(), network.state_dict()
        )
        assert len(resumed.saved) == len(whole.saved) - 4


def test_a_network_with_language_features_refuses_languages_that_it_lacks():
    detector = Detector(default_design("char+langs"), ["Aruna", "Belim"], None, None)
    with pytest.raises(InputError, match="not L0"):
        detector.score(Comparison([words((), ())]))


def test_a_search_keeps_to_its_space():
    space = {
        "arch": ["char"],
        "hidden": {"min": 4, "max": 9},
        "learning_rate": {"min": "1e-4", "max": 0.01, "log": True},
    }
    _, *drawn = designs(20, Design(), validated(CognateSettings, {"search": space}).search, 0)
    assert all(
        d.arch == "char" and d.filters == 10 and d.hidden in range(4, 10) and 1e-4 <= d.learning_rate <= 0.01
        for d in drawn
    )
    for wrong in ({"hiden": [1]}, {"dropout": [2]}, {"hidden": {"min": 9, "max": 4}}):
        with pytest.raises(InputError, match="search"):
            validated(CognateSettings, {"search": wrong})
