"""Cognates by chance: the test of relation, and what the shipped model finds where there is nothing."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phyloglot.demo.family import evolve
from phyloglot.demo.study import tables
from phyloglot.formats.models import SHIPPED
from phyloglot.formats.relations import outcome
from phyloglot.formats.wordlists import Word, WordList, read_wordlist
from phyloglot.models.cognates import detector as detecting
from phyloglot.models.cognates.alignment import align, whole_score, workspace
from phyloglot.models.cognates.arrays import concepts_of
from phyloglot.models.cognates.clustering import cluster
from phyloglot.models.cognates.comparison import Comparison, general_scores
from phyloglot.models.cognates.detector import read_detector
from phyloglot.models.cognates.relation import families, trace_moments, upper_tail
from phyloglot.models.cognates.samples import sample
from phyloglot.pipelines.cognates.detection import Detection
from phyloglot.storage import Location


@pytest.fixture(scope="module")
def detector():
    return read_detector(SHIPPED)


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    file = Location.of(tmp_path_factory.mktemp("family") / "words.csv")
    file.write(tables(evolve(1))["wordlist.csv"])
    return read_wordlist(file)


def word(language, concept, form, number=0):
    return Word(f"{language}-{concept}-{number}", language, str(concept), form, form, (), tuple(form), tuple(form))


def random_words(rng, languages, concepts, syllables=(1, 2, 3), synonyms=1):
    """All languages have the same few sounds."""

    def coined():
        return "".join(rng.choice(list("ptkmnsl")) + rng.choice(list("aiu")) for _ in range(rng.choice(syllables)))

    return [
        word(f"L{language}", concept, coined(), number)
        for language in range(languages)
        for concept in range(concepts)
        for number in range(synonyms)
    ]


def shared_sets(detector, words):
    """The sets that span languages, and the test."""
    comparison, found = Comparison(concepts_of(WordList(words, {}, []))), []
    for concept, probability in detector.score(comparison):
        sets = cluster(concept, probability, detector.threshold, False)
        for name in set(sets):
            members = [word for word, its in zip(concept, sets, strict=True) if its == name]
            if len({word.language for word in members}) > 1:
                found.append(members)
    return found, comparison.relations


@given(st.integers(0, 10**6), st.integers(1, 6))
def test_the_moments_are_those_of_all_permutations(seed, size):
    matrix = np.random.default_rng(seed).random((size, size)) ** 4
    traces = np.array([matrix[range(size), order].sum() for order in permutations(range(size))])
    expected = traces.mean(), traces.var(), np.mean((traces - traces.mean()) ** 3)
    assert trace_moments(matrix) == pytest.approx(expected, abs=1e-9)


def test_the_p_value_is_that_of_drawn_permutations():
    rng = np.random.default_rng(0)
    strata = rng.random((4, 16, 16)) ** 12
    mean, variance, third = np.sum([trace_moments(stratum) for stratum in strata], axis=0)
    orders = rng.permuted(np.tile(np.arange(16), (4, 40_000, 1)), axis=2)
    sums = sum(stratum[np.arange(16), order].sum(axis=1) for stratum, order in zip(strata, orders, strict=True))
    for level in (0.05, 0.01):
        z = (np.quantile(sums, [1 - level]) - mean) / variance**0.5
        assert upper_tail(z, np.array([third / variance**1.5]))[0] == pytest.approx(level, rel=0.15)


@given(st.integers(0, 10**6))
def test_the_quick_score_equals_the_full_alignment(seed):
    rng, scores = np.random.default_rng(seed), general_scores([])
    sounds, lengths, worth = (
        rng.integers(41, size=(2, 20)).astype(np.uint8),
        rng.integers(1, 21, 2),
        rng.random((2, 20)),
    )
    expected = align(sounds[0, : lengths[0]], sounds[1, : lengths[1]], scores, *worth, workspace(20)[0])[0]
    assert whole_score(sounds, lengths, worth, 0, 1, scores, np.empty(21)) == pytest.approx(expected)


def test_families_are_joined_through_others_and_allow_for_the_number_of_tests():
    p = np.full((5, 5), 0.5)
    p[0, 1] = p[1, 2] = 1e-4
    p[3, 4] = 0.02  # would pass alone
    p = np.minimum(p, p.T)
    assert len(set(families(p)[:3])) == 1 and len(set(families(p))) == 3
    assert len(set(families(p[3:, 3:]))) == 1


@pytest.mark.parametrize(
    ("languages", "concepts", "syllables", "synonyms"),
    [(2, 100, (1, 2, 3), 1), (2, 30, (2,), 1), (12, 60, (1,), 1), (3, 40, (1, 2), 4)],
)
def test_random_words_are_not_cognate(detector, languages, concepts, syllables, synonyms):
    rng = np.random.default_rng(0)
    found = [shared_sets(detector, random_words(rng, languages, concepts, syllables, synonyms)) for _ in range(20)]
    assert sum(len(relations.families) < languages for _, relations in found) <= 2
    assert sum(len(sets) for sets, _ in found) <= 0.03 * concepts * len(found)


def test_concepts_with_short_words_everywhere_show_no_relation(detector):
    rng, rejected = np.random.default_rng(0), 0
    for _ in range(20):
        short = [replace(w, id=f"s{w.id}", concept=f"s{w.concept}") for w in random_words(rng, 2, 60, (1,))]
        rejected += shared_sets(detector, short + random_words(rng, 2, 60, (4,)))[1].p[0, 1] < 0.05
    assert rejected <= 2


def test_a_stranger_joins_no_set_of_a_family_and_takes_nothing_from_it(detector, family):
    aruna = [word for word in family.words if word.language == "Aruna"]
    dealt = zip(aruna, np.random.default_rng(0).permutation([word.concept for word in aruna]), strict=True)
    stranger = [replace(word, id=f"x{word.id}", language="Xeno", concept=str(concept)) for word, concept in dealt]
    sets, relations = shared_sets(detector, family.words + stranger)
    assert relations.families == [family.languages, ["Xeno"]]
    assert not any(word.language == "Xeno" for members in sets for word in members)
    assert len(sets) == pytest.approx(len(shared_sets(detector, family.words)[0]), abs=2)
    assert outcome(relations.families, [*family.languages, "Xeno"]).endswith("5 more languages; Xeno.")


@pytest.mark.parametrize("count", [10, 30])
def test_two_relatives_with_few_concepts_keep_their_cognates(detector, family, count):
    concepts = list(family.by_concept())[:count]
    words = [word for word in family.words if word.language in ("Aruna", "Hiva") and word.concept in concepts]
    true = {word.concept for word in words if sum(w.concept == word.concept and w.sets == word.sets for w in words) > 1}
    sets, relations = shared_sets(detector, words)
    found = {members[0].concept for members in sets}
    assert len(found & true) >= 0.8 * len(true) and len(found - true) <= 1
    said = "could not be tested" if count == 10 else "Aruna and Hiva show a relation beyond chance"
    assert said in outcome(relations.families, ["Aruna", "Hiva"])


@pytest.mark.parametrize("count", [1, 2, 5])
def test_like_words_are_cognate_in_the_smallest_lists(detector, count):
    forms = [("lima", "rima", "kamay"), ("mata", "maca", "doriq"), ("telu", "tolu", "piru"), ("kutu", "kucu", "saN")]
    forms = [*forms, ("zalan", "dalan", "huki")][:count]
    words = [word(name, n, form) for n, row in enumerate(forms) for name, form in zip("ABC", row, strict=True)]
    found = sorted(sorted(word.form for word in members) for members in shared_sets(detector, words)[0])
    assert found == sorted(sorted(row[:2]) for row in forms)


def test_marked_loans_show_no_relation(detector):
    words = random_words(np.random.default_rng(1), 2, 60, (3,))
    loans = [replace(word, id=f"loan{word.id}", language="L1") for word in words[:12]]
    assert len(shared_sets(detector, words + loans)[1].families) == 1
    sets, relations = shared_sets(detector, words + [replace(word, loan=True) for word in loans])
    assert len(relations.families) == 2 and not sets


def test_experts_may_relate_languages_that_the_test_cannot(detector):
    words = random_words(np.random.default_rng(1), 2, 40, (3,))
    words = [replace(word, sets=("1",)) if word.concept == "0" else word for word in words]
    comparison = Comparison(concepts_of(WordList(words, {}, [])))
    assert not any(probability[0, 1] for _, probability in detector.score(comparison))
    assert all(probability[0, 1] for _, probability in detector.score(comparison, judged=True))


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_names_and_order_change_no_set_confidence_or_test(family, seed):
    rng = np.random.default_rng(seed)
    # Random synonyms and gaps make doubtful pairs and ties, which are what an order could decide.
    extra = [replace(w, language=str(rng.choice(family.languages))) for w in random_words(rng, 3, 40, (1, 2))]
    concepts = list(family.by_concept())
    extra = [replace(word, concept=concepts[int(word.concept)]) for word in extra]
    words = [replace(word, sets=()) for word in family.words + extra if rng.random() < 0.8]
    names = dict(zip(family.languages, map(str, rng.permutation(family.languages)), strict=True))
    renamed = [
        replace(words[n], language=names[words[n].language], concept=words[n].concept[::-1])
        for n in rng.permutation(len(words))
    ]

    def results(words):
        detection = Detection(WordList(words, {}, []), SHIPPED, False)
        table = [line.split(",") for line in detection.files(True)["cognates.csv"].splitlines()[1:]]
        sets = {row[0]: (row[1].rpartition("-")[2], row[-2:]) for row in table}
        return sets, detection.relations.p.tobytes(), detection.relations.languages

    before, after = results(words), results(renamed)
    assert before[:2] == after[:2] and [names[name] for name in before[2]] == after[2]


def test_identical_forms_share_a_set_unless_their_languages_are_unrelated():
    concept = [word("A", 1, "ma"), word("B", 1, "ma"), word("C", 1, "mana")]
    assert cluster(concept, np.array([[1, 0.2, 0.6], [0.2, 1, 0.1], [0.6, 0.1, 1]]), 0.4, False)[:2] == [("auto1",)] * 2
    assert len(set(cluster(concept, np.eye(3), 0.4, False))) == 3


def test_a_long_word_is_compared_to_its_end(detector, family):
    def probability(ending):
        forms = {"Aruna": "ta" * 8 + "kilumesonapirukel", "Belim": "ta" * 8 + ending}
        words = [w for w in family.words if w.language in forms] + [word(n, "long", f) for n, f in forms.items()]
        scored = detector.score(Comparison(concepts_of(WordList(words, {}, []))))
        return next(found[0, 1] for concept, found in scored if concept[0].concept == "long")

    assert probability("kilumesonapirukel") > probability("wo7ShEgb3Nxyz3dof")


def test_a_large_concept_is_judged_in_parts_with_the_same_sets(detector, family, monkeypatch):
    seen = []

    def run(arrays):
        seen.append(len(arrays[0]))
        return detector.run(arrays)

    copies = [replace(w, id=f"{n}-{w.id}", language=f"{w.language}{n}") for w in family.words for n in range(3)]
    concepts = concepts_of(WordList(copies, {}, []))[:30]
    whole = detector.score(Comparison(concepts))
    monkeypatch.setattr(detecting, "MOST_WORDS_AT_ONCE", 10)
    parts = replace(detector, run=run).score(Comparison(concepts))
    assert max(seen) == 10
    assert np.mean([np.abs(one - other).mean() for (_, one), (_, other) in zip(whole, parts, strict=True)]) < 0.02
    assert all(np.allclose(found, found.T, atol=1e-4) and found.max() <= 1 for _, found in parts)


@given(st.integers(0, 10**6))
def test_a_training_sample_never_has_one_concept_in_two_families(family, seed):
    for words in sample([concepts_of(family)], np.random.default_rng(seed)):
        concepts = {word.language.split()[0]: word.concept for word in words}
        assert len(set(concepts.values())) == len(concepts)
