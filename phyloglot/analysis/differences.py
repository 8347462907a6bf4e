"""The share of differing features between all languages, for many bootstrap replicates at once."""

from typing import Any

import numpy as np
from numba import boolean
from numba.extending import intrinsic

from phyloglot.analysis.kernels import compiled


def bits(flags: np.ndarray) -> np.ndarray:
    """The last axis packed into 64-bit words."""
    padded = np.pad(flags, [(0, 0)] * (flags.ndim - 1) + [(0, -flags.shape[-1] % 64)])
    return np.ascontiguousarray(np.packbits(padded, axis=-1, bitorder="little")).view(np.uint64)


@intrinsic
def _lowest_bit(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, _, given: builder.cttz(given[0], context.get_constant(boolean, False))


@compiled
def _add(total: np.ndarray, weights: np.ndarray, first: int, flags: np.uint64) -> None:
    while flags:
        row = weights[first + np.int64(_lowest_bit(flags))]  # type: ignore[call-arg]
        for replicate in range(len(total)):
            total[replicate] += row[replicate]
        flags &= flags - np.uint64(1)


@compiled
def differing_shares(planes: np.ndarray, missing: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Pair x replicate, from the bits of the states (language x word x plane) and `weights` (feature x replicate).

    It visits only the features on which a pair differs, which in cognate data are few. NaN means none to compare.
    """
    count, words = missing.shape
    replicates = weights.shape[1]
    shares = np.empty((count * (count - 1) // 2, replicates))
    lacks, whole = np.zeros((count, replicates), np.int32), np.zeros(replicates, np.int32)
    differ, neither = np.zeros(replicates, np.int32), np.zeros(replicates, np.int32)
    for feature in range(len(weights)):
        _add(whole, weights, feature, np.uint64(1))
    for i in range(count):
        for word in range(words):
            _add(lacks[i], weights, 64 * word, missing[i, word])
    pair = 0
    for i in range(count):
        for j in range(i + 1, count):
            for word in range(words):
                unlike = np.uint64(0)
                for plane in range(planes.shape[2]):
                    unlike |= planes[i, word, plane] ^ planes[j, word, plane]
                _add(differ, weights, 64 * word, unlike & ~(missing[i, word] | missing[j, word]))
                _add(neither, weights, 64 * word, missing[i, word] & missing[j, word])
            for n in range(replicates):
                shares[pair, n] = differ[n] / (whole[n] - lacks[i, n] - lacks[j, n] + neither[n])
                differ[n] = neither[n] = 0
            pair += 1
    return shares
