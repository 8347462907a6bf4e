"""A word list as arrays for the compiled loops, in an order that no name decides."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phyloglot.analysis.kernels import compiled
from phyloglot.formats.sounds import ALPHABET
from phyloglot.formats.wordlists import WordList
from phyloglot.models.cognates.alignment import GAP
from phyloglot.models.cognates.informativeness import informativeness
from phyloglot.models.cognates.pairs import Concept

_NUMBERS = str.maketrans({sound: chr(number) for number, sound in enumerate(ALPHABET + " ")})


class WordArrays(NamedTuple):
    """Words are numbered by concept, then by language. Pairs go by concept, then as in its lower triangle."""

    sounds: np.ndarray  # word x place, padded with gaps
    lengths: np.ndarray
    worth: np.ndarray  # word x place: how much each sound tells
    languages: np.ndarray  # the number of each word's
    starts: np.ndarray  # concept x (languages + 1): the number of a language's first word
    offsets: np.ndarray  # the number of each concept's first pair, and lastly the count of pairs


def _checksum(concept: Concept) -> int:
    """Orders words in a way that has nothing to do with how they begin, or with what anything is called."""
    return zlib.crc32(" ".join(sorted(word.sounds for word in concept)).encode())


def concepts_of(wordlist: WordList) -> list[Concept]:
    return sorted(wordlist.by_concept().values(), key=_checksum)


def languages_of(concepts: Sequence[Concept]) -> list[str]:
    """Ordered by their words. Samples and ties follow this order, so renaming a language changes nothing."""
    vocabularies = defaultdict(list)
    for concept in concepts:
        for word in concept:
            vocabularies[word.language].append(word)

    def content(language: str) -> tuple[object, ...]:
        words = vocabularies[language]
        return _checksum(words), sorted((word.concept, word.sounds, word.segments) for word in words), language

    return sorted(vocabularies, key=content)


def in_order(concepts: Sequence[Concept], languages: list[str]) -> list[Concept]:
    rank = {language: number for number, language in enumerate(languages)}
    return [
        sorted(concept, key=lambda word: (rank[word.language], word.sounds, word.segments, word.form))
        for concept in concepts
    ]


def word_arrays(concepts: Sequence[Concept], languages: list[str]) -> WordArrays:
    """The `concepts` must be `in_order`."""
    words = [word for concept in concepts for word in concept]
    longest = max(len(word.sounds) for word in words)
    text = "".join(word.sounds.ljust(longest) for word in words).translate(_NUMBERS)
    sounds = np.frombuffer(text.encode(), np.uint8).reshape(-1, longest)
    lengths = (sounds < GAP).sum(axis=1)

    rank = {language: number for number, language in enumerate(languages)}
    spoken = np.array([rank[word.language] for word in words])
    worth = np.zeros(sounds.shape)
    for language in range(len(languages)):
        informativeness(sounds, lengths, np.flatnonzero(spoken == language), worth)

    sizes = np.array([len(concept) for concept in concepts])
    first_cells = np.arange(len(sizes)) * len(languages)  # in a table of concept x language
    cells = np.repeat(first_cells, sizes) + spoken
    starts = np.searchsorted(cells, first_cells[:, None] + np.arange(len(languages) + 1))
    offsets = np.concatenate([[0], np.cumsum(sizes * (sizes - 1) // 2)])
    return WordArrays(sounds, lengths, worth, spoken, starts, offsets)


@compiled
def pair_number(words: WordArrays, concept: int, earlier: int, later: int) -> int:
    first = words.starts[concept, 0]
    row, column = later - first, earlier - first
    return int(words.offsets[concept] + row * (row - 1) // 2 + column)


def pairs_numbered(words: WordArrays, numbers: np.ndarray) -> np.ndarray:
    """The two words of each pair: the inverse of `pair_number`."""
    concepts = np.searchsorted(words.offsets, numbers, "right") - 1
    within = numbers - words.offsets[concepts]
    rows = ((1 + np.sqrt(1 + 8 * within)) / 2).astype(int)
    columns = within - rows * (rows - 1) // 2
    return np.column_stack([columns, rows]) + words.starts[concepts, :1]
