"""Decodes a recording in one pass of FFmpeg, whose command line repairs the timestamps of broadcasts."""

import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

import av
import ffmpeg
import numpy as np

from phyloglot.errors import InputError
from phyloglot.ffmpeg_program import FFMPEG_7_0, find_ffmpeg
from phyloglot.formats import streams as probing
from phyloglot.formats.corpus import SAMPLE_RATE, WINDOW_SECONDS

PICTURE_HEIGHT = 540
CLOSE_WATCH = 300  # seconds in which a short name card must not be missed
SLACK = 0.01  # seconds; rounding must not put a window's first picture in the window before
# Cheapest first. The first fails on open GOPs in H.264, and the first two need a keyframe every 2.5 s.
Mode = Literal["keyframes", "separate keyframes", "all"]
MODES: tuple[Mode, ...] = ("keyframes", "separate keyframes", "all")
EVEN_SOUND = f"aresample={SAMPLE_RATE}:async=1,asetnsamples={SAMPLE_RATE // 5}:p=0"
RAW_PICTURES = {"vcodec": "rawvideo", "pix_fmt": "yuv420p", "fps_mode": "passthrough", "enc_time_base:v": "1:1000"}
SCALE = f"scale='4*round({PICTURE_HEIGHT}*dar/4)':{PICTURE_HEIGHT}:flags=area"
TURNS = ("null", "transpose=cclock", "hflip,vflip", "transpose=clock")  # by the number of quarter turns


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


def _command(used: list[Any], **options: Any) -> list[str]:
    output = ffmpeg.output(*used, "pipe:", f="nut", write_index=0, **options)
    return list(output.global_args("-nostdin", "-v", "error", "-filter_threads", "1").compile(find_ffmpeg().path))


def _commands(path: Path, streams: probing.Streams, mode: Mode, threads: int) -> list[list[str]]:
    """One command, or two of which the second reads the first. The last writes NUT with raw sound and pictures."""

    def opened(**options: Any) -> list[Any]:
        source = ffmpeg.input(f"file:{path}", **{"threads:v": threads}, **probing.READ_ONE_FILE, **options)
        return [source[str(number)] for number in (streams.audio, streams.video) if number is not None]

    # Sound and picture have a filter graph each. In one graph, a change of picture size would drop sound.
    mono = "aformat=channel_layouts=mono" if streams.channel is None else f"pan=mono|c0=c{streams.channel}"
    sound = {"af": f"{mono},{EVEN_SOUND}", "acodec": "pcm_s16le"}
    if streams.video is None:
        return [_command(opened(), **sound)]
    if mode == "all":
        return [_command(opened(), **sound, **RAW_PICTURES, vf=f"select='{_wanted('t')}',{SCALE}")]

    # A file that was cut without re-encoding starts with a hidden keyframe, whose time is negative.
    pick = f"noise=drop='not(if(key*gte(pts,0),{_wanted('pts*tb')}))'"
    quick = {"skip_loop_filter:v": "all"}
    # Without a decoding time, FFmpeg cannot put it in place of the true time of a picture that comes out of order.
    if mode == "keyframes" and find_ffmpeg().libavformat >= FFMPEG_7_0:
        picked = opened(**{"bsf:v": f"{pick},setts=pts=PTS:dts=NOPTS"}, **quick)
        return [_command(picked, **sound, **RAW_PICTURES, vf=SCALE)]

    # Before 7.0, FFmpeg can pick packets only as it writes them. Their copy loses the file's rotation.
    # NUT would refine a coarser time base, and FFmpeg 5.1 would go on picking by the old one.
    copying = {"vcodec": "copy", "time_base:v": "1:90000", "bsf:v": f"{pick},setts=pts=PTS:dts=PTS"}
    copy = _command(opened(), **sound, **copying)
    turns = probing.quarter_turns(path, streams.video)
    if mode == "separate keyframes":
        return [copy, [sys.executable, "-m", "phyloglot.formats.keyframes", str(PICTURE_HEIGHT), str(turns)]]
    without_decoding_times = "+igndts+nofillin"
    copied = ffmpeg.input("pipe:", f="nut", copyts=None, fflags=without_decoding_times, threads=threads, **quick)
    upright = f"{TURNS[turns]},{SCALE}"
    return [copy, _command([copied.audio, copied.video], acodec="copy", **RAW_PICTURES, vf=upright)]


def decode(
    path: Path, streams: probing.Streams, mode: Mode = "all", threads: int = 1
) -> Generator[Picture | np.ndarray, None, None]:
    """Yields two or three pictures a window, and 16 kHz mono sound with silence wherever the recording has none."""
    written, latest = 0, -1.0
    with _running(_commands(path, streams, mode, threads)) as packets:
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


def _widen(pipe: IO[bytes]) -> None:
    """A pipe that holds a whole picture is quicker. Linux refuses one to a user who has many decoders running."""
    if sys.platform == "linux":
        import fcntl

        with suppress(PermissionError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2**20)


@contextmanager
def _running(commands: list[list[str]]) -> Iterator[Iterator[Any]]:
    """The packets that the last command writes. All are killed if it stops writing them."""
    processes: list[subprocess.Popen[bytes]] = []
    ended, hung, latest = threading.Event(), threading.Event(), time.monotonic()

    def watch() -> None:
        while not ended.wait(0.5):
            if time.monotonic() - latest > probing.PATIENCE:
                hung.set()
                for process in processes:
                    process.kill()

    def packets() -> Iterator[Any]:
        nonlocal latest
        # FFmpeg's exit status says why its output is cut short.
        with suppress(av.FFmpegError), av.open(pipe, "r", format="nut", buffer_size=2**20) as piped:
            for packet in piped.demux():
                latest = time.monotonic()
                if packet.size:
                    yield packet
        statuses = [process.wait() for process in processes]
        if hung.is_set():
            raise probing.DecoderStopped(f"FFmpeg made no progress on it for {probing.PATIENCE} s")
        for status in statuses:
            if status < 0 or status == probing.INTERRUPTED:
                raise probing.DecoderStopped(f"FFmpeg crashed on it, with status {status}")
        if any(statuses):
            log.seek(0)
            raise InputError(f"FFmpeg could not decode it: {log.readline().decode(errors='replace').strip()}")

    with tempfile.TemporaryFile() as log, ExitStack() as cleanup:
        pipe: Any = None
        for command in commands:
            process = subprocess.Popen(command, stdin=pipe, stdout=subprocess.PIPE, stderr=log, bufsize=0)
            processes.append(cleanup.enter_context(process))
            cleanup.callback(process.kill)
            if pipe:
                pipe.close()  # so that the first command notices if the second ends
            pipe = process.stdout
        _widen(pipe)
        cleanup.callback(ended.set)
        threading.Thread(target=watch, daemon=True).start()
        yield packets()
