import numpy as np
import pytest
import soundfile

from phyloglot.errors import InputError
from phyloglot.formats.media import LONGEST_GAP, decode_audio, probe, sample_pictures

H264 = "-c:v libx264 -preset ultrafast"
# Each makes a file from plain.ts, which lasts 12 s, and has a beep and turns white at 9 s.
KINDS = {
    "wrap.ts": "-c copy -output_ts_offset 95437",
    "lost.ts": "-c copy -bsf:a noise=drop='between(n,200,293)'",
    "long-gop.mp4": f"{H264} -g 250 -c:a copy",
    "open-gop.ts": f"{H264} -x264-params open-gop=1:scenecut=0:bframes=3:keyint=24 -c:a copy",
    "refresh.ts": f"{H264} -g 25 -x264-params intra-refresh=1 -c:a copy",
    "anamorphic.ts": f"-vf scale=240:180,setsar=4/3 {H264} -g 25 -c:a copy",
    "described.ts": "-f lavfi -i sine=880:d=12 -map 0:v -map 1:a -map 0:a -c:v copy -disposition:a:0 visual_impaired",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, ffmpeg):
    folder = tmp_path_factory.mktemp("media")
    picture = "color=black:s=320x180:r=25:d=12,drawbox=c=white:t=fill:enable='gte(t,8.99)'"
    sound = "aevalsrc='0.5*sin(2765*t)*between(t,9,9.5)':s=48000:d=12"
    ffmpeg(f"-f lavfi -i {picture} -f lavfi -i {sound} {H264} -g 25 -sc_threshold 0 -c:a aac plain.ts", folder)
    return folder


def decoded(path):
    """The length, the start of the last beep, and the pictures by time."""
    streams, audio = probe(path), path.with_suffix(".flac")
    decode_audio(path, streams, audio)
    samples, rate = soundfile.read(audio)
    seconds = len(samples) / rate
    return seconds, np.flatnonzero(abs(samples) > 0.1)[-1] / rate - 0.5, dict(sample_pictures(path, streams, seconds))


def assert_aligned(path, length, beep):
    seconds, heard, pictures = decoded(path)
    assert (seconds, heard) == pytest.approx((length, beep), abs=0.25)
    assert np.diff([0, *pictures, seconds]).max() <= LONGEST_GAP
    for time, picture in pictures.items():
        assert picture.shape == (540, 960, 3)
        if time > heard - 5 and abs(time - heard) > 0.25:
            assert (picture.mean() > 128) == (time > heard)


@pytest.mark.parametrize("name", KINDS)
def test_broadcast_faults_keep_sound_and_picture_aligned(folder, ffmpeg, name):
    ffmpeg(f"-i plain.ts {KINDS[name]} {name}", folder)
    assert_aligned(folder / name, 12, 9)


def test_sound_that_starts_late(folder, ffmpeg):
    ffmpeg("-i plain.ts -c copy -bsf:a noise=drop='lt(n,141)' late.ts", folder)
    assert_aligned(folder / "late.ts", 9, 6)


@pytest.mark.parametrize(
    "second", ["-c copy -output_ts_offset 500", f"-s 640x360 {H264} -g 25 -ac 6 -c:a aac -output_ts_offset 12"]
)
def test_a_jump_or_change_in_mid_stream(folder, ffmpeg, second):
    ffmpeg(f"-i plain.ts {second} second.ts", folder)
    (folder / "-甲 100%: b.ts").write_bytes((folder / "plain.ts").read_bytes() + (folder / "second.ts").read_bytes())
    assert_aligned(folder / "-甲 100%: b.ts", 24, 21)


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
