"""Finds FFmpeg: the system's, or on a machine with none that will do, the one in imageio-ffmpeg's wheel."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache

import imageio_ffmpeg

# Builds name themselves freely, such as "N-118000-g1a2b3c", so their age is read from the version of libavformat.
FFMPEG_5_1 = (59, 27)
FFMPEG_7_0 = (61, 1)


@dataclass(frozen=True)
class Program:
    path: str
    version: str
    libavformat: tuple[int, int]
    decodes_h264: bool  # some distributions leave it out, because of patents


@cache
def find_ffmpeg() -> Program:
    """IMAGEIO_FFMPEG_EXE names another. Each node of a cluster finds its own."""
    path = shutil.which("ffmpeg")
    if path and not os.environ.get("IMAGEIO_FFMPEG_EXE"):
        system = _described(path)
        if system.libavformat >= FFMPEG_5_1 and system.decodes_h264:
            return system
    return _described(imageio_ffmpeg.get_ffmpeg_exe())


def _described(path: str) -> Program:
    ended = subprocess.run([path, "-nostdin", "-decoders"], capture_output=True, encoding="utf-8", errors="replace")
    banner = re.search(r"ffmpeg version (\S+).*libavformat +(\d+)\. *(\d+)", ended.stderr, re.DOTALL)
    if not banner:  # it does not start, as when one of its libraries is missing
        return Program(path, "unknown", (0, 0), decodes_h264=False)
    version, major, minor = banner.groups()
    return Program(path, version, (int(major), int(minor)), decodes_h264=" h264 " in ended.stdout)
