"""Speaks with eSpeak NG. It runs as its own process, since eSpeak NG is GPL and keeps global state.

Standard input is a JSON list of [text, voice, words a minute, WAV file].
"""

import ctypes
import json
import sys
import wave
from typing import Any

import espeakng_loader

SYNCHRONOUS, RATE, UTF8_WITH_PHONEMES = 2, 1, 0x101


def main() -> None:
    espeak = ctypes.CDLL(espeakng_loader.get_library_path())
    sample_rate = espeak.espeak_Initialize(SYNCHRONOUS, 0, espeakng_loader.get_data_path().encode(), 0)
    espeak.espeak_ng_SetRandSeed(ctypes.c_long(1))  # or a voice's breath would be drawn from the clock
    heard = bytearray()

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
    def collect(samples: int, count: int, _: Any) -> int:
        heard.extend(ctypes.string_at(samples, 2 * count) if count else b"")
        return 0

    espeak.espeak_SetSynthCallback(collect)
    for text, voice, rate, path in json.load(sys.stdin):
        heard.clear()
        if espeak.espeak_SetVoiceByName(voice.encode()):
            sys.exit(f"eSpeak NG has no voice {voice}")
        espeak.espeak_SetParameter(RATE, rate, 0)
        espeak.espeak_Synth(
            text.encode(), ctypes.c_size_t(len(text.encode()) + 1), 0, 0, 0, UTF8_WITH_PHONEMES, None, None
        )
        with wave.open(path, "wb") as file:
            file.setparams((1, 2, sample_rate, 0, "NONE", ""))
            file.writeframes(heard)


if __name__ == "__main__":
    main()
