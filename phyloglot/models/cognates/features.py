"""What the joint network is told about each pair of words for a concept."""

from typing import NamedTuple

import numpy as np

from phyloglot.analysis.kernels import compiled
from phyloglot.formats.sounds import CONSONANTS
from phyloglot.models.cognates.alignment import GAP, SYMBOLS, align, workspace
from phyloglot.models.cognates.arrays import WordArrays, pair_number
from phyloglot.models.cognates.correspondences import CLOSENESS, LIKENESS, PLAIN, WEIGHTED

# A stored network takes as many of the first features as it was trained on. So new ones go last.
FEATURES = 49
SAME_WORD = 43  # the feature that marks a word's pair with itself
FIRST_VOWEL = len(CONSONANTS)
EDITS = np.eye(SYMBOLS) - 1  # scores that give the edit distance, negated


class Learned(NamedTuple):
    """What a whole list has shown."""

    prior: np.ndarray  # the scores of columns in any list
    scores: np.ndarray  # and in this one
    measures: np.ndarray  # of each pair, under the correspondences between its two languages
    chance: np.ndarray  # each word's mean and spread of scores with strangers
    closeness: float  # the share of cognates among all pairs
    standing_out: np.ndarray  # each pair's score, less those of its words with the other language's strangers
    # The test of relation, as language x language:
    concepts: np.ndarray
    resemblance: np.ndarray
    by_chance: np.ndarray
    z: np.ndarray


@compiled
def pair_features(words: WordArrays, learned: Learned, concept: int, chosen: np.ndarray) -> np.ndarray:
    """Word x word x feature. The divisors bring each feature to about the size of 1."""
    sounds, lengths, worth, scores = words.sounds, words.lengths, words.worth, learned.scores
    totals, _, even = workspace(sounds.shape[1])
    size = len(chosen)

    consonants = np.full((size, max(sounds.shape[1], 2)), GAP, sounds.dtype)
    consonant_counts = np.zeros(size, np.int64)
    information, self_scores = np.zeros(size), np.zeros(size)
    for i in range(size):
        word = sounds[chosen[i], : lengths[chosen[i]]]
        information[i] = worth[chosen[i]].sum()
        self_scores[i] = max(align(word, word, scores, even, even, totals)[0], 1.0)
        for sound in word:
            if sound < FIRST_VOWEL:
                consonants[i, consonant_counts[i]] = sound
                consonant_counts[i] += 1

    def nth_consonants(i: int, j: int, place: int) -> float:
        x, y = consonants[i, place], consonants[j, place]
        return float(scores[x, y]) if x != GAP and y != GAP else 0.0

    found = np.zeros((size, size, FEATURES), np.float32)
    for j in range(size):
        found[j, j, SAME_WORD] = 1
        for i in range(j):
            a, b = chosen[i], chosen[j]
            one, other = sounds[a, : lengths[a]], sounds[b, : lengths[b]]
            pair = pair_number(words, concept, a, b)
            measures = learned.measures[pair]
            languages = words.languages[a], words.languages[b]
            synonyms = languages[0] == languages[1]

            # Each alignment has three scores: of the whole words, of their beginnings, and of their best parts.
            general = align(one, other, learned.prior, even, even, totals)
            in_list = align(one, other, scores, even, even, totals)
            in_list_weighted = align(one, other, scores, worth[a], worth[b], totals)
            in_languages = measures[PLAIN : PLAIN + 3]
            in_languages_weighted = measures[WEIGHTED : WEIGHTED + 3]
            skeleton = align(
                consonants[i, : consonant_counts[i]], consonants[j, : consonant_counts[j]], scores, even, even, totals
            )
            edits = align(one, other, EDITS, even, even, totals)[0] / max(len(one), len(other))
            a_above_chance = (in_list[0] - learned.chance[a, 0]) / learned.chance[a, 1]
            b_above_chance = (in_list[0] - learned.chance[b, 0]) / learned.chance[b, 1]
            both_lengths = len(one) + len(other)

            alignments = (
                general[0] / 5,
                general[1] / 5,
                general[2] / 5,
                in_list[0] / 5,
                in_list[1] / 5,
                in_list[2] / 5,
                in_list_weighted[0] / 5,
                in_list_weighted[1] / 5,
                in_list_weighted[2] / 5,
                in_languages[0] / 5,
                in_languages[1] / 5,
                in_languages[2] / 5,
                in_languages_weighted[0] / 5,
                in_languages_weighted[1] / 5,
                in_languages_weighted[2] / 5,
                min(a_above_chance, b_above_chance) / 2,
                max(a_above_chance, b_above_chance) / 2,
            )
            for_their_size = (
                general[0] / both_lengths,
                in_list[0] / both_lengths,
                in_list_weighted[0] / both_lengths,
                in_languages[0] / both_lengths,
                in_languages_weighted[0] / both_lengths,
                2 * in_list[0] / (self_scores[i] + self_scores[j]),
                in_list[2] / min(self_scores[i], self_scores[j]),
                in_languages_weighted[2] / min(information[i], information[j]) / 2,
                edits,
            )
            telling_sounds = (
                skeleton[0] / 4,
                skeleton[1] / 4,
                skeleton[2] / 4,
                scores[one[0], other[0]] / 2,
                nth_consonants(i, j, 0) / 2,
                nth_consonants(i, j, 1) / 2,
            )
            sizes = (
                min(len(one), len(other)) / 4,
                max(len(one), len(other)) / 4,
                min(information[i], information[j]) / 4,
                max(information[i], information[j]) / 4,
                min(consonant_counts[i], consonant_counts[j]) / 4,
                max(consonant_counts[i], consonant_counts[j]) / 4,
            )
            setting = (
                0.0 if synonyms else 2.0 * measures[CLOSENESS],
                1.0 if synonyms else 0.0,
                1.0 * measures[LIKENESS],
                2 * learned.closeness,
                1.0 if edits == 0 else 0.0,
                0.0,  # SAME_WORD
            )
            relation = (
                learned.standing_out[pair] / 5,
                np.arcsinh(learned.z[languages]) / 2,
                4.0 * (learned.resemblance[languages] - learned.by_chance[languages]),
                10.0 * learned.by_chance[languages],
                1 / np.sqrt(1 + learned.concepts[languages] / 10),
            )
            features = alignments + for_their_size + telling_sounds + sizes + setting + relation
            for number, value in enumerate(features):
                found[i, j, number] = found[j, i, number] = value
    return found
