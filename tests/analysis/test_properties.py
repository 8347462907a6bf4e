from itertools import combinations

import dendropy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, squareform
from scipy.stats import spearmanr
from sklearn.metrics import precision_recall_fscore_support

from phyloglot.analysis.bootstrap import blocks, count_groups
from phyloglot.analysis.correlations import bootstrap_correlation, holm, influence, mantel, spearman
from phyloglot.analysis.evidence import Features, Lexicon, condensed
from phyloglot.analysis.phylogeny import Phylogeny, neighbour_joining
from phyloglot.analysis.quartets import delta_scores
from phyloglot.analysis.scores import b_cubed, classification_scores
from phyloglot.analysis.speech import Speech
from phyloglot.analysis.trees import midpoint_rooted, tree_distances
from phyloglot.analysis.trees import rooted as rooted_on
from phyloglot.formats.trees import Tree
from phyloglot.formats.wordlists import Word, WordList

seeds = st.integers(0, 10**6)


def random_tree(rng, size):
    loose = [frozenset([f"L{number}"]) for number in range(size)]
    clades = list(loose)
    while len(loose) > 3:
        loose.append(loose.pop(rng.integers(len(loose))) | loose.pop(rng.integers(len(loose))))
        clades.append(loose[-1])
    return Tree(frozenset().union(*loose), {clade: rng.uniform(0.1, 1) for clade in clades})


def grown(evidence, replicates, dendrograms=True):
    plan = blocks(evidence, replicates, dendrograms)
    return Phylogeny.of(evidence, plan, [count_groups(evidence, block, 1) for block in plan])


def path_lengths(tree, names):
    parsed = dendropy.Tree.get(data=tree.newick(), schema="newick")
    matrix, taxon = parsed.phylogenetic_distance_matrix(), parsed.taxon_namespace.get_taxon
    return np.array([[matrix(taxon(a), taxon(b)) for b in names] for a in names])


@given(seeds, st.integers(3, 25) | st.just(70))
def test_any_additive_tree_is_recovered_and_rerooting_keeps_it(seed, size):
    rng = np.random.default_rng(seed)
    truth = random_tree(rng, size)
    names = rng.permutation(sorted(truth.languages)).tolist()
    distances = path_lengths(truth, names)
    found = neighbour_joining(names, distances)
    rooted = midpoint_rooted(found)
    assert delta_scores(distances).max(initial=0) < 1e-6
    for tree in (found, rooted, rooted_on(found, names[:1])):
        assert tree.splits().keys() == truth.splits().keys()
        np.testing.assert_allclose(path_lengths(tree, names), distances, atol=1e-7)
    depths = [sum(length for clade, length in rooted.lengths.items() if name in clade) for name in names]
    assert max(depths) == pytest.approx(distances.max() / 2)


@given(seeds)
def test_row_order_does_not_matter_even_with_ties(seed):
    rng = np.random.default_rng(seed)
    names, states, order = np.array(list("ABCDEFG")), rng.integers(2, size=(7, 6)), rng.permutation(7)
    one, other = Features(names.tolist(), states), Features(names[order].tolist(), states[order, ::-1])
    assert grown(one, 20).to_json() == grown(other, 20).to_json()


def test_identical_languages_support_no_group():
    found = grown(Features(list("ABCDE"), np.zeros((5, 4), int)), 50)
    assert not (found.majority or found.tree.support or any(own.values for own in found.dendrograms.values()))


@given(seeds, st.integers(1, 200))
def test_weighted_distances_with_several_states_and_gaps(seed, size):
    rng = np.random.default_rng(seed)
    states, weights = rng.integers(-1, 5, size=(5, size)), rng.integers(3, size=(3, size))
    states = states[:, np.lexsort(states)]  # the order in which features are numbered
    both = (states[:, None] >= 0) & (states >= 0)
    with np.errstate(invalid="ignore"):
        expected = ((both & (states[:, None] != states)) @ weights.T) / (both @ weights.T)
    np.testing.assert_allclose(
        Features(list("ABCDE"), states).weighted(weights), condensed(expected.transpose(2, 0, 1))
    )


def test_support_holds_beyond_64_languages():
    rng = np.random.default_rng(0)
    truth = random_tree(rng, 70)
    names = sorted(truth.languages)
    states = np.array([[name in clade for clade in truth.lengths] for name in names], int).repeat(30, axis=1)
    found = grown(Features(names, states), 20, False)
    assert found.tree.splits() == found.majority == dict.fromkeys(truth.splits(), 1)


@given(seeds)
def test_the_quartet_distance_counts_only_what_both_trees_resolve(seed):
    rng = np.random.default_rng(seed)
    one, other = random_tree(rng, 8), random_tree(rng, 8)
    other = Tree(other.languages, dict.fromkeys(other.clades[:2]))

    def pairing(tree, four):
        return next(({own & four, four - own} for own in tree.clades if len(own & four) == 2), None)

    both = [[pairing(t, frozenset(four)) for t in (one, other)] for four in combinations(one.languages, 4)]
    expected = np.mean([a != b for a, b in both if b])
    assert tree_distances(one, other)["quartet_distance"] == pytest.approx(expected)


def test_a_correlation_that_rests_on_one_language_says_so():
    rng, names = np.random.default_rng(0), list("ABCDEFGHIJ")
    one, other = (squareform(rng.random(45)) + np.add.outer(*[np.eye(10)[3]] * 2) for _ in range(2))
    found = influence(one, other, names, 999, 0)
    assert found["rests_most_on"] == "D" and found["rho_without_it"] < 0.3 < spearman(one, other)


def test_lexical_distance_counts_synonyms_and_skips_gaps():
    entries = "A hand 1, A hand 2, B hand 2, C hand 3, A eye 1, B eye 2, A sun 1, B sun 1, C sun 1".split(", ")  # noqa: SIM905
    words = [Word(e, e.split()[0], e.split()[1], "", "", (e.split()[2],)) for e in entries]
    np.testing.assert_allclose(squareform(Lexicon(WordList(words, {}, [])).distances), [1 / 3, 1 / 2, 1 / 2])


def test_mantel_holds_its_level_and_declines_tiny_studies():
    rng = np.random.default_rng(0)

    def unrelated(size):
        return Features(list(map(str, range(size))), rng.integers(2, size=(size, 40))).distances

    assert 0.025 < np.mean([mantel(unrelated(12), unrelated(12), 199, seed)[1] <= 0.05 for seed in range(400)]) < 0.075
    assert mantel(unrelated(4), unrelated(4), 199, 0) is None
    assert mantel(unrelated(8), np.zeros((8, 8)), 199, 0) is None


@given(seeds)
def test_spearman_and_scores_agree_with_scipy_and_sklearn(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(4, size=(2, 45))
    assert spearman(squareform(x), squareform(y)) == pytest.approx(spearmanr(x, y).statistic)
    found = [list(row.values()) for row in classification_scores(x, y, "abcd")["labels"].values()]
    np.testing.assert_allclose(
        np.transpose(found), precision_recall_fscore_support(x, y, labels=range(4), zero_division=0)
    )


def test_holm_and_b_cubed_on_worked_examples():
    assert holm([0.01, None, 0.04, 0.03, 0.005]) == pytest.approx([0.03, None, 0.06, 0.06, 0.02])
    # Bagga and Baldwin (1998): sets of 5, 2 and 5, with the last two wrongly merged.
    scores = b_cubed("aaaaabbccccc", "aaaaabbbbbbb")
    assert (scores["precision"], scores["recall"]) == pytest.approx((16 / 21, 1))


def test_the_shuffled_baseline_is_centred_on_nothing():
    features = Features(list("ABCDEFGHIJ"), np.random.default_rng(0).integers(2, size=(10, 200)))
    found = bootstrap_correlation(features, features, 100, 0)
    assert found["baseline_q05"] < 0 < found["baseline_q95"] < found["q05"] < found["mean"] < found["q95"]


def test_speech_distances_follow_languages_and_not_louder_differences_between_voices():
    rng = np.random.default_rng(0)
    family = rng.normal(size=(2, 30))[[0, 0, 0, 1, 1, 1]] + 0.4 * rng.normal(size=(6, 30))
    speakers = np.repeat(np.arange(30), 20)
    voices = np.pad(30 * rng.normal(size=(30, 3)) @ rng.normal(size=(3, 15)), [(0, 0), (0, 15)])
    vectors = family[speakers // 5] + voices[speakers] + rng.normal(size=(600, 30))
    speech = Speech(vectors, ["ABCDEF"[s // 5] for s in speakers], list(map(str, speakers)), np.ones(600, bool), 5)
    split, plain_means = frozenset("DEF"), vectors.reshape(6, 100, 30).mean(axis=1)
    assert split not in neighbour_joining(speech.languages, cdist(plain_means, plain_means)).splits()
    assert split in neighbour_joining(speech.languages, speech.distances).splits()
    assert grown(speech, 50).majority[split] > 0.7
