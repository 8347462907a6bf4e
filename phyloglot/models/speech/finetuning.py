"""Fine-tunes an encoder and a linear head on windows of speech."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor, nn

from phyloglot.errors import PhyloglotError
from phyloglot.formats.study import FineTuning
from phyloglot.models.speech.encoder import Encoder, mixed_precision
from phyloglot.models.worker import Worker, gathered, shared

Reader = Callable[[int], np.ndarray]  # a clip's samples, by its number

PATIENCE = 3  # epochs without a better validation loss
HEAD_RATE = 1e-3  # the head starts from nothing, so it learns faster than the encoder may
WORTH_COMPILING = 20_000  # windows over all epochs, on one GPU; the CUDA graph has not been tried under DDP
CACHE_BYTES = 4 * 2**30


class Classifier(nn.Module):
    """An encoder under a linear head. Its top `layers` learn, or all that lies above its convolutions."""

    def __init__(self, encoder: Encoder, languages: int, layers: int | str) -> None:
        super().__init__()
        self.encoder, self.whole = encoder.requires_grad_(False), layers == "all"
        self.frozen = max(0, len(encoder.layers) - layers) if isinstance(layers, int) else 0
        self.head = nn.Linear(encoder.model.config.hidden_size, languages)
        for part in self._learning:
            part.requires_grad_(True)

    @property
    def _learning(self) -> list[nn.Module]:
        return [*(self.encoder.around_layers if self.whole else []), *self.encoder.layers[self.frozen :]]

    @torch.no_grad()
    def fixed_part(self, waveforms: Tensor) -> Tensor:
        """All that lies below the parts that learn. It is the same in every epoch."""
        states = self.encoder.front(waveforms)
        states = states if self.whole else self.encoder.embed(states)
        for layer in self.encoder.layers[: self.frozen]:
            states = layer(states, None)
        return states

    def forward(self, states: Tensor) -> Tensor:
        states = (self.encoder.embed(states) if self.whole else states).float()
        for layer in self.encoder.layers[self.frozen :]:
            states = layer(states, None)
        return self.head(self.encoder.close(states).mean(1)).float()

    def train(self, mode: bool = True) -> "Classifier":
        self.training = mode
        for part in self._learning:
            part.train(mode)
        return self

    def learned(self) -> dict[str, Tensor]:
        return {name: value.detach() for name, value in self.named_parameters() if value.requires_grad}

    def accelerate(self, states: Tensor) -> None:
        """Fuses each layer's kernels, and replays a training step as a CUDA graph: Python cannot keep a GPU busy."""
        for layer in self.encoder.layers[self.frozen :]:
            layer.compile(dynamic=False)
        with mixed_precision(states.device):
            torch.cuda.make_graphed_callables(self.train(), (states,))


class Inputs:
    """Reads clips ahead of the network, and keeps their fixed part for later epochs as far as memory allows."""

    def __init__(self, classifier: Classifier, read: Reader, device: torch.device) -> None:
        self._classifier, self._read, self._device = classifier, read, device
        self._kept: dict[int, Tensor] = {}
        self._room = torch.cuda.mem_get_info(device)[0] // 4 if device.type == "cuda" else CACHE_BYTES

    def batches(self, batches: list[list[int]]) -> Iterator[Tensor]:
        with ThreadPoolExecutor(4) as pool:

            def request(batch: list[int]) -> dict[int, Future[np.ndarray]]:
                return {clip: pool.submit(self._read, clip) for clip in batch if clip not in self._kept}

            coming = request(batches[0]) if batches else {}
            for batch, following in zip(batches, [*batches[1:], []], strict=False):
                reads, coming = coming, request(following)
                fresh = self._compute({clip: read.result() for clip, read in reads.items() if clip not in self._kept})
                yield torch.stack([fresh[clip] if clip in fresh else self._kept[clip] for clip in batch])

    def _compute(self, waveforms: dict[int, np.ndarray]) -> dict[int, Tensor]:
        if not waveforms:
            return {}
        with mixed_precision(self._device):
            states = self._classifier.fixed_part(torch.from_numpy(np.stack(list(waveforms.values()))).to(self._device))
        fresh = dict(zip(waveforms, states, strict=True))
        if self._room >= states.nbytes:
            self._room -= states.nbytes
            self._kept |= fresh
        return fresh


def learning_rate_factor(step: int, warmup: int, steps: int) -> float:
    """The paper's schedule: a linear warm-up, then half a cosine down to 0."""
    if step < warmup:
        return (step + 1) / warmup
    return (1 + math.cos(math.pi * (step - warmup) / max(1, steps - warmup))) / 2


def fine_tune(
    worker: Worker,
    encoder: Encoder,
    read: Reader,
    labels: np.ndarray,
    parts: np.ndarray,
    settings: FineTuning,
    seed: int,
) -> tuple[Classifier, np.ndarray]:
    """Trains on the `train` clips. Returns the best epoch on `validation`, and its answers for the `test` clips."""
    torch.manual_seed(seed)
    device = worker.device
    classifier = Classifier(encoder, int(labels.max()) + 1, settings.layers).to(device)
    inputs = Inputs(classifier, read, device)
    training, validation, test = (np.flatnonzero(parts == part) for part in ("train", "validation", "test"))
    targets = torch.tensor(labels, device=device)
    chance = 1 / np.bincount(labels[training])[labels[training]]  # every language is drawn equally often
    each = math.ceil(settings.batch_size / worker.size)
    steps = math.ceil(len(training) / (each * worker.size))
    groups = [
        {"params": [p for p in encoder.parameters() if p.requires_grad], "lr": settings.learning_rate},
        {"params": classifier.head.parameters(), "lr": max(HEAD_RATE, settings.learning_rate)},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0, fused=True)
    total = steps * settings.epochs
    warmup = min(settings.warmup_steps, total // 4)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: learning_rate_factor(step, warmup, total))

    if device.type == "cuda" and worker.size == 1 and total * each >= WORTH_COMPILING:
        worker.show("compiling")
        classifier.accelerate(*inputs.batches([np.resize(training, each).tolist()]))
    network = shared(classifier, worker)

    state = worker.restore() or {"losses": []}
    if state["losses"]:
        classifier.load_state_dict(state["weights"], strict=False)
        optimiser.load_state_dict(state["optimiser"])
        schedule.load_state_dict(state["schedule"])
    losses = state["losses"]
    while len(losses) < settings.epochs and (not losses or len(losses) - 1 - np.argmin(losses) < PATIENCE):
        epoch = len(losses)
        torch.manual_seed(int(np.random.default_rng([seed, epoch, worker.rank]).integers(2**62)))
        drawn = np.random.default_rng([seed, epoch]).choice(
            training, (steps, worker.size, each), p=chance / chance.sum()
        )
        own = drawn[:, worker.rank]
        classifier.train()
        for step, (states, wanted) in enumerate(zip(inputs.batches(own.tolist()), targets[own], strict=True)):
            with mixed_precision(device):
                loss = nn.functional.cross_entropy(network(states), wanted)
            loss.backward()
            nn.utils.clip_grad_norm_(classifier.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            if step % 20 == 0:
                worker.show(f"epoch {epoch + 1} of {settings.epochs}, step {step + 1} of {steps}")
        if not all(gathered(bool(loss.isfinite()), worker)):
            raise PhyloglotError("Fine-tuning diverged: its loss is not a number. Lower fine_tune.learning_rate.")
        if len(validation):
            logits = _logits(worker, classifier, inputs, validation, each)
            losses.append(float(nn.functional.cross_entropy(logits, torch.tensor(labels[validation]))))
        else:
            losses.append(-epoch)  # the last epoch counts as the best
        weights = classifier.learned()
        best = {name: value.clone() for name, value in weights.items()} if np.argmin(losses) == epoch else state["best"]
        state = {"losses": losses, "weights": weights, "best": best}
        worker.save(state | {"optimiser": optimiser.state_dict(), "schedule": schedule.state_dict()})
    classifier.load_state_dict(state["best"], strict=False)
    return classifier, _logits(worker, classifier, inputs, test, each).argmax(1).numpy()


@torch.no_grad()
def _logits(worker: Worker, classifier: Classifier, inputs: Inputs, clips: np.ndarray, size: int) -> Tensor:
    """Scores every clip exactly once, whatever the number of workers."""
    own = np.array_split(clips, worker.size)[worker.rank].tolist()
    classifier.eval()
    with mixed_precision(worker.device), torch.compiler.set_stance("force_eager"):
        batches = inputs.batches([own[start : start + size] for start in range(0, len(own), size)])
        logits = [classifier(states).cpu() for states in batches]
    return torch.cat([batch for part in gathered(logits, worker) for batch in part])
