"""Training, tagging and evaluation on real Ray, with tones for languages and an encoder laid out like XLSR-53."""

import json
import os
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from safetensors.numpy import load_file

import phyloglot
from phyloglot.cluster.session import Session
from phyloglot.formats.annotations import Span, annotation_files, read_annotation
from phyloglot.formats.corpus import corpus_files
from phyloglot.formats.corrections import read_corpus
from phyloglot.storage import Location, Output

PITCHES = {"Low": 0.1, "High": 1.0, "Strange": 2.2}


def sound(*stretches, seed=0):
    rng = np.random.default_rng(seed)
    parts = [
        0.3 * np.sin(np.arange(seconds * 16000) * PITCHES[name]) + rng.normal(0, 0.01, seconds * 16000)
        if name
        else np.zeros(seconds * 16000)
        for name, seconds in stretches
    ]
    return np.concatenate(parts)


def save(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, 16000)


@pytest.fixture(scope="module")
def made(tmp_path_factory, tiny_xlsr):
    """Each recording has 40 s of its anchor, then 20 s of narration and 40 s in a language that is not taught."""
    folder = tmp_path_factory.mktemp("speech")
    for number in range(6):
        language = ("Low", "High")[number % 2]
        save(folder / f"in/{language}/voice{number}/a.wav", sound((language, 60), ("Strange", 40), seed=number))
    with Session(Output(folder / "ray", "test")) as session:
        session.connect()  # one Ray for all these tests
        corpus = read_corpus(phyloglot.ingest(folder / "in", folder / "corpus").folder)
        windows = [w if w.start < 40 else replace(w, anchor=False, language="", speaker="") for w in corpus.windows]
        Output(folder / "corpus", "ingest").write_all(corpus_files(replace(corpus, windows=windows)))
        recipe = {"epochs": 3, "batch_size": 5, "learning_rate": 1e-3}
        scores = phyloglot.speech_train(folder / "corpus", folder / "model", str(tiny_xlsr), recipe).metrics
        yield SimpleNamespace(folder=folder, corpus=folder / "corpus", model=folder / "model", **scores, recipe=recipe)


def test_other_is_cleaned_of_narration_and_is_no_part_of_the_accuracy(made, rows):
    assert (made.accuracy, made.n, made.frozen_accuracy) == (1, 16, 1)
    assert list(made.labels) == ["High", "Low", "other"] and made.labels["other"]["recall"] == 1
    heard = json.loads((made.model / "model.json").read_text())["heard"]
    assert made.other["in_no_taught_language"] < made.other["sampled"]
    assert not {start for starts in heard.values() for start in starts} & {40, 45, 50, 55}
    tested = [(row["audio"], row["start"]) for row in rows(made.model / "predictions.csv")]
    assert len(tested) == len(set(tested))


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_two_workers_give_the_update_of_one(made, tiny_xlsr, tmp_path):
    shutil.copytree(made.model, tmp_path / "two")
    scores = phyloglot.speech_train(made.corpus, tmp_path / "two", str(tiny_xlsr), made.recipe | {"workers": 2}).metrics
    one, two = (load_file(folder / "encoder/model.safetensors") for folder in (made.model, tmp_path / "two"))
    for name in (name for name in one if "k_proj.bias" not in name):  # which has no effect, and so no true gradient
        np.testing.assert_allclose(one[name], two[name], atol=2e-4)
    assert scores["confusion"] == made.confusion


def test_a_moved_model_embeds_only_what_it_was_not_trained_on(made, tmp_path, rows):
    shutil.copytree(made.model, tmp_path / "moved", ignore=shutil.ignore_patterns(".phyloglot"))
    embedded = phyloglot.speech_embed(tmp_path / "moved", made.corpus, tmp_path / "vectors")
    assert load_file(tmp_path / "vectors/windows.safetensors")["vectors"].shape == (16, 32)
    assert embedded.tables["windows"].correct.all()
    assert [(r["language"], r["speakers"]) for r in rows(tmp_path / "vectors/languages.csv")] == [
        ("High", "1"),
        ("Low", "1"),
    ]


def test_tags_are_scored_only_once_a_person_has_corrected_them(made, tmp_path, rows):
    save(tmp_path / "media/一/news.wav", sound(("Low", 50), (None, 5), ("Strange", 10), ("High", 12), seed=9))
    (tmp_path / "media/broken.mp4").write_text("no media")
    tags = phyloglot.speech_tag(made.model, tmp_path / "media", tmp_path / "tags")
    assert [recording.recording for recording in tags.skipped] == ["broken.mp4"]
    windows = rows(tmp_path / "tags/windows.csv")
    assert [row["start"] for row in windows] == [str(start) for start in range(0, 75, 5)]
    assert [row["known"] for row in windows] == ["true"] * 10 + ["false"] * 3 + ["true"] * 2
    elan = Location.of(tmp_path / "tags/一/news.eaf")
    assert read_annotation(elan).spans == [(0, 50, "Low"), (55, 65, "other"), (65, 75, "High")]

    with pytest.raises(phyloglot.InputError, match="as the classifier wrote it"):
        phyloglot.speech_evaluate(made.model, tmp_path / "tags", tmp_path / "scores")
    grid = tmp_path / "tags/一/news.TextGrid"
    grid.write_text(grid.read_text().replace('"High"', '"LOW"', 1))
    scores = phyloglot.speech_evaluate(made.model, tmp_path / "tags", tmp_path / "scores").metrics
    assert (scores["n"], scores["accuracy"], scores["untaught_rejected"]) == (12, 10 / 12, 1)
    grid.write_text(grid.read_text().replace('"LOW"', '"High"').replace('"other"', '"Mandarin"', 1))
    shutil.copytree(tmp_path / "tags/一", tmp_path / "tags/copy")
    with pytest.raises(phyloglot.InputError, match="would both be scored against"):
        phyloglot.speech_evaluate(made.model, tmp_path / "tags", tmp_path / "scores")
    scores = phyloglot.speech_evaluate(made.model, grid, tmp_path / "scores").metrics
    assert scores["n"] == 10 and "news up to 65 s" in scores["notes"][0]


def test_a_sample_is_blind_and_nothing_trained_on_is_scored(made, tmp_path, rows):
    drawn = phyloglot.speech_sample(made.model, made.folder / "in", tmp_path / "sample", 500)
    heard = json.loads((made.model / "model.json").read_text())["heard"]
    assert f"Marked {120 - sum(map(len, heard.values()))} windows" in drawn.summary
    assert not read_annotation(Location.of(tmp_path / "sample/Low/voice0/a.eaf")).spans

    for number in (0, 2, 4):
        media = Location.of(made.folder / f"in/Low/voice{number}/a.wav")
        media = media if number else Location.of(made.corpus / rows(made.corpus / "recordings.csv")[3]["audio"])
        files = annotation_files(str(number), {"x": [Span(0, 41, "Low")]}, 100, media, Location.of(tmp_path))
        (tmp_path / f"{number}.eaf").write_text(files[f"{number}.eaf"])
    shutil.rmtree(tmp_path / "sample")
    scores = phyloglot.speech_evaluate(made.model, tmp_path, tmp_path / "scores").metrics
    assert scores["n"] == 8 and "16 windows were trained on, and are left out." in scores["notes"]
