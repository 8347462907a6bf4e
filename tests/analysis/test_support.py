"""Support for what is known, and none for what is not."""

import dendropy
import numpy as np
import pytest

import phyloglot
from phyloglot.analysis.bootstrap import blocks, count_groups
from phyloglot.analysis.correlations import influence
from phyloglot.analysis.evidence import Features, Lexicon, great_circles
from phyloglot.analysis.phylogeny import Phylogeny
from phyloglot.analysis.placement import POSITIONS, RATES, _expected_states
from phyloglot.analysis.scores import accuracy_interval
from phyloglot.analysis.speech import Speech
from phyloglot.formats.study import AnalysisSettings
from phyloglot.formats.wordlists import Word, WordList
from phyloglot.pipelines.phylogeny import analyse, in_process
from phyloglot.storage import Location

# Each group has its own words for every eighth concept, in turn. P is the sister of A.
GROUPS = ["AP", "APB", "CD", "APBCD", "EF", "GH", "C", "E"]
CONCEPTS = 128


def cognate_set(language, concept):
    return 1 + (language in GROUPS[concept % len(GROUPS)])


def family(known=None):
    """Language, concept and set. `known` has the concepts of the languages that lack some."""
    return [
        (language, concept, cognate_set(language, concept))
        for language in "ABCDEFGHP"
        for concept in (known or {}).get(language, range(CONCEPTS))
    ]


def lexicon(rows):
    words = [Word(str(row), row[0], str(row[1]), "", "", (str(row[2]),)) for row in rows]
    return Lexicon(WordList(words, {}, []))


def features(rows):
    languages = sorted({language for language, _, _ in rows})
    states = np.full((len(languages), CONCEPTS), -1)
    for language, concept, state in rows:
        states[languages.index(language), concept] = state - 1
    return Features(languages, states)


def grown(evidence):
    plan = blocks(evidence, 100, True)
    return Phylogeny.of(evidence, plan, [count_groups(evidence, block, 0) for block in plan])


def claims(tree):
    return {split for split, support in tree.splits().items() if support >= 0.7}


@pytest.mark.parametrize("evidence", [lexicon, features])
def test_a_poor_language_takes_nothing_from_the_rest_and_claims_nothing_false(evidence):
    # On these five, P is just like C and D.
    found, without = (grown(evidence(family({"P": known}))) for known in ([3, 11, 4, 5, 7], []))
    assert (found.tree, found.majority, found.dendrograms) == (without.tree, without.majority, without.dendrograms)
    assert len(claims(found.tree)) == 5 and found.coverage["P"] == 5 and "P (only 5)" in found.basis
    assert claims(found.placed) <= grown(evidence(family())).tree.splits().keys()
    assert frozenset("EF") in claims(found.placed) and found.placements[0].support < 0.5
    assert Phylogeny.from_json(found.to_json()).placed == found.placed


@pytest.mark.parametrize("evidence", [lexicon, features])
def test_a_poor_language_gets_the_support_that_its_words_give(evidence):
    found = grown(evidence(family({"P": range(40)})))
    assert found.placements[0].beside == ["A"] and found.placements[0].support > 0.7
    assert claims(found.placed) == grown(evidence(family())).tree.splits().keys()
    assert frozenset("A") in found.rooted(["P"]).children()[found.tree.languages]


def test_pruning_gives_what_summing_over_all_ancestors_gives():
    shares, lengths, own_branch = np.array([0.2, 0.3, 0.5]), np.array([0, 0.3, 0.2, 0.4, 0.1, 0.5]), 0.15
    tips = np.array([[1, 1, 1], [1, 1, 1], [1, 0, 0], [0, 1, 0], [0, 1, 1], [1, 0, 0]], float)
    found = _expected_states(tips, shares, np.array([0, 0, 0, 0, 1, 1]), lengths, np.array([own_branch]))
    joint = 0
    for rate in RATES:

        def step(length, rate=rate):
            return np.exp(-rate * length) * np.eye(3) + (1 - np.exp(-rate * length)) * shares

        # The new language leaves the branch of node 2, at the first position.
        seen = [step(length) @ tip for length, tip in zip(lengths, tips, strict=True)]
        at_root = shares * seen[3] * (step(lengths[1]) @ (seen[4] * seen[5]))
        at_fork = at_root @ step(lengths[2] * (1 - POSITIONS[0])) * (step(lengths[2] * POSITIONS[0]) @ tips[2])
        joint += at_fork @ step(own_branch)
    np.testing.assert_allclose(found[1, 0, 0] / found[1, 0, 0].sum(), joint / joint.sum())


def test_the_files_name_a_poor_language_that_shares_nothing_with_another(saved, tmp_path, rows):
    known = {"P": range(5), "H": range(5, CONCEPTS)}
    lines = [
        f"{language},c{concept},{'pk'[state - 1]}a{'t' * (concept % 9)}{'a' * (concept // 9)},{10 * concept + state}"
        for language, concept, state in family(known)
    ]
    source, out = saved("\n".join(["language,concept,form,cogid", *lines])), tmp_path / "out"
    found = phyloglot.tree(source, out, 50, multiscale=False, outgroup=["P"])
    assert "P is known for only 5 of the concepts" in " ".join(found.notes)
    coverage = {row["language"]: (row["known"], row["well_attested"]) for row in rows(out / "coverage.csv")}
    assert (coverage["P"], coverage["H"]) == (("5", "false"), ("123", "true"))
    for name, tips in (("nj", 8), ("average", 8), ("consensus_majority", 8), ("placed", 9)):
        assert len(dendropy.Tree.get(path=out / f"{name}.nwk", schema="newick").leaf_nodes()) == tips


def test_a_language_that_shares_nothing_with_any_is_refused():
    with pytest.raises(phyloglot.InputError, match="P has no concept in common with A, B"):
        lexicon([*family({"P": []}), ("P", "its own", 1)]).require_overlap("words.csv")


def test_a_poor_language_does_not_sway_a_comparison(tmp_path):
    def compared(known):
        evidence = {"words": lexicon(family({"P": known})), "features": features(family())}
        settings = AnalysisSettings(bootstrap=10, permutations=99, multiscale=False)
        return analyse(in_process, Location.of(tmp_path), evidence, {}, great_circles({}), settings, 0).pairs[0]

    poor, without = compared([3, 11, 4]), compared([])
    assert [poor[name] for name in ("languages", "rho", "p")] == [8, pytest.approx(1), without["p"]]


def noise(kind, rng):
    names = list("ABCDEFGH")
    if kind == "features":
        return Features(names, rng.integers(2, size=(8, 40)))
    if kind == "speech":
        voices = np.arange(24).repeat(4)
        vectors = 3 * rng.normal(size=(24, 10))[voices] + rng.normal(size=(96, 10))
        return Speech(vectors, [names[v // 3] for v in voices], list(map(str, voices)), np.ones(96, bool), 5)
    sets = 4 if kind == "random sets" else 10**9
    return lexicon([(name, concept, rng.integers(sets)) for name in names for concept in range(60)])


@pytest.mark.parametrize("kind", ["features", "speech", "random sets", "no cognates"])
def test_noise_supports_no_group(kind):
    rng = np.random.default_rng(0)
    assert sum(noise(kind, rng).shows_groups() for _ in range(60)) <= 3
    found = grown(noise(kind, rng))
    values = [value for one in found.dendrograms.values() for group in one.values.values() for value in group.values()]
    assert not any([*found.tree.support.values(), *found.majority, *values]) and "noise" in found.notes[0]


def test_one_close_pair_shows_among_many_unrelated_languages():
    states = np.random.default_rng(0).integers(2, size=(40, 60))
    states[1, :57] = states[0, :57]
    assert Features([f"L{n:02}" for n in range(40)], states).shows_groups()


def test_unrelated_families_are_not_grouped_with_each_other():
    rows = [(f"{language}{n}", concept, f"{n}-{state}") for n in range(3) for language, concept, state in family()]
    isolates = [(name, concept, name) for name in "XYZ" for concept in range(CONCEPTS)]
    tree = grown(lexicon(rows + isolates)).tree
    for split in claims(tree):
        assert any(len({name[-1] for name in side}) == 1 for side in (split, tree.languages - split))


def test_agreement_on_a_single_pair_rests_on_it():
    distances = 1 - np.eye(8)
    distances[0, 1] = distances[1, 0] = 0.5
    assert influence(distances, distances, list("ABCDEFGH"), 99, 0)["p_without_it"] == 1


def test_four_voices_that_are_all_recognised_prove_little():
    # Clopper and Pearson's interval for 4 of 4.
    assert accuracy_interval(np.ones(40), list("abcd") * 10, 0) == pytest.approx([0.3976, 1], abs=1e-4)
