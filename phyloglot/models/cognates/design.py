"""A cognate model's hyperparameters, and the space that is searched."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from phyloglot.formats.study import Architecture, Range, SearchSpace


@dataclass(frozen=True)
class Design:
    arch: Architecture = "joint"
    filters: int = 0  # without any, the joint network has no Siamese part
    width: int = 2  # of a filter, in sounds
    hidden: int = 32
    dropout: float = 0.0
    learning_rate: float = 5e-3
    rounds: int = 2  # in which the joint network looks at a concept's other words
    optimiser: Literal["adam", "adadelta"] = "adam"

    @property
    def uses_languages(self) -> bool:
        return self.arch.endswith("+langs")


def default_design(arch: Architecture, published: bool = False, pretrained: bool = False) -> Design:
    """The paper's networks have its sizes. `published` gives them its optimiser and its batches as well."""
    if arch in ("joint", "svm"):
        return Design(arch, learning_rate=1e-3) if pretrained else Design(arch)
    hidden = {"char": 40, "char+langs": 92}.get(arch, 8)
    design = Design(arch, 10, 3 if arch.startswith("phonetic") else 2, hidden, 0.5, 1e-2, 0)
    return replace(design, learning_rate=1.0, optimiser="adadelta") if published else design


def default_space(design: Design, pretrained: bool) -> SearchSpace:
    rates = Range(min=design.learning_rate / 5, max=design.learning_rate * 2, log=True)
    space: SearchSpace = {"dropout": Range(min=0, max=0.3 if design.arch == "joint" else 0.5), "learning_rate": rates}
    if design.arch == "joint":
        return space if pretrained else space | {"hidden": [16, 32, 48], "rounds": [1, 2, 3]}
    # The phonetic network's filters slide over features as well, so each costs far more.
    filters: list[Any] = [6, 10, 16] if design.arch.startswith("phonetic") else [10, 32, 64]
    return space | {"filters": filters, "width": [2, 3], "hidden": [32, 64, 128]}


def designs(count: int, first: Design, space: SearchSpace, seed: int, published: bool = False) -> list[Design]:
    """`first`, then random ones. A design depends on its number, so a longer search starts with a shorter one's."""

    def draw(number: int) -> Design:
        rng, values = np.random.default_rng([seed, number]), dict[str, Any]()
        for name, choices in sorted(space.items()):
            value = choices.at(rng.random()) if isinstance(choices, Range) else choices[rng.integers(len(choices))]
            values[name] = round(float(value)) if isinstance(getattr(first, name), int) else value
        return replace(default_design(values["arch"], published) if "arch" in values else first, **values)

    return [first, *map(draw, range(1, count))]
