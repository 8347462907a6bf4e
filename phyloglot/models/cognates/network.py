"""The Manhattan Siamese networks of Rama (2016)."""

import numpy as np
import torch
from torch import Tensor, nn

from phyloglot.formats.sounds import ALPHABET, VOWELS
from phyloglot.models.cognates.design import Design
from phyloglot.models.cognates.pairs import WORD_LENGTH, Pairs

# The features of the paper's Table 2, with the palatal nasal voiced and the labial stops no fricatives.
PHONETIC_FEATURES = {
    "voiced": "bvm84dzcnZjT5gxNGXhlLwyr!" + VOWELS,
    "labial": "pbfvmw",
    "dental": "fv84",
    "alveolar": "tdszcn",
    "palatal": "SZCjT5y",
    "velar": "kgxNw",
    "uvular": "qGX",
    "glottal": "7h",
    "stop": "pbtdTkgqG7",
    "fricative": "fv8szSZxXh",
    "affricate": "cCj",
    "nasal": "m4n5N",
    "click": "!",
    "approximant": "lwy",
    "lateral": "lL",
    "rhotic": "r",
}
PAIRS_AT_ONCE = 8192


class Siamese(nn.Module):
    symbols: Tensor

    def __init__(self, design: Design, languages: int) -> None:
        super().__init__()
        if design.arch.startswith("phonetic"):
            symbols = torch.tensor([[sound in members for members in PHONETIC_FEATURES.values()] for sound in ALPHABET])
            shape = (2, design.width)
            convolutions = [nn.Conv2d(1, design.filters, shape), nn.Conv2d(design.filters, design.filters, shape)]
        else:
            symbols = torch.eye(len(ALPHABET))
            convolutions = [nn.Conv2d(1, design.filters, (len(ALPHABET), design.width))]
        self.register_buffer("symbols", nn.functional.pad(symbols.float(), (0, 0, 1, 0)), persistent=False)
        self.tower = nn.Sequential(*convolutions, nn.MaxPool2d((1, 2)), nn.Flatten())
        size = self.encode(torch.zeros(1, WORD_LENGTH, dtype=torch.long)).shape[1]
        self.difference = nn.Linear(size, design.hidden)
        # Adding two rows is the paper's 2-hot language vector times a weight matrix.
        self.languages = nn.Embedding(languages, design.hidden) if design.uses_languages else None
        if self.languages:
            nn.init.zeros_(self.languages.weight)
        self.decide = nn.Sequential(nn.ReLU(), nn.Dropout(design.dropout), nn.Linear(design.hidden, 1))

    def encode(self, sounds: Tensor) -> Tensor:
        return self.tower(self.symbols[sounds].transpose(1, 2)[:, None])

    def forward(self, pairs: Pairs, chosen: np.ndarray) -> Tensor:
        """The log-odds that the chosen pairs are cognate. Each word is encoded once, however many pairs it is in."""
        ends = np.stack([pairs.first[chosen], pairs.second[chosen]])
        words, places = np.unique(ends, return_inverse=True)
        encoded = self.encode(torch.from_numpy(pairs.sounds[words]))
        first, second = (encoded.index_select(0, side) for side in torch.from_numpy(places.reshape(2, -1)))
        hidden = self.difference((first - second).abs())
        if self.languages:
            hidden = hidden + self.languages(torch.from_numpy(pairs.languages[ends])).sum(0)
        return self.decide(hidden)[:, 0]

    @torch.no_grad()
    def score(self, pairs: Pairs) -> Tensor:
        """The log-odds of all pairs."""
        self.eval()
        batches = np.array_split(np.arange(len(pairs.first)), len(pairs.first) // PAIRS_AT_ONCE + 1)
        return torch.cat([self(pairs, batch) for batch in batches if len(batch)] or [torch.empty(0)])
