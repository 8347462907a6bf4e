"""How hard each sound of a word is to predict from its neighbours (Dellert 2018).

Affixes that many words of a language share are then worth little.
"""

import numpy as np

from phyloglot.analysis.kernels import compiled
from phyloglot.models.cognates.alignment import GAP, SYMBOLS

ANY = SYMBOLS  # stands for any sound in a trigram
SMOOTHING = 20  # occurrences of a context, in which sounds have their overall shares
LEAST_WORTH, MOST_WORTH = 0.1, 1.3


@compiled
def _around(word: np.ndarray, place: int) -> tuple[int, int, int, int, int]:
    """The sound at `place`, between the two before it and the two after it."""

    def at(other: int) -> int:
        return int(word[other]) if 0 <= other < len(word) else GAP

    return at(place - 2), at(place - 1), at(place), at(place + 1), at(place + 2)


@compiled
def informativeness(sounds: np.ndarray, lengths: np.ndarray, words: np.ndarray, worth: np.ndarray) -> None:
    """Fills in the `worth` of one language's `words`."""
    trigrams = np.zeros((ANY + 1, ANY + 1, ANY + 1), np.int32)
    singles = np.full(SYMBOLS, 0.5)
    for word in words:
        for place in range(lengths[word]):
            v, w, x, y, z = _around(sounds[word, : lengths[word]], place)
            singles[x] += 1
            trigrams[v, w, ANY] += 1
            trigrams[w, ANY, y] += 1
            trigrams[ANY, y, z] += 1
            trigrams[v, w, x] += 1
            if place == lengths[word] - 1:
                trigrams[w, x, y] += 1
                trigrams[x, y, z] += 1
    shares = singles / singles.sum()
    for word in words:
        for place in range(lengths[word]):
            v, w, x, y, z = _around(sounds[word, : lengths[word]], place)
            # Each count includes this very sound, which is taken out.
            same_sound = trigrams[v, w, x] + trigrams[w, x, y] + trigrams[x, y, z] - 3
            any_sound = trigrams[v, w, ANY] + trigrams[w, ANY, y] + trigrams[ANY, y, z] - 3
            predicted = (same_sound + SMOOTHING * shares[x]) / (any_sound + SMOOTHING)
            surprise = np.log(predicted) / np.log(min(shares[x], 0.5))
            worth[word, place] = min(max(surprise, LEAST_WORTH), MOST_WORTH)
