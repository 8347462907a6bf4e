"""Evidence to trees and correlations. A study runs the calls through one Ray actor, and a command in its process."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice
from typing import Any

from phyloglot.analysis.bootstrap import Block, Counts, blocks, count_groups
from phyloglot.analysis.correlations import agreement, bootstrap_correlation, holm, standard_error
from phyloglot.analysis.evidence import Distances, Evidence, Features, Given
from phyloglot.analysis.kernels import in_threads
from phyloglot.analysis.phylogeny import Phylogeny
from phyloglot.analysis.trees import tree_distances
from phyloglot.formats.study import AnalysisSettings
from phyloglot.storage import Location, Work

MOST_FOR_MULTISCALE = 60  # languages, by default; it takes ten times the replicates
TESTS = ("p", "p_given_geography")
Row = dict[str, Any]
Call = tuple[Any, ...]  # a function, then its arguments


@dataclass(frozen=True)
class Analysis:
    trees: dict[str, Phylogeny]
    pairs: list[Row]  # each two kinds of evidence
    groups: list[Row]  # other evidence against each feature group


@dataclass(frozen=True)
class _Job:
    work: Work
    calls: list[Call]
    gather: Callable[[list[Any]], Any] = lambda results: results[0]


def in_process(calls: list[Call]) -> list[Any]:
    return in_threads(lambda call: call[0](*call[1:]), calls)


def planned(evidence: Evidence, settings: AnalysisSettings) -> list[Block]:
    small = len(evidence.well_attested.languages) <= MOST_FOR_MULTISCALE
    return blocks(evidence, settings.bootstrap, small if settings.multiscale is None else settings.multiscale)


def analyse(
    run: Callable[[list[Call]], list[Any]],
    root: Location,
    evidence: Mapping[str, Evidence],
    groups: Mapping[tuple[str, str], Features],
    places: Distances,
    settings: AnalysisSettings,
    seed: int,
    further_trees: Mapping[str, Evidence] | None = None,
) -> Analysis:
    """`groups` has the name of the evidence that a feature group is compared with, and the group's own."""
    grown = {**evidence, **(further_trees or {})}
    keys = {id(one): one.key for one in (*grown.values(), *groups.values())}

    def tree_job(one: Evidence) -> _Job:
        plan = planned(one, settings)
        work = Work.keyed(root, "trees", 3, keys[id(one)], list(map(vars, plan)), seed)
        return _Job(work, [(count_groups, one, block, seed) for block in plan], partial(_tree, one, plan))

    def comparison_job(one: Evidence, other: Evidence, draws: int) -> _Job:
        inputs = keys[id(one)], keys[id(other)], vars(places), settings.permutations, draws, seed
        call = _compare, one, other, places, settings.permutations, draws, seed
        return _Job(Work.keyed(root, "comparisons", 3, *inputs), [call])

    trees = {name: tree_job(one) for name, one in grown.items()}
    pairs = {(a, b): comparison_job(evidence[a], evidence[b], 0) for a, b in combinations(evidence, 2)}
    by_group = {names: comparison_job(evidence[names[0]], own, settings.draws) for names, own in groups.items()}
    pending = [job for job in (*trees.values(), *pairs.values(), *by_group.values()) if not job.work.done]
    results = iter(run([call for job in pending for call in job.calls]))
    for job in pending:
        job.work.finish(job.gather(list(islice(results, len(job.calls)))))

    built = {name: Phylogeny.from_json(job.work.result) for name, job in trees.items()}
    pair_rows = [
        {"a": a, "b": b}
        | job.work.result
        | tree_distances(built[a].tree, built[b].tree)
        | {"basis_a": built[a].basis, "basis_b": built[b].basis}
        for (a, b), job in pairs.items()
    ]
    group_rows = [
        {"evidence": name, "group": group, "features": groups[name, group].states.shape[1]} | job.work.result
        for (name, group), job in by_group.items()
    ]
    _correct(pair_rows)
    _correct([row for row in group_rows if row["group"] not in evidence])
    # A whole table was tested as a pair already, and one test has one p-value.
    tested = {
        frozenset((row["a"], row["b"])): {f"{test}_holm": row[f"{test}_holm"] for test in TESTS} for row in pair_rows
    }
    return Analysis(
        built, pair_rows, [row | tested.get(frozenset((row["evidence"], row["group"])), {}) for row in group_rows]
    )


def _tree(evidence: Evidence, plan: list[Block], counts: list[Counts]) -> dict[str, Any]:
    return Phylogeny.of(evidence, plan, counts).to_json()


def _compare(one: Evidence, other: Evidence, places: Distances, permutations: int, draws: int, seed: int) -> Row:
    one, other = one.well_attested, other.well_attested
    first, second = (Distances(side.languages, side.distances) for side in (one, other))
    row = agreement(first, second, places, permutations, seed)
    if draws and row["rho"] is not None and isinstance(other, Features):
        row["rho_standard_error"] = standard_error(one, other, seed)
        if not isinstance(one, Given):
            row |= bootstrap_correlation(one, other, draws, seed)
    return row


def _correct(rows: list[Row]) -> None:
    for test in TESTS:
        for row, p in zip(rows, holm([row[test] for row in rows]), strict=True):
            row[f"{test}_holm"] = p
