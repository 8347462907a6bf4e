"""The pairs of words that are compared, and a list's judgements of them."""

import numpy as np

from phyloglot.formats.wordlists import Word, membership

Concept = list[Word]  # each language's words stand together


def judgements(concept: Concept) -> np.ndarray:
    """Word x word: 1 if they share any set, 0 if none, and NaN if either is uncoded."""
    member, _ = membership([word.sets for word in concept])
    return np.where(np.outer(member.any(axis=1), member.any(axis=1)), member @ member.T > 0, np.float32("nan"))


def across_languages(concept: Concept) -> np.ndarray:
    spoken = np.unique([word.language for word in concept], return_inverse=True)[1]
    return np.asarray(spoken[:, None] != spoken)


def judged_pairs(concept: Concept) -> np.ndarray:
    """Word x word: whether it is a pair of coded words from two languages. Each is marked once."""
    coded = np.array([bool(word.sets) for word in concept])
    return np.triu(np.outer(coded, coded) & across_languages(concept))


def is_coded(concept: Concept) -> bool:
    return len({word.language for word in concept if word.sets}) > 1
