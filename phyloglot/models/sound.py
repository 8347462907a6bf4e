"""Tells sound from silence."""

import numpy as np

from phyloglot.formats.corpus import SAMPLE_RATE

SILENCE = -55  # dB of full scale
ROOM_TONE = -35  # below this, sound must also rise above the window's quietest moments
LEAST_SOUND = 0.2  # of a window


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
