"""The hyperparameters of a Siamese network, and the space that is searched."""

from dataclasses import dataclass

import numpy as np

from phyloglot.formats.study import ARCHITECTURES, Architecture


@dataclass(frozen=True)
class Design:
    arch: Architecture = "char"
    filters: int = 32
    width: int = 2  # of a filter, in sounds
    hidden: int = 64
    dropout: float = 0.2
    learning_rate: float = 3e-3

    @property
    def uses_languages(self) -> bool:
        return self.arch.endswith("+langs")


def designs(count: int, choices: tuple[Architecture, ...], seed: int) -> list[Design]:
    """A default design, then random ones that take the architectures in turn."""

    def draw(number: int) -> Design:
        arch = choices[number % len(choices)]
        rng = np.random.default_rng([seed, number])
        # The phonetic network's filters slide over features as well, so each costs far more.
        filters = (6, 10, 16) if arch.startswith("phonetic") else (10, 32, 64)
        if number == 0:
            return Design(arch, filters[1])
        sizes = [int(rng.choice(options)) for options in (filters, (2, 3), (32, 64, 128))]
        return Design(
            arch, sizes[0], sizes[1], sizes[2], round(rng.uniform(0, 0.5), 2), round(10 ** rng.uniform(-3, -2), 4)
        )

    return [draw(number) for number in range(count)]


PORTABLE = tuple(arch for arch in ARCHITECTURES if not Design(arch).uses_languages)
