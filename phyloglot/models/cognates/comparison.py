"""Compares the words of a list, and learns the list's sound correspondences."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from phyloglot.analysis.kernels import in_threads
from phyloglot.formats.relations import Relations
from phyloglot.formats.sounds import ALPHABET, PHONETIC_FEATURES, VOWELS
from phyloglot.models.cognates import correspondences
from phyloglot.models.cognates.alignment import GAP, compare
from phyloglot.models.cognates.arrays import in_order, languages_of, pairs_numbered, word_arrays
from phyloglot.models.cognates.features import Learned, pair_features
from phyloglot.models.cognates.pairs import Concept, judgements
from phyloglot.models.cognates.relation import relations

MOST_PAIRS = 60_000  # from which a table of scores is learned
STRANGERS = 24  # words for other concepts, which show what a word scores by chance
type Done = Callable[[float], None]  # is told the share of a step that is finished


def unwatched(state: object) -> None:
    pass


class Comparison:
    """Call `relate`, then `learn`, before asking for `features`."""

    relations: Relations
    scores: np.ndarray  # of columns, in this list

    def __init__(self, concepts: Sequence[Concept]) -> None:
        self.languages = languages_of(concepts)
        self.concepts = in_order(concepts, self.languages)
        self._words = words = word_arrays(self.concepts, self.languages)
        self._shares = correspondences.frequencies(words.sounds, words.lengths, words.languages, len(self.languages))

    def _scores(self, pairs: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return compare(self._words.sounds, self._words.lengths, pairs, scores, np.zeros(len(pairs), np.float32))[0]

    def counts(self, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The columns of the weighted pairs' alignments."""
        likely = np.flatnonzero(weights > 0.1)
        likely = likely[:: len(likely) // MOST_PAIRS + 1]
        pairs = pairs_numbered(self._words, likely)
        return compare(self._words.sounds, self._words.lengths, pairs, scores, weights[likely])[1]

    @property
    def shares(self) -> np.ndarray:
        return np.asarray(self._shares.mean(axis=0))

    def spoken(self, concept: int) -> np.ndarray:
        """The number of each word's language."""
        starts = self._words.starts[concept]
        return self._words.languages[starts[0] : starts[-1]]

    def flattened(self, matrices: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate([m[np.tri(len(m), k=-1, dtype=bool)].astype(np.float32) for m in matrices])

    @property
    def judged(self) -> np.ndarray:
        """For each pair: 1 if it is coded as cognate, 0 if as unrelated, else NaN."""
        return self.flattened(map(judgements, self.concepts))

    def resemblance(self, prior: np.ndarray) -> np.ndarray:
        """A first guess at each pair's probability, from sounds alone."""
        count = self._words.offsets[-1]

        def guess(start: int) -> np.ndarray:
            pairs = pairs_numbered(self._words, np.arange(start, min(start + MOST_PAIRS, count)))
            return np.asarray(1 / (1 + np.exp(1.5 - 0.7 * self._scores(pairs, prior))), np.float32)

        return np.concatenate(in_threads(guess, range(0, max(count, 1), MOST_PAIRS)))

    def relate(self, prior: np.ndarray, done: Done = unwatched) -> None:
        """Tests each two languages for a relation beyond chance. Words that are marked as loans cannot show one."""
        self._standing_out = np.zeros(self._words.offsets[-1], np.float32)
        self.relations = self._with_loans = relations(self._words, self.languages, prior, self._standing_out, done)
        inherited = [[word for word in concept if not word.loan] for concept in self.concepts]
        if 0 < sum(map(len, inherited)) < len(self._words.lengths):
            words = word_arrays([concept for concept in inherited if concept], self.languages)
            self.relations = relations(words, self.languages, prior, np.zeros(words.offsets[-1], np.float32), done)

    def learn(self, prior: np.ndarray, weights: np.ndarray, done: Done = unwatched) -> None:
        """Finds the list's correspondences, with each pair counted by its probability of being cognate."""
        self.scores = correspondences.refined(prior, self.counts(prior, weights), self.shares)
        measures = np.zeros((len(weights), correspondences.MEASURES), np.float32)

        def with_later_languages(language: int) -> None:
            correspondences.between_languages(self._words, language, self._shares, self.scores, weights, measures)
            done(1 - (1 - (language + 1) / len(self.languages)) ** 2)

        self._learned = None  # frees the last round's measures before these fill
        in_threads(with_later_languages, range(len(self.languages)))
        found = self._with_loans
        self._learned = Learned(
            prior,
            self.scores,
            measures,
            self._by_chance(),
            float(measures[:, correspondences.CLOSENESS].mean()) if len(weights) else 0.0,
            self._standing_out,
            found.concepts,
            found.resemblance,
            found.by_chance,
            found.z,
        )

    def _by_chance(self) -> np.ndarray:
        """Word x 2: the mean and the spread of its scores with strangers."""
        words = np.arange(len(self._words.lengths))
        steps = np.linspace(0, len(words), STRANGERS + 2).astype(int)[1:-1]
        strangers = (words[:, None] + steps) % len(words)
        found = self._scores(np.column_stack([words.repeat(STRANGERS), strangers.ravel()]), self.scores)
        found = found.reshape(-1, STRANGERS)
        return np.column_stack([found.mean(axis=1), found.std(axis=1) + 0.5])

    def features(self, concept: int, chosen: np.ndarray) -> np.ndarray:
        """Word x word x feature, for the concept's words at the `chosen` places, which must ascend."""
        assert self._learned
        return pair_features(self._words, self._learned, concept, self._words.starts[concept, 0] + chosen)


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
