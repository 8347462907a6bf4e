"""A linear head over a frozen encoder: shrinkage LDA, then the nearest language by cosine."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import torch
from torch import Tensor

from phyloglot.models.speech.splits import FOLDS
from phyloglot.models.worker import Worker, gathered

SHRINKAGE = 0.2  # of the covariance towards its diagonal


@dataclass(frozen=True)
class Head:
    weight: Tensor
    bias: Tensor

    def predict(self, vectors: Tensor) -> Tensor:
        return (vectors.to(self.weight.dtype) @ self.weight.T + self.bias).argmax(1)


@dataclass(frozen=True)
class Probe:
    layer: int  # counted from 1
    head: Head  # fitted on every clip
    predicted: np.ndarray  # for each clip, by a head and a choice of layer that never saw its fold


class _Moments:
    """Each fold's sums, from which a head for any set of folds follows without another pass over the clips."""

    def __init__(self, vectors: Tensor, labels: Tensor, folds: Tensor) -> None:
        members = torch.nn.functional.one_hot(labels).double()
        parts = [(members[folds == fold], vectors[folds == fold]) for fold in range(FOLDS)]
        self.counts = torch.stack([part.sum(0) for part, _ in parts])
        self.sums = torch.stack([part.T @ x for part, x in parts])
        self.products = torch.stack([x.T @ x for _, x in parts])

    def fit(self, without: tuple[int, ...] = ()) -> Head:
        used = [fold for fold in range(FOLDS) if fold not in without]
        counts, sums = self.counts[used].sum(0), self.sums[used].sum(0)
        means = sums / counts.clamp(min=1)[:, None]
        within = (self.products[used].sum(0) - sums.T @ means) / counts.sum().clamp(min=1)
        covariance = (1 - SHRINKAGE) * within + torch.diag(SHRINKAGE * within.diagonal().clamp(min=0) + 1e-8)
        centre = means[counts > 0].mean(0).nan_to_num()
        directions = torch.linalg.solve(covariance, (means - centre).T).T
        weight = directions / (directions * (means - centre)).sum(1, keepdim=True).clamp(min=1e-12).sqrt()
        return Head(weight, (-weight @ centre).masked_fill(counts == 0, -torch.inf))


def _cross_validate(vectors: Tensor, labels: Tensor, folds: Tensor) -> tuple[np.ndarray, np.ndarray, Head]:
    """One layer's predictions for each fold, its hits inside each fold's training folds, and its final head."""
    moments = _Moments(vectors, labels, folds)
    worth = 1 / labels.bincount()[labels]  # languages count equally
    predicted, inner_hits = torch.empty_like(labels), np.zeros(FOLDS)
    for fold in range(FOLDS):
        predicted[folds == fold] = moments.fit((fold,)).predict(vectors[folds == fold])
    for pair in combinations(range(FOLDS), 2):
        head = moments.fit(pair)
        for outer, inner in (pair, pair[::-1]):
            scored = folds == inner
            inner_hits[outer] += float(worth[scored][head.predict(vectors[scored]) == labels[scored]].sum())
    return predicted.numpy(), inner_hits, moments.fit()


def train_probe(worker: Worker, vectors: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> Probe:
    """Tries every layer of `vectors` (clip x layer x dimension); the workers share the layers out."""
    layers = vectors.shape[1]
    own = {}
    for layer in range(worker.rank, layers, worker.size):
        worker.show(f"layer {layer + 1} of {layers}")
        own[layer] = _cross_validate(
            torch.tensor(vectors[:, layer]).double(), torch.tensor(labels), torch.tensor(folds)
        )
    tried = {layer: result for part in gathered(own, worker) for layer, result in part.items()}
    predictions, inner_hits, heads = zip(*(tried[layer] for layer in range(layers)), strict=True)
    # Ties go to the layer nearest three quarters of the depth, where languages are usually best told apart.
    merit = np.array(inner_hits) - 1e-5 * np.abs(np.arange(1, layers + 1) - 0.75 * layers)[:, None]
    best = int(merit.sum(axis=1).argmax())
    return Probe(best + 1, heads[best], np.array(predictions)[merit.argmax(axis=0)[folds], np.arange(len(folds))])
