import json
import subprocess
import sys

import commonnexus
import numpy as np
import pycldf
import pytest
from safetensors.numpy import load_file

import phyloglot
from phyloglot.demo.family import evolve
from phyloglot.demo.study import tables
from phyloglot.formats.wordlists import read_wordlist
from phyloglot.storage import Location

LIST = """\
No.,Language,Gloss,Form,Cognacy,Loan,My note
1,Hla'alua,five,lima,1,,=1+1
2,阿美語,five,"rima, tangila",,,
3,Thao,five,lima,2,,
4,Tsou,five,lima,1,,
5,Hla'alua,eye,maca,,,
6,阿美語,eye,mata,,,
7,Tsou,eye,mata,,yes,
8,Thao,road,dalan,,,
9,Tsou,road,-,,,
"""


@pytest.fixture
def detected(saved, tmp_path):
    found = phyloglot.cognates_detect(saved(LIST), tmp_path / "out", loans=False)
    assert "row 10" in found.notes[0]
    return tmp_path / "out"


def test_sets_keep_the_experts_and_doubt_the_odd_one(detected, rows):
    members = {row["Form_ID"]: row for row in rows(detected / "cognates.csv")}
    assert [members[n]["Cognateset_ID"] for n in "245"] == ["five-1", "five-2", "five-1"]
    assert members["3-2"]["Cognateset_ID"].startswith("five-auto") and members["3"]["Source"] == "model"
    assert members["7"]["Cognateset_ID"] == members["8"]["Cognateset_ID"] and members["6"]["Alignment"] == "m a ts a"
    assert {row["Form_ID"]: row["Suggestion"] for row in rows(detected / "doubts.csv")}["4"] == "five-1"


def test_the_matrix_marks_lacking_concepts_and_loans_as_missing(detected, rows):
    matrix = commonnexus.Nexus.from_file(detected / "matrix.nex").characters.get_matrix()
    plain = {row["language"]: row["plain_name"] for row in rows(detected / "names.csv")}
    sets = {row["Cognateset_ID"]: row["Concept"] for row in rows(detected / "cognates.csv")}
    eye, five, road = (list(sets.values()).count(concept) for concept in ("eye", "five", "road"))
    assert list(matrix[plain["Tsou"]].values()) == [None] * eye + ["1"] + ["0"] * (five - 1) + [None] * road
    assert sorted(list(matrix[plain["Hla'alua"]].values())[:eye]) == ["0"] * (eye - 1) + ["1"]


def test_the_cldf_is_valid_and_both_exports_read_back(detected, saved, rows, tmp_path):
    assert pycldf.Dataset.from_metadata(detected / "cldf/Wordlist-metadata.json").validate()

    def groups(path):
        words = read_wordlist(Location.of(path)).words
        return sorted(
            sorted((w.id, w.language, w.sounds) for w in words if w.sets == own) for own in {w.sets for w in words}
        )

    assert groups(detected / "cldf") == groups(detected / "wordlist.tsv")
    assert len(groups(detected / "cldf")) == len({row["Cognateset_ID"] for row in rows(detected / "cognates.csv")})
    header, *lines = [line.split("\t") for line in (detected / "wordlist.tsv").read_text().splitlines()]
    assert lines[0][header.index("MY_NOTE")] == "'=1+1" and lines[0][header.index("ORIGINAL_COGNACY")] == "1"
    for cells in (cells for cells in lines if cells[header.index("IPA")] in ("lima", "rima")):
        cells[header.index("COGID")] = "99"
    edited = "#@formats=cogid\n" + "\n#\n".join(map("\t".join, [header, *lines])) + "\n@modified: today\n"
    phyloglot.cognates_detect(saved(edited, "edited.tsv"), tmp_path / "again")
    again = {row["Form_ID"]: row["Cognateset_ID"] for row in rows(tmp_path / "again/cognates.csv")}
    assert {again[n] for n in "2345"} == {"five-99"}
    assert (tmp_path / "again/wordlist.tsv").read_text().partition("\n")[0] == "\t".join(header)
    words = read_wordlist(Location.of(tmp_path / "again/wordlist.tsv")).words
    assert {w.concept for w in words if w.guessed} == {"eye", "road"} and [w.id for w in words if w.loan] == ["8"]


@pytest.mark.parametrize("name", ["cldf", "cognates.csv", "wordlist.tsv"])
def test_the_models_sets_never_read_back_as_judgements(detected, name):
    words = read_wordlist(Location.of(detected / name)).words
    assert sorted(word.id for word in words if not word.guessed) == ["2", "4", "5"]


def test_a_word_keeps_its_second_set_through_the_tsv(saved, tmp_path):
    phyloglot.cognates_detect(saved('language,concept,form,cogid\nA,x,ta,"1, 42"\nB,x,ka,42\n'), tmp_path / "out")
    assert [w.sets for w in read_wordlist(Location.of(tmp_path / "out/wordlist.tsv")).words] == [("1", "2"), ("2",)]


def test_correspondences_show_a_sound_change(saved, tmp_path, rows):
    stems = [a + b for a in ("ta", "ma", "su", "li") for b in ("tuna", "min", "ral", "tak", "nus")]
    phyloglot.cognates_detect(
        saved("concept,A,B\n" + "".join(f"{s},{s},{s.replace('s', 'h')}\n" for s in stems)), tmp_path
    )
    [row] = (row for row in rows(tmp_path / "correspondences.csv") if row["Sound_A"] == "s")
    assert (row["Sound_B"], row["Sets"], row["Share"]) == ("h", "8", "1") and "linus ~ linuh" in row["Examples"]


def test_detection_imports_neither_torch_nor_ray(saved, tmp_path):
    code = f"import sys, phyloglot; phyloglot.cognates_detect({str(saved(LIST))!r}, {str(tmp_path / 'o')!r})"
    assert (
        subprocess.check_output([sys.executable, "-c", code + "; print({'torch', 'ray'} & set(sys.modules))"])
        == b"set()\n"
    )


def test_evaluation_never_sees_the_judgements(saved, tmp_path, rows):
    text = tables(evolve(3))["wordlist.csv"]
    header, *lines = text.splitlines()
    chosen = saved("gloss\n" + "\n".join(sorted({line.split(",")[2] for line in lines})[:5]), "concepts.txt")
    scores = phyloglot.cognates_evaluate(saved(text), tmp_path / "a", concepts=chosen).metrics
    mixed = [f"{line.rpartition(',')[0]},{number % 3 + 1}" for number, line in enumerate(lines)]
    phyloglot.cognates_evaluate(saved("\n".join([header, *mixed])), tmp_path / "b", concepts=chosen)
    pairs, blind = rows(tmp_path / "a/pairs.csv"), rows(tmp_path / "b/pairs.csv")
    assert len(pairs) == scores["n"] == 5 * 28 and not scores["notes"]
    assert scores["accuracy"] == np.mean([(float(r["probability"]) > 0.5) == (r["cognate"] == "true") for r in pairs])
    assert {(r["form_a"], r["form_b"]): r["probability"] for r in pairs} == {
        (r["form_a"], r["form_b"]): r["probability"] for r in blind
    }


def test_a_score_on_training_data_says_so(shared, tmp_path):
    scores = phyloglot.cognates_evaluate(shared / "wordlists/cldf/birchallchapacuran", tmp_path).metrics
    assert scores["overlap"] > 0.9 and "was trained on" in scores["notes"][-1]


def test_two_workers_train_the_model_of_one_on_the_chosen_concepts(saved, tmp_path, worker):
    from phyloglot.models.cognates.arrays import concepts_of
    from phyloglot.models.cognates.course import Course
    from phyloglot.models.cognates.design import Design

    source = saved(tables(evolve(3))["wordlist.csv"])
    names = list(read_wordlist(source).by_concept())[:40]
    scores = phyloglot.cognates_train(
        source, tmp_path / "m", concepts=saved("\n".join(names), "c.txt"), epochs=1, workers=2
    ).metrics
    assert sorted(name for part in scores["split"].values() for name in part) == names
    concepts = concepts_of(read_wordlist(source).coded_only_in(set(names)))
    alone = Course([concepts], Design(), 1, 0, False).fit(worker())[0].state_dict()
    np.testing.assert_allclose(
        load_file(tmp_path / "m/weights.safetensors")["decide.weight"], alone["decide.weight"], atol=2e-3
    )
    assert json.loads((tmp_path / "m/model.json").read_text())["format"] == 3
