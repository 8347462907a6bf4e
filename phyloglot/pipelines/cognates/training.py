"""Word lists to a cognate detector, on Ray Tune and Ray Train."""

from collections.abc import Iterator
from dataclasses import astuple, fields
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from phyloglot.cluster.session import Session
from phyloglot.cluster.training import train
from phyloglot.cluster.tuning import search
from phyloglot.formats.models import SHIPPED, read_description
from phyloglot.formats.study import CognateSettings
from phyloglot.formats.tables import to_csv
from phyloglot.models.cognates.design import Design, default_design, default_space, designs
from phyloglot.models.cognates.pairs import Concept
from phyloglot.storage import Location, Work

if TYPE_CHECKING:
    from phyloglot.models.cognates.course import Course
    from phyloglot.models.worker import Worker


class _Training:
    def __init__(self, lists: list[list[Concept]], settings: CognateSettings, seed: int) -> None:
        self._lists, self._settings, self._seed = lists, settings, seed

    def _course(self, design: Design) -> Course:
        from phyloglot.models.cognates.course import Course

        return Course(self._lists, design, self._settings.epochs, self._seed, self._settings.pretrained)

    def trial(self, config: dict[str, Any], worker: Worker) -> Iterator[float]:
        """The least validation loss so far, after each epoch."""
        return accumulate(self._course(Design(**config)).losses(worker), min)

    def fit(self, design: Design, work: Work, worker: Worker) -> None:
        self._course(design).fit_into(work.folder, worker)
        if worker.rank == 0:
            work.finish()


def train_detector(session: Session, lists: list[list[Concept]], settings: CognateSettings, seed: int) -> Location:
    """Searches `settings.trials` designs, trains the best, and returns the model's folder."""
    pretrained = settings.pretrained and (SHIPPED / "weights.safetensors").digest()
    first = default_design(settings.arch, settings.published, bool(pretrained))
    trials = 1 if settings.arch == "svm" else max(settings.trials, 1)
    tried = designs(trials, first, settings.search or default_space(first, bool(pretrained)), seed, settings.published)
    words = [[[(w.language, w.concept, w.sounds, w.sets) for w in concept] for concept in own] for own in lists]
    inputs = 3, words, settings.epochs, seed, pretrained
    work = Work.keyed(session.output.work, "detector", *inputs, [astuple(design) for design in tried], settings.workers)
    if work.done:
        return work.folder
    training, best = _Training(lists, settings, seed), first
    if trials > 1:
        from phyloglot.report.figures import draw_trials, svg

        searching = Work.keyed(session.output.work, "search", *inputs)
        losses = search(
            session,
            "Searching for a cognate network",
            searching,
            training.trial,
            list(map(vars, tried)),
            settings.epochs,
        )
        results = [
            (n, *astuple(design), len(own), min(own))
            for n, (design, own) in enumerate(zip(tried, losses, strict=True), 1)
        ]
        (work / "trials.csv").write(
            to_csv(["trial", *(f.name for f in fields(Design)), "epochs", "validation_loss"], results)
        )
        (work / "trials.svg").write(svg(draw_trials(losses)))
        best = tried[int(np.argmin(list(map(min, losses))))]
    workers = 1 if settings.arch == "svm" else settings.workers
    train(session, "Training the cognate network", work, partial(training.fit, best, work), "one core", workers)
    return work.folder


def describe(model: Location) -> dict[str, Any]:
    """The model's scores and make, for the report."""
    trials = model / "trials.csv"
    made = {"trials": trials.read().count(b"\n") - 1 if trials.is_file() else 0, "shipped": model == SHIPPED}
    return dict((model / "metrics.json").read_json() | read_description(model, "cognates") | made)
