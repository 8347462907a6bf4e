"""Reads all that a study names, before any long work, and gives each language one name."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from phyloglot.analysis.evidence import Features, Lexicon
from phyloglot.errors import InputError, all_faults, noting
from phyloglot.formats.corpus import Corpus
from phyloglot.formats.corrections import read_corpus
from phyloglot.formats.languages import Roster, hint, read_languages
from phyloglot.formats.models import read_description
from phyloglot.formats.set_corrections import Corrections, corrected
from phyloglot.formats.sets_folder import read_list
from phyloglot.formats.sources import Source, named_sources
from phyloglot.formats.study import Study
from phyloglot.formats.study_file import read_study
from phyloglot.formats.trees import Tree
from phyloglot.formats.wordlists import WordList
from phyloglot.pipelines.cognates.judgements import lack_of_judgements
from phyloglot.pipelines.evidence import Side, chosen_group, read_feature_source
from phyloglot.pipelines.reference import read_reference
from phyloglot.storage import Location, Output

ALL_FEATURES = "all features"
SETS_FOLDER = "cognates"  # within a study's results


@dataclass
class Inputs:
    study: Study
    roster: Roster = field(default_factory=Roster)
    sources: list[Source] = field(default_factory=list)
    corpus: Corpus | None = None
    wordlist: WordList | None = None
    corrections: Corrections = field(default_factory=Corrections)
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
    def gaps(self) -> list[str]:
        """What each file lacks. A language that only one kind of evidence has is listed once, with its likely twin."""
        files = self.languages | ({"reference tree": list(self.reference.languages)} if self.reference else {})
        uses = Counter(language for own in files.values() for language in own)
        common = {language for language, count in uses.items() if count > 1}
        lines = [
            f"{name} lacks {', '.join(lack)}."
            if len(lack) <= len(own)
            else f"{name} has only {', '.join(sorted(own))}."
            for name, own in files.items()
            if (lack := sorted(common - set(own)))
        ]
        for name, own in files.items() if len(files) > 1 else []:
            others = sorted(set(uses) - set(own))
            if alone := [language + hint(language, others) for language in sorted(set(own) - common)]:
                lines.append(f"Only {name} has {', '.join(alone)}.")
        return lines

    @property
    def notes(self) -> list[str]:
        return self.study.unused + self.roster.notes + (self.wordlist.notes if self.wordlist else [])


def read_inputs(source: Location, output: Output | None = None) -> Inputs:
    """Raises one error that lists every fault of the study file and of the tables that it names.

    The word list gets the corrections that were made in `output`.
    """
    with all_faults() as faults:
        return gather_inputs(source, faults, output)


def gather_inputs(file: Location, faults: list[str], output: Output | None = None) -> Inputs:
    """All that can be read. What cannot joins the `faults`."""
    inputs = Inputs(study := read_study(file, faults=faults))
    settings_faults = len(faults)
    with noting(faults):
        inputs.roster = Roster(read_languages(study.languages) if study.languages else ())
    roster = inputs.roster
    # Tables come first: where no languages table names a language, theirs is the likeliest to be its proper spelling.
    for name, source in study.features.items():
        with noting(faults):
            inputs.tables[name], groups = read_feature_source(source, roster)
            inputs.groups |= {name: inputs.tables[name]} | {f"{name}: {group}": own for group, own in groups.items()}
            side = Side(inputs.tables[name], groups)
            inputs.group_trees |= {f"{name}: {group}": chosen_group(side, group) for group in source.trees}
    if len(inputs.tables) > 1:
        inputs.groups = {ALL_FEATURES: Features.joined(list(inputs.tables.values()))} | inputs.groups
    if study.wordlist:
        with noting(faults):
            inputs.wordlist, inputs.corrections = _read_words(study, study.wordlist, roster, output)
    with noting(faults):
        if study.recordings:
            inputs.sources = named_sources(study.recordings, roster)
        elif study.corpus:
            corpus = read_corpus(study.corpus)
            inputs.corpus = corpus.renamed(roster.match(study.corpus, corpus.languages, merge=True, stored=True))
        if len(spoken := inputs.languages.get("speech", [])) == 1:
            raise InputError(f"{study.recordings or study.corpus}: a study needs two languages, not only {spoken[0]}")
    for kind, model in (("speech", study.speech.model), ("cognates", study.cognates.model)):
        if model:
            with noting(faults):
                read_description(model, kind)
    # While a file is faulty or missing, its languages are unknown.
    unknown = len(faults) > settings_faults or any(re.search("not exist|is not a setting", own) for own in faults)
    studied = set() if unknown else {language for own in inputs.languages.values() for language in own}
    if studied and (absent := sorted(set(roster.known(study.analysis.outgroup)) - studied)):
        names = ", ".join(name + hint(name, sorted(studied)) for name in absent)
        faults.append(f"{file}: analysis.outgroup: the study has no {names}")
    if study.reference_tree:
        with noting(faults):
            inputs.reference = read_reference(study.reference_tree, roster, studied)
    return inputs


def _read_words(study: Study, source: Location, roster: Roster, output: Output | None) -> tuple[WordList, Corrections]:
    settings, corrections = study.cognates, Corrections()
    wordlist = read_list(source, settings.transcription, settings.coding)
    wordlist = wordlist.renamed(roster.match(source, wordlist.languages, wordlist.codes))
    if output:
        wordlist, corrections = corrected(wordlist, source, output, SETS_FOLDER, settings.transcription)
    counted = wordlist if settings.loans else wordlist.without_loans()
    Lexicon(replace(counted, words=[replace(word, sets=("any",)) for word in counted.words])).require_overlap(source)
    asked = settings.asked_for("arch", "published", "search")  # which the shipped model would not honour
    if asked and (lack := lack_of_judgements([list(wordlist.without_guesses().by_concept().values())])):
        names = ", ".join(f"cognates.{name}" for name in asked)
        raise InputError(f"{source}: {lack}. Remove {names} from the study to use the shipped model.")
    return wordlist, corrections
