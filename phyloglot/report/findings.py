"""All that a study found, arranged for the report."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from phyloglot.analysis.phylogeny import Phylogeny
from phyloglot.analysis.trees import against_reference, recovery
from phyloglot.formats.corpus import Corpus
from phyloglot.formats.languages import Language
from phyloglot.formats.study import Study
from phyloglot.formats.trees import Tree
from phyloglot.formats.wordlists import Word, WordList
from phyloglot.report.tree_figures import Styles

Row = dict[str, Any]


@dataclass(frozen=True)
class Words:
    given: WordList
    found: WordList
    model: dict[str, Any]

    @property
    def coded(self) -> int:
        return sum(bool(word.sets) for word in self.given.words)

    @property
    def sets(self) -> dict[str, list[list[Word]]]:
        """Each concept's sets, largest first."""
        concepts = {}
        for concept, words in self.found.by_concept().items():
            names = Counter(name for word in words for name in word.sets)
            concepts[concept] = [[word for word in words if name in word.sets] for name, _ in names.most_common()]
        return concepts


@dataclass
class Findings:
    study: Study
    table: list[Language]
    reference: Tree | None
    languages: dict[str, list[str]]  # of each kind of evidence
    gaps: list[str]
    notes: list[str]
    corpus: Corpus | None = None
    classifier: dict[str, Any] | None = None
    speech_units: dict[str, str] = field(default_factory=dict)
    narration: dict[str, float] = field(default_factory=dict)  # minutes gained
    words: Words | None = None
    trees: dict[str, Phylogeny] = field(default_factory=dict)
    rooted: dict[str, Tree] = field(default_factory=dict)
    pairs: list[Row] = field(default_factory=list)
    groups: list[Row] = field(default_factory=list)

    @property
    def studied(self) -> list[str]:
        return sorted({language for own in self.languages.values() for language in own})

    @cached_property
    def styles(self) -> Styles:
        return Styles.of(self.table, self.studied)

    @cached_property
    def against_reference(self) -> tuple[list[Row], list[Row]]:
        return against_reference({name: phylogeny.tree for name, phylogeny in self.trees.items()}, self.reference)

    @cached_property
    def reference_groups(self) -> list[Row]:
        """Each group of the reference, with each tree's verdict on it."""
        if not (reference := self.reference):
            return []
        subgroups: dict[str, set[str]] = defaultdict(set)
        for language in self.table:
            subgroups[language.subgroup] |= {language.name} & reference.languages
        names = {frozenset(members): name for name, members in subgroups.items()} | reference.labels
        verdicts = [recovery(phylogeny.tree, reference) for phylogeny in self.trees.values()]
        return [
            {"name": names.get(clade, ""), "members": sorted(clade), "verdicts": [own[clade] for own in verdicts]}
            for clade in reference.clades
        ]
