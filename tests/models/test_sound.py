import numpy as np
import pytest

from phyloglot.models.sound import has_sound


@pytest.mark.parametrize(
    ("decibels", "syllables", "sound"),
    [(-90, False, False), (-42, False, False), (-60, True, False), (-42, True, True), (-20, True, True)],
)
def test_room_tone_is_silence_but_a_quiet_voice_is_not(decibels, syllables, sound):
    envelope = np.sin(np.arange(80000) / 16000 * 12) ** 2 if syllables else 1
    noise = np.random.default_rng(0).normal(0, 2**15 * 10 ** (decibels / 20), 80000)
    assert has_sound((noise * envelope).astype(np.int16)) == sound
