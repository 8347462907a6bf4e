"""The demo, as a user runs it: real Ray, FFmpeg, faces, OCR and Whisper."""

import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from ipaddress import ip_address
from types import SimpleNamespace
from xml.etree import ElementTree

import dendropy
import psutil
import pytest
from dendropy.calculate.treecompare import symmetric_difference
from PIL import Image

from phyloglot.demo.voices import Utterance, speak


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    command = [sys.executable, "-m", "phyloglot", "demo", "-o", folder]
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    children, addresses = set(), set()
    while process.poll() is None:
        with suppress(psutil.Error):
            children |= set(process.children(recursive=True))
        own = {process.pid, *(child.pid for child in children)}
        for socket in psutil.net_connections() if sys.platform == "linux" else []:
            if socket.pid in own - {process.pid} and (socket.status == "LISTEN" or socket.raddr):
                addresses.add((socket.raddr or socket.laddr).ip)
        time.sleep(0.5)
    printed, progress = process.communicate()
    assert process.returncode == 0, progress
    return SimpleNamespace(folder=folder, printed=printed, progress=progress, children=children, addresses=addresses)


@pytest.fixture
def rerun(demo, command, tmp_path):
    """Changes a copy of the finished demo, runs it, and returns the stages that ran."""
    folder = tmp_path / "moved"
    shutil.copytree(demo.folder, folder)

    def run(name, old, new, status=0):
        path = folder / "study" / name
        assert old in path.read_text(encoding="utf-8")
        path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
        progress = command("run", folder / "study/study.yaml", "-o", folder, status=status).stderr
        return [line.split()[0] for line in progress.splitlines() if line.endswith(" ...")]

    # The recordings stay where they were, since a moved file is hashed again.
    assert run("study.yaml", "recordings/", str(demo.folder / "study/recordings")) == []
    run.folder = folder
    return run


def test_a_seed_repeats_a_breathy_voice():
    breathy = [Utterance(["sapa", "tihu"], "f2", 2)]
    [first] = speak(breathy, 0)
    time.sleep(1)  # eSpeak's own seed is the time in seconds
    assert first.any() and (first == speak(breathy, 0)[0]).all()


def test_it_ends_with_the_report(demo):
    assert demo.printed == f"{demo.folder / 'report.html'}\n"
    report = (demo.folder / "report.html").read_text(encoding="utf-8")
    assert "The data is simulated" in report
    assert report.count("<figcaption>The true tree") == 3
    # A slow machine adds lines on how far a stage has come, so those are not counted.
    lines = demo.progress.splitlines()
    stages = [line.partition(": done in")[0] for line in lines if ": done in" in line]
    assert len(stages) >= 5 and all(f"{stage} ..." in lines for stage in stages)
    assert len([line for line in lines if not line.startswith((*stages, "Finding cognates"))]) < 15
    assert "pid=" not in demo.progress
    assert "Started a local Ray instance" in (demo.folder / "logs/ray.log").read_text()


def test_the_report_in_a_browser(demo, browse, download, rows):
    page = browse(demo.folder / "report.html")
    order = ["Findings", "Corpus", "Classifier", "Cognates", "Trees", "Agreement", "Methods"]
    assert page.locator("h2").all_inner_texts()[:7] == order
    findings = page.locator(".findings li").all_inner_texts()
    assert findings[0].startswith("Tentative") == ("Most of its shape" not in findings[0])  # speech is never firm
    assert "splits it has 5 of 5" in findings[1] and "A model placed 100%" in findings[1]
    assert not page.locator("img, image, audio, video").count() and "Mara Tolin" not in page.content()
    tree, truth = (page.locator(f"[data-name=lexicon-{name}]").bounding_box() for name in ("tree", "reference"))
    assert tree["y"] == truth["y"] and tree["x"] + tree["width"] <= truth["x"]

    words = [row for row in rows(demo.folder / "cognates/cognates.csv") if row["Concept"] == "water"]
    page.select_option("#concept", "water")
    assert page.locator("#sets tbody tr:visible").count() == len({row["Cognateset_ID"] for row in words})
    page.fill("#query", f"{words[0]['Language'].upper()} {words[0]['Form']}")
    assert page.locator("#sets .hit:visible").all_inner_texts() == [f"{words[0]['Language']} {words[0]['Form']}†"]

    assert page.get_by_text("Save CSV").count() == page.locator("table").count()
    assert page.get_by_text("Save SVG").count() == page.locator("svg").count()
    saved = rows(download(page, "[data-name=agreement]", "Save CSV"))
    exact = [float(row["rho"]) for row in rows(demo.folder / "comparison/pairs.csv")]
    assert [float(row["ρ"]) for row in saved] == pytest.approx(exact, abs=0.005)
    assert "Aruna" in "".join(
        ElementTree.parse(download(page, "[data-name=speech-tree]", "Save SVG")).getroot().itertext()
    )
    picture = Image.open(download(page, "[data-name=speech-tree]", "Save PNG"))
    assert picture.width > 1200 and picture.convert("L").getextrema()[0] < 100
    methods = page.locator("#citable p").all_inner_texts()
    said = " ".join(methods[0].split())
    assert len(set(re.findall(r"[\w.]+ (?:19|20)\d\d(?=[);])", said))) == len(methods) - 1 > 5
    assert "showed the anchor and OCR a headline" in said and "trained on this list's cognate judgements" in said
    assert "which are therefore not independent of them" in said and "borrowed" not in said


@pytest.mark.parametrize("evidence", ["lexicon", "typology"])
def test_the_true_tree_is_recovered(demo, evidence):
    options = {"schema": "newick", "taxon_namespace": dendropy.TaxonNamespace(), "rooting": "force-unrooted"}
    truth, found = (
        dendropy.Tree.get(path=demo.folder / p, **options) for p in ("study/true_tree.nwk", f"trees/{evidence}/nj.nwk")
    )
    assert symmetric_difference(truth, found) == 0


def test_the_word_tree_comes_from_the_network(demo, rows):
    assert {row["Source"] for row in rows(demo.folder / "cognates/cognates.csv")} == {"model"}
    scores = json.loads((demo.folder / "cognates/model/metrics.json").read_text())
    assert scores["b_cubed"]["f"] > 0.85
    assert not set(scores["split"]["test"]) & set(scores["split"]["training"] + scores["split"]["validation"])
    epochs = {int(row["epochs"]) for row in rows(demo.folder / "cognates/model/trials.csv")}
    assert min(epochs) < max(epochs)


def test_the_classifier_is_far_above_chance_on_unseen_voices(demo, rows):
    scores = json.loads((demo.folder / "speech/model/metrics.json").read_text())
    predictions = rows(demo.folder / "speech/model/predictions.csv")
    correct = [row["correct"] == "true" for row in rows(demo.folder / "speech/vectors/windows.csv")]
    assert correct == [row["language"] == row["predicted"] for row in predictions]
    assert set(scores["split_by"].values()) == {"speaker"}
    assert len(predictions) == sum(row["anchor"] == "true" for row in rows(demo.folder / "corpus/windows.csv"))
    assert (
        scores["accuracy"] == sum(row["language"] == row["predicted"] for row in predictions) / len(predictions) > 0.7
    )


def test_exactly_the_anchor_windows_are_found(demo, rows):
    found = [r for r in rows(demo.folder / "corpus/windows.csv") if r["anchor"] == "true" and "news" in r["recording"]]
    assert [int(row["start"]) for row in found] == [5, 10, 25, 30] * 8
    assert [row["speaker"] for row in found] == (["Mara Tolin"] * 4 + ["Ines Davo"] * 4) * 4


def test_the_guests_language_is_not_taken_for_narration(demo, rows):
    tagged = rows(demo.folder / "speech/tags/windows.csv")
    guests = [row for row in tagged if row["start"] in ("15", "20")]
    assert len(tagged) == 56 and sum(row["recording"].startswith(row["language"]) for row in guests) <= 1
    assert len(rows(demo.folder / "speech/tags/narration.csv")) > 4  # the anchor's first five seconds, with no headline


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows other processes' sockets")
def test_ray_stays_on_loopback_and_stops(demo):
    addresses = [ip_address(address.removeprefix("::ffff:")) for address in demo.addresses]
    assert addresses and all(address.is_loopback for address in addresses)
    assert not [child for child in psutil.wait_procs(demo.children, 5)[1] if child.status() != psutil.STATUS_ZOMBIE]


def test_a_change_redoes_only_what_depends_on_it(demo, rerun):
    assert (rerun.folder / "report.html").read_bytes() == (demo.folder / "report.html").read_bytes()
    assert rerun("true_tree.nwk", "Coastal", "Lowland") == []
    assert rerun("features.csv", "Aruna,1", "Aruna,0") == ["Building"]
    for evidence, same in (("lexicon", True), ("speech", True), ("typology", False)):
        before, after = ((folder / f"trees/{evidence}/nj.nwk").read_text() for folder in (demo.folder, rerun.folder))
        assert (before == after) == same
    # The trees are built again only if the new model's sets differ.
    assert rerun("study.yaml", "trials: 6", "trials: 0, epochs: 2") in (["Training"], ["Training", "Building"])
    assert not (rerun.folder / "cognates/model/trials.csv").exists()
    rerun("study.yaml", "wordlist: wordlist.csv", "wordlist: lost.csv", status=2)
    assert (rerun.folder / "report.html").exists()
    assert rerun("study.yaml", "wordlist: lost.csv", "") == []
    assert not (rerun.folder / "trees/lexicon").exists()


def test_a_moved_corpus_and_trained_models_serve_another_study(demo, command, tmp_path):
    for part in ("corpus", "speech/model", "cognates/model"):
        shutil.copytree(demo.folder / part, tmp_path / part)
    uncoded = (demo.folder / "study/wordlist.csv").read_text(encoding="utf-8").replace("COGID", "ignored")
    (tmp_path / "words.csv").write_text(uncoded, encoding="utf-8")
    (tmp_path / "study.yaml").write_text(
        "corpus: corpus\nwordlist: words.csv\nspeech: {model: speech/model, narration: false}\n"
        "cognates: {model: cognates/model}"
    )
    assert "Training" not in command("run", tmp_path / "study.yaml", "-o", tmp_path / "out").stderr
    for evidence in ("lexicon", "speech"):
        one, other = (
            dendropy.Tree.get(path=f / f"trees/{evidence}/nj.nwk", schema="newick")
            for f in (demo.folder, tmp_path / "out")
        )
        assert one.length() == pytest.approx(other.length(), rel=1e-3)
    command(
        "cognates", "detect", tmp_path / "words.csv", "--model", tmp_path / "cognates/model", "-o", tmp_path / "sets"
    )
    assert (tmp_path / "sets/cognates.csv").read_bytes() == (demo.folder / "cognates/cognates.csv").read_bytes()
