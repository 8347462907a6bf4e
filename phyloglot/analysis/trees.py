"""One tree builder for every kind of evidence, with bootstrap support and consensus."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from phyloglot.analysis.evidence import Distances, Evidence
from phyloglot.formats.tables import to_csv
from phyloglot.formats.trees import Clade, Tree, split_of

FEWEST_LANGUAGES = 3


def neighbour_joining(languages: Sequence[str], distances: np.ndarray) -> Tree:
    from phyloglot.analysis.joining import join

    below, lengths = join(np.ascontiguousarray(distances, float), np.argsort(languages))
    clades = (frozenset(compress(languages, row)) for row in below)
    return Tree(frozenset(languages), dict(zip(clades, map(float, lengths), strict=True)))


def count_splits(evidence: Evidence, replicates: range, seed: int) -> Counter[Clade]:
    """How many of these replicates have each split. A replicate depends on the seed and its number alone."""
    from phyloglot.analysis.joining import join

    names = evidence.languages
    counts: Counter[bytes] = Counter()
    for replicate in replicates:
        rng = np.random.default_rng([seed, replicate])
        # A fixed order would break every tie the same way, and that would pass for support.
        inner = join(evidence.resampled(rng), rng.permutation(len(names)))[0][len(names) :]
        counts.update(map(bytes, inner ^ inner[:, :1]))
    return Counter({frozenset(compress(names, row)): n for row, n in counts.items()})


@dataclass(frozen=True)
class Phylogeny:
    """A neighbour-joining tree with its support, the consensus of its replicates, and its distances."""

    tree: Tree
    majority: dict[Clade, float]  # the splits of more than half of the replicates
    distances: Distances
    basis: str

    @staticmethod
    def of(evidence: Evidence, counts: Counter[Clade], replicates: int) -> "Phylogeny":
        tree = neighbour_joining(evidence.languages, evidence.distances)
        support = {
            clade: counts[split] / replicates for clade in tree.clades if (split := split_of(clade, tree.languages))
        }
        majority = {split: count / replicates for split, count in counts.items() if 2 * count > replicates}
        distances = Distances(evidence.languages, evidence.distances)
        return Phylogeny(Tree(tree.languages, tree.lengths, support), majority, distances, evidence.basis)

    def consensus(self, strict: bool = False) -> Tree:
        support = {split: share for split, share in self.majority.items() if share == 1 or not strict}
        return Tree(self.tree.languages, dict.fromkeys(support), support)

    def files(self) -> dict[str, str]:
        tree = self.tree
        splits = [
            ("|".join(sorted(split_of(c, tree.languages) or ())), tree.lengths[c], s) for c, s in tree.support.items()
        ]
        return {
            "nj.nwk": tree.newick(),
            "splits.csv": to_csv(["split", "length", "support"], sorted(splits)),
            "consensus_majority.nwk": self.consensus().newick(),
            "consensus_strict.nwk": self.consensus(strict=True).newick(),
            "distances.csv": self.distances.csv(),
        }

    def to_json(self) -> dict[str, Any]:
        parts: dict[str, Any] = {"lengths": self.tree.lengths, "support": self.tree.support, "majority": self.majority}
        listed = {name: sorted([sorted(clade), value] for clade, value in part.items()) for name, part in parts.items()}
        return listed | {
            "languages": self.distances.languages,
            "matrix": self.distances.matrix.tolist(),
            "basis": self.basis,
        }

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Phylogeny":
        lengths, support, majority = (
            {frozenset(c): v for c, v in stored[n]} for n in ("lengths", "support", "majority")
        )
        distances = Distances(stored["languages"], np.array(stored["matrix"]))
        return Phylogeny(Tree(frozenset(stored["languages"]), lengths, support), majority, distances, stored["basis"])


def midpoint_rooted(tree: Tree) -> Tree:
    """Rooted halfway between the two most distant languages. Negative lengths count as 0."""
    names, clades = sorted(tree.languages), sorted(tree.lengths, key=sorted)
    lengths = np.array([max(tree.lengths[clade] or 0, 0) for clade in clades])
    has = np.array([[name in clade for name in names] for clade in clades])
    one_way = (has.T * lengths) @ ~has
    apart = one_way + one_way.T
    start, end = np.unravel_index(apart.argmax(), apart.shape)
    path = sorted(np.flatnonzero(has[:, start] != has[:, end]), key=lambda i: (has[i] == has[i, start]).sum())
    if not path:
        return tree
    walked = np.cumsum(lengths[path])
    step = int(np.searchsorted(walked, apart.max() / 2))
    cut = clades[path[step]]
    near = cut if names[start] in cut else tree.languages - cut
    turned = {clade: tree.languages - clade if clade > cut else clade for clade in clades if clade != cut}
    beyond = float(walked[step] - apart.max() / 2)
    halves = {near: float(lengths[path[step]]) - beyond, tree.languages - near: beyond}
    support = {new: tree.support[old] for old, new in turned.items() if old in tree.support}
    if cut in tree.support:
        support |= dict.fromkeys(halves, tree.support[cut])
    return Tree(tree.languages, {new: tree.lengths[old] for old, new in turned.items()} | halves, support)


def contradicted(split: Clade, others: Iterable[Clade], languages: Clade) -> bool:
    """Whether no tree could hold `split` together with all `others`."""
    return any(split & other and split - other and other - split and languages - split - other for other in others)


def shared_splits(tree: Tree, other: Tree) -> dict[str, int]:
    """On the languages that both have: each tree's splits, those in both, and `other`'s that `tree` rules out."""
    languages = tree.languages & other.languages
    own, theirs = tree.splits(languages), other.splits(languages)
    return {
        "languages": len(languages),
        "splits_a": len(own),
        "splits_b": len(theirs),
        "shared_splits": len(own.keys() & theirs.keys()),
        "contradicted": sum(contradicted(split, own, languages) for split in theirs),
    }
