"""The nodes of Newick trees, from a Newick file or from the TREES block of a NEXUS file."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate

import newick

from phyloglot.errors import InputError
from phyloglot.formats.nexus_syntax import QUOTED, is_nexus, read_commands, statements, unquoted
from phyloglot.formats.tables import read_text
from phyloglot.storage import Location

# White space, which is dropped; a branch length; or a name.
TOKEN = r":\s*(?P<length>[-+.\deE]*)|\s+|(?P<quoted>'(?:[^']|'')*'(?=\s*(?:[(),:]|\Z)))|(?P<name>[^(),:\r\n]+)"
DEEPEST, MOST_NAMES = 400, 100_000

Translation = Mapping[str, str]  # from what a tree calls a language to its name


@dataclass(frozen=True)
class Node:
    """In a list of nodes, the root is first and each node comes after its parent."""

    label: str
    parent: int | None
    is_tip: bool
    length: float | None = None


def parse_nodes(text: str) -> list[Node]:
    """Raises `ValueError` if the text is not one Newick tree, or several of different families."""
    return _joined((tree, {}) for _, tree in statements(text))


def read_nodes(source: Location) -> list[Node]:
    try:
        return _joined(_nexus_trees(source)) if is_nexus(source) else parse_nodes(read_text(source))
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None


def _nexus_trees(source: Location) -> Iterator[tuple[str, Translation]]:
    numbered: Translation = {}
    translation: Translation = {}
    for command in read_commands(source):
        if "\ufffd" in command.body and command.name in ("TAXLABELS", "TRANSLATE", "TREE", "UTREE"):
            raise command.fault("has a name that is not UTF-8. Save the file as UTF-8.")
        if command.name == "TAXLABELS":
            labels = [unquoted(word) for word in re.findall(rf"{QUOTED}|\S+", command.body)]
            numbered = {str(number): label for number, label in enumerate(labels, 1) if str(number) not in labels}
        elif command.name == "BEGIN":
            translation = numbered
        elif command.name == "TRANSLATE":
            pairs = re.findall(rf"({QUOTED}|[^\s,]+)\s+({QUOTED}|[^,]+)", command.body)
            translation = {unquoted(short): unquoted(name.strip()) for short, name in pairs}
        elif command.block == "TREES" and command.name in ("TREE", "UTREE"):
            yield re.sub(rf"\A(?:{QUOTED}|[^=])*=", "", command.body).strip(), translation


def _joined(trees: Iterable[tuple[str, Translation]]) -> list[Node]:
    """Trees that share no tip, such as Glottolog's families, hang from one root."""
    nodes = [Node("", None, is_tip=False)]
    tips: set[str] = set()
    for text, translation in trees:
        own = _nodes(text, translation, first=len(nodes))
        own_tips = {node.label for node in own if node.is_tip}
        if tips & own_tips:
            raise ValueError("holds several trees of the same languages. Keep one, such as their summary.")
        tips |= own_tips
        nodes += own
        if len(nodes) > 2 * MOST_NAMES:
            raise ValueError(f"has over {MOST_NAMES:,} names, which is the limit")
    if len(tips) < 2:
        raise ValueError("holds no Newick tree")
    return nodes


def _nodes(text: str, translation: Translation, first: int) -> list[Node]:
    """One tree, without comments, as the nodes from place `first` of a list whose root is its parent."""
    names: list[str] = []

    def set_aside(token: re.Match[str]) -> str:
        """Typed names hold spaces and apostrophes, which the parser refuses outside quotes."""
        if token["name"] or token["quoted"]:
            names.append(token["name"].strip() if token["name"] else token["quoted"][1:-1].replace("''", "'"))
            return f"n{len(names) - 1}"
        return f":{token['length']}" if token["length"] else ""

    bare = re.sub(TOKEN, set_aside, text)
    is_isolate = text.startswith("'") and len(names) == 1  # Glottolog writes it without brackets
    if not (bare.startswith("(") or is_isolate) or bare.count("(") != bare.count(")"):
        raise ValueError("is not a Newick tree: its round brackets do not enclose it in pairs")
    if max(accumulate(1 if mark == "(" else -1 for mark in re.findall("[()]", bare)), default=0) > DEEPEST:
        raise ValueError(f"its brackets are nested over {DEEPEST} deep, which is the limit")
    if len(names) > MOST_NAMES:
        raise ValueError(f"has over {MOST_NAMES:,} names, which is the limit")
    try:
        [root] = newick.loads(bare)
        parsed = list(root.walk())
        if not all(re.fullmatch(r"(n\d+)?", node.name or "") for node in parsed):
            raise ValueError("a comma is missing")
        lengths = [node.length if node._length else None for node in parsed]
    except (ValueError, AssertionError, IndexError) as error:
        raise ValueError(f"is not a Newick tree: {error}") from None
    places = {node: place for place, node in enumerate(parsed, first)}
    nodes = []
    for node, length in zip(parsed, lengths, strict=True):
        label = names[int(node.name[1:])] if node.name else ""
        if node.is_leaf and not label:
            raise ValueError("a tip has no name")
        if node.is_leaf:  # an inner number is a support
            label = translation.get(label, label)
        nodes.append(Node(label, places.get(node.ancestor, 0), node.is_leaf, length))
    return nodes
