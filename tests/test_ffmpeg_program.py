import sys

import imageio_ffmpeg
import pytest

from phyloglot.ffmpeg_program import find_ffmpeg

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for FFmpeg is a shell script")


def answer(version, libavformat, decoder="h264"):
    banner = f"ffmpeg version {version} Copyright\n  libavformat    {libavformat}.100 / {libavformat}.100"
    return f"echo '{banner}' >&2; echo ' VFS..D {decoder}    H.264 / AVC'"


@pytest.fixture
def install(tmp_path, monkeypatch):
    def installed(script):
        (tmp_path / "ffmpeg").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "ffmpeg").chmod(0o755)
        return str(tmp_path / "ffmpeg")

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("IMAGEIO_FFMPEG_EXE", raising=False)
    find_ffmpeg.cache_clear()
    yield installed
    find_ffmpeg.cache_clear()


@pytest.mark.parametrize(("version", "libavformat"), [("5.1.9-0+deb12u1", "59. 27"), ("N-118000-g1a2b3c", "61.  9")])
def test_the_systems_comes_first(install, version, libavformat):
    path = install(answer(version, libavformat))
    assert (find_ffmpeg().path, find_ffmpeg().version) == (path, version)


@pytest.mark.parametrize(
    "script",
    [answer("4.4.2", "58. 76"), answer("5.0.1", "59. 16"), answer("7.1", "61.  7", "libopenh264"), "exit 127"],
    ids=["4.4", "5.0", "no H.264", "broken"],
)
def test_one_that_will_not_do_gives_way_to_the_wheels(install, script):
    path = install(script)
    assert find_ffmpeg().path == imageio_ffmpeg.get_ffmpeg_exe() != path
    assert find_ffmpeg().decodes_h264


def test_the_users_choice_comes_before_the_systems(install, monkeypatch):
    install(answer("7.1", "61.  7"))
    chosen = imageio_ffmpeg.get_ffmpeg_exe()
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", chosen)
    assert find_ffmpeg().path == chosen
