"""Words as arrays, and the pairs of them that are compared."""

from dataclasses import dataclass

import numpy as np

from phyloglot.formats.sounds import ALPHABET
from phyloglot.formats.wordlists import Word

WORD_LENGTH = 10
Concept = list[Word]


@dataclass(frozen=True)
class Pairs:
    sounds: np.ndarray  # word x position; 0 is padding
    languages: np.ndarray  # each word's language number
    first: np.ndarray  # word numbers
    second: np.ndarray
    cognate: np.ndarray
    concept: np.ndarray  # each pair's concept number


def _centred(sounds: str) -> list[int]:
    numbers = [ALPHABET.index(sound) + 1 for sound in sounds[:WORD_LENGTH]]
    spare = WORD_LENGTH - len(numbers)
    return [0] * (spare // 2) + numbers + [0] * (spare - spare // 2)


def coded(concepts: list[Concept]) -> list[Concept]:
    """The words that have a judgement, in the concepts where two languages have one."""
    judged = ([word for word in concept if word.sets] for concept in concepts)
    return [concept for concept in judged if len({word.language for word in concept}) > 1]


def pairs_of(concepts: list[Concept], languages: list[str]) -> Pairs:
    """Every pair of words for one concept from two languages. They are cognate if they share any set."""
    words = [word for concept in concepts for word in concept]
    numbers = {language: number for number, language in enumerate(languages)}
    spoken = np.array([numbers.setdefault(word.language, len(numbers)) for word in words])
    columns, offset = [], 0
    for number, concept in enumerate(concepts):
        own = spoken[offset : offset + len(concept)]
        first, second = np.nonzero(np.triu(own[:, None] != own))
        sets = sorted({name for word in concept for name in word.sets})
        member = np.array([[name in word.sets for name in sets] for word in concept], dtype=np.float32)
        columns.append(
            [first + offset, second + offset, (member @ member.T)[first, second] > 0, np.full(len(first), number)]
        )
        offset += len(concept)
    sounds = np.array([_centred(word.sounds) for word in words])
    return Pairs(sounds, spoken, *(np.concatenate(column) for column in zip(*columns, strict=True)))
