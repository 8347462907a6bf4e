"""Decodes a recording in one pass of FFmpeg, whose command line repairs the timestamps of broadcasts."""

import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import av
import ffmpeg
import imageio_ffmpeg
import numpy as np

from phyloglot.errors import InputError
from phyloglot.formats import streams as probing
from phyloglot.formats.corpus import SAMPLE_RATE, WINDOW_SECONDS

PICTURE_HEIGHT = 540
CLOSE_WATCH = 300  # seconds in which a short name card must not be missed
SLACK = 0.01  # seconds; rounding must not put a window's first picture in the window before
# Cheapest first. The first fails on open GOPs in H.264, and the first two need a keyframe every 2.5 s.
Mode = Literal["keyframes", "separate keyframes", "all"]
MODES: tuple[Mode, ...] = ("keyframes", "separate keyframes", "all")


@dataclass(frozen=True)
class Picture:
    time: float
    planes: np.ndarray  # YUV 4:2:0, the planes one above the other

    @property
    def window(self) -> int:
        return int((self.time + SLACK) // WINDOW_SECONDS)


def _wanted(seconds: str) -> str:
    """An FFmpeg expression that picks a window's first and last pictures, and early in a recording one between.

    The last is the first from 4 s on, or an earlier one if the gap to the one before says that no other will come.
    """
    now, gap, into, slot, previous_slot, before = (f"ld({variable})" for variable in range(6))
    steps = [
        f"st(0,{seconds}+{SLACK})",
        f"st(1,{now}-{before})",
        f"st(5,{now})",
        f"st(2,mod({now},{WINDOW_SECONDS}))",
        f"st(3,1+3*floor({now}/{WINDOW_SECONDS})+if(gte({into}+max(1,{gap}),4.99),2,gte({into},2)*lt({now},{CLOSE_WATCH})))",
        # The picture may lag a little behind the sound, so the very start is avoided where another picture is near.
        f"if(eq({slot},{previous_slot})+lt({into},0.15)*lt({gap},0.7),0,st(4,{slot}))",
    ]
    return ";".join(steps)


def _command(path: Path, streams: probing.Streams, mode: Mode, threads: int) -> list[str]:
    # Without a decoding time, FFmpeg cannot put it in place of the true time of a picture that comes out of order.
    keys = {
        "bsf:v": f"noise=drop='not(if(key,{_wanted('pts*tb')}))',setts=pts=PTS:dts=NOPTS",
        "skip_loop_filter:v": "all",
    }
    skipping = {} if mode == "all" or streams.video is None else keys
    source = ffmpeg.input(f"file:{path}", **{"threads:v": threads}, **probing.READ_ONE_FILE, **skipping)
    # Sound and picture have a filter graph each. In one graph, a change of picture size would drop sound.
    used = [source[str(streams.audio)]]
    options: dict[str, Any] = {
        "af": f"aformat=channel_layouts=mono,aresample={SAMPLE_RATE}:async=1,asetnsamples={SAMPLE_RATE // 5}:p=0",
        "acodec": "pcm_s16le",
    }
    if streams.video is not None:
        used.append(source[str(streams.video)])
        scale = f"scale='4*round({PICTURE_HEIGHT}*dar/4)':{PICTURE_HEIGHT}:flags=area"
        filters = scale if mode == "keyframes" else f"select='{_wanted('t')}',{scale}"
        decoded = {
            "vf": filters,
            "vcodec": "rawvideo",
            "pix_fmt": "yuv420p",
            "fps_mode": "passthrough",
            "enc_time_base:v": "1:1000",
        }
        options |= {"vcodec": "copy"} if mode == "separate keyframes" else decoded
    output = ffmpeg.output(*used, "pipe:", f="nut", write_index=0, **options)
    quiet = output.global_args("-nostdin", "-v", "error", "-filter_threads", "1")
    separate = [sys.executable, "-m", "phyloglot.formats.keyframes", str(PICTURE_HEIGHT)] * (
        mode == "separate keyframes"
    )
    return separate + list(quiet.compile(imageio_ffmpeg.get_ffmpeg_exe()))


def decode(
    path: Path, streams: probing.Streams, mode: Mode = "all", threads: int = 1
) -> Generator[Picture | np.ndarray, None, None]:
    """Yields two or three pictures a window, and 16 kHz mono sound with silence wherever the recording has none."""
    written, latest = 0, -1.0
    with _running(_command(path, streams, mode, threads)) as packets:
        for packet in packets:
            seconds = float(packet.pts * packet.time_base)
            if packet.stream.type == "video":
                # FFmpeg moves a picture that comes too late to just after the one before.
                if mode == "keyframes" and seconds - latest < 0.005:
                    raise InputError("its keyframes come out of order")
                latest = seconds
                yield Picture(seconds, np.frombuffer(packet, np.uint8).reshape(PICTURE_HEIGHT * 3 // 2, -1))
                continue
            samples, gap = np.frombuffer(packet, np.int16), round(seconds * SAMPLE_RATE) - written
            if gap > SAMPLE_RATE // 20:
                yield from (np.zeros(min(SAMPLE_RATE, left), np.int16) for left in range(gap, 0, -SAMPLE_RATE))
                written += gap
            elif gap < -SAMPLE_RATE // 20:
                samples = samples[-gap:]
            written += len(samples)
            yield samples


@contextmanager
def _running(command: list[str]) -> Iterator[Iterator[Any]]:
    """The packets that FFmpeg writes. It is killed if it stops writing them."""
    ended, hung, latest = threading.Event(), threading.Event(), time.monotonic()

    def watch() -> None:
        while not ended.wait(0.5):
            if time.monotonic() - latest > probing.PATIENCE:
                hung.set()
                process.kill()

    def packets() -> Iterator[Any]:
        nonlocal latest
        # FFmpeg's exit status says why its output is cut short.
        with suppress(av.FFmpegError), av.open(process.stdout, "r", format="nut", buffer_size=2**20) as piped:
            for packet in piped.demux():
                latest = time.monotonic()
                if packet.size:
                    yield packet
        status = process.wait()
        if hung.is_set():
            raise probing.DecoderStopped(f"FFmpeg made no progress on it for {probing.PATIENCE} s")
        if status < 0 or status == probing.INTERRUPTED:
            raise probing.DecoderStopped(f"FFmpeg crashed on it, with status {status}")
        if status:
            log.seek(0)
            raise InputError(f"FFmpeg could not decode it: {log.readline().decode(errors='replace').strip()}")

    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, bufsize=0, pipesize=2**20) as process,
    ):
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield packets()
        finally:
            ended.set()
            process.kill()
