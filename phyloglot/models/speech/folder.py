"""A trained classifier's folder."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from phyloglot.formats.models import read_description, write_description
from phyloglot.models.speech.weights import Pretrained, pin
from phyloglot.storage import Location

KIND = "speech"


@dataclass(frozen=True)
class SpeechModel:
    labels: list[str]
    pretrained: Pretrained
    fine_tune: dict[str, Any] | None  # if set, the folder holds its own encoder
    layer: int  # that the head reads, counted from 1
    weight: np.ndarray
    bias: np.ndarray
    trained_on: dict[str, list[int]]  # the windows that shaped a fine-tuned encoder, by audio file

    def encoder(self, folder: Location) -> Pretrained:
        return pin(str(folder / "encoder")) if self.fine_tune else self.pretrained

    def predict(self, vectors: np.ndarray) -> np.ndarray:
        """The label numbers for the vectors of the head's layer."""
        return np.asarray((vectors @ self.weight.T + self.bias).argmax(axis=1))

    def write(self, folder: Location) -> None:
        arrays = {"weight": self.weight, "bias": self.bias}
        (folder / "head.safetensors").write(
            safetensors.save({n: np.ascontiguousarray(a, np.float32) for n, a in arrays.items()})
        )
        described = {name: value for name, value in vars(self).items() if name not in arrays}
        write_description(folder, KIND, described | {"pretrained": vars(self.pretrained)})


def read_speech_model(folder: Location) -> SpeechModel:
    described = read_description(folder, KIND)
    described.update(safetensors.load((folder / "head.safetensors").read()))
    return SpeechModel(pretrained=Pretrained(**described.pop("pretrained")), **described)
