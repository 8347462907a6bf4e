"""Cuts sound into windows, and tells it from silence."""

from collections.abc import Iterator

import numpy as np

from phyloglot.formats.corpus import SAMPLE_RATE, WINDOW_SAMPLES

SILENCE = -55  # dB of full scale
ROOM_TONE = -35  # below this, sound must also rise above the window's quietest moments
LEAST_SOUND = 0.2  # of a window


class Cutter:
    """Cuts a stream of samples into whole windows."""

    def __init__(self) -> None:
        self._held, self._length = [np.zeros(0, np.int16)], 0

    @property
    def rest(self) -> np.ndarray:
        return np.concatenate(self._held)

    def add(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        self._held.append(samples)
        self._length += len(samples)
        while self._length >= WINDOW_SAMPLES:
            window, *self._held = np.split(self.rest, [WINDOW_SAMPLES])
            self._length -= WINDOW_SAMPLES
            yield window


def levels(samples: np.ndarray) -> np.ndarray:
    """The level of each whole 20 ms of 16-bit samples, in dB."""
    frame = SAMPLE_RATE // 50
    frames = samples[: len(samples) // frame * frame].reshape(-1, frame).astype(np.float32)
    return np.asarray(20 * np.log10(frames.std(axis=1) / 2**15 + 1e-9))


def has_sound(window: np.ndarray) -> bool:
    level = levels(window)
    floor = np.sort(level)[len(level) // 10]
    return bool(np.mean(level > np.clip(floor + 6, SILENCE, ROOM_TONE)) >= LEAST_SOUND)


def trimmed(clip: np.ndarray) -> np.ndarray:
    """Without the pauses before and after a prompted sentence, but for a tenth of a second."""
    level, frame = levels(clip), SAMPLE_RATE // 50
    heard = np.flatnonzero(level > max(SILENCE, level.max(initial=SILENCE) - 35))
    return clip[max(0, heard[0] - 5) * frame : (heard[-1] + 6) * frame] if len(heard) else clip[:0]
