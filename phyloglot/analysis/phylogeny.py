"""One tree builder for every kind of evidence, with bootstrap support, consensus and dendrograms."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from phyloglot.analysis.bootstrap import DENDROGRAMS, Block, Counts, Method, built, members, multiscale_fit
from phyloglot.analysis.evidence import Counted, Distances, Evidence
from phyloglot.analysis.quartets import delta_scores
from phyloglot.formats.trees import Clade, Tree, split_of


def neighbour_joining(languages: Sequence[str], distances: np.ndarray) -> Tree:
    lengths = built("nj", languages, distances)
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
    """A neighbour-joining tree with its support, the consensus of its replicates, and its distances."""

    tree: Tree
    majority: dict[Clade, float]  # the splits of more than half of the replicates
    dendrograms: dict[Method, Dendrogram]
    distances: Distances
    delta: dict[str, float]  # by language: 0 if its distances fit a tree, and up to 1
    basis: str

    @staticmethod
    def of(evidence: Evidence, blocks: Sequence[Block] = (), counts: Sequence[Counts] = ()) -> "Phylogeny":
        """`counts` are those of `count_groups`, for each of the `blocks`."""
        names, replicates = evidence.languages, sum(block.replicates for block in blocks if not block.drawn)
        totals: dict[Method, dict[int, Counter[bytes]]] = defaultdict(lambda: defaultdict(Counter))
        for block, own in zip(blocks, counts, strict=True):
            for method, groups in own.items():
                totals[method][block.drawn].update(groups)
        tree, splits = neighbour_joining(names, evidence.distances), totals["nj"][0]
        rows = {name: row for row, name in enumerate(names)}

        def share(clade: Clade) -> float:
            group = sum(1 << rows[name] for name in split_of(clade, tree.languages) or ())
            return splits[group.to_bytes((len(names) + 63) // 64 * 8, "little")] / replicates

        support = {clade: share(clade) for clade in tree.clades if replicates and split_of(clade, tree.languages)}
        majority = {members(group, names): n / replicates for group, n in splits.items() if 2 * n > replicates}
        dendrograms = {method: _dendrogram(method, evidence, totals[method], replicates) for method in DENDROGRAMS}
        delta = dict(zip(names, delta_scores(evidence.distances).tolist(), strict=False))
        distances = Distances(names, evidence.distances)
        return Phylogeny(
            Tree(tree.languages, tree.lengths, support), majority, dendrograms, distances, delta, evidence.basis
        )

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
        listed = {name: [[sorted(clade), value] for clade, value in part.items()] for name, part in parts.items()}
        matrix = {"languages": self.distances.languages, "matrix": self.distances.matrix.tolist()}
        return matrix | {"groups": listed, "delta": self.delta, "basis": self.basis}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Phylogeny":
        parts = {name: {frozenset(clade): value for clade, value in own} for name, own in stored["groups"].items()}
        return Phylogeny(
            Tree(frozenset(stored["languages"]), parts["lengths"], parts["support"]),
            parts["majority"],
            {method: Dendrogram(parts[f"{method} heights"], parts[f"{method} values"]) for method in DENDROGRAMS},
            Distances(stored["languages"], np.array(stored["matrix"])),
            stored["delta"],
            stored["basis"],
        )


def _dendrogram(method: Method, evidence: Evidence, counts: dict[int, Counter[bytes]], replicates: int) -> Dendrogram:
    heights, values = {}, {}
    for group, height in built(method, evidence.languages, evidence.distances).items():
        heights[clade := members(group, evidence.languages)] = height
        if counts and 1 < len(clade) < len(evidence.languages):
            shares = np.array([own[group] / replicates for own in counts.values()])
            # With under three sizes there is no curve to fit.
            if isinstance(evidence, Counted) and len(counts) > 2:
                values[clade] = multiscale_fit(shares, np.array([n / evidence.size or 1 for n in counts]))
            else:
                values[clade] = {"bp": counts[0][group] / replicates}
    return Dendrogram(heights, values)
