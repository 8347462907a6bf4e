"""Finds languages in Glottolog's trees, where a language may be an inner node above its dialects."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from phyloglot.formats.languages import Language, name_key, words_key
from phyloglot.formats.newick_nodes import Node

GLOTTOCODE = r"[a-z\d]{4}\d{4}"
LABEL = re.compile(rf"(?P<name>.*?)\s*\[(?P<glottocode>{GLOTTOCODE})\](?:\[(?P<iso>\w+)\])?(?P<language>-l-)?")


@dataclass(frozen=True)
class Languoid:
    """Glottolog's term for a family, a language or a dialect."""

    name: str
    glottocode: str = ""
    iso: str = ""
    is_language: bool = False


def languoid(node: Node) -> Languoid:
    """From a label such as `Amis [amis1246][ami]-l-`, or from a Glottocode alone."""
    if label := LABEL.fullmatch(node.label):
        name = label["name"].replace("{", "(").replace("}", ")")  # Glottolog keeps round brackets out of Newick
        return Languoid(name, label["glottocode"], label["iso"] or "", bool(label["language"]))
    return Languoid(node.label, node.label if re.fullmatch(GLOTTOCODE, node.label) else "", is_language=node.is_tip)


def is_glottolog(nodes: Sequence[Node]) -> bool:
    coded = [bool(languoid(node).glottocode) for node in nodes if node.is_tip]
    return 2 * sum(coded) > len(coded)


class Classification:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.languoids = [languoid(node) for node in nodes]
        self._places: dict[tuple[str, str], set[int]] = defaultdict(set)
        for place, own in enumerate(self.languoids):
            keys = [("glottocode", own.glottocode), ("iso", own.iso)]
            for key in (name_key(own.name), words_key(own.name)):
                keys.append(("language" if own.is_language else "other", key))
            for kind, key in keys:
                if key:
                    self._places[kind, key].add(place)

    def find(self, language: Language) -> tuple[list[int], str]:
        """The places of the nodes that fit it best, and by what.

        Names recur round the world, so the Glottocode goes first, and a language's name before a dialect's.
        """
        names = [name_key(language.name), words_key(language.name)]
        codes = [*language.codes, language.name]
        attempts: list[tuple[str, Iterable[str], str]] = [
            ("glottocode", codes, "its Glottocode"),
            ("language", names, "its name"),
            ("iso", codes, "its ISO code"),
            ("language", language.spellings, "another spelling"),
            ("other", names, "its name"),
            ("other", language.spellings, "another spelling"),
        ]
        for kind, keys, how in attempts:
            if places := set().union(*(self._places.get((kind, key), ()) for key in keys)):
                same_iso = [place for place in sorted(places) if self.languoids[place].iso in codes]
                return same_iso or sorted(places), how
        return [], ""
