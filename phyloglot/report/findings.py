"""All that a study found, arranged for the report."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from phyloglot.analysis.phylogeny import Phylogeny
from phyloglot.analysis.trees import against_reference, recovery
from phyloglot.formats.corpus import Corpus, Window
from phyloglot.formats.languages import Language
from phyloglot.formats.relations import Families, outcome
from phyloglot.formats.study import Study
from phyloglot.formats.tables import read_table
from phyloglot.formats.trees import Clade, Tree
from phyloglot.formats.wordlists import Word, WordList
from phyloglot.report.tree_figures import Styles
from phyloglot.storage import Location

Row = dict[str, Any]
MOST_RELATIONS = 66  # pairs of languages in a table: those of 12


def few_relations(table: Location) -> list[dict[str, str]]:
    """The rows of `relations.csv`, unless they are too many to show."""
    if table.read().count(b"\n") > MOST_RELATIONS + 1:
        return []
    read = read_table(table, {"p": ["p"]}, may_be_empty=True)
    return [dict(zip(read.header, cells, strict=True)) for _, cells in read.rows]


@dataclass(frozen=True)
class Words:
    given: WordList
    fixed: WordList  # with only the sets that the model had to leave as they were
    found: WordList
    model: dict[str, Any]
    families: Families
    relations: list[dict[str, str]] = field(default_factory=list)
    checked: set[str] = field(default_factory=set)  # ids of the words that a person judged in `wordlist.tsv`
    loans_left_out: int = 0
    overlap: float = 0.0  # the share of the longer words that the model was trained on

    @cached_property
    def judged(self) -> set[str]:
        """The ids of the words whose sets are a person's."""
        return {word.id for word in self.fixed.words if word.sets and not word.guessed}

    @property
    def by_model(self) -> int:
        return len(self.given.words) - len(self.judged)

    @property
    def placed_earlier(self) -> int:
        """The words whose sets a model gave in an earlier run, and that came with the list."""
        return sum(bool(word.sets) and word.guessed for word in self.fixed.words)

    @property
    def checked_concepts(self) -> int:
        return len({word.concept for word in self.fixed.words if word.id in self.checked and word.id in self.judged})

    @property
    def unused_judgements(self) -> int:
        """The words that a person has coded, and that the model placed all the same."""
        return sum(bool(word.sets) and not word.guessed and word.id not in self.judged for word in self.given.words)

    @property
    def outcome(self) -> str:
        return outcome(self.families, self.given.languages)

    @cached_property
    def rows(self) -> list[tuple[str, str, list[Word]]]:
        """Each set's concept, name and words. A concept's largest come first."""
        sets = defaultdict(list)
        for word in sorted(self.found.words, key=lambda word: (word.language, word.form)):
            for name in word.sets:
                sets[word.concept, name].append(word)
        ordered = sorted(sets, key=lambda key: (key[0].casefold(), key[0], -len(sets[key]), key[1]))
        return [(*key, sets[key]) for key in ordered]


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
    speech_axes: int = 0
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

    @property
    def with_au(self) -> list[str]:
        """The trees whose dendrograms have values from the multiscale bootstrap."""
        values = {name: phylogeny.dendrograms["average"].values.values() for name, phylogeny in self.trees.items()}
        return [name for name, own in values.items() if any("au" in group for group in own)]

    @property
    def resampled_units(self) -> list[str]:
        """What the bootstrap drew, for the trees that have a split to support."""
        units = (
            f"{own.unit}s" if own.unit else "speakers and their windows"
            for own in self.trees.values()
            if own.tree.support
        )
        return list(dict.fromkeys(units))

    @property
    def newscast_windows(self) -> list[Window]:
        """Those that were kept without a correction."""
        if not self.corpus:
            return []
        newscasts = {recording.recording for recording in self.corpus.recordings if recording.pictures}
        return [w for w in self.corpus.windows if w.recording in newscasts and w.anchor and not w.corrected]

    @cached_property
    def group_names(self) -> dict[Clade, str]:
        """From the languages table's subgroups, and from the reference's inner labels."""
        subgroups, studied = defaultdict(set), set(self.studied)
        for language in self.table:
            if language.subgroup and language.name in studied:
                subgroups[language.subgroup].add(language.name)
        labels = self.reference.labels if self.reference else {}
        return {frozenset(members): name for name, members in subgroups.items()} | labels

    @cached_property
    def reference_groups(self) -> list[Row]:
        """Each group of the reference, with each tree's verdict on it."""
        if not (reference := self.reference):
            return []
        verdicts = [recovery(phylogeny.tree, reference) for phylogeny in self.trees.values()]
        return [
            {
                "name": self.group_names.get(clade, ""),
                "members": sorted(clade),
                "verdicts": [own[clade] for own in verdicts],
            }
            for clade in reference.clades
        ]
