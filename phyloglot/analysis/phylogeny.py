"""One tree builder for every kind of evidence, with bootstrap support, consensus and dendrograms."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from phyloglot.analysis.bootstrap import DENDROGRAMS, Block, Counts, Method, built, members, multiscale_fit
from phyloglot.analysis.evidence import Counted, Distances, Evidence
from phyloglot.analysis.ordering import content_order
from phyloglot.analysis.placement import Placement, place
from phyloglot.analysis.quartets import delta_scores
from phyloglot.analysis.trees import rooted
from phyloglot.formats.trees import Clade, Tree, split_of

PLAIN_FIELDS = ("delta", "basis", "shows_groups", "support_withheld", "coverage", "unit")  # as they are in JSON
FEWEST_TO_WITHHOLD = 20  # concepts or features; fewer can fail the test for groups even where all of them agree


def neighbour_joining(languages: Sequence[str], distances: np.ndarray, order: np.ndarray | None = None) -> Tree:
    lengths = built("nj", languages, distances, content_order(distances) if order is None else order)
    return Tree(frozenset(languages), {members(group, languages): length for group, length in lengths.items()})


@dataclass(frozen=True)
class Dendrogram:
    heights: dict[Clade, float]  # of every group, the languages and the whole included
    values: dict[Clade, dict[str, float]]  # BP, and with several sample sizes AU and SI

    @property
    def tree(self) -> Tree:
        """Its lengths are differences in height."""
        whole = max(self.heights, key=len)
        below = Tree(whole, dict.fromkeys(self.heights)).children()
        return Tree(whole, {own: self.heights[parent] - self.heights[own] for parent in below for own in below[parent]})


@dataclass(frozen=True)
class Phylogeny:
    """A neighbour-joining tree with its support, the consensus of its replicates, and its distances.

    All of those are of the well-attested languages. The others are placed on the tree afterwards.
    """

    tree: Tree
    majority: dict[Clade, float]  # the splits of more than half of the replicates
    dendrograms: dict[Method, Dendrogram]
    distances: Distances
    delta: dict[str, float]  # by language: 0 if its distances fit a tree, and up to 1
    basis: str
    shows_groups: bool = True  # beyond chance
    support_withheld: bool = False  # and so given as 0
    coverage: dict[str, int] = field(default_factory=dict)  # each language's units
    unit: str = ""
    placements: list[Placement] = field(default_factory=list)
    placed: Tree | None = None  # the tree with the poorly attested languages too, if there are any

    @staticmethod
    def of(evidence: Evidence, blocks: Sequence[Block] = (), counts: Sequence[Counts] = ()) -> "Phylogeny":
        """`counts` are those of `count_groups`, for each of the `blocks`."""
        core = evidence.well_attested
        names, order, shows_groups = core.languages, core.order, core.shows_groups()
        too_small = isinstance(core, Counted) and core.size < FEWEST_TO_WITHHOLD
        withheld = not (shows_groups or too_small)
        replicates = sum(block.replicates for block in blocks if not block.drawn)
        totals: dict[Method, dict[int, Counter[bytes]]] = defaultdict(lambda: defaultdict(Counter))
        for block, found in zip(blocks, counts, strict=True):
            for method, groups in found.items():
                totals[method][block.drawn].update(() if withheld else groups)
        tree, splits = neighbour_joining(names, core.distances, order), totals["nj"][0]
        rows = {name: row for row, name in enumerate(names)}

        def share(clade: Clade) -> float:
            group = sum(1 << rows[name] for name in split_of(clade, tree.languages) or ())
            return splits[group.to_bytes((len(names) + 63) // 64 * 8, "little")] / replicates

        support = {clade: share(clade) for clade in tree.clades if replicates and split_of(clade, tree.languages)}
        tree = Tree(tree.languages, tree.lengths, support)
        majority = {members(group, names): n / replicates for group, n in splits.items() if 2 * n > replicates}
        dendrograms = {method: _dendrogram(method, core, totals[method], replicates) for method in DENDROGRAMS}
        scores = delta_scores(core.distances[np.ix_(order, order)])
        delta = dict(sorted(zip((names[row] for row in order), scores.tolist(), strict=False)))
        distances = Distances(names, core.distances)
        phylogeny = Phylogeny(tree, majority, dendrograms, distances, delta, evidence.basis, shows_groups, withheld)
        if not isinstance(evidence, Counted):
            return phylogeny
        placed, placements = place(evidence, tree, not withheld) if core is not evidence else (None, [])
        return replace(phylogeny, coverage=evidence.coverage, unit=evidence.unit, placements=placements, placed=placed)

    @property
    def notes(self) -> list[str]:
        """What a reader of the tree must be told."""
        notes = []
        if self.support_withheld:
            notes.append("The data groups the languages no more than noise would, so all support is given as 0.")
        elif not self.shows_groups:
            notes.append(f"So few {self.unit}s could group the languages like this by chance, whatever the support.")
        for placement in self.placements:
            others = len(placement.beside) - 1
            beside = " and ".join(placement.beside) if others < 2 else f"a group of {others + 1} languages"
            notes.append(
                f"{placement.language} is known for only {self.coverage[placement.language]} of the {self.unit}s, so "
                f"the trees and tests leave it out. It fits best beside {beside}, where placed.nwk shows it, "
                f"with {placement.support:.0%} support."
            )
        return notes

    def rooted(self, outgroup: Collection[str]) -> Tree:
        """On the outgroup's well-attested languages or, if it has none, where the best known of it fits best."""
        poor = [placement for placement in self.placements if placement.language in outgroup]
        others = set(outgroup) - {placement.language for placement in poor}
        if poor and not others:
            return rooted(self.tree, max(poor, key=lambda one: (self.coverage[one.language], one.support)).beside)
        return rooted(self.tree, others)

    def consensus(self, strict: bool = False) -> Tree:
        support = {split: share for split, share in self.majority.items() if share == 1 or not strict}
        return Tree(self.tree.languages, dict.fromkeys(support), support)

    @property
    def mean_delta(self) -> float | None:
        return float(np.mean(list(self.delta.values()))) if self.delta else None

    def to_json(self) -> dict[str, Any]:
        parts: dict[str, Any] = {"lengths": self.tree.lengths, "support": self.tree.support, "majority": self.majority}
        for method, own in self.dendrograms.items():
            parts |= {f"{method} heights": own.heights, f"{method} values": own.values}
        if self.placed:
            parts |= {"placed lengths": self.placed.lengths, "placed support": self.placed.support}
        listed = {name: [[sorted(clade), value] for clade, value in part.items()] for name, part in parts.items()}
        matrix = {"languages": self.distances.languages, "matrix": self.distances.matrix.tolist()}
        plain = {name: getattr(self, name) for name in PLAIN_FIELDS}
        return matrix | plain | {"groups": listed, "placements": list(map(vars, self.placements))}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Phylogeny":
        parts = {name: {frozenset(clade): value for clade, value in own} for name, own in stored["groups"].items()}
        placed = None
        if stored["placements"]:
            placed = Tree(frozenset(stored["coverage"]), parts["placed lengths"], parts["placed support"])
        return Phylogeny(
            Tree(frozenset(stored["languages"]), parts["lengths"], parts["support"]),
            parts["majority"],
            {method: Dendrogram(parts[f"{method} heights"], parts[f"{method} values"]) for method in DENDROGRAMS},
            Distances(stored["languages"], np.array(stored["matrix"])),
            **{name: stored[name] for name in PLAIN_FIELDS},
            placements=[Placement(**placement) for placement in stored["placements"]],
            placed=placed,
        )


def _dendrogram(method: Method, evidence: Evidence, counts: dict[int, Counter[bytes]], replicates: int) -> Dendrogram:
    heights, values = {}, {}
    for group, height in built(method, evidence.languages, evidence.distances, evidence.order).items():
        heights[clade := members(group, evidence.languages)] = height
        if counts and 1 < len(clade) < len(evidence.languages):
            shares = np.array([own[group] / replicates for own in counts.values()])
            # With under three sizes there is no curve to fit.
            if isinstance(evidence, Counted) and len(counts) > 2:
                values[clade] = multiscale_fit(shares, np.array([n / evidence.size or 1 for n in counts]))
            else:
                values[clade] = {"bp": counts[0][group] / replicates}
    return Dendrogram(heights, values)
