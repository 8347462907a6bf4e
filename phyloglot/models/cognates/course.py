"""From coded word lists to a model's folder: the split, the training, the threshold and the scores."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from safetensors import torch as safetensors

from phyloglot.formats.languages import name_key
from phyloglot.formats.models import SHIPPED
from phyloglot.models.cognates.comparison import Comparison, general_scores
from phyloglot.models.cognates.design import Design
from phyloglot.models.cognates.detector import Detector, Scored, fingerprints, read_detector
from phyloglot.models.cognates.inputs import Arrays, Inputs
from phyloglot.models.cognates.network import Network, build, read_network, to_onnx
from phyloglot.models.cognates.pairs import Concept, across_languages, is_coded, judgements
from phyloglot.models.cognates.samples import sample
from phyloglot.models.cognates.training import Examples, Trainer, fit_svm
from phyloglot.models.worker import Worker
from phyloglot.storage import Location

HELD_OUT = 0.15  # of the coded concepts for validation, and as many again for testing
FEWEST_EPOCHS = 4  # on a short list, the loss is least while the network still calls everything unrelated
MOST_WORDS = 160  # of a concept that are learned from
SAMPLES_A_LIST, MOST_SAMPLES = 200, 2500
SAMPLED_CONCEPTS = 40  # of each sample that are learned from
Place = tuple[int, int]  # the number of a list, and of a concept in it


class Course:
    """The concepts are split once, so that neither the search nor the threshold sees those that are tested.

    Uncoded words and concepts still show the joint network how the list's sounds correspond.
    """

    def __init__(self, lists: list[list[Concept]], design: Design, epochs: int, seed: int, pretrained: bool) -> None:
        self._comparisons = [Comparison(concepts) for concepts in lists]
        lists = [comparison.concepts for comparison in self._comparisons]
        self._lists, self._design, self._epochs, self._seed = lists, design, epochs, seed
        # A concept is on one side in all lists, which may be editions of one another.
        coded = {
            (n, m): name_key(c[0].concept) for n, own in enumerate(lists) for m, c in enumerate(own) if is_coded(c)
        }
        names = np.random.default_rng(seed).permutation(sorted(set(coded.values()))).tolist()
        held, self._coded = max(1, round(HELD_OUT * len(names))), list(coded)
        parts = {
            "training": set(names[2 * held :]),
            "validation": set(names[held : 2 * held]),
            "test": set(names[:held]),
        }
        self._parts = {part: [place for place in coded if coded[place] in own] for part, own in parts.items()}
        self._languages = list(dict.fromkeys(name for one in self._comparisons for name in one.languages))
        self._start = read_detector(SHIPPED) if pretrained and design.arch == "joint" else None
        if (
            self._start
            and replace(self._start.design, dropout=design.dropout, learning_rate=design.learning_rate) != design
        ):
            self._start = None  # a network of another size starts from nothing
        training = set(self._parts["training"])
        known = ([c for m, c in enumerate(own) if (n, m) in training] for n, own in enumerate(lists))
        taught = [Comparison(own) for own in known if own and design.arch == "joint" and not self._start]
        self._prior = self._start.prior if self._start else general_scores(taught)
        self._inputs = list(map(self._inputs_for, self._comparisons))

    def _inputs_for(self, comparison: Comparison) -> Inputs:
        if self._design.arch == "joint":
            comparison.relate(self._prior)
            comparison.learn(self._prior, comparison.resemblance(self._prior))
        return Inputs(self._design, comparison, self._languages)

    def _example(self, inputs: Inputs, number: int) -> tuple[Arrays, np.ndarray]:
        concept, joint = inputs.concepts[number], self._design.arch == "joint"
        usable = np.flatnonzero([joint or bool(word.sets) for word in concept])
        if len(usable) > MOST_WORDS:
            usable = np.sort(np.random.default_rng([self._seed, number]).permutation(usable)[:MOST_WORDS])
        kept = [concept[place] for place in usable.tolist()]
        truth = judgements(kept)
        truth[np.eye(len(truth), dtype=bool) if joint else ~across_languages(kept)] = np.nan
        return inputs.of(number, usable), truth

    def examples(self, places: list[Place]) -> Examples:
        return Examples([self._example(self._inputs[wordlist], number) for wordlist, number in places])

    @cached_property
    def _samples(self) -> Examples | None:
        """Small and unrelated lists, with the training concepts' judgements. The shipped model has met such lists."""
        if self._design.arch != "joint" or self._start:
            return None
        training = set(self._parts["training"])
        lists = [
            [c if (n, m) in training else [replace(word, sets=()) for word in c] for m, c in enumerate(concepts)]
            for n, concepts in enumerate(self._lists)
        ]
        rng, chosen = np.random.default_rng([self._seed, 1]), []
        for _ in range(min(SAMPLES_A_LIST * len(lists), MOST_SAMPLES)):
            inputs = self._inputs_for(Comparison(sample(lists, rng)))
            coded = [number for number, concept in enumerate(inputs.concepts) if is_coded(concept)]
            chosen += [self._example(inputs, number) for number in coded[:SAMPLED_CONCEPTS]]
        return Examples(chosen) if chosen else None

    def _network(self) -> Network:
        torch.manual_seed(self._seed)
        return read_network(SHIPPED, self._design, 0) if self._start else build(self._design, len(self._languages))

    def trainer(self, places: list[Place] | None = None, epochs: int | None = None) -> Trainer:
        examples = self.examples(places or self._coded)
        return Trainer(self._design, self._network(), examples, epochs or self._epochs, self._seed, self._samples)

    def losses(self, worker: Worker) -> Iterator[float]:
        """On the validation concepts, after each epoch."""
        validation = self.examples(self._parts["validation"])
        return self.trainer(self._parts["training"]).losses(worker, worker.restore() or {}, "trial", validation)

    def _held_out(self, network: Network) -> tuple[Scored, Scored]:
        """The validation and test concepts, scored as a user's list is. No training may follow: inputs change."""
        detector, scored = Detector(self._design, self._languages, network.run, self._prior), dict[Place, Any]()
        for number, comparison in enumerate(self._comparisons):
            own = [m for n, m in self._parts["validation"] + self._parts["test"] if n == number]
            scored |= dict(zip(((number, m) for m in own), detector.score(comparison, own), strict=True))
        return [scored[place] for place in self._parts["validation"]], [scored[place] for place in self._parts["test"]]

    def fit(self, worker: Worker) -> tuple[Network, Detector, dict[str, Any]]:
        """Trains twice: without the held-out concepts for the threshold and the scores, and then on all."""
        if self._design.arch == "svm":
            trial, final, epochs = self._network(), self._network(), 0
            fit_svm(trial, self.examples(self._parts["training"]))
            fit_svm(final, self.examples(self._coded))
        else:
            state, trainer = worker.restore() or {}, self.trainer(self._parts["training"])
            epochs = trainer.fit(worker, state, "held-out run", self.examples(self._parts["validation"]))
            epochs = min(max(epochs, FEWEST_EPOCHS), self._epochs)
            trial, trainer = trainer.network, self.trainer(epochs=epochs)
            trainer.fit(worker, state, "all concepts", None)
            final = trainer.network
        validation, tested = self._held_out(trial)
        detector = Detector(self._design, self._languages, final.run, self._prior).calibrated(validation)
        split = {name: sorted(self._lists[n][m][0].concept for n, m in part) for name, part in self._parts.items()}
        overlap = self._start.overlap([concept for concept, _ in tested]) if self._start else 0.0
        scores = {"split": split, "epochs": epochs, "pretrained": bool(self._start), "overlap": overlap}
        seen = fingerprints([[word for word in self._lists[n][m] if word.sets] for n, m in self._coded])
        seen = np.union1d(seen, self._start.seen) if self._start else seen
        return final, replace(detector, seen=seen), detector.evaluate(tested) | scores

    def fit_into(self, folder: Location, worker: Worker) -> None:
        network, detector, scores = self.fit(worker)
        if worker.rank == 0:
            worker.show("exporting")
            detector.write(folder, to_onnx(network, self._design))
            (folder / "weights.safetensors").write(safetensors.save(network.state_dict()))
            (folder / "metrics.json").write_json(scores)
