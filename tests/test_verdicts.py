import numpy as np
import pytest

from phyloglot.analysis.bootstrap import blocks, count_groups
from phyloglot.analysis.evidence import Features
from phyloglot.analysis.phylogeny import Phylogeny
from phyloglot.formats.study import Study
from phyloglot.formats.wordlists import Word, WordList
from phyloglot.report.findings import Findings, Words
from phyloglot.report.verdicts import _agreement, _best_group, verdicts

ROW = {"languages": 16, "rho": 0.5, "p_holm": 0.01, "p_given_geography_holm": 0.02, "p_without_it": 0.01}


def findings(**found):
    return Findings(Study(), [], None, {}, [], [], **found)


@pytest.mark.parametrize(
    ("change", "trust", "reason"),
    [
        ({}, "firm", "The corrected p is 0.010, on 16 languages."),
        ({"p_given_geography_holm": None, "p_without_it": None}, "firm", ""),
        ({"p_given_geography_holm": 0.2}, "tentative", "Geography alone"),
        ({"p_without_it": 0.05}, "tentative", "It rests on Yami."),
        ({"languages": 7}, "tentative", "So few languages"),
        ({"p_holm": 0.05}, "open", "does not show that they are unrelated"),
        ({"p_holm": None, "rho": None}, "open", "too few"),
    ],
)
def test_agreement_is_firm_only_if_it_passes_every_check(change, trust, reason):
    verdict = _agreement(ROW | {"rests_most_on": "Yami"} | change, "speech", "lexicon")
    assert verdict.trust == trust and reason in verdict.reason


def test_agreement_with_a_weak_tree_is_not_firm():
    rng = np.random.default_rng(0)
    # Two clear halves with no shape within them: the distances agree, and most of each tree is chance.
    halves = np.repeat([[0], [1]], 8, axis=0).repeat(20, axis=1)
    tables = {n: Features(list("ABCDEFGHIJKLMNOP"), np.hstack([halves, rng.integers(2, size=(16, 60))])) for n in "ab"}
    trees = {}
    for name, table in tables.items():
        plan = blocks(table, 100, False)
        trees[name] = Phylogeny.of(table, plan, [count_groups(table, block, 0) for block in plan])
    found = list(verdicts(findings(trees=trees, pairs=[ROW | {"a": "a", "b": "b", "rests_most_on": "A"}])))
    assert [verdict.trust for verdict in found] == ["weak", "weak", "tentative"]
    assert "The a tree is weak. The b tree is weak." in found[2].reason


@pytest.mark.parametrize(("second", "trust"), [(0.5, "tentative"), (0.1, "firm")])
def test_a_group_agrees_best_only_by_a_clear_lead(second, trust):
    row = ROW | {"rests_most_on": "Yami", "rho_standard_error": 0.1}
    rows = [row | {"group": "vowels", "rho": 0.51}, row | {"group": "syntax", "rho": second, "p_holm": 0.06}]
    [verdict] = _best_group("lexicon", rows, ())
    assert verdict.trust == trust and ("not clearly ahead of “syntax”" in verdict.reason) == (trust != "firm")


@pytest.mark.parametrize(("low", "trust"), [(0.24, "weak"), (0.26, "tentative"), (0.28, "firm")])
def test_a_classifier_must_beat_the_commonest_language(low, trust):
    scores = {"n": 900, "accuracy": 0.3, "majority_accuracy": 0.25, "accuracy_interval": [low, 0.35], "split_by": {}}
    assert [verdict.trust for verdict in verdicts(findings(classifier=scores))] == [trust]


@pytest.mark.parametrize(("families", "trust"), [([["A", "B"]], "firm"), ([["A"], ["B"]], "tentative")])
def test_judgements_are_not_firm_where_the_forms_show_no_relation(families, trust):
    wordlist = WordList([Word(name, name, "eye", "mata", "mata", ("1",)) for name in "AB"], {}, [])
    words = Words(given=wordlist, fixed=wordlist, found=wordlist, model={}, families=families)
    assert [verdict.trust for verdict in verdicts(findings(words=words))] == [trust]
