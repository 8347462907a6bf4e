"""Decodes a whole recording into FLAC and, if it is video, a survey of its scenes."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from phyloglot.errors import InputError
from phyloglot.formats.corpus import SAMPLE_RATE
from phyloglot.formats.media import MODES, Mode, Picture, decode
from phyloglot.formats.streams import DecoderStopped, Streams
from phyloglot.models.anchors.scenes import Survey
from phyloglot.models.sound import Cutter, has_sound
from phyloglot.pipelines.listening import sound_parts

MOST_UNSEEN = 0.02  # of the windows may have under two pictures, before more of the video is decoded


class Sound:
    """Writes FLAC, and notes whether each whole window has sound."""

    def __init__(self, path: Path) -> None:
        self._file = soundfile.SoundFile(path, "w", SAMPLE_RATE, 1, "PCM_16", compression_level=0.25)
        self._cutter = Cutter()
        self.length = 0
        self.windows: list[bool] = []

    def add(self, samples: np.ndarray) -> None:
        self.length += len(samples)
        for window in self._cutter.add(samples):
            self._file.write(window)
            self.windows.append(has_sound(window))

    def close(self) -> None:
        self._file.write(self._cutter.rest)
        self._file.close()
        # libsndfile says nothing if its last blocks do not fit on the disk.
        try:
            whole = not self.length or len(soundfile.read(self._file.name, start=self.length - 1)[0]) == 1
        except soundfile.LibsndfileError:
            whole = False
        if not whole:
            raise OSError(f"{self._file.name}: could not be written to its end. The disk may be full.")


def decode_audio(paths: list[Path], streams: Streams | None, target: Path) -> tuple[Sound, str]:
    """With no `streams`, the paths are one speaker's short clips, which are joined."""
    unread = 0
    with closing(Sound(target)) as sound:
        for path in paths:
            try:
                for part in sound_parts(path, streams):
                    sound.add(part)
            except InputError as error:
                if streams or isinstance(error, DecoderStopped):
                    raise
                unread += 1
    return sound, f"{unread} of its {len(paths)} clips could not be read" if unread else ""


def decode_video(
    path: Path, streams: Streams, threads: int, target: Path, scratch: IO[bytes]
) -> tuple[Sound, Survey, list[int]]:
    """Decodes as little as gives nearly every window two pictures."""

    def attempt(mode: Mode) -> tuple[Sound, Survey, list[int]] | None:
        surveyed, taken, seen = Survey(scratch), Counter[int](), 0
        with closing(Sound(target)) as sound, closing(decode(path, streams, mode, threads)) as parts:
            for part in parts:
                if isinstance(part, Picture):
                    surveyed.add(part)
                    taken[part.window] += 1
                    seen += taken[part.window] == 2
                else:
                    sound.add(part)
                # The pictures may lag a minute behind the sound.
                if mode != "all" and len(sound.windows) - 12 > seen * (1 + MOST_UNSEEN) + 2:
                    return None
        counts = [taken[window] for window in range(len(sound.windows))]
        enough = taken and sum(count < 2 for count in counts) <= MOST_UNSEEN * len(counts)
        return (sound, surveyed, counts) if enough or (taken and mode == "all") else None

    for mode in MODES:
        try:
            if decoded := attempt(mode):
                return decoded
        except InputError as error:
            if mode == "all" or isinstance(error, DecoderStopped):
                raise
    raise InputError("has no picture that can be decoded")
