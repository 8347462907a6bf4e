import pytest

import phyloglot
from phyloglot.formats.study_file import read_study

TABLE = "language,f,g\nA,1,0\nB,1,1\nC,0,0\n"


def test_paths_are_relative_to_the_file(saved):
    table = saved(TABLE, "data/f.csv")
    assert read_study(saved("features: {x: ../data/f.csv}\nspeech:\n", "s/study.yaml")).features["x"].table == table


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wordlists: f.csv", "Did you mean 'wordlist'"),
        ("features: {x: f.csv}\nspeech: {encodr: a}", "speech: 'encodr' is not a setting. Did you mean 'encoder'"),
        ("seed: 1", "names no evidence"),
        ("wordlist: gone.csv", "gone.csv does not exist"),
        ("features: {x: f.csv}\nfeatures: {y: f.csv}", "line 2: 'features' is given twice"),
        ("features: {../x: f.csv}", "names a folder"),
        ("features: [", "line 1"),
        ("features: {x: f.csv}\ningest: {easyocr_languages: [ru]}", "unless ocr is easyocr"),
        ("features: {x: f.csv}\nreference_tree: tree.nwk", "only 0 of its languages"),
        ("features: {x: f.csv}\nspeech: {model: .}", "is not a speech model"),
        ("wordlist: words.csv\ncognates: {model: ., epochs: 3}", "give either model or epochs"),
        ("wordlist: words.csv\ncognates: {arch: svm, trials: 3}", "no use for trials"),
        ("wordlist: words.csv\ncognates: {arch: char, pretrained: true}", "for the joint network only"),
        ("wordlist: words.csv\ncognates: {trials: 0, search: {hidden: [8]}}", "needs at least 2 trials"),
        ("wordlist: uncoded.csv\ncognates: {arch: char}", "Remove cognates.arch"),
        ("features: {x: gaps.csv}", "A has no feature in common with B"),
        ("features: {x: gaps.csv}\nwordlist: words.csv", r"(?s)gaps\.csv.*words\.csv: A has no concept in common"),
    ],
)
def test_faults_are_found_before_any_work(saved, text, message):
    saved(TABLE, "f.csv")
    saved("language,f,g\nA,1,?\nB,?,1\nC,0,0\n", "gaps.csv")
    saved("language,concept,form\nA,x,ta\nB,y,ta\n", "words.csv")
    saved("language,concept,form\nA,x,ta\nB,x,ta\n", "uncoded.csv")
    saved("(X,Y,Z);", "tree.nwk")
    with pytest.raises(phyloglot.InputError, match=message):
        phyloglot.check(str(saved(text, "study.yaml")))


@pytest.mark.parametrize("setting", ["cognates: {loans: false}", "ingest: {headline: false}", "analysis: {draws: 9}"])
def test_a_setting_for_absent_evidence_is_noted(saved, setting):
    saved("", "f.csv")
    [note] = read_study(saved(f"features: {{x: f.csv}}\n{setting}", "study.yaml")).unused
    assert setting.partition(":")[0] in note and "has no effect" in note


def test_speech_functions_refuse_each_others_settings(tmp_path):
    with pytest.raises(phyloglot.InputError, match="no use for dimensions"):
        phyloglot.speech_train("corpus", tmp_path, dimensions=3)
    with pytest.raises(phyloglot.InputError, match="no use for encoder"):
        phyloglot.speech_embed("model", "corpus", tmp_path, encoder="openai/whisper-tiny")
