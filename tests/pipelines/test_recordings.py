"""Untidy folders of recordings. Ingestion runs in this process, with FFmpeg and without Ray."""

import os
import shutil

import numpy as np
import pytest
import soundfile

import phyloglot
from phyloglot.formats.corrections import read_corpus
from phyloglot.formats.sources import list_media, read_sources
from phyloglot.storage import Location


@pytest.fixture
def ingest(monkeypatch, tmp_path):
    def here(session, label, pending, split, job, arguments, take):
        for piece in split(None, 1, [item for item, _ in pending.values()]):
            take(piece)

    monkeypatch.setattr("phyloglot.pipelines.ingest.split_and_map", here)
    return lambda: read_corpus(phyloglot.ingest(tmp_path / "in", tmp_path / "corpus").folder)


def tone(pitch, seconds):
    return 0.3 * np.sin(np.arange(int(seconds * 16000)) * pitch)


def save(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, 16000)
    return path


def heard(corpus):
    return {r.recording: soundfile.read(str(corpus.folder / r.audio))[0] for r in corpus.recordings}


@pytest.mark.parametrize("moved", ["files", "folders"])
def test_the_audio_follows_two_recordings_of_one_size_and_time(ingest, tmp_path, moved):
    one, two = save(tmp_path / "in/Amis/a.wav", tone(0.1, 5)), save(tmp_path / "in/Thao/a.wav", tone(0.2, 5))
    for file in (one, two):
        os.utime(file, (10**9, 10**9))
    ingest()
    one, two = (one, two) if moved == "files" else (one.parent, two.parent)
    one.rename(tmp_path / "aside")
    two.rename(one)
    (tmp_path / "aside").rename(two)
    sounds = heard(ingest())
    np.testing.assert_allclose(sounds["Amis/a.wav"], tone(0.2, 5), atol=1e-3)
    np.testing.assert_allclose(sounds["Thao/a.wav"], tone(0.1, 5), atol=1e-3)


def test_links_to_a_missing_disk_are_listed(ingest, tmp_path):
    save(tmp_path / "in/Amis/a.wav", tone(0.1, 5))
    for name in ("Amis/b.wav", "Amis/b.srt", "Thao"):
        (tmp_path / "in" / name).symlink_to(tmp_path / "disk" / name)
    failed = ingest().failed
    assert [recording.recording for recording in failed] == ["Amis/b.wav", "Thao"]
    assert f"is a link to {tmp_path}/disk/Thao, which is missing" in failed[1].message
    assert list(list_media([Location.of(tmp_path / "in")])) == ["Amis/a.wav", "Amis/b.wav", "Thao"]


def test_sound_that_a_mix_of_the_main_track_would_lose(ingest, tmp_path, ffmpeg):
    plain = save(tmp_path / "in/Amis/plain.wav", tone(0.1, 6))
    kinds = {
        "inverted.wav": "-af pan=stereo|c0=c0|c1=-1*c0",
        "subwoofer.wav": "-af pan=5.1|c3=c0",
        "second.mka": "-filter_complex [0]volume=0[empty] -map [empty] -map 0 -c:a flac",
        "stereo.wav": "-af pan=stereo|c0=c0|c1=c0",
    }
    for name, options in kinds.items():
        ffmpeg(f"-i plain.wav {options} {name}", plain.parent)
    corpus = ingest()
    assert len(corpus.recordings) == 5
    for sound in heard(corpus).values():
        np.testing.assert_allclose(sound, tone(0.1, 6), atol=1e-3)
    remarked = [recording.recording for recording in corpus.recordings if recording.message]
    assert remarked == ["Amis/inverted.wav", "Amis/second.mka", "Amis/subwoofer.wav"]


def test_common_voice_spontaneous_speech(saved, tmp_path):
    for locale in ("ami", "bnn"):
        release = f"sps-corpus-1.0-2025-09-05-{locale}"
        lines = ["client_id\taudio_id\taudio_file\ttranscription\tvotes\tlanguage"]
        for number, speaker in enumerate("aabc"):
            saved("", f"{release}/audios/{number}.mp3")
            lines.append(f'{speaker * 64}\t{number}\t{number}.mp3\t"so it\nwent\t1\tA Name')
        saved("\n".join(lines), f"{release}/ss-corpus-{locale}.tsv")
        reports = "client_id\taudio_id\taudio_file\treason\nz\t3\t3.mp3\tdifferent_language\n"
        saved(reports if locale == "ami" else "", f"{release}/ss-reported-audios-{locale}.tsv")

    def listed(folder):
        return [(s.language, s.speaker[0], [file.name for file in s.files]) for s in read_sources(Location.of(folder))]

    amis = [("ami", "a", ["0.mp3", "1.mp3"]), ("ami", "b", ["2.mp3"])]
    bunun = [("bnn", "a", ["0.mp3", "1.mp3"]), ("bnn", "b", ["2.mp3"]), ("bnn", "c", ["3.mp3"])]
    assert listed(tmp_path) == amis + bunun
    assert listed(tmp_path / release) == bunun


@pytest.mark.parametrize("want", ["short clips", "silence", "copies"])
def test_check_foresees_too_little_speech(ingest, tmp_path, want):
    save(tmp_path / "in/Amis/a.wav", tone(0.1, 25))
    first = save(tmp_path / "in/Thao/a.wav", tone(0.2, 19))
    if want == "short clips":
        for number in range(3):
            save(tmp_path / f"in/Thao/{number}.wav", tone(0.3 + number, 4.9))
    elif want == "silence":
        save(tmp_path / "in/Thao/b.wav", np.zeros(30 * 16000))
    else:
        shutil.copy(first, first.with_stem("b"))
    ingest()
    for setting in ("recordings: in", "corpus: corpus"):
        (tmp_path / "study.yaml").write_text(setting)
        with pytest.raises(phyloglot.InputError, match=r"needs 5 windows .* Amis enough, Thao 3\."):
            phyloglot.check(tmp_path / "study.yaml")


def test_check_names_the_languages_that_a_run_would_leave_out(tmp_path):
    for number, (language, seconds) in enumerate({"Amis": 25, "Bunun": 25, "Thao": 24}.items(), 1):
        save(tmp_path / f"in/{language}/a.wav", tone(number / 10, seconds))
    (tmp_path / "study.yaml").write_text("recordings: in")
    said = "\n".join(phyloglot.check(tmp_path / "study.yaml"))
    assert "too little usable speech: Thao." in said and "no speech tree" in said
    shutil.copy(tmp_path / "in/Amis/a.wav", tmp_path / "in/Thao/b.wav")
    with pytest.raises(phyloglot.InputError, match="filed under Amis and Thao"):
        phyloglot.check(tmp_path / "study.yaml")
