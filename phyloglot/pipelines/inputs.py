"""Reads all that a study names, before any long work, and gives each language one name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from phyloglot.analysis.evidence import Features, Lexicon
from phyloglot.analysis.trees import FEWEST_LANGUAGES
from phyloglot.errors import InputError
from phyloglot.formats.corpus import Corpus
from phyloglot.formats.corrections import read_corpus
from phyloglot.formats.features import read_features, read_groups
from phyloglot.formats.languages import Roster, read_languages
from phyloglot.formats.models import read_description
from phyloglot.formats.sources import Source, read_sources
from phyloglot.formats.study import FeatureSource, Study
from phyloglot.formats.trees import Tree, read_tree
from phyloglot.formats.wordlists import WordList, read_wordlist
from phyloglot.storage import Location

ALL_FEATURES = "all features"


@dataclass
class Inputs:
    roster: Roster = field(default_factory=Roster)
    sources: list[Source] = field(default_factory=list)
    corpus: Corpus | None = None
    wordlist: WordList | None = None
    tables: dict[str, Features] = field(default_factory=dict)
    groups: dict[str, Features] = field(default_factory=dict)
    reference: Tree | None = None

    @property
    def languages(self) -> dict[str, list[str]]:
        """The languages of each kind of evidence."""
        spoken = self.corpus.languages if self.corpus else sorted({source.language for source in self.sources})
        found = {"speech": spoken, "lexicon": self.wordlist.languages if self.wordlist else []}
        return {name: own for name, own in found.items() if own} | {n: t.languages for n, t in self.tables.items()}

    @property
    def notes(self) -> list[str]:
        return self.roster.notes + (self.wordlist.notes if self.wordlist else [])


def read_inputs(study: Study) -> Inputs:
    """Raises one error that lists a fault for each file that has any."""
    inputs, faults = Inputs(), []

    @contextmanager
    def noting_faults() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            faults.append(str(error))

    with noting_faults():
        inputs.roster = Roster(read_languages(study.languages) if study.languages else ())
    roster = inputs.roster
    # Tables come first: where no languages table names a language, theirs is the likeliest to be its proper spelling.
    for name, source in study.features.items():
        with noting_faults():
            inputs.tables[name], groups = read_feature_source(source, roster)
            inputs.groups |= {name: inputs.tables[name]} | {f"{name}: {group}": own for group, own in groups.items()}
    if len(inputs.tables) > 1:
        inputs.groups = {ALL_FEATURES: Features.joined(list(inputs.tables.values()))} | inputs.groups
    if study.wordlist:
        with noting_faults():
            inputs.wordlist = _read_words(study, study.wordlist, roster)
    with noting_faults():
        if study.recordings:
            inputs.sources = named_sources(study.recordings, roster)
        elif study.corpus:
            corpus = read_corpus(study.corpus)
            inputs.corpus = corpus.renamed(roster.match(study.corpus, corpus.languages, merge=True))
        if len(spoken := inputs.languages.get("speech", [])) == 1:
            raise InputError(f"{study.recordings or study.corpus}: a study needs two languages, not only {spoken[0]}")
    for kind, model in (("speech", study.speech.model), ("cognates", study.cognates.model)):
        if model:
            with noting_faults():
                read_description(model, kind)
    if study.reference_tree and not faults:
        with noting_faults():
            inputs.reference = _read_reference(study.reference_tree, inputs)
    if faults:
        raise InputError("\n".join(faults))
    return inputs


def named_sources(source: Location, roster: Roster) -> list[Source]:
    sources = read_sources(source)
    names = roster.match(source, [recording.language for recording in sources], merge=True)
    return [replace(recording, language=names[recording.language]) for recording in sources]


def read_feature_source(source: FeatureSource, roster: Roster) -> tuple[Features, dict[str, Features]]:
    """A table and its groups."""
    table = read_features(source.table, [name for lang in roster.table for name in (lang.name, *lang.spellings)])
    if len(table.languages) < FEWEST_LANGUAGES:
        raise InputError(
            f"{source.table}: a tree needs {FEWEST_LANGUAGES} languages, not only {', '.join(table.languages)}"
        )
    features = Features.of(table, roster.match(source.table, table.languages))
    features.require_overlap(source.table)
    groups, notes = read_groups(source.groups, table.features) if source.groups else ({}, [])
    roster.notes += table.notes + notes
    return features, {name: features.group(members) for name, members in groups.items()}


def _read_words(study: Study, source: Location, roster: Roster) -> WordList:
    wordlist = read_wordlist(source, study.cognates.transcription)
    wordlist = wordlist.renamed(roster.match(source, wordlist.languages, wordlist.codes))
    counted = wordlist if study.cognates.loans else wordlist.without_loans()
    Lexicon(replace(counted, words=[replace(word, sets=("any",)) for word in counted.words])).require_overlap(source)
    return wordlist


def _read_reference(source: Location, inputs: Inputs) -> Tree:
    tree = read_tree(source)
    names = inputs.roster.match(source, sorted(tree.languages))
    studied = {language for own in inputs.languages.values() for language in own}
    kept = {tip: language for tip, language in names.items() if language in studied}
    if len(kept) < min(FEWEST_LANGUAGES, len(studied)):
        raise InputError(
            f"{source}: only {len(kept)} of its languages are in the study. It has names such as {min(names)!r}."
        )
    return tree.renamed(kept)
