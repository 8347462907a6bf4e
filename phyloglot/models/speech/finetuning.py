"""Fine-tunes an encoder and a linear head on windows of speech."""

import math
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from phyloglot.errors import InputError, PhyloglotError
from phyloglot.formats.study import FineTuning
from phyloglot.models.speech.encoder import mixed_precision
from phyloglot.models.speech.network import Classifier, Inputs, Reader
from phyloglot.models.worker import Worker, gathered, shared

PATIENCE = 3  # epochs without a better validation loss
DIVERGED = 1e5
HEAD_RATES = {"discriminant": 2e-4, "linear": 1e-3}  # at least; the second starts from nothing
WORTH_COMPILING = 20_000  # windows over all epochs, on each GPU
EXCERPT = 0.3  # of a window
VOICES = 256


class Disguise:
    """Takes an excerpt of each window, and gives its channels the mean and spread of another's (Zhou et al. 2021).

    Those hold much of the voice and the microphone, which then no longer give the language away.
    """

    def __init__(self, samples: Iterator[Tensor]) -> None:
        spreads, means = zip(*(torch.std_mean(states.float(), 1, keepdim=True) for states in samples), strict=True)
        self._spreads, self._means = torch.cat(spreads), torch.cat(means)

    def __call__(self, states: Tensor, lots: Tensor) -> Tensor:
        """`lots` has two numbers from 0 to 1 for each window."""
        spread, mean = torch.std_mean(states.float(), 1, keepdim=True)
        length = round(EXCERPT * states.shape[1])
        frames = (lots[:, :1] * (states.shape[1] - length)).long() + torch.arange(length, device=states.device)
        voice = (lots[:, 1] * len(self._means)).long()
        excerpts = torch.take_along_dim(states, frames[..., None], 1)
        return ((excerpts - mean) / (spread + 1e-5) * self._spreads[voice] + self._means[voice]).to(states.dtype)


def learning_rate_factor(step: int, warmup: int, steps: int) -> float:
    """The paper's schedule: a linear warm-up, then half a cosine down to 0."""
    if step < warmup:
        return (step + 1) / warmup
    return (1 + math.cos(math.pi * (step - warmup) / max(1, steps - warmup))) / 2


class FineTuner:
    """A step's windows and their disguises follow from the seed, and are then dealt out to the workers."""

    def __init__(
        self, worker: Worker, classifier: Classifier, read: Reader, labels: np.ndarray, settings: FineTuning, seed: int
    ) -> None:
        self._worker, self._classifier, self._labels = worker, classifier.to(worker.device), labels
        self._settings, self._seed, self._inputs = settings, seed, Inputs(classifier, read, worker.device)
        if settings.batch_size < (passes := worker.size * settings.accumulation):
            raise InputError(f"A batch of {settings.batch_size} windows cannot be divided into {passes} passes.")
        places = np.array_split(np.arange(settings.batch_size), passes)
        self._places = [slice(own[0], own[-1] + 1) for own in places[worker.rank :: worker.size]]
        self._size, self._even = len(places[0]), settings.batch_size % passes == 0

    def fit(self, training: np.ndarray, validation: np.ndarray) -> None:
        """Leaves the classifier as it was after its best epoch."""
        worker, classifier, settings = self._worker, self._classifier, self._settings
        chance = 1 / np.bincount(self._labels[training])[self._labels[training]]  # languages are drawn equally often
        steps = math.ceil(len(training) / settings.batch_size)
        groups = [
            {"params": [p for p in classifier.encoder.parameters() if p.requires_grad], "lr": settings.learning_rate},
            {"params": classifier.head.parameters(), "lr": max(HEAD_RATES[settings.head], settings.learning_rate)},
        ]
        optimiser = torch.optim.Adam(groups, fused=True)
        total = steps * settings.epochs
        warmup = min(settings.warmup_steps, total // 4)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: learning_rate_factor(step, warmup, total))
        voices = np.random.default_rng(self._seed).permutation(training)[:VOICES]
        # Above the middle of an encoder, the mean holds the language as well.
        augment = settings.augment and classifier.frozen <= len(classifier.encoder.layers) / 2
        disguise = Disguise(self._states(voices)) if augment else lambda states, _: states

        if (
            worker.device.type == "cuda"
            and self._even
            and len(training) * settings.epochs >= WORTH_COMPILING * worker.size
        ):
            worker.show("compiling")
            example = disguise(next(self._states(np.resize(training, self._size))), torch.zeros(self._size, 2).cuda())
            # A graph writes every pass's gradients to the same memory, and has not been tried under DDP.
            classifier.accelerate(example, graph=worker.size == settings.accumulation == 1)
        network = shared(classifier, worker)

        state = worker.restore() or {"losses": []}
        if state["losses"]:
            classifier.load_state_dict(state["weights"], strict=False)
            optimiser.load_state_dict(state["optimiser"])
            schedule.load_state_dict(state["schedule"])
        losses = state["losses"]
        while len(losses) < settings.epochs and (not losses or len(losses) - 1 - np.argmin(losses) < PATIENCE):
            epoch, rng = len(losses), np.random.default_rng([self._seed, len(losses)])
            drawn = rng.choice(training, (steps, settings.batch_size), p=chance / chance.sum())
            lots = torch.tensor(rng.random((*drawn.shape, 2), np.float32), device=worker.device)
            targets = torch.tensor(self._labels[drawn], device=worker.device)
            batches = self._inputs.batches([batch[own].tolist() for batch in drawn for own in self._places])
            for step in range(steps):
                for own in self._places:
                    alone = worker.size == 1 or own is self._places[-1]
                    with nullcontext() if alone else network.no_sync():  # type: ignore[operator]
                        with mixed_precision(worker.device):
                            logits = network(disguise(next(batches), lots[step, own]))
                        loss = nn.functional.cross_entropy(logits, targets[step, own], reduction="sum")
                        (loss * worker.size / settings.batch_size).backward()
                nn.utils.clip_grad_norm_(classifier.parameters(), 1.0)
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
                if step % 10 == 0:
                    worker.show(f"epoch {epoch + 1} of {settings.epochs}, step {step + 1} of {steps}")
            if not all(gathered(bool(loss < DIVERGED), worker)):
                raise PhyloglotError(
                    "Fine-tuning diverged: its loss is huge, or not a number. Lower fine_tune.learning_rate."
                )
            losses.append(self._loss(validation) if len(validation) else -epoch)  # else the last epoch is the best
            weights = classifier.learned()
            best = {name: own.clone() for name, own in weights.items()} if np.argmin(losses) == epoch else state["best"]
            state = {"losses": losses, "weights": weights, "best": best}
            worker.save(state | {"optimiser": optimiser.state_dict(), "schedule": schedule.state_dict()})
        classifier.load_state_dict(state["best"], strict=False)

    def _states(self, clips: np.ndarray) -> Iterator[Tensor]:
        return self._inputs.batches([clips[n : n + self._size].tolist() for n in range(0, len(clips), self._size)])

    @torch.no_grad()
    def _loss(self, clips: np.ndarray) -> float:
        """At its best temperature, since the final head is calibrated anyway."""
        logits = self._classifier.decide(torch.from_numpy(self.vectors(clips)).to(self._worker.device)).cpu()
        targets = torch.tensor(self._labels[clips])
        return min(float(nn.functional.cross_entropy(logits * scale, targets)) for scale in np.geomspace(0.1, 1, 12))

    @torch.no_grad()
    def vectors(self, clips: np.ndarray) -> np.ndarray:
        """Encodes every clip exactly once, whatever the number of workers. All of them must call it."""
        worker = self._worker
        with mixed_precision(worker.device), torch.compiler.set_stance("force_eager"):
            own = self._states(np.array_split(clips, worker.size)[worker.rank])
            pooled = [self._classifier.pooled(states).cpu() for states in own]
        return torch.cat([batch for part in gathered(pooled, worker) for batch in part]).numpy()
