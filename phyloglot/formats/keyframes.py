"""Decodes each keyframe by itself. With open GOPs, FFmpeg's decoder would drop or reorder them.

    python -m phyloglot.formats.keyframes HEIGHT FFMPEG_COMMAND...

The command writes NUT with PCM sound and undecoded keyframes; this writes the same with raw pictures. It is a process
of its own so that a crash of the decoder fails one recording.
"""

import subprocess
import sys
from typing import Any

import av


def main(height: int, command: list[str]) -> int:
    with subprocess.Popen(command, stdout=subprocess.PIPE) as ffmpeg:
        with av.open(ffmpeg.stdout, "r", format="nut") as source, av.open("pipe:", "w", format="nut") as target:
            _convert(source, target, height)
        return ffmpeg.wait()


def _convert(source: Any, target: Any, height: int) -> None:
    coded = source.streams.video[0]
    decoder, sound = coded.codec_context, target.add_stream_from_template(source.streams.audio[0])
    width = 4 * round(height * coded.width / coded.height * (coded.sample_aspect_ratio or 1) / 4)
    raw = target.add_stream("rawvideo", width=width, height=height, pix_fmt="yuv420p", time_base=coded.time_base)
    decoder.thread_count, decoder.options = 1, {"skip_loop_filter": "all"}
    for packet in (packet for packet in source.demux() if packet.size):
        if packet.stream is not coded:
            packet.stream = sound
            target.mux(packet)
            continue
        try:
            frames = decoder.decode(packet) + decoder.decode(None)
        except av.InvalidDataError:
            frames = []
        decoder.flush_buffers()
        for frame in frames[:1]:
            scaled = frame.reformat(width, height, "yuv420p", interpolation="AREA")
            scaled.pts, scaled.time_base = packet.pts, packet.time_base
            target.mux(raw.encode(scaled))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
