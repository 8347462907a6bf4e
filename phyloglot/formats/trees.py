"""Trees as sets of splits, and Newick."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from phyloglot.errors import InputError
from phyloglot.formats.glottolog import languoid
from phyloglot.formats.languages import repeated
from phyloglot.formats.newick_nodes import Node, parse_nodes, read_nodes
from phyloglot.storage import Location

Clade = frozenset[str]
NEWICK_SUFFIXES = (".nwk", ".newick", ".tre", ".tree", ".trees", ".treefile", ".contree")
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# What programs write where a group's name would stand: one support or several, as in 95.2/100, or a node's number.
SUPPORT = rf"(?:-?{NUMBER}%?|[-*?]*|NA|(?i:node|inner)_?\d+)"
NO_GROUP_NAME = re.compile(rf"{SUPPORT}(?: ?[/|] ?{SUPPORT})*")


@dataclass(frozen=True)
class Tree:
    """A tree as the languages below each branch, tips included."""

    languages: Clade
    lengths: dict[Clade, float | None]
    support: dict[Clade, float] = field(default_factory=dict)
    labels: dict[Clade, str] = field(default_factory=dict)

    @cached_property
    def clades(self) -> list[Clade]:
        """The groups of two or more languages, largest first."""
        inner = (clade for clade in self.lengths if 1 < len(clade) < len(self.languages))
        return sorted(inner, key=lambda clade: (-len(clade), sorted(clade)))

    def splits(self, among: Collection[str] | None = None) -> dict[Clade, float]:
        """The informative splits of the unrooted tree, pruned to `among`, each with its support.

        Where pruning joins several branches into one, the best of their supports is a lower bound on its own.
        """
        languages = self.languages if among is None else frozenset(among)
        found: dict[Clade, float] = {}
        for clade in self.clades:
            if split := split_of(clade, languages):
                found[split] = max(found.get(split, 0.0), self.support.get(clade, 1.0))
        return found

    def children(self) -> dict[Clade, list[Clade]]:
        below: dict[Clade, list[Clade]] = {self.languages: []}
        parent = dict.fromkeys(self.languages, self.languages)
        for clade in [*self.clades, *(frozenset([name]) for name in sorted(self.languages))]:
            below[parent[min(clade)]].append(clade)
            below[clade] = []
            parent.update(dict.fromkeys(clade, clade))
        return below

    def renamed(self, names: Mapping[str, str]) -> "Tree":
        """The tree of the languages in `names`, under their new names, without branch lengths."""
        kept = {clade: frozenset(names[name] for name in clade if name in names) for clade in self.lengths}
        labels = {kept[clade]: label for clade, label in self.labels.items()}
        return Tree(frozenset(names.values()), dict.fromkeys(filter(None, kept.values())), labels=labels)

    def newick(self, names: Mapping[str, str] | None = None) -> str:
        """Under other `names`, if any are given."""
        texts: dict[Clade, str] = {}
        for clade, children in reversed(self.children().items()):
            name = min(clade)
            inner = f"({','.join(map(texts.pop, children))})" if children else names[name] if names else _quoted(name)
            support = f"{self.support[clade]:.6g}" if clade in self.support else ""
            length = self.lengths.get(clade)
            texts[clade] = inner + support + ("" if length is None else f":{length:.10g}")
        return texts[self.languages] + ";\n"

    @staticmethod
    def from_newick(text: str) -> "Tree":
        """An inner label is a support if it is a number. Raises `ValueError` if the text is not one tree."""
        nodes = parse_nodes(text)
        places = tip_places(nodes)
        pairs = list(zip(nodes, _clades(nodes, places), strict=True))
        support = {
            clade: float(node.label) for node, clade in pairs if len(clade) > 1 and re.fullmatch(NUMBER, node.label)
        }
        return Tree(frozenset(places), {clade: node.length for node, clade in pairs}, support, _group_names(pairs))

    @staticmethod
    def of_places(nodes: Sequence[Node], places: Mapping[str, int]) -> "Tree":
        """The tree of the languages that have a node, without branch lengths. At an inner node, one hangs from it."""
        pairs = [(node, clade) for node, clade in zip(nodes, _clades(nodes, places), strict=True) if clade]
        branches = [*(clade for _, clade in pairs), *(frozenset([language]) for language in places)]
        return Tree(frozenset(places), dict.fromkeys(branches), labels=_group_names(pairs))


def tip_places(nodes: Sequence[Node]) -> dict[str, int]:
    """Raises `ValueError` if two tips are one language."""
    places = [place for place, node in enumerate(nodes) if node.is_tip]
    names = [nodes[place].label for place in places]
    if twice := [repr(names[same[0]]) for same in repeated(names)]:
        raise ValueError(f"{', '.join(twice)} appears twice. Keep one, or rename one.")
    return dict(zip(names, places, strict=True))


def _clades(nodes: Sequence[Node], places: Mapping[str, int]) -> list[Clade]:
    """The languages at or below each node."""
    below: list[set[str]] = [set() for _ in nodes]
    for language, place in places.items():
        below[place].add(language)
    for node, languages in zip(reversed(nodes), reversed(below), strict=True):
        if node.parent is not None:
            below[node.parent] |= languages
    return [frozenset(languages) for languages in below]


def _group_names(pairs: Sequence[tuple[Node, Clade]]) -> dict[Clade, str]:
    """Of several nodes with the same languages, the lowest that has a name gives it."""
    return {
        clade: languoid(node).name.replace("_", " ")
        for node, clade in pairs
        if len(clade) > 1 and not NO_GROUP_NAME.fullmatch(node.label)
    }


def split_of(clade: Clade, languages: Clade) -> Clade | None:
    """The side that lacks the first name, or None if either side has under two languages."""
    side = clade & languages
    if not 1 < len(side) < len(languages) - 1:
        return None
    return languages - side if min(languages) in side else side


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9]+", name) else "'" + name.replace("'", "''") + "'"


def read_tree(source: Location) -> Tree:
    """A tree of all its tips, as they are labelled. Its inner labels name its groups."""
    nodes = read_nodes(source)
    try:
        return Tree.of_places(nodes, tip_places(nodes))
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
