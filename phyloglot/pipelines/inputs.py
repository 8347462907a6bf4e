"""Reads all that a study names, before any long work, and gives each language one name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from phyloglot.analysis.evidence import Features, Lexicon
from phyloglot.errors import InputError
from phyloglot.formats.corpus import Corpus
from phyloglot.formats.corrections import read_corpus
from phyloglot.formats.languages import Roster, read_languages
from phyloglot.formats.models import read_description
from phyloglot.formats.sources import Source, read_sources
from phyloglot.formats.study import Study
from phyloglot.formats.trees import Tree
from phyloglot.formats.wordlists import WordList, read_wordlist
from phyloglot.pipelines.evidence import Side, chosen_group, read_feature_source, read_reference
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
    group_trees: dict[str, Features] = field(default_factory=dict)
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
            side = Side(inputs.tables[name], groups)
            inputs.group_trees |= {f"{name}: {group}": chosen_group(side, group) for group in source.trees}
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
    studied = {language for own in inputs.languages.values() for language in own}
    if not faults and (absent := sorted(set(roster.known(study.analysis.outgroup)) - studied)):
        faults.append(f"analysis.outgroup: the study has no {', '.join(absent)}")
    if study.reference_tree and not faults:
        with noting_faults():
            inputs.reference = read_reference(study.reference_tree, roster, studied)
    if faults:
        raise InputError("\n".join(faults))
    return inputs


def named_sources(source: Location, roster: Roster) -> list[Source]:
    sources = read_sources(source)
    names = roster.match(source, [recording.language for recording in sources], merge=True)
    return [replace(recording, language=names[recording.language]) for recording in sources]


def _read_words(study: Study, source: Location, roster: Roster) -> WordList:
    wordlist = read_wordlist(source, study.cognates.transcription)
    wordlist = wordlist.renamed(roster.match(source, wordlist.languages, wordlist.codes))
    counted = wordlist if study.cognates.loans else wordlist.without_loans()
    Lexicon(replace(counted, words=[replace(word, sets=("any",)) for word in counted.words])).require_overlap(source)
    return wordlist
