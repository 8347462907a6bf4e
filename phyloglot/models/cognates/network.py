"""The cognate networks. Each turns the words for a concept into a matrix of log-odds that two are cognate."""

import logging
import warnings

import numpy as np
import torch
from safetensors import torch as safetensors
from torch import Tensor, nn

from phyloglot.formats.sounds import ALPHABET, PHONETIC_FEATURES
from phyloglot.models.cognates.design import Design
from phyloglot.models.cognates.inputs import WORD_LENGTH, Arrays, feature_count
from phyloglot.storage import Location

HEADS = 6
ALL = slice(None)


class Network(nn.Module):
    """Takes `features` (concept x word x word x feature), `sounds` (concept x word x position) and `languages`."""

    @torch.no_grad()
    def run(self, arrays: Arrays) -> np.ndarray:
        return np.asarray(self.eval()(*(torch.from_numpy(own)[None] for own in arrays))[0].numpy())


class Tower(nn.Sequential):
    """The convolutions that encode a word."""

    symbols: Tensor

    def __init__(self, design: Design) -> None:
        if design.arch.startswith("phonetic"):
            symbols = torch.tensor([[sound in members for members in PHONETIC_FEATURES.values()] for sound in ALPHABET])
            shape = (2, design.width)
            convolutions = [nn.Conv2d(1, design.filters, shape), nn.Conv2d(design.filters, design.filters, shape)]
        else:
            symbols = torch.eye(len(ALPHABET))
            convolutions = [nn.Conv2d(1, design.filters, (len(ALPHABET), design.width))]
        super().__init__(*convolutions, nn.MaxPool2d((1, 2)), nn.Flatten())
        self.register_buffer("symbols", nn.functional.pad(symbols.float(), (0, 0, 1, 0)), persistent=False)
        self.size = self(torch.zeros(1, 1, WORD_LENGTH, dtype=torch.long)).shape[2]

    def forward(self, sounds: Tensor) -> Tensor:
        pictures = self.symbols[sounds.flatten(0, 1)].transpose(1, 2)[:, None]
        return super().forward(pictures).unflatten(0, sounds.shape[:2])


class Siamese(Network):
    """The Manhattan Siamese networks of Rama (2016)."""

    def __init__(self, design: Design, languages: int) -> None:
        super().__init__()
        self.tower = Tower(design)
        self.difference = nn.Linear(self.tower.size, design.hidden)
        # Adding two rows is the paper's 2-hot language vector times a weight matrix.
        self.languages = nn.Embedding(languages, design.hidden) if design.uses_languages else None
        if self.languages:
            nn.init.zeros_(self.languages.weight)
        self.decide = nn.Sequential(nn.ReLU(), nn.Dropout(design.dropout), nn.Linear(design.hidden, 1))

    def forward(
        self, features: Tensor, sounds: Tensor, languages: Tensor, rows: slice = ALL, columns: slice = ALL
    ) -> Tensor:
        """Each word is encoded once, however many pairs it is in."""
        encoded = self.tower(sounds)
        hidden = self.difference((encoded[:, rows, None] - encoded[:, None, columns]).abs())
        if self.languages:
            spoken = self.languages(languages)
            hidden = hidden + spoken[:, rows, None] + spoken[:, None, columns]
        return self.decide(hidden)[..., 0]


class Linear(Network):
    """Holds the weights of the paper's SVM baseline."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.decide = nn.Linear(feature_count(design), 1)

    def forward(self, features: Tensor, sounds: Tensor, languages: Tensor) -> Tensor:
        return self.decide(features)[..., 0]


class Context(nn.Module):
    """Tells each pair how each of its words stands to the other's likely cognates, and they to each other.

    Everything is a mean or a share, so that it holds for any number of languages.
    """

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.ask = nn.Linear(hidden, 3 * HEADS)
        self.mix = nn.Sequential(nn.Linear(hidden + 6 * HEADS, hidden), nn.ReLU(), nn.Linear(hidden, hidden))

    def forward(self, pairs: Tensor) -> Tensor:
        pairs = pairs.relu()
        liking, values, gates = self.ask(pairs).permute(0, 3, 1, 2).split(HEADS, 1)
        friends, near = (2 * liking).softmax(-1), gates.sigmoid()
        through, reach = friends @ values, near.mean(-1, keepdim=True)
        shared = 4 * (near @ near) / (near.sum(-1, keepdim=True) + near.sum(-2, keepdim=True) + 1e-2)
        told = [through + through.mT, (through - through.mT).abs(), through @ friends.mT, shared]
        told += [reach + reach.mT, (reach - reach.mT).abs()]
        return self.mix(torch.cat([pairs, torch.cat(told, 1).permute(0, 2, 3, 1)], -1))


class Joint(Network):
    """Joins a list's own sound correspondences with a concept's other words, and with a Siamese network if asked."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.measured = nn.Linear(feature_count(design), 2 * design.hidden)
        self.tower = Tower(design) if design.filters else None
        if self.tower:
            self.difference = nn.Linear(self.tower.size, 2 * design.hidden, bias=False)
        self.dropout, self.narrow = nn.Dropout(design.dropout), nn.Linear(2 * design.hidden, design.hidden)
        self.rounds = nn.ModuleList(Context(design.hidden) for _ in range(design.rounds))
        self.decide = nn.Linear(design.hidden, 1)

    def forward(self, features: Tensor, sounds: Tensor, languages: Tensor) -> Tensor:
        pairs = self.measured(features)
        if self.tower:
            encoded = nn.functional.dropout(self.tower(sounds), 0.5, self.training)
            pairs = pairs + self.difference((encoded[:, :, None] - encoded[:, None]).abs())
        pairs = self.narrow(self.dropout(pairs.relu()))
        for context in self.rounds:
            pairs = pairs + context(pairs)
        return self.decide(pairs.relu())[..., 0]


def build(design: Design, languages: int) -> Network:
    if design.arch in ("joint", "svm"):
        return Joint(design) if design.arch == "joint" else Linear(design)
    return Siamese(design, languages)


def read_network(folder: Location, design: Design, languages: int) -> Network:
    network = build(design, languages)
    network.load_state_dict(safetensors.load((folder / "weights.safetensors").read()))
    return network


def to_onnx(network: Network, design: Design) -> bytes:
    """For one concept with any number of words."""
    example = (
        torch.zeros(1, 3, 3, feature_count(design)),
        torch.zeros(1, 3, WORD_LENGTH).long(),
        torch.zeros(1, 3).long(),
    )
    words = torch.export.Dim("words", min=2)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(), example, dynamic_shapes=({1: words, 2: words}, {1: words}, {1: words}), verbose=False
        )
    assert program
    for node in (model := program.model_proto).graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    return bytes(model.SerializeToString())
