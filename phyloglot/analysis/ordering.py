"""Orders languages and characters by their content, so that no tie or random draw follows a name or a file's order.

Each item gets a fingerprint that sums up all that it is linked to. Sums do not depend on the order of their terms.
"""

from dataclasses import dataclass

import numpy as np


def _scrambled(numbers: np.ndarray) -> np.ndarray:
    """SplitMix64's hash."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> np.uint64(31)))


def _summed(fingerprints: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros(count, np.uint64)
    np.add.at(sums, owners, fingerprints)
    return _scrambled(sums)


def content_order(*matrices: np.ndarray, fingerprints: np.ndarray | None = None) -> np.ndarray:
    """The rows of square matrices of the same languages, in an order that only their values decide."""
    count = len(matrices[0])
    links = np.zeros((count, count), np.uint64)
    for matrix in matrices:
        # Rounding keeps the noise of arithmetic from telling equal values apart.
        ranks = np.unique(matrix.round(10), return_inverse=True)[1]
        links = _scrambled(links + ranks.astype(np.uint64))
    prints = np.zeros(count, np.uint64) if fingerprints is None else fingerprints
    kinds = 0
    while kinds < len(np.unique(prints)):
        kinds = len(np.unique(prints))
        prints = _scrambled(prints + _scrambled(links + prints).sum(axis=1))
    # Languages that are still alike mirror each other, so any may go first. The others are then told by their links
    # to it.
    while True:
        order = np.argsort(prints)
        tied = order[1:][prints[order[1:]] == prints[order[:-1]]]
        if not len(tied):
            return order
        is_chosen = np.arange(count) == tied[0]
        prints = _scrambled(prints + links[tied[0]] + is_chosen)


@dataclass(frozen=True)
class States:
    """Which languages have which state of each character. A concept is a character, and its cognate sets its states."""

    has: np.ndarray  # language x state
    character: np.ndarray  # of each state, ascending
    unit: np.ndarray  # of each character
    meaning: np.ndarray  # of each state: a number where states cannot be swapped, as present and absent; else 0

    def _fingerprints(self, of_languages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of the characters, and the languages' new ones."""
        languages, states = np.nonzero(self.has)
        of_states = _summed(_scrambled(of_languages)[languages], states, len(self.character))
        of_states = _scrambled(of_states + self.meaning.astype(np.uint64))
        of_characters = _summed(of_states, self.character, len(self.unit))
        in_context = _scrambled(of_states + of_characters[self.character])
        return of_characters, _summed(in_context[states], languages, len(self.has))

    def language_order(self, distances: np.ndarray) -> np.ndarray:
        prints = np.zeros(len(self.has), np.uint64)
        for _ in range(2):
            prints = self._fingerprints(prints)[1]
        return content_order(distances, fingerprints=prints)

    def character_and_unit_order(self, language_order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        of_characters = self._fingerprints(np.argsort(language_order))[0]
        of_units = _summed(of_characters, self.unit, self.unit.max() + 1)
        return np.lexsort((of_characters, of_units[self.unit])), np.argsort(of_units)
