"""What the joint network is told about each pair of words for a concept."""

from collections.abc import Iterable, Sequence

import numpy as np

from phyloglot.analysis.kernels import compiled, in_threads
from phyloglot.formats.sounds import ALPHABET, CONSONANTS, PHONETIC_FEATURES, VOWELS
from phyloglot.models.cognates import correspondences
from phyloglot.models.cognates.alignment import GAP, LONGEST, SYMBOLS, align, compare, workspace
from phyloglot.models.cognates.pairs import Concept, judgements

FEATURES = 44
FIRST_VOWEL = len(CONSONANTS)
MOST_PAIRS = 60_000  # from which a table of scores is learned
STRANGERS = 24  # words for other concepts, which show what a word scores by chance


class Comparison:
    """A word list as arrays. Pairs are numbered by concept, then as in the lower triangle of its matrix."""

    def __init__(self, concepts: Sequence[Concept]) -> None:
        self.concepts, words = concepts, [word for concept in concepts for word in concept]
        names, self._languages = np.unique([word.language for word in words], return_inverse=True)
        text = "".join(word.sounds[:LONGEST].ljust(LONGEST) for word in words).translate(_NUMBERS)
        self._sounds = np.frombuffer(text.encode(), np.uint8).reshape(-1, LONGEST).astype(np.int64)
        self._lengths = (self._sounds < GAP).sum(axis=1)
        sizes = np.array([len(concept) for concept in concepts])
        places = np.repeat(np.arange(len(sizes)), sizes) * len(names) + self._languages
        self._starts = np.searchsorted(places, np.arange(len(sizes))[:, None] * len(names) + np.arange(len(names) + 1))
        self._offsets = np.concatenate([[0], np.cumsum(sizes * (sizes - 1) // 2)])
        self._shares = correspondences.frequencies(self._sounds, self._lengths, self._languages, len(names))
        self._worth = np.zeros(self._sounds.shape)
        for language in range(len(names)):
            own = np.flatnonzero(self._languages == language)
            correspondences.informativeness(self._sounds, self._lengths, own, self._worth)

    def _pairs(self, numbers: np.ndarray) -> np.ndarray:
        concepts = np.searchsorted(self._offsets, numbers, "right") - 1
        within = numbers - self._offsets[concepts]
        later = ((1 + np.sqrt(1 + 8 * within)) / 2).astype(int)
        return np.column_stack([within - later * (later - 1) // 2, later]) + self._starts[concepts, :1]

    def _scores(self, pairs: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return compare(self._sounds, self._lengths, pairs, scores, np.zeros(len(pairs), np.float32))[0]

    def counts(self, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The columns of the weighted pairs' alignments."""
        likely = np.flatnonzero(weights > 0.1)
        likely = likely[:: len(likely) // MOST_PAIRS + 1]
        return compare(self._sounds, self._lengths, self._pairs(likely), scores, weights[likely])[1]

    @property
    def shares(self) -> np.ndarray:
        return np.asarray(self._shares.mean(axis=0))

    def flattened(self, matrices: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate([m[np.tri(len(m), k=-1, dtype=bool)].astype(np.float32) for m in matrices])

    @property
    def judged(self) -> np.ndarray:
        """For each pair: 1 if it is coded as cognate, 0 if as unrelated, else NaN."""
        return self.flattened(map(judgements, self.concepts))

    def resemblance(self, prior: np.ndarray) -> np.ndarray:
        """A first guess at each pair's probability, from sounds alone."""

        def guess(concept: int) -> np.ndarray:
            found = self._scores(self._pairs(np.arange(*self._offsets[concept : concept + 2])), prior)
            return np.asarray(1 / (1 + np.exp(1.5 - 0.7 * found)), np.float32)

        return np.concatenate(in_threads(guess, range(len(self.concepts))))

    def learn(self, prior: np.ndarray, weights: np.ndarray) -> None:
        """Finds the list's correspondences, with each pair counted by its probability of being cognate."""
        self._prior, self._measures = prior, np.zeros((len(weights), correspondences.MEASURES), np.float32)
        self.scores = correspondences.refined(prior, self.counts(prior, weights), self.shares)
        arrays = self._sounds, self._lengths, self._worth, self._starts, self._offsets, self._shares, self.scores

        def between(language: int) -> None:
            correspondences.between_languages(language, *arrays, weights, self._measures)

        in_threads(between, range(len(self._shares)))
        words = np.arange(len(self._lengths))
        strangers = (words[:, None] + np.linspace(0, len(words), STRANGERS + 2).astype(int)[1:-1]) % len(words)
        by_chance = self._scores(np.column_stack([words.repeat(STRANGERS), strangers.ravel()]), self.scores)
        by_chance = by_chance.reshape(-1, STRANGERS)
        self._chance = np.column_stack([by_chance.mean(axis=1), by_chance.std(axis=1) + 0.5])
        self._closeness = float(self._measures[:, 6].mean()) if len(weights) else 0.0

    def features(self, concept: int) -> np.ndarray:
        """Word x word x feature, after `learn`."""
        words = slice(self._starts[concept, 0], self._starts[concept, -1])
        sounds, lengths, worth = self._sounds[words], self._lengths[words], self._worth[words]
        own = sounds, lengths, worth, self._languages[words], self._chance[words]
        measures = self._measures[self._offsets[concept] : self._offsets[concept + 1]]
        return _features(*own, measures, self._prior, self.scores, _EDITS, self._closeness)


_NUMBERS = str.maketrans({sound: chr(number) for number, sound in enumerate(ALPHABET + " ")})
_EDITS = np.eye(SYMBOLS) - 1


@compiled
def _features(
    sounds: np.ndarray,
    lengths: np.ndarray,
    worth: np.ndarray,
    languages: np.ndarray,
    chance: np.ndarray,
    measures: np.ndarray,
    prior: np.ndarray,
    scores: np.ndarray,
    edits: np.ndarray,
    closeness: float,
) -> np.ndarray:
    totals, _, even = workspace()
    size = len(lengths)
    found = np.zeros((size, size, FEATURES), np.float32)
    consonants, own = np.full((size, LONGEST), GAP), np.zeros((size, 4))
    for a in range(size):
        one, count = sounds[a, : lengths[a]], 0
        for place in range(len(one)):
            own[a, 1] += worth[a, place]
            if one[place] < FIRST_VOWEL:
                consonants[a, count], count = one[place], count + 1
        own[a, 0], own[a, 2], own[a, 3] = len(one), count, max(align(one, one, scores, even, even, totals)[0], 1.0)
    for b in range(size):
        found[b, b, FEATURES - 1] = 1
        for a in range(b):
            one, two, row, between = (
                sounds[a, : lengths[a]],
                sounds[b, : lengths[b]],
                found[a, b],
                measures[b * (b - 1) // 2 + a],
            )
            row[0], row[1], row[2] = align(one, two, prior, even, even, totals)
            row[3], row[4], row[5] = align(one, two, scores, even, even, totals)
            row[6], row[7], row[8] = align(one, two, scores, worth[a], worth[b], totals)
            for k in range(6):
                row[9 + k] = between[k]
            above, theirs = (row[3] - chance[a, 0]) / chance[a, 1], (row[3] - chance[b, 0]) / chance[b, 1]
            row[15], row[16] = min(above, theirs) / 2, max(above, theirs) / 2
            for k in range(5):
                row[17 + k] = row[3 * k] / (own[a, 0] + own[b, 0])
            row[22], row[23] = 2 * row[3] / (own[a, 3] + own[b, 3]), row[5] / min(own[a, 3], own[b, 3])
            row[24] = row[14] / min(own[a, 1], own[b, 1]) / 2
            for k in range(15):
                row[k] /= 5
            row[25] = align(one, two, edits, even, even, totals)[0] / max(len(one), len(two))
            first, second = consonants[a, : int(own[a, 2])], consonants[b, : int(own[b, 2])]
            whole, beginnings, anywhere = align(first, second, scores, even, even, totals)
            row[26], row[27], row[28] = whole / 4, beginnings / 4, anywhere / 4
            row[29] = scores[one[0], two[0]] / 2
            for k in range(2):
                x, y = consonants[a, k], consonants[b, k]
                row[30 + k] = scores[x, y] / 2 if x != GAP and y != GAP else 0
            for k in range(3):
                row[32 + 2 * k], row[33 + 2 * k] = min(own[a, k], own[b, k]) / 4, max(own[a, k], own[b, k]) / 4
            row[38], row[39] = (0, 1) if languages[a] == languages[b] else (2 * between[6], 0)
            row[40], row[41], row[42] = between[7], 2 * closeness, row[25] == 0
            for k in range(FEATURES):
                found[b, a, k] = row[k]
    return found


def general_scores(lists: list[Comparison]) -> np.ndarray:
    """The log-odds of columns in the coded cognates of all lists alike, starting from phonetic likeness."""
    has = np.array([[sound in members for members in PHONETIC_FEATURES.values()] for sound in ALPHABET])
    vowel = np.array([sound in VOWELS for sound in ALPHABET])
    likeness = 0.7 - 0.6 * (has[:, None] != has).sum(axis=2) - 3 * (vowel[:, None] != vowel) + 1.8 * np.eye(GAP)
    scores = start = np.pad(likeness - 0.8 * np.outer(vowel, vowel), (0, 1), constant_values=-1.2)
    coded = [(own, np.nan_to_num(own.judged)) for own in lists]
    for _ in range(2 if lists else 0):
        counts = [own.counts(scores, weights) for own, weights in coded]
        # A long list would otherwise decide alone.
        pooled = sum(own * min(1, 20_000 / max(own.sum(), 1)) for own in counts)
        scores = correspondences.refined(
            start, np.asarray(pooled), np.mean([own.shares for own in lists], axis=0), 5000
        )
    return scores
