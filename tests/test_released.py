"""What released versions stored opens whole, and gives the answers that it gave then."""

import json
import shutil

import pytest

import phyloglot


@pytest.fixture(params=["0.2.0"])
def released(request, shared, tmp_path):
    """A copy, since commands may write into a corpus."""
    copy = shutil.copytree(shared / "released" / request.param, tmp_path / "released", copy_function=shutil.copyfile)
    for folder in (copy, *filter(lambda path: path.is_dir(), copy.rglob("*"))):
        folder.chmod(0o755)
    return copy


def test_the_corpus_exports_its_clips_less_the_corrected_one(released, tmp_path):
    phyloglot.export(released / "corpus", tmp_path / "clips")
    clips = [path for path in (tmp_path / "clips").rglob("*") if path.suffix in (".flac", ".wav")]
    assert len(clips) == int((released / "answers/clips.txt").read_text())


def test_the_speech_model_tags_as_it_did(released, tmp_path, rows):
    phyloglot.speech_tag(released / "speech-model", released / "corpus/audio", tmp_path / "tags")
    found, expected = rows(tmp_path / "tags/windows.csv"), rows(released / "answers/windows.csv")
    exact = ("recording", "start", "end", "language", "known")
    assert [[row[name] for name in exact] for row in found] == [[row[name] for name in exact] for row in expected]
    # The encoder multiplies in 8 bits, and processors round differently.
    confidences = [float(row["confidence"]) for row in expected]
    assert [float(row["confidence"]) for row in found] == pytest.approx(confidences, abs=0.2)


def test_the_cognate_model_scores_as_it_did(released, tmp_path, rows):
    def probabilities(path):
        return {frozenset((row["form_a"], row["form_b"])): float(row["probability"]) for row in rows(path)}

    phyloglot.cognates_evaluate(released / "words.csv", tmp_path / "scores", released / "cognate-model")
    expected = probabilities(released / "answers/pairs.csv")
    assert probabilities(tmp_path / "scores/pairs.csv") == pytest.approx(expected, abs=1e-3)


def test_a_model_from_before_the_first_release_is_refused(released, tmp_path):
    description = released / "cognate-model/model.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"format": 1}))
    with pytest.raises(phyloglot.InputError, match="Train it again"):
        phyloglot.cognates_detect(released / "words.csv", tmp_path / "sets", released / "cognate-model")


def test_the_corpus_gets_its_window_back_when_the_correction_is_taken_out(released, tmp_path):
    """Also after 0.2.0's `ingest` has written the correction into the table."""
    table = released / "corpus/windows.csv"
    detected = "Aruna/news.mp4,5,10,Aruna,Mara Tolin,true,true,true,0,Coffee harvest begins early,,false"
    dropped = "Aruna/news.mp4,5,10,,Mara Tolin,false,true,true,0,Coffee harvest begins early,,true"
    assert detected in table.read_text()
    table.write_text(table.read_text().replace(detected, dropped))
    (released / "corpus/corrections.csv").unlink()
    clips = int((released / "answers/clips.txt").read_text()) + 1
    assert phyloglot.export(released / "corpus", tmp_path / "clips").summary == f"Wrote {clips} clips"
