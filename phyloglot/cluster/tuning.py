"""Searches hyperparameters with Ray Tune."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from phyloglot.cluster.progress import Update, polling
from phyloglot.cluster.resources import Share
from phyloglot.cluster.session import Session, WorkersFailed
from phyloglot.errors import InputError, PhyloglotError
from phyloglot.storage import Location, Work, key_of

Config = dict[str, Any]
Trial = Callable[[Config, Any], Iterator[float]]  # gives every epoch's loss, and keeps its state with a `Worker`

FIRST_RUNG = 2  # ASHA judges trials after 2, 4, 8 ... epochs
LONGEST_WAIT = 600  # seconds; on a busy cluster an earlier trial may not get a core


class _Standings:
    """Collects the losses, and tells the trials how far each of them has come."""

    def __init__(self, trials: int, board: Location) -> None:
        self.losses: list[list[float]] = [[] for _ in range(trials)]
        self.ended = [False] * trials
        self._board = board
        self._post()

    def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:
        self.losses[trial.config["number"]].append(result["loss"])
        self._post()

    def on_trial_complete(self, trial: Any, **_: Any) -> None:
        self.ended[trial.config["number"]] = True
        self._post()

    def _post(self) -> None:
        self._board.write_json(
            [None if ended else len(seen) for ended, seen in zip(self.ended, self.losses, strict=True)]
        )


def _resumed(trial: Callable[[], Iterator[float]], record: Location) -> Iterator[float]:
    """Replays the losses of an earlier search. ASHA stops it where it did then, so a finished trial does no work."""
    losses = record.read_json() if record.is_file() else []
    yield from list(losses)
    for loss in islice(trial(), len(losses), None):
        losses.append(loss)
        record.write_json(losses)
        yield loss


def _run(config: Config, trial: Trial, configs: list[Config], board: Location, work: Work, epochs: int) -> None:
    import ray.tune

    def train() -> Iterator[float]:
        from phyloglot.cluster.checkpoint import Checkpoint

        return trial(configs[number], Checkpoint(board.parent / f"{key}.pt"))

    key = key_of(configs[number := config["number"]])
    losses = _resumed(train, work / f"{key}.json")
    for epoch, loss in enumerate(islice(losses, epochs), 1):
        # ASHA compares a trial with those that reached a rung before it. Taking turns makes that repeatable.
        deadline = time.monotonic() + LONGEST_WAIT
        at_rung = epoch >= FIRST_RUNG and epoch.bit_count() == 1
        while at_rung and time.monotonic() < deadline:
            with suppress(InputError, OSError):  # the board is just being replaced
                if all(reached is None or reached >= epoch for reached in board.read_json()[:number]):
                    break
            time.sleep(0.05)
        ray.tune.report({"loss": loss})


def search(
    session: Session, label: str, work: Work, trial: Trial, configs: list[Config], epochs: int
) -> list[list[float]]:
    """Tries each config, and returns its loss after every epoch that ASHA let it run."""
    scratch = work.folder.parent / f"{work.key}.tuning"

    def attempt(share: Share, update: Update) -> list[list[float]]:
        import ray.tune
        from ray.tune.schedulers import ASHAScheduler
        from ray.tune.search import BasicVariantGenerator

        class Callback(_Standings, ray.tune.Callback):
            pass

        # A trial that waited for a core could keep the later ones waiting for it.
        turns = BasicVariantGenerator(max_concurrent=share.cpus)
        standings = Callback(len(configs), scratch / "standings.json")
        tuner = ray.tune.Tuner(
            ray.tune.with_parameters(
                _run, trial=trial, configs=configs, board=scratch / "standings.json", work=work, epochs=epochs
            ),
            param_space={"number": ray.tune.grid_search(list(range(len(configs))))},
            tune_config=ray.tune.TuneConfig(
                search_alg=turns,
                scheduler=ASHAScheduler(
                    metric="loss", mode="min", max_t=epochs, grace_period=min(FIRST_RUNG, epochs), reduction_factor=2
                ),
                reuse_actors=True,
            ),
            run_config=ray.tune.RunConfig(
                name=f"search-{time.time_ns()}",
                storage_path=str(scratch),
                callbacks=[standings],
                failure_config=ray.tune.FailureConfig(fail_fast=True),  # or later trials would be judged without it
                verbose=0,
            ),
        )

        def watch() -> None:
            turns.max_concurrent = max(1, session.present().cpus)
            update(f"{sum(standings.ended)} of {len(configs)} trials")

        with polling(watch):
            results = tuner.fit()
        if results.errors:
            raise WorkersFailed from results.errors[0]
        if not all(standings.ended):
            raise PhyloglotError(f"{label} was interrupted")
        return standings.losses

    losses = session.run(label, attempt, most=len(configs))
    scratch.delete()
    return losses
