"""Real Ray, FFmpeg, faces and OCR on small newscasts."""

import json
import shutil
import sys

import numpy as np
import pytest
import skimage.data
import soundfile
from PIL import Image

import phyloglot
from phyloglot.demo.newscasts import Shot, render
from phyloglot.demo.study import portraits
from phyloglot.demo.voices import RATE, Utterance, speak
from phyloglot.ffmpeg_program import find_ffmpeg
from phyloglot.formats.corrections import read_corpus
from phyloglot.storage import Location

H264 = "-r 10 -c:a copy -c:v libx264 -preset ultrafast"
VARIANTS = {
    "open-gop.ts": f"{H264} -x264-params open-gop=1:scenecut=0:bframes=3:keyint=10",
    "refresh.ts": f"{H264} -g 10 -x264-params intra-refresh=1",
    "long-gop.mp4": f"{H264} -g 100 -sc_threshold 0",
    "anamorphic.ts": f"-vf scale=480:360,setsar=4/3 {H264} -g 20",
    "mpeg2.ts": "-r 25 -c:a mp2 -c:v mpeg2video -q:v 4 -g 12 -bf 2 -flags +ildct+ilme",
}
ANCHOR_WINDOWS = [5, 10, 30]


@pytest.fixture(scope="module")
def speech():
    return speak([Utterance(["lima", "mata", "kuman", "sepat"], "f1", 40)], 0)[0]


def newscast(path, speech, card, anchor=0):
    faces, studio, headline = portraits(), "#6b2737", "Council approves a new bridge"
    shots = [
        Shot(5, [faces[anchor]], studio, card=card),
        Shot(10, [faces[anchor]], studio, headline=headline),
        Shot(5, [Image.fromarray(skimage.data.rocket())], headline=headline),
        Shot(5, [faces[1 - anchor]], studio, headline=headline),
        Shot(5, [faces[anchor]], studio),
        Shot(10, [faces[anchor]], studio, headline="Fruit growers face a dry year"),
    ]
    render(shots, np.where(np.arange(len(speech)) < 35 * RATE, speech, 0), RATE, path)


def counted(corpus, recording):
    return [window.start for window in corpus.windows if window.anchor and window.recording == recording]


@pytest.fixture(scope="module")
def archive(tmp_path_factory, speech, ffmpeg):
    folder = tmp_path_factory.mktemp("archive")
    newscast(folder / "in/Amis/plain.mp4", speech, "Panay Kumod")
    newscast(folder / "in/Amis/renamed.mp4", speech, "Anchor Lin Mei-ling")
    newscast(folder / "in/Thao/other.mp4", speech, "Anchor Ciwas Yumin", anchor=1)
    newscast(folder / "in/Thao/uncarded.mp4", speech, "", anchor=1)
    for name, options in VARIANTS.items():
        ffmpeg(f"-i plain.mp4 {options} {name}", folder / "in/Amis")
    ffmpeg(f"-i in/Amis/plain.mp4 -vf transpose=clock {H264} -g 10 turned.mp4", folder)
    ffmpeg("-display_rotation 90 -i turned.mp4 -c copy in/Amis/rotated.mp4", folder)
    whole = (folder / "in/Amis/mpeg2.ts").read_bytes()
    (folder / "in/Amis/cut.ts").write_bytes(whole[: int(len(whole) * 0.45)])
    return read_corpus(phyloglot.ingest(folder / "in", folder / "corpus").folder)


@pytest.mark.parametrize("name", ["plain.mp4", "rotated.mp4", *VARIANTS])
def test_every_encoding_gives_the_same_windows(archive, name):
    """Not the card, footage, a guest, the anchor above the ticker alone, or silence."""
    assert counted(archive, f"Amis/{name}") == ANCHOR_WINDOWS


def test_the_record_names_the_ffmpeg(archive):
    record = json.loads((archive.folder / "run-ingest.json").read())
    assert record["versions"]["ffmpeg"] == find_ffmpeg().version != "unknown"


def test_a_cut_file_gives_what_it_holds_and_no_card_gives_no_anchor(archive):
    assert counted(archive, "Amis/cut.ts") == [5, 10] and not counted(archive, "Thao/uncarded.mp4")
    assert archive.recordings[-1].message == "shows no anchor with a name card"


def test_speakers_hold_across_recordings_by_face(archive, rows):
    assert {(w.language, w.speaker) for w in archive.windows if w.anchor} == {
        ("Amis", "Panay Kumod"),
        ("Thao", "Ciwas Yumin"),
    }
    thao = rows(archive.folder / "summary.csv")[1]
    assert [float(thao[column]) for column in ("hours", "anchor_minutes", "anchors")] == pytest.approx(
        [80 / 3600, 0.25, 1], rel=0.01
    )


def test_the_review_page_puts_doubt_first_and_its_files_exist(archive):
    page = (archive.folder / "review.html").read().decode()
    assert page.index("Thao/uncarded.mp4") < page.index("Amis/plain.mp4") and "the anchor has no headline" in page
    links = [part.split('"')[0].split("#")[0] for part in page.split(' src="')[1:]]
    assert len(links) > 50 and all((archive.folder / link).is_file() for link in links)


def test_corrections_survive_reruns_and_reach_the_export(archive, command, rows, tmp_path):
    corpus, source = tmp_path / "corpus", archive.folder.parent / "in"
    shutil.copytree(str(archive.folder), corpus)
    with (corpus / "corrections.csv").open("a") as file:
        file.write("Thao/other.mp4,5,10,false,,\nThao/uncarded.mp4,0:30,0:35,true,,=Bo\n")
    for _ in range(2):
        assert "Ingesting" not in command("ingest", source, "-o", corpus).stderr
        thao = [(r["recording"][5], r["start"]) for r in rows(corpus / "windows.csv") if r["language"] == "Thao"]
        assert thao == [("o", "10"), ("o", "30"), ("u", "30")]
    command("export", corpus, "-o", tmp_path / "clips")
    last = rows(tmp_path / "clips/metadata.csv")[-1]
    assert (last["language"], last["speaker"], last["start"]) == ("Thao", "=Bo", "30")
    whole = soundfile.read(corpus / archive.recordings[-1].audio)[0]
    np.testing.assert_array_equal(
        soundfile.read(tmp_path / "clips" / last["file_name"])[0], whole[30 * 16000 : 35 * 16000]
    )
    (corpus / "corrections.csv").unlink()
    assert read_corpus(Location.of(corpus)).windows == archive.windows


def test_an_error_in_faces_or_captions_fails_that_recording_alone(archive, tmp_path, monkeypatch):
    """The driver's and the workers' parts are the real ones, called in this process."""
    from phyloglot.models.anchors.watching import Watcher

    def here(session, label, pending, split, job, arguments, take):
        inspector = job(*arguments)
        for name, (item, _) in list(pending.items()):
            with monkeypatch.context() as patch:
                if name == "other.mp4":
                    patch.setattr(Watcher, "watch", lambda watcher, stills: 1 / 0)
                for piece in split(None, 1, [item]):
                    take(inspector(piece))

    monkeypatch.setattr("phyloglot.pipelines.ingest.split_and_map", here)
    for name in ("Thao/other.mp4", "Amis/cut.ts"):
        shutil.copy(str(archive.folder.parent / "in" / name), tmp_path)
    (tmp_path / "list.csv").write_text("path,language\nother.mp4,Thao\ncut.ts,Amis")
    [failed] = phyloglot.ingest(tmp_path / "list.csv", tmp_path / "corpus").skipped
    assert failed.recording == "other.mp4" and "captions could not be read: ZeroDivisionError" in failed.message
    assert counted(read_corpus(Location.of(tmp_path / "corpus")), "cut.ts") == [5, 10]


def test_a_photo_and_a_waived_headline(archive, tmp_path):
    (tmp_path / "list.csv").write_text(f"path,language\n{archive.folder.parent}/in/Thao/uncarded.mp4,Thao")
    portraits()[1].save(tmp_path / "Uni Kʉnʉ.png")
    corpus = phyloglot.ingest(
        tmp_path / "list.csv", tmp_path / "corpus", photos=tmp_path / "Uni Kʉnʉ.png", headline=False
    )
    counted = corpus.tables["windows"].query("anchor")
    assert (list(counted.start), set(counted.speaker)) == ([0, 5, 10, 25, 30], {"Uni Kʉnʉ"})


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in decoder is a shell script")
def test_common_voice_beside_recordings_that_crash_the_decoder_and_the_worker(
    speech, tmp_path, monkeypatch, command, rows
):
    release = tmp_path / "in/cv-corpus-22.0/ami"
    (release / "clips").mkdir(parents=True)
    lines = ["client_id\tpath\tsentence\tlocale"]
    for number in range(9):
        soundfile.write(release / f"clips/{number}.mp3", np.pad(speech[number * 3 * RATE :][: 3 * RATE], RATE), RATE)
        lines += [f"{'ab'[number % 2] * 128}\t{number}.mp3\t\"Nga'ay ho\tami"] * (number < 8)
    (release / "validated.tsv").write_text("\n".join(lines))
    (tmp_path / "in/Thao").mkdir()
    soundfile.write(tmp_path / "in/Thao/fatal.wav", speech, RATE)
    soundfile.write(tmp_path / "in/Thao/greedy.wav", speech[: 20 * RATE], RATE)  # it shares a task with the rest
    faults = "*fatal*pipe*) kill -SEGV $$;; *greedy*) kill -KILL $PPID;;"
    crashing = f'#!/bin/sh\ncase "$*" in {faults} esac\nexec {find_ffmpeg().path} "$@"\n'
    (tmp_path / "ffmpeg").write_text(crashing)
    (tmp_path / "ffmpeg").chmod(0o755)
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(tmp_path / "ffmpeg"))
    said = command("ingest", tmp_path / "in", "-o", tmp_path / "corpus", status=1).stderr
    assert "fatal.wav: FFmpeg crashed" in said and "greedy.wav: kept killing the worker" in said
    windows = [(row["language"], row["speaker"]) for row in rows(tmp_path / "corpus/windows.csv")]
    assert windows == [("ami", "a" * 16)] * 2 + [("ami", "b" * 16)] * 2
