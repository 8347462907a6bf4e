"""Fits and cross-validates a head on a frozen encoder, and chooses its layer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from operator import add

import numpy as np

from phyloglot.models.speech.head import Head, Moments
from phyloglot.models.speech.splits import FOLDS

Layers = Callable[[int], np.ndarray]  # every clip's vector at a layer, counted from 1


@dataclass(frozen=True)
class Probe:
    layer: int
    head: Head  # fitted on every clip
    held_out: np.ndarray  # each clip's cosines at that layer, by a head that never saw its fold
    nested: np.ndarray  # the same, with a choice of layer that never saw its fold either


class Folded:
    def __init__(self, vectors: np.ndarray, labels: np.ndarray, folds: np.ndarray, learnable: np.ndarray) -> None:
        self._vectors, self._labels, self._folds = vectors, labels, folds
        parts = (learnable & (folds == fold) for fold in range(FOLDS))
        self._moments = [Moments.of(vectors[part], labels[part], labels.max() + 1) for part in parts]

    def head(self, *without: int) -> Head:
        return Head.fit(reduce(add, (own for fold, own in enumerate(self._moments) if fold not in without)))

    def held_out(self) -> np.ndarray:
        cosines = np.empty((len(self._labels), self._labels.max() + 1))
        for fold in np.unique(self._folds):
            cosines[self._folds == fold] = self.head(fold).cosines(self._vectors[self._folds == fold])
        return cosines

    def inner_hits(self) -> np.ndarray:
        """Fold x clip: whether cross-validation without that fold gets the clip right."""
        hits = np.zeros((FOLDS, len(self._labels)), bool)
        for pair in combinations(range(FOLDS), 2):
            head = self.head(*pair)
            for outer, inner in (pair, pair[::-1]):
                scored = self._folds == inner
                hits[outer, scored] = head.guesses(self._vectors[scored]) == self._labels[scored]
        return hits


def usual_layer(layers: int) -> int:
    """Three quarters of the way up, where voices have faded and the encoder has not yet turned to its own task."""
    return max(1, round(0.75 * layers))


def _chosen(hits: np.ndarray, speakers: np.ndarray) -> int:
    """The usual layer, unless another beats it by two standard errors over speakers. `hits` is layer x clip."""
    usual = usual_layer(len(hits))
    gains = np.array([np.bincount(speakers, own) for own in hits - hits[usual - 1].astype(float)])
    clear = gains.sum(axis=1) > 2 * np.sqrt((gains**2).sum(axis=1))
    return int(np.where(clear, gains.sum(axis=1), 0).argmax()) + 1 if clear.any() else usual


def train_probe(
    read: Layers, layers: int, labels: np.ndarray, folds: np.ndarray, speakers: np.ndarray, learnable: np.ndarray
) -> Probe:
    """`speakers` numbers each clip's speaker, or is -1 where the folds do not keep voices apart.

    Those clips have no say in the layer: they would choose the one that knows voices best.
    """
    voting = speakers >= 0
    final, by_fold = usual_layer(layers), [usual_layer(layers)] * FOLDS
    if voting.any():
        tried = (Folded(read(layer), labels, folds, learnable) for layer in range(1, layers + 1))
        hits = np.array([[*own.inner_hits(), own.held_out().argmax(axis=1) == labels] for own in tried])
        *by_fold, final = (_chosen(own[:, voting], speakers[voting]) for own in hits.swapaxes(0, 1))
    folded = {layer: Folded(read(layer), labels, folds, learnable) for layer in {final, *by_fold}}
    held_out = {layer: own.held_out() for layer, own in folded.items()}
    nested = np.array([held_out[by_fold[fold]][clip] for clip, fold in enumerate(folds)])
    return Probe(final, folded[final].head(), held_out[final], nested)
