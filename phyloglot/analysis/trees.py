"""Roots trees, and compares them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from phyloglot.analysis.coverage import FEWEST_LANGUAGES as FEWEST_LANGUAGES
from phyloglot.analysis.ordering import content_order
from phyloglot.analysis.quartets import pairings, quartets
from phyloglot.errors import InputError
from phyloglot.formats.trees import Clade, Tree, split_of


def _membership(clades: Sequence[Clade], names: Sequence[str]) -> np.ndarray:
    return np.array([[name in clade for name in names] for clade in clades], bool).reshape(-1, len(names))


def _path_lengths(has: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    one_way = (has.T * lengths) @ ~has
    return np.asarray(one_way + one_way.T)


def splits_between(tree: Tree, names: Sequence[str]) -> np.ndarray:
    """How many of the tree's splits among `names` part each two of them."""
    splits = list(tree.splits(names))
    return _path_lengths(_membership(splits, names), np.ones(len(splits)))


def _rooted(tree: Tree, side: Clade, length: float) -> Tree:
    """With the root on the branch that sets `side` apart, at `length` from that side."""
    cut = side if side in tree.lengths else tree.languages - side
    turned = {clade: tree.languages - clade if clade > cut else clade for clade in tree.lengths if clade != cut}
    halves = {side: length, tree.languages - side: (tree.lengths[cut] or 0) - length}
    support = {new: tree.support[old] for old, new in turned.items() if old in tree.support}
    if cut in tree.support:
        support |= dict.fromkeys(halves, tree.support[cut])
    return Tree(tree.languages, {new: tree.lengths[old] for old, new in turned.items()} | halves, support)


def midpoint_rooted(tree: Tree) -> Tree:
    """Rooted halfway between the two most distant languages. Negative lengths count as 0."""
    names, clades = sorted(tree.languages), sorted(tree.lengths, key=sorted)
    lengths, has = np.array([max(tree.lengths[clade] or 0, 0) for clade in clades]), _membership(clades, names)
    apart = _path_lengths(has, lengths).round(12)
    start, end = np.unravel_index(apart.argmax(), apart.shape)
    path = sorted(np.flatnonzero(has[:, start] != has[:, end]), key=lambda i: (has[i] == has[i, start]).sum())
    if not path:
        return tree
    walked = np.cumsum(lengths[path])
    step = int(np.searchsorted(walked, apart.max() / 2))
    near = clades[path[step]] if has[path[step], start] else tree.languages - clades[path[step]]
    found = _rooted(tree, near, float(lengths[path[step]] - walked[step] + apart.max() / 2))
    # A midpoint on a fork is the root itself. Else the names would choose which of its branches stands apart.
    for half in (near, tree.languages - near):
        if len(half) > 1 and abs(found.lengths[half] or 0) < 1e-9:
            del found.lengths[half]
            found.support.pop(half, None)
            break
    return Tree(found.languages, found.lengths, found.support)


def rooted(tree: Tree, outgroup: Collection[str]) -> Tree:
    """Halfway along the branch that sets the outgroup apart or, with none, at the midpoint."""
    if not (side := frozenset(outgroup)):
        return midpoint_rooted(tree)
    if absent := sorted(side - tree.languages):
        raise InputError(f"The tree lacks {', '.join(absent)}, which the outgroup has.")
    if not (cuts := [clade for clade in (side, tree.languages - side) if clade in tree.lengths]):
        raise InputError(f"No branch sets the outgroup {', '.join(sorted(side))} apart from the other languages.")
    return _rooted(tree, side, (tree.lengths[cuts[0]] or 0) / 2)


def contradicted(split: Clade, others: Iterable[Clade], languages: Clade) -> bool:
    """Whether no tree could hold `split` together with all `others`."""
    rest = languages - split
    return any(not (split.isdisjoint(other) or split <= other or other <= split or rest <= other) for other in others)


def tree_distances(tree: Tree, other: Tree) -> dict[str, Any]:
    """On the languages that both have.

    Robinson-Foulds counts every split that one tree lacks. That is unfair where `other` is unresolved, so the splits of
    `other` that `tree` rules out are counted too, and the quartet distance uses only quartets that both resolve.
    """
    languages = tree.languages & other.languages
    own, theirs, names = tree.splits(languages), other.splits(languages), sorted(languages)
    apart = [splits_between(one, names) if names else np.zeros((0, 0)) for one in (tree, other)]
    chosen = content_order(*apart)[quartets(len(names))]
    sums = [pairings(matrix, chosen) for matrix in apart]
    resolved = (np.ptp(sums[0], axis=0) > 0) & (np.ptp(sums[1], axis=0) > 0)
    differ = (sums[0].argmin(axis=0) != sums[1].argmin(axis=0))[resolved]
    return {
        "languages": len(languages),
        "splits_a": len(own),
        "splits_b": len(theirs),
        "shared_splits": len(own.keys() & theirs.keys()),
        "contradicted": sum(contradicted(split, own, languages) for split in theirs),
        "robinson_foulds": len(own.keys() ^ theirs.keys()),
        "quartets_resolved": float(resolved.mean()) if len(resolved) else None,
        "quartet_distance": float(differ.mean()) if len(differ) else None,
    }


def recovery(tree: Tree, reference: Tree) -> dict[Clade, float | str | None]:
    """For each group of the reference: its support in the tree, "no", "open", or None if the tree cannot tell."""
    shared, clades = tree.languages & reference.languages, reference.clades
    splits = tree.splits(shared)
    # Without any of its sisters, a group cannot be told from the larger one that holds it.
    largest = {clade & shared: clade for clade in reversed(clades)}

    def verdict(clade: Clade) -> float | str | None:
        if not (split := split_of(clade, shared)) or largest[clade & shared] != clade:
            return None
        return splits[split] if split in splits else "no" if contradicted(split, splits, shared) else "open"

    return {clade: verdict(clade) for clade in clades}


def against_reference(
    trees: Mapping[str, Tree], reference: Tree | None
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Each tree's distances from the reference, and each tree's verdict on each of its groups."""
    distances, groups = [], []
    for name, tree in trees.items() if reference else ():
        assert reference
        found = tree_distances(tree, reference)
        names = {"splits_a": "own_splits", "splits_b": "reference_splits", "shared_splits": "recovered"}
        distances.append({"evidence": name} | {names.get(key, key): value for key, value in found.items()})
        groups += [
            {"evidence": name, "group": reference.labels.get(clade, ""), "members": "|".join(sorted(clade))}
            | (
                {"verdict": "yes", "support": own if tree.support else None}
                if isinstance(own, float)
                else {"verdict": own}
            )
            for clade, own in recovery(tree, reference).items()
        ]
    return distances, groups
