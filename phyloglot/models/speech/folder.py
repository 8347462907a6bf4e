"""A trained classifier's folder."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from phyloglot.errors import InputError
from phyloglot.formats.models import read_description, write_description
from phyloglot.formats.tables import read_table
from phyloglot.models.speech.head import Calibration, Head
from phyloglot.models.speech.weights import Pretrained, pin
from phyloglot.storage import Location

KIND = "speech"
Windows = dict[str, list[int]]  # their starts, by audio file


@dataclass(frozen=True)
class SpeechModel:
    labels: list[str]
    pretrained: Pretrained
    fine_tune: dict[str, Any] | None  # its settings
    layer: int  # that the head reads, counted from 1
    head: Head
    trained_on: Windows  # those that shaped a fine-tuned encoder
    calibration: Calibration
    heard: Windows = field(default_factory=dict)  # all that shaped the encoder, the head or the calibration
    speakers: list[str] = field(default_factory=list)  # of those windows
    seed: int | None = None

    def encoder(self, folder: Location) -> Pretrained:
        if self.fine_tune or (folder / "encoder" / "config.json").is_file():
            return pin(str(folder / "encoder"))
        if self.pretrained.is_folder and pin(self.pretrained.name) != self.pretrained:
            raise InputError(f"{self.pretrained.name}: has changed since {folder} was trained on it")
        return self.pretrained

    def write(self, folder: Location) -> None:
        arrays = {name: np.ascontiguousarray(array, np.float32) for name, array in vars(self.head).items()}
        (folder / "head.safetensors").write(safetensors.save(arrays))
        described = {name: value for name, value in vars(self).items() if name != "head"}
        parts = {"pretrained": vars(self.pretrained), "calibration": vars(self.calibration)}
        write_description(folder, KIND, described | parts)


def read_speech_model(folder: Location) -> SpeechModel:
    described = read_description(folder, KIND)
    described["head"] = Head(**safetensors.load((folder / "head.safetensors").read()))
    described["pretrained"] = Pretrained(**described["pretrained"])
    described["calibration"] = Calibration(**described["calibration"])
    return SpeechModel(**described)


def read_predictions(folder: Location) -> dict[tuple[str, int], dict[str, str]]:
    """The model's held-out answers, by audio file and start."""
    columns = {name: [name] for name in ("audio", "start", "predicted", "confidence", "known")}
    rows = read_table(folder / "predictions.csv", columns).records(columns)
    return {(row["audio"], int(row["start"])): row for _, row in rows}


def describe(folder: Location) -> dict[str, Any]:
    """The model's scores and make, for the report."""
    model = read_speech_model(folder)
    name = Location(model.pretrained.name).name if model.pretrained.is_folder else model.pretrained.name
    made = {"encoder": name, "layer": model.layer, "fine_tune": model.fine_tune}
    return dict((folder / "metrics.json").read_json() | made)
