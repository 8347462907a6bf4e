"""A trained network with its threshold: scores pairs, and lives in a folder. It needs no torch."""

import math
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from phyloglot.analysis.kernels import in_threads
from phyloglot.analysis.scores import b_cubed, classification_scores
from phyloglot.errors import InputError
from phyloglot.formats.models import read_description, write_description
from phyloglot.models.cognates.clustering import cluster
from phyloglot.models.cognates.comparison import Comparison, Done, unwatched
from phyloglot.models.cognates.design import Design
from phyloglot.models.cognates.inputs import Arrays, Inputs
from phyloglot.models.cognates.pairs import Concept, judged_pairs, judgements
from phyloglot.storage import Location

KIND = "cognates"
THRESHOLDS = np.arange(0.3, 0.71, 0.05)
NEARLY = 0.005  # of B-Cubed F: about the error of a validation set
BY_CHANCE = 0.03  # of a list's longer words may recur in unrelated lists
LEAST_PROBABILITY = 1e-9  # 0 is kept for languages that show no relation
MOST_WORDS_AT_ONCE = 256  # of a concept
type Show = Callable[[str], None]  # tells the user how far the work is
Scored = list[tuple[Concept, np.ndarray]]  # with the probability that each two of its words are cognate


@dataclass(frozen=True)
class Detector:
    design: Design
    languages: list[str]  # those that a network with language features knows
    run: Callable[[Arrays], np.ndarray]  # a concept's log-odds
    prior: np.ndarray  # the scores of columns of sounds, before a list's own are learned
    threshold: float = 0.5
    seen: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint32))  # see `fingerprints`

    def score(
        self,
        comparison: Comparison,
        only: Iterable[int] | None = None,
        judged: bool = False,
        show: Show = unwatched,
    ) -> Scored:
        """Scores the concepts with `only` these numbers. With `judged`, the judgements shape the correspondences.

        A concept's own judgements are left out of those between two languages, so they do not decide its scores.
        Words of languages that show no relation beyond chance get a probability of 0.
        """
        strangers = set(comparison.languages) - set(self.languages)
        if self.design.uses_languages and strangers:
            raise InputError(
                f"This {self.design.arch} model knows only the languages that it was trained on, not {min(strangers)}. "
                "Train a model without +langs."
            )

        def step(name: str) -> Done:
            return lambda share: show(f"{name}, {share:.0%}")

        comparison.relate(self.prior, step("testing the languages for relation"))
        apart = comparison.relations.apart
        if judged:
            apart = apart & ~_judged_related(comparison)
        inputs = Inputs(self.design, comparison, self.languages)
        everything = range(len(comparison.concepts))
        if self.design.arch == "joint":
            known = comparison.judged if judged else np.float32("nan")
            guesses = comparison.resemblance(self.prior)
            # The network's first answers pick the cognates from which the correspondences are learned again.
            if np.isnan(known).any():
                comparison.learn(self.prior, np.where(np.isnan(known), guesses, known), step("first correspondences"))
                first = self._scored(inputs, comparison, apart, everything, step("first answers"))
                guesses = comparison.flattened(probability for _, probability in first)
                del first
            comparison.learn(self.prior, np.where(np.isnan(known), guesses, known), step("correspondences"))
        return self._scored(inputs, comparison, apart, everything if only is None else list(only), step("judging"))

    def _scored(
        self, inputs: Inputs, comparison: Comparison, apart: np.ndarray, numbers: Sequence[int], done: Done
    ) -> Scored:
        concepts = comparison.concepts
        probabilities = {n: np.empty((len(concepts[n]),) * 2, np.float32) for n in numbers}
        batches = [(n, *batch) for n in numbers for batch in _batches(len(concepts[n]))]

        def judge(place: int) -> None:
            number, chosen, counted = batches[place]
            probability = (1 + np.tanh(self.run(inputs.of(number, chosen)) / 2)) / 2
            probability = np.maximum(probability, LEAST_PROBABILITY)
            spoken = comparison.spoken(number)[chosen]
            probability[apart[np.ix_(spoken, spoken)]] = 0
            if self.design.arch != "joint":  # the paper's systems never learn from a language's own synonyms
                probability[spoken[:, None] == spoken] = np.nan
            for rows, columns in counted:
                probabilities[number][np.ix_(chosen[rows], chosen[columns])] = probability[np.ix_(rows, columns)]
            done((place + 1) / len(batches))

        in_threads(judge, range(len(batches)))
        return [(concepts[number], probabilities[number]) for number in numbers]

    def overlap(self, concepts: Sequence[Concept]) -> float:
        """The share of these words that the model was trained on, or 0 if chance explains it."""
        own = fingerprints(concepts)
        share = float(np.isin(own, self.seen).mean()) if len(own) else 0.0
        return share if share > BY_CHANCE else 0.0

    def evaluate(self, scored: Scored) -> dict[str, Any]:
        """Against the judgements in the concepts."""
        marks = [judged_pairs(concept) for concept, _ in scored]
        truth = np.concatenate([judgements(concept)[own] for (concept, _), own in zip(scored, marks, strict=True)])
        found = np.concatenate([probability[own] for (_, probability), own in zip(scored, marks, strict=True)])
        scores = classification_scores(truth.astype(int), (found > 0.5).astype(int), ["unrelated", "cognate"])
        return scores | {"concepts": len(scored), "b_cubed": _b_cubed(scored, self.threshold)}

    def calibrated(self, validation: Scored) -> Detector:
        """With the lowest threshold that gives nearly the best sets.

        The cognates of a list that the network has not met score lower, so they gain from a low one.
        """
        scores = np.array([_b_cubed(validation, tried)["f"] for tried in THRESHOLDS])
        return replace(self, threshold=round(float(THRESHOLDS[(scores >= scores.max() - NEARLY).argmax()]), 2))

    def write(self, folder: Location, onnx: bytes) -> None:
        (folder / "model.onnx").write(onnx)
        (folder / "tables.safetensors").write(safetensors.save({"prior": self.prior, "seen": self.seen}))
        languages = self.languages if self.design.uses_languages else []
        write_description(
            folder, KIND, {"design": vars(self.design), "languages": languages, "threshold": self.threshold}
        )


def _batches(size: int) -> Iterator[tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]]:
    """The places of words that the network sees together, and the rows and columns of its answer that count.

    Its memory grows with the square of the words. So a large concept is dealt into piles, and each two piles meet.
    """
    places = np.arange(size)
    if size <= MOST_WORDS_AT_ONCE:
        yield places, [(places, places)]
        return
    count = math.ceil(2 * size / MOST_WORDS_AT_ONCE)
    piles = places % count
    for one, other in combinations(range(count), 2):
        chosen = places[(piles == one) | (piles == other)]
        first, second = np.flatnonzero(piles[chosen] == one), np.flatnonzero(piles[chosen] == other)
        counted = [(first, second), (second, first)]
        # The pairs within a pile count once: when it meets the next one round the circle.
        if other == one + 1:
            counted.append((first, first))
        if (one, other) == (0, count - 1):
            counted.append((second, second))
        yield chosen, counted


def _judged_related(comparison: Comparison) -> np.ndarray:
    """Language x language: whether the list's own judgements give them a cognate."""
    related = np.zeros((len(comparison.languages),) * 2, bool)
    for number, concept in enumerate(comparison.concepts):
        rows, columns = np.nonzero(judgements(concept) == 1)
        spoken = comparison.spoken(number)
        related[spoken[rows], spoken[columns]] = True
    return related


def fingerprints(concepts: Sequence[Concept]) -> np.ndarray:
    """Hashes of concept and sounds, which know a word again under other language names and in another alphabet."""
    names = (re.sub(r"^(to|the) |\W.*", "", concept[0].concept.casefold()) for concept in concepts)
    texts = (f"{name} {w.sounds}" for name, own in zip(names, concepts, strict=True) for w in own if len(w.sounds) > 3)
    return np.unique(np.array([zlib.crc32(text.encode()) for text in texts], np.uint32))


def _b_cubed(scored: Scored, threshold: float) -> dict[str, float]:
    """Over all coded words, each in its first set."""
    both = [
        ((number, word.sets[0]), (number, found))
        for number, (concept, probability) in enumerate(scored)
        for word, found in zip(concept, cluster(concept, probability, threshold, False), strict=True)
        if word.sets
    ]
    return b_cubed([truth for truth, _ in both], [found for _, found in both])


def read_detector(folder: Location) -> Detector:
    import onnxruntime

    described = read_description(folder, KIND)
    design, languages = Design(**described["design"]), described["languages"]
    onnx, tables = (folder / "model.onnx").read(), safetensors.load((folder / "tables.safetensors").read())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # concepts run side by side
    session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
    names = [given.name for given in session.get_inputs()]
    feature_count = session.get_inputs()[0].shape[-1]

    def run(arrays: Arrays) -> np.ndarray:
        features, sounds, languages = arrays
        batch = features[None, ..., :feature_count], sounds[None], languages[None]
        return np.asarray(session.run(None, dict(zip(names, batch, strict=True)))[0][0])

    return Detector(design, languages, run, threshold=described["threshold"], **tables)
