"""A trained network with its threshold: scores pairs, finds sets, and lives in a folder."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from safetensors import torch as safetensors

from phyloglot.analysis.scores import b_cubed, classification_scores
from phyloglot.errors import InputError
from phyloglot.formats.models import read_description, write_description
from phyloglot.models.cognates.clustering import cluster
from phyloglot.models.cognates.design import Design
from phyloglot.models.cognates.network import Siamese
from phyloglot.models.cognates.pairs import Concept, Pairs, pairs_of
from phyloglot.storage import Location

KIND = "cognates"
THRESHOLDS = (0.5, 0.45, 0.55, 0.4, 0.6, 0.35, 0.65, 0.3, 0.7, 0.25, 0.2)  # a tie goes to the earlier


@dataclass(frozen=True)
class Detector:
    design: Design
    languages: list[str]
    network: Siamese
    threshold: float = 0.5

    def score(self, concepts: list[Concept]) -> tuple[Pairs, np.ndarray]:
        """The pairs, and the probability that each is cognate."""
        strangers = sorted({word.language for concept in concepts for word in concept} - set(self.languages))
        if strangers and self.design.uses_languages:
            raise InputError(
                f"This {self.design.arch} model knows only the languages that it was trained on, not {strangers[0]}. "
                "Train a model with the architecture char or phonetic."
            )
        pairs = pairs_of(concepts, self.languages)
        return pairs, self.network.score(pairs).sigmoid().numpy()

    def sets(self, concept: Concept, keep_expert: bool) -> list[tuple[str, ...]]:
        return cluster(concept, self._matrix(concept), self.threshold, keep_expert)

    def _matrix(self, concept: Concept) -> np.ndarray:
        pairs, probability = self.score([concept])
        matrix = np.full((len(concept), len(concept)), np.nan)
        matrix[pairs.first, pairs.second] = matrix[pairs.second, pairs.first] = probability
        return matrix

    def evaluate(self, concepts: list[Concept]) -> dict[str, Any]:
        """Scores against the judgements in coded `concepts`, which the network is not shown."""
        pairs, probability = self.score(concepts)
        scores = classification_scores(
            pairs.cognate.astype(int), (probability > 0.5).astype(int), ["unrelated", "cognate"]
        )
        return scores | {
            "concepts": len(concepts),
            "b_cubed": _b_cubed(concepts, list(map(self._matrix, concepts)), self.threshold),
        }

    def calibrated(self, validation: list[Concept]) -> "Detector":
        """With the threshold that gives the best sets for these concepts."""
        matrices = list(map(self._matrix, validation))
        return replace(self, threshold=max(THRESHOLDS, key=lambda tried: _b_cubed(validation, matrices, tried)["f"]))

    def write(self, folder: Location) -> None:
        (folder / "weights.safetensors").write(safetensors.save(self.network.state_dict()))
        write_description(
            folder, KIND, {"design": vars(self.design), "languages": self.languages, "threshold": self.threshold}
        )


def _b_cubed(concepts: list[Concept], matrices: list[np.ndarray], threshold: float) -> dict[str, float]:
    truth = [(number, word.sets[0]) for number, concept in enumerate(concepts) for word in concept]
    sets = (cluster(concept, matrix, threshold, False) for concept, matrix in zip(concepts, matrices, strict=True))
    return b_cubed(truth, [(number, own) for number, found in enumerate(sets) for own in found])


def read_detector(folder: Location) -> Detector:
    described = read_description(folder, KIND)
    design = Design(**described["design"])
    network = Siamese(design, len(described["languages"]))
    network.load_state_dict(safetensors.load((folder / "weights.safetensors").read()))
    return Detector(design, described["languages"], network, described["threshold"])
