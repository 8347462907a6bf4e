"""An encoder under a linear head, divided into the part that learns and the part that does not."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor, nn

from phyloglot.models.speech.encoder import Encoder, mixed_precision
from phyloglot.models.speech.head import Head

Reader = Callable[[int], np.ndarray]  # a clip's samples, by its number

CACHE_BYTES = 4 * 2**30
SHARPNESS = 8  # turns a cosine into log-odds


class Classifier(nn.Module):
    """The top `layers` learn, or all that lies above the convolutions.

    It stays in evaluation mode: dropout would draw differently on each worker, so their number would change the result.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, encoder: Encoder, languages: int, layers: int | str) -> None:
        super().__init__()
        self.encoder, self.whole = encoder.requires_grad_(False), layers == "all"
        self.frozen = max(0, len(encoder.layers) - layers) if isinstance(layers, int) else 0
        self.head = nn.Linear(encoder.model.config.hidden_size, languages)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.register_buffer("centre", torch.zeros(self.head.in_features))
        self.register_buffer("scale", torch.ones(self.head.in_features))
        for module in [*(encoder.around_layers if self.whole else []), *encoder.layers[self.frozen :]]:
            module.requires_grad_(True)
        self.eval()

    @torch.no_grad()
    def start_from(self, head: Head, vectors: np.ndarray) -> None:
        """From a head that was fitted on the frozen encoder's `vectors` (Kumar et al. 2022)."""
        scale = vectors.std(axis=0) + 1e-6
        self.centre.copy_(torch.from_numpy(head.centre))
        self.scale.copy_(torch.from_numpy(scale))
        self.head.weight.copy_(torch.from_numpy(head.weight * scale * SHARPNESS / np.median(head.lengths(vectors))))

    @torch.no_grad()
    def fixed_part(self, waveforms: Tensor) -> Tensor:
        """All that lies below the parts that learn. It is the same in every epoch."""
        states = self.encoder.front(waveforms)
        states = states if self.whole else self.encoder.embed(states)
        for layer in self.encoder.layers[: self.frozen]:
            states = layer(states, None)
        return states

    def pooled(self, states: Tensor) -> Tensor:
        states = (self.encoder.embed(states) if self.whole else states).float()
        for layer in self.encoder.layers[self.frozen :]:
            states = layer(states, None)
        return self.encoder.close(states).float().mean(1)

    def forward(self, states: Tensor) -> Tensor:
        return self.decide(self.pooled(states))

    def decide(self, vectors: Tensor) -> Tensor:
        return self.head((vectors - self.centre) / self.scale).float()

    def learned(self) -> dict[str, Tensor]:
        return {name: value.detach() for name, value in self.named_parameters() if value.requires_grad}

    def accelerate(self, states: Tensor, graph: bool) -> None:
        """Fuses each layer's kernels, and replays a training step as a CUDA graph: Python cannot keep a GPU busy."""
        for layer in self.encoder.layers[self.frozen :]:
            layer.compile(dynamic=False)
        if graph:
            with mixed_precision(states.device):
                torch.cuda.make_graphed_callables(self, (states,))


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
