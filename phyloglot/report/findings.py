"""All that a study found, arranged for the report."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

from phyloglot.analysis.trees import Phylogeny, contradicted, shared_splits
from phyloglot.formats.corpus import Corpus
from phyloglot.formats.languages import Language
from phyloglot.formats.study import Study
from phyloglot.formats.trees import Clade, Tree, split_of
from phyloglot.formats.wordlists import Word, WordList

PALETTE = ("#b3441e", "#00795c", "#7a4fb0", "#a06a00", "#b02a72", "#3f6c00", "#1b4f9c", "#6b4a32")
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
    def coverage(self) -> list[Row]:
        by_language = defaultdict(list)
        for word in self.given.words:
            by_language[word.language].append(word)
        return [
            {
                "language": language,
                "words": len(words),
                "concepts": len({word.concept for word in words}),
                "coded": sum(bool(word.sets) for word in words) / len(words),
            }
            for language, words in sorted(by_language.items())
        ]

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
    notes: list[str]
    corpus: Corpus | None = None
    classifier: dict[str, Any] | None = None
    speech_units: dict[str, str] = field(default_factory=dict)
    narration: dict[str, float] = field(default_factory=dict)  # minutes gained
    words: Words | None = None
    trees: dict[str, Phylogeny] = field(default_factory=dict)
    pairs: list[Row] = field(default_factory=list)
    groups: list[Row] = field(default_factory=list)

    @property
    def studied(self) -> list[str]:
        return sorted({language for own in self.languages.values() for language in own})

    @property
    def gaps(self) -> list[str]:
        """What each file lacks. A language that only one kind of evidence has is listed once."""
        files = self.languages | ({"reference tree": list(self.reference.languages)} if self.reference else {})
        uses = Counter(language for own in files.values() for language in own)
        common = {language for language, count in uses.items() if count > 1}
        lacking = {f"{name} lacks": common - set(own) for name, own in files.items()}
        alone = {f"Only {name} has": set(own) - common for name, own in files.items() if len(files) > 1}
        return [f"{lead} {', '.join(sorted(own))}." for lead, own in (lacking | alone).items() if own]

    @property
    def subgroups(self) -> dict[str, Clade]:
        """Those with two or more of the study's languages."""
        members = defaultdict(set)
        for language in self.table:
            if language.subgroup and language.name in self.studied:
                members[language.subgroup].add(language.name)
        return {name: frozenset(own) for name, own in sorted(members.items()) if len(own) > 1}

    @property
    def subgroup_colours(self) -> dict[str, str]:
        return dict(zip(self.subgroups, cycle(PALETTE), strict=False))

    @property
    def colours(self) -> dict[str, str]:
        subgroups = self.subgroups
        return {language: colour for name, colour in self.subgroup_colours.items() for language in subgroups[name]}

    @property
    def against_reference(self) -> list[Row]:
        if not self.reference:
            return []
        counts = {name: shared_splits(phylogeny.tree, self.reference) for name, phylogeny in self.trees.items()}
        columns = {
            "languages": "languages",
            "reference_splits": "splits_b",
            "recovered": "shared_splits",
            "contradicted": "contradicted",
        }
        return [{"evidence": name} | {new: own[old] for new, old in columns.items()} for name, own in counts.items()]

    @property
    def reference_groups(self) -> list[Row]:
        """For each group of the reference and each tree: its support there, "no", "open", or None if untestable."""
        if not (reference := self.reference):
            return []
        clades = reference.clades
        names = {members & reference.languages: name for name, members in self.subgroups.items()} | reference.labels
        shared = {name: phylogeny.tree.languages & reference.languages for name, phylogeny in self.trees.items()}
        splits = {name: self.trees[name].tree.splits(languages) for name, languages in shared.items()}

        def verdict(clade: Clade, name: str) -> float | str | None:
            split, present = split_of(clade, shared[name]), clade & shared[name]
            # Without any of its sisters, a group cannot be told from the larger one that holds it.
            if not split or any(clade < other and other & shared[name] == present for other in clades):
                return None
            return splits[name].get(split, "no" if contradicted(split, splits[name], shared[name]) else "open")

        return [
            {
                "name": names.get(clade, ""),
                "members": sorted(clade),
                "verdicts": [verdict(clade, name) for name in self.trees],
            }
            for clade in clades
        ]
