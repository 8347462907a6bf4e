"""A whole study, from its file to its report."""

import re
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from typing import Literal, get_args

from phyloglot.analysis.evidence import Evidence, Features, Lexicon, great_circles
from phyloglot.analysis.speech import Speech
from phyloglot.analysis.trees import FEWEST_LANGUAGES, rooted
from phyloglot.cluster.fanout import fan_out
from phyloglot.cluster.session import Session
from phyloglot.errors import InputError
from phyloglot.formats.corpus import OTHER, Corpus, Recording
from phyloglot.formats.languages import Roster, name_key
from phyloglot.formats.models import SHIPPED
from phyloglot.formats.study import Study, read_study
from phyloglot.formats.tables import rows_csv
from phyloglot.formats.wordlists import WordList
from phyloglot.models.speech.folder import describe
from phyloglot.models.speech.splits import split_units
from phyloglot.models.speech.weights import pin
from phyloglot.pipelines.cognates import training as cognates
from phyloglot.pipelines.ingest import build_corpus
from phyloglot.pipelines.inputs import Inputs, read_inputs
from phyloglot.pipelines.phylogeny import analyse
from phyloglot.pipelines.speech.tagging import recover_narration
from phyloglot.pipelines.speech.training import train_classifier
from phyloglot.pipelines.speech.vectors import embed
from phyloglot.pipelines.tree_files import tree_files
from phyloglot.report.figures import draw_correlations, saved, without_font
from phyloglot.report.findings import Findings, Words
from phyloglot.report.page import render_page
from phyloglot.storage import Location, Output, StrPath, Work

Stage = Literal["ingest", "speech", "cognates", "trees", "report"]
STAGES: tuple[Stage, ...] = get_args(Stage)
RECORDED_VERSIONS = ("phyloglot", "ray", "torch", "transformers", "numpy")


@dataclass(frozen=True)
class StudyResult:
    path: str  # of the report, or of the output folder if the study stopped before it
    skipped: list[Recording] = field(default_factory=list)  # recordings that could not be read


def run(study: StrPath, output: StrPath, until: Stage = "report", address: str | None = None) -> StudyResult:
    """Runs a study. What an earlier run into `output` finished is reused."""
    if until not in STAGES:
        raise InputError(f"{until!r} is not a stage. The stages are {', '.join(STAGES)}.")
    wanted = STAGES[: STAGES.index(until) + 1]
    settings = read_study(Location.of(study))
    inputs = read_inputs(settings)
    if "speech" in inputs.languages and "speech" in wanted and not settings.speech.model:
        pin(settings.speech.encoder)  # a wrong name should not wait for hours of ingestion
    with Session(Output(output, "run"), address) as session:
        out = session.output
        out.remove("report.html", "run.json")  # they must not outlive the results that they describe
        findings = Findings(settings, list(inputs.roster.table), inputs.reference, inputs.languages, inputs.notes)
        for note in findings.gaps + findings.notes:
            session.say(note)
        evidence: dict[str, Evidence] = {}
        findings.corpus = (
            build_corpus(session, inputs.sources, out.folder / "corpus", settings.ingest)
            if inputs.sources
            else inputs.corpus
        )
        if findings.corpus and "speech" in wanted:
            # A correction may name a language too.
            names = Roster(inputs.roster.table).match(findings.corpus.folder, findings.corpus.languages, merge=True)
            findings.corpus = findings.corpus.renamed(names)
            evidence["speech"] = _speech(session, findings.corpus, findings)
        if inputs.wordlist and "cognates" in wanted:
            evidence["lexicon"] = _lexicon(session, inputs.wordlist, findings)
        if "trees" in wanted:
            _trees(session, evidence | inputs.tables, inputs, findings)
    skipped = findings.corpus.failed if findings.corpus and inputs.sources else []
    path = out.folder
    if "report" in wanted:
        record = {"versions": {name: version(name) for name in RECORDED_VERSIONS}, "study": settings.model_dump()}
        out.write_json("run.json", record)
        path = out.write("report.html", render_page(findings))
    out.remove_stale(kept=[str(model) for model in (settings.speech.model, settings.cognates.model) if model])
    return StudyResult(str(path), skipped)


def check(study: StrPath) -> list[str]:
    """Reads a study's tables without running it. Returns notes on what was read, or raises `InputError`."""
    settings = read_study(Location.of(study))
    inputs = read_inputs(settings)
    if absent := [f"{file}: no such file" for source in inputs.sources for file in source.files if not file.is_file()]:
        raise InputError("\n".join(absent))
    findings = Findings(settings, [], inputs.reference, inputs.languages, inputs.notes)
    sizes = [f"{name}: {len(own)} languages." for name, own in inputs.languages.items()]
    readings = inputs.wordlist.readings if inputs.wordlist else {}
    return (
        sizes + findings.gaps + findings.notes + [f"{name}'s letters are read {how}." for name, how in readings.items()]
    )


def _speech(session: Session, corpus: Corpus, findings: Findings) -> Speech:
    study: Study = findings.study
    model = study.speech.model or train_classifier(session, corpus, study.speech, study.seed)
    if not study.speech.model:
        session.output.copy(model, "speech/model")
    findings.classifier = describe(model)
    embedded = embed(session, corpus, model, study.speech)
    session.output.write_all({f"speech/vectors/{name}": content for name, content in embedded.files().items()})
    findings.speech_units = split_units(embedded.clips)[1]
    if unheard := [name for name in corpus.languages if name not in findings.speech_units and name_key(name) != OTHER]:
        findings.notes.append(f"Left out of the speech analysis for too little usable speech: {', '.join(unheard)}.")
        session.say(findings.notes[-1])
    if study.speech.narration and any(recording.pictures for recording in corpus.recordings):
        if findings.classifier["tags"]:
            findings.narration = recover_narration(session, corpus, model, "speech/tags")
        else:
            findings.notes.append("No narration was recovered: a model of format 1 cannot tag. Train it again.")
    return embedded.evidence


def _lexicon(session: Session, wordlist: WordList, findings: Findings) -> Lexicon:
    from phyloglot.pipelines.cognates.detection import detect

    settings, lists = findings.study.cognates, [list(wordlist.without_guesses().by_concept().values())]
    model = settings.model or SHIPPED
    if not settings.model and (lack := cognates.lack_of_judgements(lists)):
        findings.notes.append(f"The cognate sets are the shipped model's: {lack}.")
        session.say(findings.notes[-1])
    elif not settings.model:
        model = cognates.train_detector(session, lists, settings, findings.study.seed)
        session.output.copy(model, "cognates/model")
    detection = detect(wordlist, model, settings.keep_expert_sets, settings.loans)
    session.output.write_all({f"cognates/{name}": content for name, content in detection.files.items()})
    findings.words = Words(wordlist, detection.found, cognates.describe(model))
    return Lexicon(detection.found if settings.loans else detection.found.without_loans())


def _trees(session: Session, evidence: dict[str, Evidence], inputs: Inputs, findings: Findings) -> None:
    for name in [name for name, one in evidence.items() if len(one.languages) < FEWEST_LANGUAGES]:
        findings.notes.append(f"There is no {name} tree: a tree needs {FEWEST_LANGUAGES} languages.")
        del evidence[name]
    studied = {language for one in evidence.values() for language in one.languages}
    study, out, places = findings.study, session.output, great_circles(inputs.roster.places(studied))
    groups = {
        (n, group): own
        for n, one in evidence.items()
        if not isinstance(one, Features)
        for group, own in inputs.groups.items()
    }
    run = partial(fan_out, session, "Building and comparing trees")
    analysis = analyse(run, out.work, evidence, groups, places, study.analysis, study.seed, inputs.group_trees)
    findings.trees, findings.pairs, findings.groups = analysis.trees, analysis.pairs, analysis.groups
    outgroup = frozenset(inputs.roster.known(study.analysis.outgroup))
    for name, one in (evidence | inputs.group_trees).items():
        tree = analysis.trees[name].tree
        try:
            findings.rooted[name] = rooted(tree, outgroup & tree.languages or outgroup)
        except InputError as error:
            findings.rooted[name] = rooted(tree, ())
            findings.notes.append(f"The {name} tree is rooted at its midpoint. {error}")
            session.say(findings.notes[-1])
        # Drawing is the slowest part of a rerun.
        styles, folder = findings.styles, re.sub(r"[^\w -]+ ?", "-", name)
        made = (
            one.key,
            getattr(one, "characters", None),
            analysis.trees[name].to_json(),
            findings.rooted[name].newick(),
            vars(styles),
        )
        if not (work := Work.keyed(out.work, "tree-files", 1, *made)).done:
            for file, content in tree_files(analysis.trees[name], one, findings.rooted[name], styles).items():
                (work / file).write(content)
            work.finish()
        out.copy(work.folder, f"trees/{folder}")
    findings.notes += without_font(sorted(studied))
    distances, subgroups = findings.against_reference
    tables = {"pairs": analysis.pairs, "groups": analysis.groups, "reference": distances, "subgroups": subgroups}
    out.write_all({f"comparison/{name}.csv": rows_csv(rows) for name, rows in tables.items() if rows})
    for name in evidence:
        if drawn := [row for row in analysis.groups if row["evidence"] == name and "mean" in row]:
            out.write_all(saved({f"comparison/{name}": draw_correlations(drawn)}))
