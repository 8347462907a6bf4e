"""A word list as the arrays that a network takes."""

import numpy as np
from rapidfuzz.distance import Levenshtein, Prefix
from rapidfuzz.process import cdist

from phyloglot.formats.sounds import ALPHABET
from phyloglot.models.cognates.comparison import Comparison
from phyloglot.models.cognates.design import Design
from phyloglot.models.cognates.features import FEATURES
from phyloglot.models.cognates.pairs import Concept

WORD_LENGTH = 10
_NUMBERS = str.maketrans({sound: chr(number) for number, sound in enumerate(" " + ALPHABET)})
Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # a concept's features, sounds and languages


def feature_count(design: Design) -> int:
    return {"joint": FEATURES, "svm": 6}.get(design.arch, 1)


class Inputs:
    def __init__(self, design: Design, comparison: Comparison, languages: list[str]) -> None:
        """For the joint network, the `comparison` must have learned its correspondences."""
        self._arch, self._comparison, self.concepts = design.arch, comparison, comparison.concepts
        self._numbers = {language: number for number, language in enumerate(languages)}

    def of(self, number: int, chosen: np.ndarray) -> Arrays:
        """For the words at the `chosen` places in a concept, which must ascend."""
        concept = [self.concepts[number][place] for place in chosen.tolist()]
        if self._arch == "joint":
            features = self._comparison.features(number, chosen)
        elif self._arch == "svm":
            features = _string_measures(concept)
        else:
            features = np.zeros((len(concept), len(concept), 1), np.float32)
        clipped = (word.sounds[:WORD_LENGTH] for word in concept)
        text = "".join((" " * ((WORD_LENGTH - len(own)) // 2) + own).ljust(WORD_LENGTH) for own in clipped)
        sounds = np.frombuffer(text.translate(_NUMBERS).encode(), np.uint8).reshape(-1, WORD_LENGTH).astype(np.int64)
        return features, sounds, np.array([self._numbers.get(word.language, 0) for word in concept], np.int64)


def _string_measures(concept: Concept) -> np.ndarray:
    """Those of Hauer and Kondrak (2011): edit distance, common bigrams and prefix, and the lengths."""
    forms = [word.sounds for word in concept]
    bigrams = [{form[place : place + 2] for place in range(len(form) - 1)} for form in forms]
    every = list(set().union(*bigrams))
    has = np.array([[bigram in own for bigram in every] for own in bigrams], np.float32)
    lengths = np.array(list(map(len, forms)))
    shorter, longer = np.minimum.outer(lengths, lengths), np.maximum.outer(lengths, lengths)
    edits, prefix = (cdist(forms, forms, scorer=scorer) for scorer in (Levenshtein.distance, Prefix.similarity))
    return np.stack([edits, has @ has.T, prefix, shorter, longer, longer - shorter], axis=-1).astype(np.float32)
