import errno
import os
import shutil
import sys
from dataclasses import replace

import imageio_ffmpeg
import numpy as np
import pytest

from phyloglot.errors import InputError
from phyloglot.ffmpeg_program import find_ffmpeg
from phyloglot.formats import media, streams
from phyloglot.formats.media import MODES, Picture, decode
from phyloglot.formats.streams import DecoderStopped, Streams, probe
from phyloglot.pipelines import decoding

H264 = "-c:v libx264 -preset ultrafast"
# Each makes a file from plain.ts, which lasts 12 s, and has a beep and turns white at 9 s.
KINDS = {
    "wrap.ts": "-c copy -output_ts_offset 95437",
    "lost.ts": "-c copy -bsf:a noise=drop='between(n,200,293)'",
    "long-gop.mp4": f"{H264} -g 250 -c:a copy",
    "open-gop.ts": f"{H264} -x264-params open-gop=1:scenecut=0:bframes=3:keyint=24 -c:a copy",
    "refresh.ts": f"{H264} -g 25 -x264-params intra-refresh=1 -c:a copy",
    "anamorphic.ts": f"-vf scale=240:180,setsar=4/3 {H264} -g 25 -c:a copy",
    "damaged.ts": "-c copy -bsf:a noise=amount=3000 -bsf:v noise=amount=20000",
    "variable.mp4": f"-vf select='lt(t,6)+not(mod(n,5))' -fps_mode vfr {H264} -g 10 -c:a copy",
    "late.ts": "-c copy -bsf:a noise=drop='lt(n,141)'",
    "described.ts": "-f lavfi -i sine=880:d=12 -map 0:v -map 1:a -map 0:a -c:v copy -disposition:a:0 visual_impaired",
}


@pytest.fixture(autouse=True, params=["system", "wheel"])
def program(request, monkeypatch):
    """Every test reads with both. The wheel's FFmpeg writes the files, since it has every encoder."""
    monkeypatch.delenv("IMAGEIO_FFMPEG_EXE", raising=False)
    if request.param == "wheel":
        monkeypatch.setenv("PATH", "")
    find_ffmpeg.cache_clear()
    request.addfinalizer(find_ffmpeg.cache_clear)
    if request.param == "wheel":
        assert find_ffmpeg().path == imageio_ffmpeg.get_ffmpeg_exe()
    elif find_ffmpeg().path != shutil.which("ffmpeg"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs FFmpeg 5.1 or later on the system")
    return find_ffmpeg()


@pytest.fixture(scope="module")
def folder(tmp_path_factory, ffmpeg):
    folder = tmp_path_factory.mktemp("media")
    picture = "color=black:s=320x180:r=25:d=12,drawbox=c=white:t=fill:enable='gte(t,8.99)'"
    sound = "aevalsrc='0.5*sin(2765*t)*between(t,9,9.5)':s=48000:d=12"
    ffmpeg(f"-f lavfi -i {picture} -f lavfi -i {sound} {H264} -g 25 -sc_threshold 0 -c:a aac plain.ts", folder)
    return folder


def assert_aligned(path, length, beep):
    for mode in MODES[path.name == "open-gop.ts" :]:
        parts = list(decode(path, probe(path), mode))
        pictures = [part for part in parts if isinstance(part, Picture)]
        assert pictures or path.name in ("refresh.ts", "long-gop.mp4")
        samples = np.concatenate([part for part in parts if not isinstance(part, Picture)])
        assert len(samples) / 16000 == pytest.approx(length, abs=0.25)
        assert (
            abs(samples[int((beep + 0.2) * 16000) :][:1600]).max()
            > 5000
            > abs(samples[int((beep - 1) * 16000) :][:12000]).max()
        )
        for picture in pictures:
            assert picture.planes.shape == (810, 960)
            if picture.time > beep - 5 and abs(picture.time - beep) > 0.25:
                assert (picture.planes[:540].mean() > 128) == (picture.time > beep)
    assert np.bincount([picture.window for picture in pictures])[: int(length // 5)].min() == 3


@pytest.mark.parametrize("name", KINDS)
def test_broadcast_faults_keep_sound_and_picture_aligned(folder, ffmpeg, name):
    ffmpeg(f"-i plain.ts {KINDS[name]} {name}", folder)
    assert_aligned(folder / name, 12, 9)


@pytest.mark.parametrize(
    "second", ["-c copy -output_ts_offset 500", f"-s 640x360 {H264} -g 25 -ac 6 -c:a aac -output_ts_offset 12"]
)
def test_a_jump_or_change_in_mid_stream(folder, ffmpeg, second):
    ffmpeg(f"-i plain.ts {second} second.ts", folder)
    (folder / "-甲 100%: b.ts").write_bytes((folder / "plain.ts").read_bytes() + (folder / "second.ts").read_bytes())
    assert_aligned(folder / "-甲 100%: b.ts", 24, 21)


def test_a_file_cut_between_keyframes_starts_at_the_cut(folder, ffmpeg):
    ffmpeg(f"-i plain.ts {H264} -g 50 -bf 2 -c:a copy whole.mp4", folder)
    ffmpeg("-ss 1.5 -i whole.mp4 -c copy cut.mp4", folder)
    assert_aligned(folder / "cut.mp4", 10.5, 7.5)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_rotated_picture_is_upright(tmp_path, ffmpeg, degrees):
    corner = "color=black:s=320x180:r=5:d=5,drawbox=w=160:h=90:c=white:t=fill" + ",transpose=clock" * (degrees // 90)
    ffmpeg(f"-f lavfi -i {corner} -f lavfi -i sine=d=5 {H264} -g 5 turned.mp4", tmp_path)
    ffmpeg(f"-display_rotation {degrees} -i turned.mp4 -c copy a.mp4", tmp_path)
    for mode in MODES:
        parts = decode(tmp_path / "a.mp4", probe(tmp_path / "a.mp4"), mode)
        picture, *_ = (part for part in parts if isinstance(part, Picture))
        assert picture.planes.shape == (810, 960)
        assert picture.planes[:260, :470].min() > 200


@pytest.mark.parametrize("name", ["copy.ts", "copy.mp4", "copy.mkv"])
def test_keyframe_modes_give_only_the_wanted_keyframes(folder, ffmpeg, name):
    """Of one keyframe a second, three in each window."""
    ffmpeg(f"-i plain.ts -c copy {name}", folder)
    for mode in MODES[:2]:
        parts = decode(folder / name, probe(folder / name), mode)
        times = [part.time for part in parts if isinstance(part, Picture)]
        assert times == pytest.approx([1, 2, 4, 5, 7, 9, 10], abs=0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux rations pipes")
def test_a_user_whose_allowance_for_pipes_is_spent(folder, monkeypatch):
    def refuse(*arguments):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr("fcntl.fcntl", refuse)  # as Linux answers such a user who asks for a larger pipe
    assert_aligned(folder / "plain.ts", 12, 9)


def test_what_cannot_be_read_says_why(folder, ffmpeg):
    ffmpeg("-i plain.ts -c copy -an mute.ts", folder)
    ffmpeg("-i plain.ts -map 0 -map 0 -c copy -program st=0:st=1 -program st=2:st=3 two.ts", folder)
    (folder / "empty.ts").touch()
    (folder / "list.mp4").write_text("ffconcat version 1.0\nfile plain.ts\n")
    reasons = {
        "mute.ts": "no sound",
        "two.ts": "several programmes",
        "empty.ts": "empty",
        "list.mp4": "not a sound or video",
    }
    for name, reason in reasons.items():
        with pytest.raises(InputError, match=reason):
            probe(folder / name)


def test_a_programme_is_chosen_by_number_or_name(folder, ffmpeg):
    ffmpeg(
        "-i plain.ts -map 0 -map 0 -c copy -program title=One:st=0:st=1 -program title=TITV:st=2:st=3 both.ts", folder
    )
    assert probe(folder / "both.ts", "2") == probe(folder / "both.ts", "titv") == Streams(3, 2)
    with pytest.raises(InputError, match=r"1 \(One\), 2 \(TITV\). Name one with --programme"):
        probe(folder / "both.ts", "3")


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in decoder is a shell script")
@pytest.mark.parametrize(
    ("fault", "patience", "message"),
    [("exec /bin/sleep 60", 0.5, "no progress|did not open"), ("kill -SEGV $$", 120, "crashed")],
)
def test_a_decoder_that_hangs_or_crashes(folder, tmp_path, monkeypatch, program, fault, patience, message):
    (faulty := tmp_path / "ffmpeg").write_text(f"#!/bin/sh\n{fault}\n")
    faulty.chmod(0o755)
    for module in (media, streams):
        monkeypatch.setattr(module, "find_ffmpeg", lambda: replace(program, path=str(faulty)))
    monkeypatch.setattr(streams, "PATIENCE", patience)
    with pytest.raises(DecoderStopped, match=message):
        probe(folder / "plain.ts")
    monkeypatch.setattr(streams, "quarter_turns", lambda path, video: 0)
    for mode in MODES:
        with pytest.raises(DecoderStopped, match=message):
            list(decode(folder / "plain.ts", Streams(1, 0), mode))


@pytest.mark.parametrize("gop", [20, 24, 25, 30])
def test_open_gops_need_no_full_decode_and_keep_their_times(tmp_path, ffmpeg, monkeypatch, gop):
    clock = "color=black:s=64x36:r=25:d=30,geq=lum='16+6*T':cb=128:cr=128"
    ffmpeg(
        f"-f lavfi -i {clock} -f lavfi -i sine=d=30 {H264} -x264-params open-gop=1:bframes=3:keyint={gop} a.ts",
        tmp_path,
    )
    seen = []
    monkeypatch.setattr(decoding, "MODES", MODES[:2])
    monkeypatch.setattr(decoding.Survey, "add", lambda survey, picture: seen.append((survey, picture)))
    _, survey, taken = decoding.decode_video(tmp_path / "a.ts", probe(tmp_path / "a.ts"), 1, tmp_path / "a.flac", None)
    assert min(taken) >= 2
    assert all(abs(p.time - (p.planes[:540].mean() - 16) / 6) < 0.4 for owner, p in seen if owner is survey)
