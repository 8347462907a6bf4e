"""Evidence to trees and correlations, through one Ray actor."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice
from typing import Any

from phyloglot.analysis.correlations import agreement, bootstrap_correlation, holm
from phyloglot.analysis.evidence import Distances, Evidence, Features
from phyloglot.analysis.trees import Phylogeny, count_splits, shared_splits
from phyloglot.cluster.fanout import Call, fan_out
from phyloglot.cluster.session import Session
from phyloglot.formats.study import AnalysisSettings
from phyloglot.storage import Work

REPLICATES_IN_A_TASK = 250
TESTS = ("p", "p_given_geography")
Row = dict[str, Any]


@dataclass(frozen=True)
class Analysis:
    trees: dict[str, Phylogeny]
    pairs: list[Row]  # each two kinds of evidence
    groups: list[Row]  # speech and the lexicon against each feature group


@dataclass(frozen=True)
class _Job:
    work: Work
    calls: list[Call]
    gather: Callable[[list[Any]], Any] = lambda results: results[0]


def analyse(
    session: Session,
    evidence: dict[str, Evidence],
    groups: dict[str, Features],
    places: Distances,
    settings: AnalysisSettings,
    seed: int,
) -> Analysis:
    root, keys = session.output.work, {id(e): e.key for e in (*evidence.values(), *groups.values())}

    def tree_job(one: Evidence) -> _Job:
        total = settings.bootstrap
        parts = [range(total)[start : start + REPLICATES_IN_A_TASK] for start in range(0, total, REPLICATES_IN_A_TASK)]
        work = Work.keyed(root, "trees", 1, keys[id(one)], total, seed)
        return _Job(work, [(count_splits, one, part, seed) for part in parts], partial(_tree, one, total))

    def comparison_job(one: Evidence, other: Evidence, draws: int) -> _Job:
        inputs = keys[id(one)], keys[id(other)], vars(places), settings.permutations, draws, seed
        call = _compare, one, other, places, settings.permutations, draws, seed
        return _Job(Work.keyed(root, "comparisons", 1, *inputs), [call])

    trees = {name: tree_job(one) for name, one in evidence.items()}
    pairs = {(a, b): comparison_job(evidence[a], evidence[b], 0) for a, b in combinations(evidence, 2)}
    by_group = {
        (name, group): comparison_job(one, features, settings.draws)
        for name, one in evidence.items()
        if not isinstance(one, Features)
        for group, features in groups.items()
    }
    pending = [job for job in (*trees.values(), *pairs.values(), *by_group.values()) if not job.work.done]
    results = iter(fan_out(session, "Building and comparing trees", [call for job in pending for call in job.calls]))
    for job in pending:
        job.work.finish(job.gather(list(islice(results, len(job.calls)))))

    built = {name: Phylogeny.from_json(job.work.result) for name, job in trees.items()}
    pair_rows = [
        {"a": a, "b": b} | job.work.result | shared_splits(built[a].tree, built[b].tree)
        for (a, b), job in pairs.items()
    ]
    group_rows = [
        {"evidence": name, "group": group, "features": groups[group].size} | job.work.result
        for (name, group), job in by_group.items()
    ]
    _correct(pair_rows)
    _correct([row for row in group_rows if row["group"] not in evidence])
    # A whole table was tested as a pair already, and one test has one p-value.
    tested = {(row["a"], row["b"]): {f"{test}_holm": row[f"{test}_holm"] for test in TESTS} for row in pair_rows}
    return Analysis(built, pair_rows, [row | tested.get((row["evidence"], row["group"]), {}) for row in group_rows])


def _tree(evidence: Evidence, replicates: int, counts: list[Counter[Any]]) -> dict[str, Any]:
    return Phylogeny.of(evidence, sum(counts, Counter()), replicates).to_json()


def _compare(one: Evidence, other: Evidence, places: Distances, permutations: int, draws: int, seed: int) -> Row:
    first, second = (Distances(side.languages, side.distances) for side in (one, other))
    row = agreement(first, second, places, permutations, seed)
    if draws and row["rho"] is not None and isinstance(other, Features):
        row |= bootstrap_correlation(one, other, draws, seed)
    return row


def _correct(rows: list[Row]) -> None:
    for test in TESTS:
        for row, p in zip(rows, holm([row[test] for row in rows]), strict=True):
            row[f"{test}_holm"] = p
