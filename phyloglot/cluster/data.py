"""Runs jobs over many items with Ray Data.

Work goes in rounds, each on a fixed set of nodes. The next round has the nodes that are there by then, and the items
that are still pending. So a result may arrive twice, and an item that keeps killing its worker is left pending.
"""

import os
import pickle
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from phyloglot.cluster.gpus import require_gpu
from phyloglot.cluster.progress import Update, polling
from phyloglot.cluster.resources import WORKER_MEMORY, Share
from phyloglot.cluster.session import Resized, Session, WorkersFailed
from phyloglot.errors import PhyloglotError
from phyloglot.formats.study import ClusterSettings

MOST_MODEL_COPIES = 8  # on one machine's CPUs; further cores become threads
RETRIES = 1  # Ray's default retries a crashing item forever
# Short recordings share a task, since a task costs as much as decoding a minute of sound.
TASK_BYTES, TASK_RECORDINGS = 2**22, 32
ABANDONED = "kept killing the worker that read it, perhaps for want of memory"
Row = dict[str, bytes]
type Pending[T] = dict[str, tuple[T, int]]  # each item by its name, with its size in bytes
Take = Callable[[Any], str]  # takes in a result, removes its item from the pending once it is whole, and says how far


def _batched[T](items: Iterable[tuple[T, int]], most: int) -> list[list[T]]:
    """Largest first."""
    tasks: list[list[T]] = []
    filled = 0
    for item, size in sorted(items, key=lambda entry: -entry[1]):
        if not tasks or len(tasks[-1]) == most or filled > TASK_BYTES:
            tasks.append([])
            filled = 0
        tasks[-1].append(item)
        filled += size
    return tasks


def _rows(function: Callable[[Any], Iterable[Any]], row: Row) -> Iterator[Row]:
    """An exception travels as a row, since Ray is told to pass over tasks that fail. Pickles stay inside Ray."""
    try:
        item = pickle.loads(row["item"])
        yield from ({"item": pickle.dumps(r)} for r in ([item] if isinstance(item, Exception) else function(item)))
    except Exception as error:
        plain = error if isinstance(error, PhyloglotError | OSError) else RuntimeError(repr(error))
        plain.add_note(traceback.format_exc())
        yield {"item": pickle.dumps(plain)}


class _Actor:
    def __init__(self, job: type, arguments: tuple[Any, ...], threads: int, gpus: int) -> None:
        os.environ["OMP_NUM_THREADS"] = str(threads)  # torch reads both when the job imports it
        if not gpus:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self._job = job(*arguments)
        self._gpu_untried = gpus > 0

    def __call__(self, row: Row) -> Row:
        return next(_rows(self._work, row))

    def _work(self, item: Any) -> list[Any]:
        if self._gpu_untried:  # here, because Ray retries a failing constructor
            require_gpu()
            self._gpu_untried = False
        return [self._job(item)]


def _dataset(items: list[Any], share: Share, stated: ClusterSettings) -> Any:
    import ray.data

    dataset = ray.data.from_items([{"item": pickle.dumps(item)} for item in items], override_num_blocks=len(items))
    context = dataset.context
    context.enable_progress_bars = False
    context.max_errored_blocks = -1
    context.target_max_block_size = 2**19  # or all parts of an item would go to one worker
    # Without limits, Ray Data would have the autoscaler start all that it can. With them, it replaces lost nodes.
    limits = {"cpu": stated.cpus or share.cpus, "gpu": stated.gpus or share.gpus}
    context.execution_options.resource_limits = ray.data.ExecutionResources.for_limits(**limits)
    context.execution_options.label_selector = {"ray.io/node-id": f"in({','.join(share.nodes)})"}
    return dataset


def _mapped(dataset: Any, job: type, arguments: tuple[Any, ...], pool: tuple[int, int], **needs: Any) -> Any:
    from ray.data import ActorPoolStrategy

    return dataset.map(
        _Actor,
        fn_constructor_args=(job, arguments, pool[1], needs["num_gpus"]),
        compute=ActorPoolStrategy(size=pool[0], max_tasks_in_flight_per_actor=1),
        max_task_retries=RETRIES,
        **needs,
    )


def _network_pool(share: Share, most: int) -> tuple[int, int]:
    """How many copies of a network to run, one on each GPU if there are any, and with how many threads each."""
    workers = min(most, share.room, share.gpus or (MOST_MODEL_COPIES if share.private else most))
    return workers, max(1, share.cpus // workers) if share.private else 1


def _round(
    session: Session, share: Share, build: Callable[[], Any], pending: Pending[Any], gpus: bool
) -> Iterator[Any]:
    """Ends early if a node is lost, or if new nodes will save more than the work in hand that is given up."""
    resized = False

    def watch() -> None:
        nonlocal resized
        now = session.present()
        had, has = (share.gpus, now.gpus) if gpus and now.gpus else (share.cpus, now.cpus)
        if set(share.nodes) - set(now.nodes) or len(pending) * (has - had) > had * has:
            resized = True
            executor.shutdown(force=True)

    with warnings.catch_warnings(action="ignore"):  # that there are fewer items than actors, and of renamed options
        dataset = build()
        # Ray shows its executor only after the first result, which lost nodes would never give.
        executor = dataset._create_executor()
        dataset._create_executor = lambda: executor
        with polling(watch, 2):
            yield from (pickle.loads(row["item"]) for row in dataset.iter_rows())
    if pending:
        watch()
    if resized:
        raise Resized


def _rounds(
    session: Session,
    label: str,
    pending: Pending[Any],
    build: Callable[[Share, list[Any]], Any],
    take: Take,
    gpus: bool,
) -> None:
    def attempt(share: Share, update: Update) -> None:
        # In the end each item goes alone, so that one that kills its worker takes no others with it.
        for together in (TASK_RECORDINGS, 1):
            before = None
            while len(pending) not in (0, before):
                before = len(pending)
                for result in _round(
                    session, share, partial(build, share, _batched(pending.values(), together)), pending, gpus
                ):
                    if isinstance(result, Exception):
                        raise WorkersFailed from result
                    update(take(result))

    if pending:
        session.run(label, attempt, gpus, most=len(pending))


def map_items(
    session: Session, label: str, pending: Pending[Any], job: type, arguments: tuple[Any, ...], take: Take
) -> None:
    """Builds a network's `job(*arguments)` once on each GPU, or on CPUs, and calls it on lists of the items."""

    def build(share: Share, tasks: list[Any]) -> Any:
        pool = _network_pool(share, len(tasks))
        return _mapped(
            _dataset(tasks, share, session.stated),
            job,
            arguments,
            pool,
            num_cpus=0 if share.gpus else pool[1],
            num_gpus=min(share.gpus, 1),
        )

    _rounds(session, label, pending, build, take, gpus=True)


def split_and_map[T](
    session: Session,
    label: str,
    pending: Pending[T],
    split: Callable[[Share, int, list[T]], Iterator[Any]],
    job: type,
    arguments: tuple[Any, ...],
    take: Take,
    network: bool = False,
) -> None:
    """Tasks turn items into parts with `split(share, threads, items)`, and a pool of `job(*arguments)` takes those.

    The pool reserves no cores. Tasks and pool are busy in turns, and cores set aside for either would idle.
    The pool of a `network` takes the GPUs.
    """

    def build(share: Share, tasks: list[Any]) -> Any:
        threads = max(1, min(MOST_MODEL_COPIES, share.cpus // len(tasks), *filter(None, share.nodes.values())))

        def parts(row: Row) -> Iterator[Row]:
            return _rows(lambda items: split(share, threads, items), row)

        dataset = _dataset(tasks, share, session.stated).flat_map(parts, num_cpus=1, max_retries=RETRIES)
        pool = _network_pool(share, share.room) if network else (share.room, 1)
        # The memory keeps a small node from getting as many of the pool as a large one.
        memory = None if share.private else min(WORKER_MEMORY / 2, share.memory / pool[0] / 2)
        return _mapped(
            dataset, job, arguments, pool, num_cpus=0, num_gpus=int(network and share.gpus > 0), memory=memory
        )

    _rounds(session, label, pending, build, take, network)
