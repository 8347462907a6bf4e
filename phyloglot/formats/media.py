"""Decodes recordings with FFmpeg, in subprocesses that can be timed out."""

import subprocess
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import ffmpeg
import imageio_ffmpeg
import numpy as np

from phyloglot.errors import InputError
from phyloglot.formats.corpus import SAMPLE_RATE

PICTURE_HEIGHT = 540
LONGEST_GAP = 2.5  # seconds between sampled pictures, so that every window has at least two
PATIENCE = 120  # seconds without progress, after which a decoder counts as hung
# Playlists and concat files are absent: decoding reads the given file and nothing else.
READ_ONE_FILE = {
    "protocol_whitelist": "file",
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dv,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,"
    "nistsphere,ogg,rm,w64,wav,wtv,wv",
}
# Cheapest first. Each of the first two silently yields too few pictures from some streams.
DECODING_MODES: tuple[dict[str, str], ...] = ({"discard:v": "nokey"}, {"skip_frame:v": "nokey"}, {})


@dataclass(frozen=True)
class Streams:
    audio: int
    video: int | None
    audio_delay: float  # how long after the picture the sound starts


def probe(path: Path) -> Streams:
    """Finds a recording's main sound and picture."""
    flags = av.stream.Disposition
    try:
        with av.open(f"file:{path}", options=READ_ONE_FILE, metadata_errors="replace") as media:
            videos = [s for s in media.streams.video if not s.disposition & flags.attached_pic]
            audios = [s for s in media.streams.audio if s.codec_context and s.codec_context.sample_rate]
            if not audios:
                raise InputError("has no sound")
            if len(videos) > 1:
                streams = ", ".join(str(stream.index) for stream in videos)
                raise InputError(f"holds several programmes (picture streams {streams}). Save one to its own file.")
            described = flags.visual_impaired | flags.comment | flags.descriptions
            audio = min(audios, key=lambda s: (bool(s.disposition & described), not s.disposition & flags.default))
            starts = [float((s.start_time or 0) * (s.time_base or 0)) for s in (audio, *videos)]
            return Streams(audio.index, videos[0].index if videos else None, starts[0] - min(starts))
    except av.FFmpegError:
        raise InputError("is not a sound or video file" if path.stat().st_size else "is empty") from None


def _command(output: ffmpeg.Stream) -> list[str]:
    return list(output.global_args("-nostdin", "-v", "error").compile(imageio_ffmpeg.get_ffmpeg_exe()))


def decode_audio(path: Path, streams: Streams, target: Path) -> None:
    """Writes 16 kHz mono FLAC, with silence where packets were lost.

    Sound is decoded alone: beside the picture, a change of picture size would drop some of it.
    """
    source = ffmpeg.input(f"file:{path}", **READ_ONE_FILE)[str(streams.audio)]
    output = source.output(f"file:{target}", af="aresample=async=1", ac=1, ar=SAMPLE_RATE, sample_fmt="s16")
    limit = PATIENCE + path.stat().st_size / 50_000
    try:
        ended = subprocess.run(_command(output), capture_output=True, timeout=limit)
    except subprocess.TimeoutExpired:
        raise InputError(f"FFmpeg did not decode its sound within {limit:.0f} s") from None
    if ended.returncode:
        raise InputError(f"FFmpeg could not decode its sound: {_last_line(ended.stderr, ended.returncode)}")


def sample_pictures(path: Path, streams: Streams, seconds: float) -> Iterator[tuple[float, np.ndarray]]:
    """Yields about one RGB picture a second, with its time from the start of the sound."""
    latest = -1e-6
    for mode in DECODING_MODES:
        try:
            for time, picture in _pictures(path, streams, mode):
                if mode and time - latest > LONGEST_GAP:
                    break
                if time > latest:
                    latest = time
                    yield time, picture
        except InputError:
            if not mode:
                raise
        if seconds - latest <= LONGEST_GAP:
            return


def _pictures(path: Path, streams: Streams, mode: dict[str, str]) -> Iterator[tuple[float, np.ndarray]]:
    source = ffmpeg.input(f"file:{path}", threads=1, **READ_ONE_FILE, **mode)
    filters = (
        "select='isnan(prev_selected_t)+gt(floor(t),floor(prev_selected_t))',"
        f"scale='2*round({PICTURE_HEIGHT}*dar/2)':{PICTURE_HEIGHT}:flags=bilinear"
    )
    pictures = source[str(streams.video)].output(
        "pipe:", f="nut", vcodec="rawvideo", pix_fmt="rgb24", vf=filters, fps_mode="passthrough"
    )
    # FFmpeg counts time from the first of the streams in use, so the sound must be in use.
    sound = source[str(streams.audio)].output("-", f="null", acodec="copy")
    with tempfile.TemporaryFile() as log:
        command = _command(ffmpeg.merge_outputs(pictures, sound))
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log)
        watchdog = _kill_later(process)
        try:
            with av.open(process.stdout, "r", format="nut") as piped:
                for frame in piped.decode(video=0):
                    watchdog.cancel()
                    yield frame.time - streams.audio_delay, frame.to_ndarray()
                    watchdog = _kill_later(process)
            status = process.wait()
        except av.FFmpegError:
            status = process.poll() or 1
        finally:
            watchdog.cancel()
            process.kill()
            process.communicate()
        if status:
            log.seek(0)
            raise InputError(f"FFmpeg could not decode its picture: {_last_line(log.read(), status)}")


def _kill_later(process: subprocess.Popen[bytes]) -> threading.Timer:
    timer = threading.Timer(PATIENCE, process.kill)
    timer.daemon = True
    timer.start()
    return timer


def _last_line(log: bytes, status: int) -> str:
    return log.decode(errors="replace").strip().rpartition("\n")[2] or f"it ended with status {status}"
