"""Trains a Siamese network."""

from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as loss_of

from phyloglot.models.cognates.design import Design
from phyloglot.models.cognates.network import Siamese
from phyloglot.models.cognates.pairs import Pairs
from phyloglot.models.worker import Worker

SMALLEST_BATCH, LARGEST_BATCH = 32, 256
MOST_STEPS = 200  # in an epoch; a long list gets larger batches, and then a new sample of its pairs in each epoch
RUNS_IN_A_BATCH = 4  # a run is pairs of one concept, so that a batch holds far fewer words than pairs


class Trainer:
    def __init__(self, design: Design, languages: int, training: Pairs, validation: Pairs, seed: int) -> None:
        torch.set_num_threads(1)  # too small to gain from more, and the result is then the same on any machine's cores
        torch.manual_seed(seed)
        self.network = Siamese(design, languages)
        self._optimiser = torch.optim.Adam(self.network.parameters(), design.learning_rate, fused=True)
        self._training, self._validation, self._seed = training, validation, seed

    def run_epoch(self, epoch: int) -> float:
        """Returns the loss on the validation concepts."""
        rng = np.random.default_rng([self._seed, epoch])
        torch.manual_seed(int(rng.integers(2**62)))
        pairs, count = self._training, len(self._training.first)
        by_concept = np.lexsort((rng.random(count), pairs.concept))
        size = int(np.clip(count // MOST_STEPS + 1, SMALLEST_BATCH, LARGEST_BATCH))
        run = np.arange(count) // (size // RUNS_IN_A_BATCH)
        order = by_concept[np.argsort(rng.permutation(run[-1] + 1)[run], kind="stable")][: MOST_STEPS * size]
        self.network.train()
        for batch in np.array_split(order, -(-len(order) // size)):
            loss_of(self.network(pairs, batch), torch.from_numpy(pairs.cognate[batch]).float()).backward()
            self._optimiser.step()
            self._optimiser.zero_grad()
        return float(loss_of(self.network.score(self._validation), torch.from_numpy(self._validation.cognate).float()))

    def fit(self, worker: Worker, epochs: int) -> Siamese:
        """Returns the network of the epoch with the least validation loss."""
        state: dict[str, Any] = worker.restore() or {"losses": []}
        losses = state["losses"]
        if losses:
            self.network.load_state_dict(state["weights"])
            self._optimiser.load_state_dict(state["optimiser"])
        for epoch in range(len(losses), epochs):
            worker.show(f"epoch {epoch + 1} of {epochs}")
            losses.append(self.run_epoch(epoch))
            weights = {name: tensor.clone() for name, tensor in self.network.state_dict().items()}
            state = {
                "losses": losses,
                "weights": weights,
                "best": weights if np.argmin(losses) == epoch else state["best"],
            }
            worker.save(state | {"optimiser": self._optimiser.state_dict()})
        self.network.load_state_dict(state["best"])
        return self.network
