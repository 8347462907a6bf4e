"""Trees as sets of splits, and Newick."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import newick

from phyloglot.errors import InputError
from phyloglot.formats.languages import name_key
from phyloglot.formats.tables import read_text
from phyloglot.storage import Location

Clade = frozenset[str]
NEWICK_SUFFIXES = (".nwk", ".newick", ".tre", ".tree", ".treefile")
# A comment, a branch length or white space, all of which are dropped; or a name.
NEWICK_TOKEN = r"\[[^\]]*\]|:\s*[-+.\deE]*|\s+|(?P<quoted>'(?:[^']|'')*'(?=\s*[(),:;\[]))|(?P<name>[^(),:;\[\r\n]+)"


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
        below = self.children()

        def text(clade: Clade) -> str:
            inner = (
                f"({','.join(map(text, below[clade]))})"
                if below[clade]
                else (names[min(clade)] if names else _quoted(min(clade)))
            )
            support = f"{self.support[clade]:.6g}" if clade in self.support else ""
            length = self.lengths.get(clade)
            return inner + support + ("" if length is None else f":{length:.10g}")

        return text(self.languages) + ";\n"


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
    text = read_text(source).strip()
    names: list[str] = []

    def set_aside(token: re.Match[str]) -> str:
        """Typed names hold spaces and apostrophes, which the parser refuses outside quotes."""
        if token["name"]:
            names.append(token["name"].strip())
        elif token["quoted"]:
            names.append(token["quoted"][1:-1].replace("''", "'"))
        return f"n{len(names) - 1}" if token["name"] or token["quoted"] else ""

    bare = re.sub(NEWICK_TOKEN, set_aside, text)
    if not bare.startswith("(") or bare.count("(") != bare.count(")"):
        raise InputError(f"{source}: is not a Newick tree: its round brackets do not enclose it in pairs")
    try:
        roots = newick.loads(bare)
        if not all(re.fullmatch(r"(n\d+)?", node.name or "") for root in roots for node in root.walk()):
            raise ValueError("a comma is missing")
    except (ValueError, AssertionError, IndexError) as error:
        raise InputError(f"{source}: is not a Newick tree: {error}") from None
    if len(roots) != 1:
        raise InputError(f"{source}: holds {len(roots)} trees, not one")

    def name(node: newick.Node) -> str:
        return names[int(node.name[1:])] if node.name else ""

    tips = [name(tip) for tip in roots[0].get_leaves()]
    if faulty := [key for key, count in Counter(map(name_key, tips)).items() if count > 1 or not key]:
        raise InputError(f"{source}: " + (f"{faulty[0]!r} appears twice" if faulty[0] else "a tip has no name"))
    nodes = {frozenset(map(name, node.get_leaves())): node for node in roots[0].walk()}
    labels = {
        clade: name(node).replace("_", " ")
        for clade, node in nodes.items()
        if len(clade) > 1 and re.search(r"[^\d./e-]", name(node))
    }
    return Tree(frozenset(tips), dict.fromkeys(nodes), labels=labels)
