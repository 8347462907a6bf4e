import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import phyloglot
from phyloglot.demo.family import evolve
from phyloglot.demo.study import tables
from phyloglot.formats.study_file import read_study
from phyloglot.storage import Location


def hum(path, pitch, seconds):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(list(path.parent.name.encode() + path.name.encode())).normal(0, 0.01, seconds * 16000)
    soundfile.write(path, 0.3 * np.sin(np.arange(seconds * 16000) * pitch) + noise, 16000)


def test_ingest_skips_what_it_cannot_read_and_adds_only_what_is_new(tmp_path, command, rows):
    source, corpus = tmp_path / "in", tmp_path / "corpus"
    hum(source / "Amis/ann/-甲 1.wav", 0.1, 12)
    shutil.copy(source / "Amis/ann/-甲 1.wav", source / "Amis/ann/copy.wav")
    soundfile.write(source / "Amis/quiet.wav", np.zeros(80000), 16000)
    for name in ("broken.mp4", "notes.srt", ".DS_Store", "._broken.mp4"):
        (source / "Amis" / name).write_text("no media")
    assert (
        "Skipped Amis/broken.mp4: is not a sound or video file"
        in command("ingest", source, "-o", corpus, status=1).stderr
    )
    assert [(r["recording"], r["seconds"], r["status"]) for r in rows(corpus / "recordings.csv")] == [
        ("Amis/ann/-甲 1.wav", "12", "ok"),
        ("Amis/ann/copy.wav", "0", "ok"),
        ("Amis/broken.mp4", "0", "failed"),
        ("Amis/quiet.wav", "5", "ok"),
    ]
    windows = [tuple(row.values())[1:6] for row in rows(corpus / "windows.csv")]
    assert windows == [
        ("0", "5", "Amis", "ann", "true"),
        ("5", "10", "Amis", "ann", "true"),
        ("0", "5", "", "", "false"),
    ]

    written = {path: path.stat().st_mtime_ns for path in corpus.rglob("*.flac")}
    (source / "Amis/broken.mp4").unlink()
    hum(source / "Thao/new.wav", 0.2, 5)
    (source / "Thao/away.wav").symlink_to(tmp_path / "disk/away.wav")
    results = phyloglot.ingest(source, corpus)
    assert len(results.tables["windows"]) == 4
    assert [(r.recording, r.message[:12]) for r in results.skipped] == [("Thao/away.wav", "is a link to")]
    assert written == {path: path.stat().st_mtime_ns for path in written}
    shutil.copy(source / "Thao/new.wav", source / "Amis/misfiled.wav")
    with pytest.raises(phyloglot.InputError, match="filed under Amis and Thao"):
        phyloglot.ingest(source, corpus)


def test_names_stay_text_in_a_features_only_study(tmp_path, rows, browse, download):
    names = ["<script>alert(1)</script>", "=SUM(1)", "Hla'alua", "$x^$", "阿美語"]
    lines = [f"{name},{','.join(format(number * 7 % 32, '05b'))}" for number, name in enumerate(names)]
    (tmp_path / "f.csv").write_text("\n".join(["language,a,b,c,d,e", *lines]), encoding="utf-8")
    (tmp_path / "study.yaml").write_text(
        "title: <b>T</b>\nfeatures: {one: f.csv, two: {table: f.csv, groups: g.csv, trees: x}}\nreference_tree: t.nwk"
    )
    (tmp_path / "t.nwk").write_text("(('=SUM(1)',Hla'alua),$x^$,阿美語);", encoding="utf-8")
    (tmp_path / "g.csv").write_text("feature,group\na,x\nb,x\nc,x\n")
    result = phyloglot.run(tmp_path / "study.yaml", tmp_path / "out")
    report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert result.path == str(tmp_path / "out/report.html")
    assert "<script>alert" not in report and "<b>T<" not in report
    page = browse(tmp_path / "out/report.html")
    assert set(names) <= set(page.locator("[data-name=one-tree] text").all_text_contents())
    groups = [row["Group"] for row in rows(download(page, "[data-name=reference-groups]", "Save CSV"))]
    assert groups == ["'=SUM(1), Hla'alua"]
    assert "'=SUM(1)" in [row["language"] for row in rows(tmp_path / "out/trees/one/distances.csv")]
    phyloglot.tree(tmp_path / "f.csv", tmp_path / "alone", groups=tmp_path / "g.csv", group="x")
    for name in ("splits.csv", "clusters.csv"):
        assert rows(tmp_path / "alone" / name) == rows(tmp_path / "out/trees/two-x" / name)
    assert float(rows(tmp_path / "out/comparison/pairs.csv")[0]["rho"]) == 1
    assert json.loads((tmp_path / "out/run.json").read_text())["study"]["seed"] == 0


def test_init_writes_a_study_that_fits_the_folder(tmp_path):
    for name, text in tables(evolve(2)).items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    for language in ("Aruna", "Thao"):
        hum(tmp_path / f"my: tapes/{language}/ann/a.wav", 0.1, 1)
    (tmp_path / "lexicon.nex").write_text("#NEXUS\nbegin data; dimensions ntax=3 nchar=1; matrix\nA 0\nB 1\nC 1;")
    (tmp_path / "few, faulty.csv").write_text("language;a;b\nA;1;0\nB;0.5;0\nC;1;1\nD;0;1")
    (tmp_path / "budget.csv").write_text("item,cost,paid\nferry,12,May\nhotel,80,June")
    phyloglot.cognates_detect(tmp_path / "wordlist.csv", tmp_path / "earlier results")
    study = read_study(Location.of(phyloglot.init(tmp_path)))
    found = study.languages, study.recordings, study.wordlist, study.reference_tree, study.features["features"].groups
    assert [path.name for path in found] == [
        "languages.csv",
        "my: tapes",
        "wordlist.csv",
        "true_tree.nwk",
        "feature_groups.csv",
    ]
    assert list(study.features) == ["features", "few-faulty", "lexicon-table"]
    text = (tmp_path / "study.yaml").read_text()
    assert "large-xlsr-53" in text and "#   budget.csv" in text
    with pytest.raises(phyloglot.InputError, match="exists already"):
        phyloglot.init(tmp_path)


@pytest.mark.parametrize("dataset", ["wordlists/cldf/abvd-formosan16", "typology/cldf_formosan_grambank"])
def test_init_takes_a_dataset_in_the_folder_itself_as_one(shared, tmp_path, dataset):
    shutil.copytree(shared / dataset, tmp_path, dirs_exist_ok=True)
    shutil.copy(shared / "typology/tables/grambank_features.csv", tmp_path)
    (tmp_path / "photo-metadata.json").write_text("{}")
    study = read_study(Location.of(phyloglot.init(tmp_path)))
    assert [file.name for file in study.files] == [path.name for path in (shared / dataset).glob("*metadata.json")]


def test_check_lists_every_fault_at_once_with_its_place(tmp_path, command):
    files = {
        "study.yaml": "languages: l.csv\nwordlst: w.csv\nbootstrap: 5\nrecordings: m.csv\nreference_tree: tre.nwk\n"
        "features:\n  x: {table: f.csv, distanse: share}",
        "tree.nwk": "(A,B,C);",
        "l.csv": "name,latitude,longitude\nA,1,2\nB,north,2\na,1,2\nC,1,2,3",
        "f.csv": "language,a,b\nA,1,0\nB,0.5,0\nC,l,1\nD,0,1\nA,0,1",
        "m.csv": "path,language\na.wav,A\ngone.wav,B\nl.csv,B",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    hum(tmp_path / "a.wav", 0.1, 1)
    lines = command("check", tmp_path / "study.yaml", status=2).stderr.splitlines()
    expected = [
        "study.yaml, line 2: 'wordlst' is not a setting. Did you mean 'wordlist'?",
        "study.yaml, line 3: 'bootstrap' is not a setting. Did you mean analysis.bootstrap?",
        "tre.nwk does not exist. Did you mean 'tree.nwk'?",
        "line 7: features.x: 'distanse' is not a setting. Did you mean 'distance'?",
        *(f"l.csv, row {row}: " for row in (3, 4, 5)),
        *("f.csv, row 3: B has '0.5' for a", "f.csv, row 4: C has 'l' for a", "f.csv, rows 2 and 6: "),
        *(f"m.csv, row {row}: " for row in (3, 4)),
    ]
    assert [sum(part in line for line in lines) for part in expected] == [1] * len(lines), lines


def test_bad_input_exits_2_with_its_cause(tmp_path, command):
    assert "gone.yaml: no such file" in command("run", tmp_path / "gone.yaml", "-o", tmp_path, status=2).stderr


def test_the_command_line_imports_nothing_heavy():
    probe = "import sys, phyloglot.cli, phyloglot.pipelines.study; print({'ray', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"
