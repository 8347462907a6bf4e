"""A word list to a cognate detector, on Ray Tune and Ray Train, and to cognate sets."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, fields, replace
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from phyloglot.cluster.session import Session
from phyloglot.cluster.training import train
from phyloglot.cluster.tuning import search
from phyloglot.errors import InputError
from phyloglot.formats.models import read_description
from phyloglot.formats.study import Architecture, CognateSettings
from phyloglot.formats.tables import to_csv
from phyloglot.formats.wordlists import WordList
from phyloglot.models.cognates.design import Design, designs
from phyloglot.models.cognates.pairs import Concept, coded, pairs_of
from phyloglot.storage import Location, Work

if TYPE_CHECKING:
    from phyloglot.models.cognates.training import Trainer
    from phyloglot.models.worker import Worker

FEWEST_CONCEPTS = 10
HELD_OUT = 0.15  # of the coded concepts for validation, and as many again for testing


def require_judgements(source: object, concepts: list[Concept]) -> None:
    judged = coded(concepts)
    if len(judged) < FEWEST_CONCEPTS:
        raise InputError(
            f"{source}: {len(judged)} concepts have cognate judgements, and training needs {FEWEST_CONCEPTS}. Add a "
            "COGID column, or train on another list with `phyloglot cognates train` and name that as the model."
        )
    if len(set(pairs_of(judged, []).cognate)) < 2:
        raise InputError(f"{source}: the judgements must have both cognate and unrelated words for the same concept")


class _Training:
    """The concepts, split once so that neither the search nor the threshold sees those that are tested."""

    def __init__(self, concepts: list[Concept], epochs: int, seed: int) -> None:
        judged = coded(concepts)
        shuffled = [judged[number] for number in np.random.default_rng(seed).permutation(len(judged))]
        held = round(HELD_OUT * len(judged))
        self.test, self.validation, self.training = shuffled[:held], shuffled[held : 2 * held], shuffled[2 * held :]
        self.languages = sorted({word.language for concept in concepts for word in concept})
        self.epochs, self.seed = epochs, seed

    def _trainer(self, design: Design) -> "Trainer":
        from phyloglot.models.cognates.training import Trainer

        training, validation = (pairs_of(part, self.languages) for part in (self.training, self.validation))
        return Trainer(design, len(self.languages), training, validation, self.seed)

    def trial(self, config: dict[str, Any]) -> Iterator[float]:
        """The least validation loss so far, after each epoch."""
        return accumulate(map(self._trainer(Design(**config)).run_epoch, range(self.epochs)), min)

    def fit(self, design: Design, work: Work, worker: "Worker") -> None:
        from phyloglot.models.cognates.detector import Detector

        network = self._trainer(design).fit(worker, self.epochs)
        detector = Detector(design, self.languages, network).calibrated(self.validation)
        detector.write(work.folder)
        parts = {"training": self.training, "validation": self.validation, "test": self.test}
        split = {name: sorted(concept[0].concept for concept in part) for name, part in parts.items()}
        (work / "metrics.json").write_json(detector.evaluate(self.test) | {"split": split})


def train_detector(
    session: Session, concepts: list[Concept], settings: CognateSettings, choices: tuple[Architecture, ...], seed: int
) -> Location:
    """Searches `settings.trials` designs, trains the best, and returns the model's folder."""
    words = [[(word.language, word.concept, word.sounds, word.sets) for word in concept] for concept in coded(concepts)]
    tried = designs(max(settings.trials, 1), (settings.arch,) if settings.arch else choices, seed)
    training = _Training(concepts, settings.epochs, seed)
    inputs = 1, words, training.languages, [astuple(design) for design in tried], settings.epochs, seed
    searching, work = (Work.keyed(session.output.work, stage, *inputs) for stage in ("search", "detector"))
    if work.done:
        return work.folder
    best = tried[0]
    if len(tried) > 1:
        if not searching.done:
            label = "Searching for a cognate network"
            searching.finish(search(session, label, searching, training.trial, list(map(vars, tried)), settings.epochs))
        results = [
            (*astuple(design), len(losses), min(losses)) for design, losses in zip(tried, searching.result, strict=True)
        ]
        (work / "trials.csv").write(
            to_csv([*(field.name for field in fields(Design)), "epochs", "validation_loss"], results)
        )
        best = tried[int(np.argmin([min(losses) for losses in searching.result]))]
    train(session, "Training the cognate network", work, partial(training.fit, best, work))
    work.finish()
    return work.folder


def detect(root: Location, wordlist: WordList, model: Location, keep_expert: bool) -> WordList:
    """The list with every word in a cognate set. It runs in this process."""
    made = read_description(model, "cognates"), (model / "weights.safetensors").digest()
    work = Work.keyed(root, "sets", 1, wordlist.key, made, keep_expert)
    if not work.done:
        from phyloglot.models.cognates.detector import read_detector

        detector = read_detector(model)
        found: dict[str, Sequence[str]] = {}
        for concept in wordlist.by_concept().values():
            found |= dict(zip((word.id for word in concept), detector.sets(concept, keep_expert), strict=True))
        work.finish(found)
    found = work.result
    return replace(wordlist, words=[replace(word, sets=tuple(found[word.id])) for word in wordlist.words])


def sets_csv(given: WordList, found: WordList, keep_expert: bool) -> str:
    """One row for each word and set that it is in."""
    rows = [
        (word.id, f"{word.concept}-{name}", word.language, word.concept, word.form, word.sounds, source)
        for word, original in zip(found.words, given.words, strict=True)
        for source in ["expert" if keep_expert and original.sets else "model"]
        for name in word.sets
    ]
    return to_csv(["Form_ID", "Cognateset_ID", "Language", "Concept", "Form", "Sound_classes", "Source"], rows)


def describe(model: Location) -> dict[str, Any]:
    """The model's scores and make, for the report."""
    trials = model / "trials.csv"
    searched = {"trials": trials.read().count(b"\n") - 1 if trials.is_file() else 0}
    return dict((model / "metrics.json").read_json() | read_description(model, "cognates") | searched)
