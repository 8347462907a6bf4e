"""Trains a cognate network."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as loss_of

from phyloglot.errors import PhyloglotError
from phyloglot.models.cognates.design import Design
from phyloglot.models.cognates.inputs import Arrays
from phyloglot.models.cognates.network import Network
from phyloglot.models.worker import Worker, shared

CONCEPTS, WORDS = 8, 32  # in a batch: each of its words is in many of its pairs
SAMPLED_CELLS = 1024  # in a batch of small lists: its concepts times the square of their words
SAMPLES_WEIGHT = 0.5  # of that batch's loss
PUBLISHED_BATCH = 128  # pairs
FEWEST_STEPS, MOST_STEPS = 30, 200  # in an epoch of the joint network


class Examples:
    """Concepts in flat arrays, from which a batch is one look-up."""

    def __init__(self, concepts: list[tuple[Arrays, np.ndarray]]) -> None:
        """Each concept comes with its judgements, which are NaN for the pairs that do not count."""
        self.sizes = np.array([len(truth) for _, truth in concepts])
        self.pairs = np.array([np.isfinite(truth).sum() // 2 for _, truth in concepts])
        self._words, self._cells = np.cumsum(self.sizes) - self.sizes, np.cumsum(self.sizes**2) - self.sizes**2
        self._features = torch.cat([torch.from_numpy(own[0]).flatten(0, 1).half() for own, _ in concepts])
        self._sounds, self._languages = (torch.cat([torch.from_numpy(own[n]) for own, _ in concepts]) for n in (1, 2))
        self._truth = torch.cat([torch.from_numpy(truth).flatten() for _, truth in concepts])

    def batch(
        self, concepts: np.ndarray, words: np.ndarray, rows: slice, columns: slice
    ) -> tuple[list[Tensor], Tensor]:
        """The inputs for `words` (concept x place), and the judgements between those in `rows` and in `columns`."""
        cells = (self._cells[concepts, None] + words[:, rows] * self.sizes[concepts, None])[..., None] + words[
            :, None, columns
        ]
        own, pairs = torch.from_numpy(self._words[concepts, None] + words), torch.from_numpy(cells)
        return [self._features[pairs].float(), self._sounds[own], self._languages[own]], self._truth[pairs]

    def of_one_size(self, rng: np.random.Generator) -> np.ndarray:
        """A batch of concepts with equally many words. The fewer those are, the more concepts it has."""
        size = rng.choice(self.sizes)
        return rng.choice(np.flatnonzero(self.sizes == size), max(CONCEPTS, SAMPLED_CELLS // size**2))

    def judged(self) -> np.ndarray:
        """A row of features, and the judgement last, for each pair that counts, both ways round."""
        return torch.column_stack([self._features, self._truth])[self._truth.isfinite()].numpy()


class Trainer:
    def __init__(
        self,
        design: Design,
        network: Network,
        examples: Examples,
        epochs: int,
        seed: int,
        samples: Examples | None = None,
    ) -> None:
        """Each step learns from a batch of the `examples`, and from one of the small lists in `samples`."""
        self._samples = samples
        torch.set_num_threads(1)  # too small to gain from more, and the result is then the same on any machine's cores
        self.network, self._design, self._examples, self._epochs, self._seed = network, design, examples, epochs, seed
        self._joint, self._published = design.arch == "joint", design.optimiser == "adadelta"
        self._optimiser = (
            torch.optim.Adadelta(network.parameters(), design.learning_rate, rho=0.95, eps=1e-6)
            if self._published
            else torch.optim.AdamW(network.parameters(), design.learning_rate, weight_decay=0.01, fused=True)
        )

    def _plan(self, rng: np.random.Generator) -> np.ndarray:
        """Step x concept. A batch has concepts of about one size, so nothing is padded."""
        sizes, pairs = self._examples.sizes, self._examples.pairs
        if self._published:
            return rng.choice(
                len(sizes), (math.ceil(pairs.sum() / PUBLISHED_BATCH), PUBLISHED_BATCH), p=pairs / pairs.sum()
            )
        drawn = np.minimum(sizes, WORDS)
        if self._joint:
            steps = int(np.clip((sizes / drawn).sum() / CONCEPTS, FEWEST_STEPS, MOST_STEPS))
            turns = sizes / drawn
        else:  # as many pairs as there are, each equally likely
            turns = pairs / (drawn**2 // 4)
            steps = max(math.ceil(turns.sum() / CONCEPTS), FEWEST_STEPS)
        # Evenly spaced draws give each concept its turns, give or take one.
        marks = (np.arange(steps * CONCEPTS) + rng.random()) / (steps * CONCEPTS)
        shuffled = rng.permutation(len(sizes))
        chosen = shuffled[np.searchsorted(np.cumsum(turns[shuffled]) / turns.sum(), marks).clip(max=len(sizes) - 1)]
        by_size = chosen[np.argsort(drawn[chosen] * np.exp(rng.normal(0, 0.15, len(chosen))))]
        return rng.permutation(by_size.reshape(steps, CONCEPTS))

    def run_epoch(self, epoch: int, network: torch.nn.Module | None = None, rank: int = 0, workers: int = 1) -> None:
        """Every worker draws the same batches, and takes its share of each one's concepts."""
        rng, network = np.random.default_rng([self._seed, epoch]), (network or self.network).train()
        torch.manual_seed(int(rng.integers(2**62)) + rank)
        plan = self._plan(rng)
        for step, concepts in enumerate(plan):
            batches = [(self._examples, concepts, 1.0)]
            if self._samples:
                batches.append((self._samples, self._samples.of_one_size(rng), SAMPLES_WEIGHT))
            for examples, chosen, weight in batches:
                loss = self._batch_loss(network, examples, chosen, rng, slice(rank, None, workers))
                (weight * workers * loss).backward()
            if not self._published:
                done = (epoch + (step + 1) / len(plan)) / self._epochs
                factor = min(done / 0.05, (1 + math.cos(math.pi * done)) / 2)
                self._optimiser.param_groups[0]["lr"] = self._design.learning_rate * factor
            if self._joint:
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            self._optimiser.step()
            self._optimiser.zero_grad()
        if not loss.isfinite():
            raise PhyloglotError("Training diverged: its loss is not a number. Lower the learning rate.")

    def _batch_loss(
        self, network: torch.nn.Module, examples: Examples, concepts: np.ndarray, rng: np.random.Generator, share: slice
    ) -> Tensor:
        """This worker's `share` of the batch's mean loss."""
        sizes = examples.sizes[concepts]
        size = min(sizes.min(), 2 if self._published else WORDS)
        lots = rng.random((len(sizes), sizes.max())) + (np.arange(sizes.max()) >= sizes[:, None])
        # The Siamese network compares one half of the words with the other, so no pair is scored twice.
        halves = (slice(None), slice(None)) if self._joint else (slice(size // 2), slice(size // 2, None))
        inputs, truth = examples.batch(concepts, lots.argsort(axis=1)[:, :size], *halves)
        counted = truth.isfinite()
        logits = network(*(part[share] for part in inputs), *(() if self._joint else halves))
        total = loss_of(logits, truth[share].nan_to_num(), counted[share], reduction="sum")
        return total / counted.sum().clamp(min=1)

    @torch.no_grad()
    def loss(self, examples: Examples) -> float:
        """Over the pairs of a fixed sample of each concept's words."""
        self.network.eval()
        total, pairs, rng = 0.0, 0, np.random.default_rng(self._seed)
        for concept, size in enumerate(examples.sizes):
            words = rng.permutation(size)[None, : 2 * WORDS]
            inputs, truth = examples.batch(np.array([concept]), words, slice(None), slice(None))
            counts = truth.isfinite()
            total += float(loss_of(self.network(*inputs), truth.nan_to_num(), counts, reduction="sum"))
            pairs += int(counts.sum())
        return total / max(pairs, 1)

    def losses(self, worker: Worker, state: dict[str, Any], name: str, validation: Examples | None) -> Iterator[float]:
        """Each epoch's. Progress is kept in `state` under `name`, so that one checkpoint can hold several trainings."""
        own, network = state.setdefault(name, {"losses": []}), shared(self.network, worker)
        if losses := own["losses"]:
            self.network.load_state_dict(own["weights"])
            self._optimiser.load_state_dict(own["optimiser"])
        yield from list(losses)
        for epoch in range(len(losses), self._epochs):
            worker.show(f"{name}, epoch {epoch + 1} of {self._epochs}")
            self.run_epoch(epoch, network, worker.rank, worker.size)
            losses.append(self.loss(validation) if validation else -epoch)
            own["weights"] = {key: tensor.clone() for key, tensor in self.network.state_dict().items()}
            own["best"] = own["weights"] if np.argmin(losses) == epoch else own["best"]
            own["optimiser"] = self._optimiser.state_dict()
            worker.save(state)
            yield losses[-1]

    def fit(self, worker: Worker, state: dict[str, Any], name: str, validation: Examples | None) -> int:
        """Leaves the network as after the epoch with the least validation loss, and returns that epoch's number."""
        losses = list(self.losses(worker, state, name, validation))
        self.network.load_state_dict(state[name]["best"])
        return int(np.argmin(losses)) + 1


def fit_svm(network: Network, examples: Examples) -> None:
    """The paper's baseline: a linear SVM, with C from ten-fold cross-validation. Classes weigh the same."""
    from sklearn.svm import LinearSVC

    # A few thousand distinct rows, each with its count in each fold, stand for all pairs.
    rows, kinds = np.unique(examples.judged(), axis=0, return_inverse=True)
    features, truth = rows[:, :-1], rows[:, -1].astype(int)
    folds = np.random.default_rng(0).integers(10, size=len(kinds))
    counts = np.array([np.bincount(kinds[folds == fold], minlength=len(rows)) for fold in range(10)])
    counts = counts * (len(kinds) / 2 / np.bincount(truth, counts.sum(axis=0), 2).clip(1))[truth]

    def fitted(cost: float, weights: np.ndarray) -> Any:
        return LinearSVC(C=cost, dual=False).fit(features, truth, weights)

    def merit(cost: float) -> float:
        return float(sum(own @ (fitted(cost, counts.sum(axis=0) - own).predict(features) == truth) for own in counts))

    best = fitted(max((1e-3, 1e-2, 0.1, 1.0, 10.0), key=merit), counts.sum(axis=0))
    # Twice the margin is about the log-odds.
    weights = {"decide.weight": 2 * best.coef_, "decide.bias": 2 * best.intercept_}
    network.load_state_dict({name: torch.from_numpy(own) for name, own in weights.items()})
