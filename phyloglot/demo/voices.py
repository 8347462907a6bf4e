"""Synthetic speech in the simulated languages."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from phyloglot.demo.family import V
from phyloglot.errors import PhyloglotError

RATE = 22_050
ESPEAK_PHONEMES = str.maketrans({"ʃ": "S", "ʒ": "Z", "ŋ": "N", "ə": "@", "ɛ": "E", "ʔ": "?", "θ": "T"})
BASE_VOICE = "id"  # plain five-vowel phonemes; no word is read by its spelling rules


@dataclass(frozen=True)
class Utterance:
    words: list[str]
    voice: str  # one of eSpeak's variants
    seconds: int


def _sentences(utterance: Utterance, rng: np.random.Generator) -> str:
    def spoken(word: str) -> str:
        stressed = next((place for place, sound in enumerate(word) if sound in V), 0)
        sounds = [*word[:stressed], "'" + word[stressed], *word[stressed + 1 :]]
        return "|".join(sounds).translate(ESPEAK_PHONEMES)  # the bars keep t and S from being read as tS

    # Sentences of eight words last over two seconds.
    sentences = (rng.choice(utterance.words, 8) for _ in range(utterance.seconds // 2 + 1))
    return " ".join(f"[[{' '.join(map(spoken, words))}]]." for words in sentences)


def speak(utterances: list[Utterance], seed: int) -> list[np.ndarray]:
    """Random sentences of each utterance's words, cut to its length."""
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as scratch:
        paths = [str(Path(scratch, f"{number}.wav")) for number in range(len(utterances))]
        orders = [
            [_sentences(utterance, rng), f"{BASE_VOICE}+{utterance.voice}", int(rng.integers(160, 185)), path]
            for utterance, path in zip(utterances, paths, strict=True)
        ]
        command = [sys.executable, "-m", "phyloglot.demo.espeak"]
        ended = subprocess.run(command, input=json.dumps(orders), text=True, capture_output=True)
        if ended.returncode:
            raise PhyloglotError(f"The speech synthesiser failed: {ended.stderr.strip()}")
        sounds = [soundfile.read(path, dtype="float32")[0] for path in paths]
    return [np.resize(sound, utterance.seconds * RATE) for sound, utterance in zip(sounds, utterances, strict=True)]
