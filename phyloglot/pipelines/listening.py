"""Listens to the start of a recording: for where its sound is, and for whether there is enough of it."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
import numpy as np

from phyloglot.errors import InputError
from phyloglot.formats.media import decode
from phyloglot.formats.streams import DecoderStopped, Streams, probe_with_tracks
from phyloglot.models.sound import Cutter, has_sound, trimmed


def audible_streams(path: Path, programme: str) -> Streams:
    """The main track with its channels mixed. If that is silent throughout, the first channel or track that is not.

    Field recorders leave inputs empty, and a mix loses a channel that is inverted or taken for a subwoofer's.
    """
    main, layouts = probe_with_tracks(path, programme)
    candidates = []
    for track, layout in layouts.items():
        mixed = replace(main, audio=track, is_main_track=track == main.audio)
        candidates.append(mixed)
        if (channels := av.AudioLayout(layout).nb_channels) > 1:
            candidates += [replace(mixed, channel=channel) for channel in range(channels)]
    if len(candidates) == 1:
        return main
    return next((streams for streams in candidates if any(sounding_windows([path], streams))), main)


def sound_parts(path: Path, streams: Streams | None) -> Iterator[np.ndarray]:
    """The samples of a recording. With no `streams` it is a short clip, which loses the pauses at its ends."""
    parts: Any = decode(path, replace(streams, video=None) if streams else Streams(0, None))
    with closing(parts):
        yield from parts if streams else [trimmed(np.concatenate([*parts, np.zeros(0, np.int16)]))]


def sounding_windows(paths: Iterable[Path], streams: Streams | None) -> Iterator[bool]:
    """Whether each window of the joined files has sound, as far as they can be decoded, and as far as is asked."""
    cutter = Cutter()
    for path in paths:
        try:
            for part in sound_parts(path, streams):
                yield from map(has_sound, cutter.add(part))
        except DecoderStopped:
            raise
        except InputError:
            continue
