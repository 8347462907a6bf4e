"""Decodes each keyframe by itself. With open GOPs, FFmpeg's decoder would drop or reorder them.

    python -m phyloglot.formats.keyframes HEIGHT QUARTER_TURNS

It reads NUT with PCM sound and undecoded keyframes, and writes the same with raw pictures. It is a process of its own
so that a crash of the decoder fails one recording.
"""

import sys
from typing import Any

import av
import numpy as np


def main(height: int, quarter_turns: int) -> None:
    with av.open("pipe:", "r", format="nut") as source, av.open("pipe:", "w", format="nut") as target:
        _convert(source, target, height, quarter_turns)


def _turned(frame: av.VideoFrame, quarter_turns: int) -> av.VideoFrame:
    upright = np.rot90(frame.to_ndarray(format="rgb24"), quarter_turns)
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(upright, np.uint8), format="rgb24")


def _convert(source: Any, target: Any, height: int, quarter_turns: int) -> None:
    coded = source.streams.video[0]
    decoder, sound = coded.codec_context, target.add_stream_from_template(source.streams.audio[0])
    aspect = coded.width / coded.height * (coded.sample_aspect_ratio or 1)
    if quarter_turns % 2:
        aspect = 1 / aspect
    width = 4 * round(height * aspect / 4)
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
            upright = _turned(frame, quarter_turns) if quarter_turns else frame
            scaled = upright.reformat(width, height, "yuv420p", interpolation="AREA")
            scaled.pts, scaled.time_base = packet.pts, packet.time_base
            target.mux(raw.encode(scaled))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
