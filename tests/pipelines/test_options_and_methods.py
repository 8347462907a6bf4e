"""Every option is honoured or refused, and the report says what was done."""

import html
import random
import re
from functools import partial

import pytest

import phyloglot
from phyloglot.pipelines import study as study_pipeline
from phyloglot.pipelines.phylogeny import in_process

FEATURES = "language,f,g,h\nA,1,0,0\nB,1,1,0\nC,0,0,1\n"
DISTANCES = "language,A,B,C\nA,0,1,2\nB,1,0,2\nC,2,2,0\n"


def word_list(families, coded=False, loans=0):
    """Each family's languages have the same 40 random words."""
    rows = []
    for number, family in enumerate(families):
        rng = random.Random(number)
        for concept in range(40):
            form = "".join(rng.choice("ptkmnslr") + rng.choice("aiu") for _ in range(3))
            for language in family:
                loan = "yes" if language == "A" and concept < loans else ""
                rows.append(f"{language},c{concept},{form},{number + 1 if coded else ''},{loan}")
    return "\n".join(["language,concept,form,cogid,loan", *rows])


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (word_list(["ABC"], coded=True), {"distance": "jaccard"}, "distance .* is for a feature table"),
        (word_list(["ABC"], coded=True), {"languages_in": "rows"}, "--languages-in. is for a feature table"),
        (FEATURES, {"coding": "Blust"}, "is for a word list"),
        (DISTANCES, {"bootstrap": 10}, "cannot be resampled"),
    ],
    ids=["distance", "languages_in", "coding", "bootstrap"],
)
def test_tree_and_compare_refuse_an_option_without_effect(saved, tmp_path, given, options, message):
    source = saved(given)
    for command in (partial(phyloglot.tree, source), partial(phyloglot.compare, source, source)):
        with pytest.raises(phyloglot.InputError, match=message):
            command(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("options", [{"outgroup": ["A"]}, {"multiscale": True}, {"draws": 5}])
def test_compare_refuses_the_settings_of_other_stages(saved, tmp_path, options):
    with pytest.raises(phyloglot.InputError, match=next(iter(options))):
        phyloglot.compare(saved(FEATURES), saved(FEATURES), tmp_path / "out", **options)


@pytest.mark.parametrize("options", [{"model": "."}, {"loans": False}, {"keep_expert_sets": False}])
def test_training_refuses_the_settings_of_detection(saved, tmp_path, options):
    with pytest.raises(phyloglot.InputError, match=f"no use for {next(iter(options))}"):
        phyloglot.cognates_train(saved(word_list(["AB"])), tmp_path / "out", **options)


def test_a_tree_of_unrelated_languages_says_so(saved, tmp_path):
    def notes(source):
        return " ".join(phyloglot.tree(source, tmp_path / "tree", 1, multiscale=False).notes)

    outcome = "no relation beyond chance between them: A and B; C."
    assert outcome in notes(saved(word_list(["AB", "C"], coded=True)))
    assert outcome in notes(phyloglot.cognates_detect(saved(word_list(["AB", "C"])), tmp_path / "sets"))
    assert "relation" not in notes(saved(word_list(["ABC"], coded=True)))


@pytest.fixture
def report(saved, tmp_path, monkeypatch):
    """Runs a study, with its trees built in this process. Returns the text of a section of its report."""
    monkeypatch.setattr(study_pipeline, "fan_out", lambda session, label, calls: in_process(calls))

    def run(words, settings="", section="methods"):
        saved(words, "words.csv")
        phyloglot.run(
            saved(f"wordlist: words.csv\nanalysis: {{bootstrap: 10}}\n{settings}", "study.yaml"), tmp_path / "out"
        )
        page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
        part = page.partition(f'<h2 id="{section}">')[2].partition("<h2")[0]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", part)).split())

    return run


def test_methods_counts_the_loans_and_refuses_to_leave_out_none(report):
    assert "leaves out the 3 words that the list marks" in report(
        word_list(["AB"], loans=3), "cognates: {loans: false}"
    )
    assert "includes the 3 words that the list marks" in report(word_list(["AB"], loans=3))
    with pytest.raises(phyloglot.InputError, match="loan"):
        report(word_list(["AB"]), "cognates: {loans: false}")


def test_methods_names_nothing_that_three_languages_do_not_allow(report, saved):
    saved(FEATURES, "features.csv")
    said = report(word_list(["ABC"], coded=True), "features: {grammar: features.csv}")
    assert "judgements were used for all words" in said and "neighbour joining" in said
    assert not re.search("bootstrap replicates|delta|Mantel|quartet|neural|borrowed", said)


def test_methods_says_whose_sets_they_are(report, tmp_path):
    said = report(word_list(["AB"], coded=True), "cognates: {keep_expert_sets: false}")
    assert "the one that phyloglot ships" in said and "own sets for 80 words were not used" in said
    said = report((tmp_path / "out/cognates/wordlist.tsv").read_text())
    assert "For 80 words, the sets are those that a model gave in an earlier run" in said and "neural" not in said


def test_the_report_states_the_test_of_relation(report):
    words = word_list(["AB", "C"])
    said = report(words)
    assert "among concepts of like word length" in said and "probability of 0" in said and "Holm, S." in said
    shown = report(words, section="cognates")
    assert "no relation beyond chance between them: A and B; C." in shown
    assert re.search(r"A B 40 [\d. ]+< 0.001 shown A C 40 [\d. ]+ not shown", shown)
