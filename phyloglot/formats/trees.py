"""Trees as sets of splits, and Newick."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

import newick

from phyloglot.errors import InputError
from phyloglot.formats.languages import name_key
from phyloglot.formats.tables import read_text
from phyloglot.storage import Location

Clade = frozenset[str]
NEWICK_SUFFIXES = (".nwk", ".newick", ".tre", ".tree", ".treefile")
# A comment or white space, which are dropped; a branch length; or a name.
NEWICK_TOKEN = (
    r"\[[^\]]*\]|:\s*(?P<length>[-+.\deE]*)|\s+|(?P<quoted>'(?:[^']|'')*'(?=\s*[(),:;\[]))|(?P<name>[^(),:;\[\r\n]+)"
)
DEEPEST, MOST_NAMES = 400, 100_000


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
        names: list[str] = []

        def set_aside(token: re.Match[str]) -> str:
            """Typed names hold spaces and apostrophes, which the parser refuses outside quotes."""
            if token["name"] or token["quoted"]:
                names.append(token["name"].strip() if token["name"] else token["quoted"][1:-1].replace("''", "'"))
                return f"n{len(names) - 1}"
            return f":{token['length']}" if token["length"] else ""

        bare = re.sub(NEWICK_TOKEN, set_aside, text.strip())
        if not bare.startswith("(") or bare.count("(") != bare.count(")"):
            raise ValueError("is not a Newick tree: its round brackets do not enclose it in pairs")
        if max(accumulate(1 if mark == "(" else -1 for mark in re.findall("[()]", bare))) > DEEPEST:
            raise ValueError(f"its brackets are nested over {DEEPEST} deep, which is the limit")
        if len(names) > MOST_NAMES:
            raise ValueError(f"has over {MOST_NAMES:,} names, which is the limit")
        try:
            roots = newick.loads(bare)
            nodes = [node for root in roots for node in root.walk()]
            if not all(re.fullmatch(r"(n\d+)?", node.name or "") for node in nodes):
                raise ValueError("a comma is missing")
            lengths = [node._length and node.length for node in nodes]
        except (ValueError, AssertionError, IndexError) as error:
            raise ValueError(f"is not a Newick tree: {error}") from None
        if len(roots) != 1:
            raise ValueError(f"holds {len(roots)} trees. Keep one.")
        named = {node: names[int(node.name[1:])] if node.name else "" for node in nodes}
        tips = Counter(name_key(named[node]) for node in nodes if node.is_leaf)
        if twice := [repr(key) for key, count in tips.items() if count > 1 and key]:
            raise ValueError(f"{', '.join(twice)} appears twice. Keep one, or rename one.")
        if "" in tips:
            raise ValueError("a tip has no name")
        clades: dict[newick.Node, Clade] = {}
        for node in reversed(nodes):
            clades[node] = frozenset().union(*map(clades.__getitem__, node.descendants)) or frozenset([named[node]])
        inner = {clades[node]: named[node] for node in nodes if len(clades[node]) > 1 and named[node]}
        return Tree(
            clades[roots[0]],
            {clades[node]: length for node, length in zip(nodes, lengths, strict=True)},
            {clade: float(label) for clade, label in inner.items() if re.fullmatch(r"\d+\.?\d*(e-\d+)?", label)},
            {clade: label.replace("_", " ") for clade, label in inner.items() if re.search(r"[^\d./e-]", label)},
        )


def split_of(clade: Clade, languages: Clade) -> Clade | None:
    """The side that lacks the first name, or None if either side has under two languages."""
    side = clade & languages
    if not 1 < len(side) < len(languages) - 1:
        return None
    return languages - side if min(languages) in side else side


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9]+", name) else "'" + name.replace("'", "''") + "'"


def read_tree(source: Location) -> Tree:
    """Reads a reference tree. Its inner labels name its groups."""
    try:
        tree = Tree.from_newick(read_text(source))
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
    return Tree(tree.languages, dict.fromkeys(tree.lengths), labels=tree.labels)
