"""A whole study, from its file to its report."""

import re
from dataclasses import replace
from functools import partial
from typing import Literal, get_args

from phyloglot.analysis.evidence import Evidence, Features, Lexicon, great_circles
from phyloglot.analysis.speech import Speech
from phyloglot.analysis.trees import FEWEST_LANGUAGES
from phyloglot.cluster.fanout import fan_out
from phyloglot.cluster.progress import if_slow
from phyloglot.cluster.session import Session
from phyloglot.errors import InputError
from phyloglot.formats.corpus import OTHER, Corpus
from phyloglot.formats.corrections import correction_files
from phyloglot.formats.languages import Roster, name_key
from phyloglot.formats.models import SHIPPED
from phyloglot.formats.results import Results
from phyloglot.formats.set_corrections import Corrections
from phyloglot.formats.sets_folder import checked_in, list_file
from phyloglot.formats.study import Study
from phyloglot.formats.wordlists import WordList
from phyloglot.models.cognates.arrays import concepts_of
from phyloglot.models.speech.folder import describe
from phyloglot.models.speech.splits import split_units
from phyloglot.pipelines.cognates import training as cognates
from phyloglot.pipelines.cognates.judgements import lack_of_judgements
from phyloglot.pipelines.ingest import build_corpus
from phyloglot.pipelines.inputs import SETS_FOLDER, Inputs, read_inputs
from phyloglot.pipelines.phylogeny import analyse
from phyloglot.pipelines.speech.tagging import recover_narration
from phyloglot.pipelines.speech.training import foresee, train_classifier
from phyloglot.pipelines.speech.vectors import embed
from phyloglot.pipelines.tree_files import comparison_tables, tree_files
from phyloglot.report.figures import draw_correlations, saved, without_font
from phyloglot.report.findings import Findings, Words, few_relations
from phyloglot.report.page import render_page
from phyloglot.storage import Location, Output, StrPath, Work, recorded

Stage = Literal["ingest", "speech", "cognates", "trees", "report"]
STAGES: tuple[Stage, ...] = get_args(Stage)


def run(study: StrPath, output: StrPath, until: Stage = "report", address: str | None = None) -> Results:
    """Runs a study. What an earlier run into `output` finished is reused."""
    if until not in STAGES:
        raise InputError(f"{until!r} is not a stage. The stages are {', '.join(STAGES)}.")
    wanted, inputs = STAGES[: STAGES.index(until) + 1], read_inputs(Location.of(study), Output(output, "run"))
    settings = inputs.study
    read = [study, *settings.files, *correction_files(Location.of(output) / "corpus")]
    read += inputs.corrections.read_in(Location.of(output) / SETS_FOLDER)
    if settings.wordlist:
        read.append(list_file(settings.wordlist))
    record = {"study": settings.model_dump(), "until": until}
    with (
        recorded(output, "run", record, read) as out,
        Session(out, address, settings.cluster) as session,
        out.all_at_once(),
    ):
        if "speech" in inputs.languages and "speech" in wanted:
            foresee(session, settings.speech)
        findings = Findings(
            settings, list(inputs.roster.table), inputs.reference, inputs.languages, inputs.gaps, out.notes
        )
        for gap in findings.gaps:
            session.say(gap)
        out.note(*inputs.notes)
        evidence: dict[str, Evidence] = {}
        findings.corpus = _corpus(session, inputs) if inputs.sources else inputs.corpus
        if findings.corpus and "speech" in wanted:
            evidence["speech"] = _speech(session, findings.corpus, findings)
        if inputs.wordlist and "cognates" in wanted:
            evidence["lexicon"] = _lexicon(session, inputs.wordlist, inputs.corrections, findings)
        if "trees" in wanted:
            _trees(session, evidence | inputs.tables, inputs, findings)
        path = str(out.write("report.html", render_page(findings)) if "report" in wanted else out.folder)
    return Results(
        out.folder, path, path, out.notes, findings.corpus.failed if findings.corpus and inputs.sources else []
    )


def _corpus(session: Session, inputs: Inputs) -> Corpus:
    with Output(session.output.folder / "corpus", "ingest") as output:
        corpus = build_corpus(session, inputs.sources, output, inputs.study.ingest)
    # A correction may name a language too.
    return corpus.renamed(Roster(inputs.roster.table).match(corpus.folder, corpus.languages, merge=True))


def _speech(session: Session, corpus: Corpus, findings: Findings) -> Speech:
    study: Study = findings.study
    model = study.speech.model or train_classifier(session, corpus, study.speech, study.seed)
    if not study.speech.model:
        session.output.copy(model, "speech/model")
    findings.classifier = describe(model)
    embedded = embed(session, corpus, model, study.speech)
    session.output.write_all(embedded.files(), "speech/vectors")
    findings.speech_axes = embedded.evidence.medoids.shape[1]
    findings.speech_units = split_units(embedded.clips)[1]
    if unheard := [name for name in corpus.languages if name not in findings.speech_units and name_key(name) != OTHER]:
        session.output.note(f"Left out of the speech analysis for too little usable speech: {', '.join(unheard)}.")
    if study.speech.narration and any(recording.pictures for recording in corpus.recordings):
        findings.narration = recover_narration(session, corpus, model, "speech/tags")
    return embedded.evidence


def _lexicon(session: Session, wordlist: WordList, corrections: Corrections, findings: Findings) -> Lexicon:
    from phyloglot.pipelines.cognates.detection import Detection, with_kept_sets

    settings, lists = findings.study.cognates, [concepts_of(wordlist.without_guesses())]
    model = settings.model or SHIPPED
    if not settings.model and (lack := lack_of_judgements(lists)):
        session.output.note(f"The cognate model is the shipped one: {lack}.")
    elif not settings.model:
        model = cognates.train_detector(session, lists, settings, findings.study.seed)
        session.output.copy(model, "cognates/model")
    words = list(map(vars, wordlist.words))
    made = [(model / name).digest() for name in model.files() if "/" not in name and not name.startswith("run-")]
    kept = {word: vars(own) for word, own in corrections.kept.items()}
    inputs = words, kept, wordlist.codes, wordlist.readings, made, settings.keep_expert_sets, settings.loans
    if not (work := Work.keyed(session.output.work, "cognate-sets", 3, *inputs)).done:
        detection = Detection(wordlist, model, settings.keep_expert_sets, if_slow("Finding cognates"), corrections)
        result = {"sets": [word.sets for word in detection.found.words], "families": detection.relations.families}
        work.write_all(detection.files(settings.loans), result | {"overlap": detection.overlap})
    corrections.hand_over(session.output, SETS_FOLDER)
    session.output.copy(work.folder, SETS_FOLDER)
    sets = zip(wordlist.words, work.result["sets"], strict=True)
    found = replace(wordlist, words=[replace(word, sets=tuple(own)) for word, own in sets])
    counted = found if settings.loans else found.without_loans()
    checked_before = checked_in(findings.study.wordlist) if findings.study.wordlist else set()
    findings.words = Words(
        given=wordlist,
        fixed=with_kept_sets(wordlist, settings.keep_expert_sets, corrections),
        found=found,
        model=cognates.describe(model) | {"trained_here": model not in (SHIPPED, settings.model)},
        families=work.result["families"],
        relations=few_relations(work / "relations.csv"),
        checked=corrections.judged | checked_before,
        overlap=work.result["overlap"],
        loans_left_out=len(found.words) - len(counted.words),
    )
    return Lexicon(counted)


def _trees(session: Session, evidence: dict[str, Evidence], inputs: Inputs, findings: Findings) -> None:
    for name in [name for name, one in evidence.items() if len(one.languages) < FEWEST_LANGUAGES]:
        session.output.note(f"There is no {name} tree: a tree needs {FEWEST_LANGUAGES} languages.")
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
        phylogeny = analysis.trees[name]
        out.note(*(f"The {name} tree: {note}" for note in phylogeny.notes))
        try:
            findings.rooted[name] = phylogeny.rooted(outgroup & set(one.languages) or outgroup)
        except InputError as error:
            findings.rooted[name] = phylogeny.rooted(())
            session.output.note(f"The {name} tree is rooted at its midpoint. {error}")
        # Drawing is the slowest part of a rerun.
        styles, folder = findings.styles, re.sub(r"[^\w -]+ ?", "-", name)
        made = (
            one.key,
            getattr(one, "characters", None),
            analysis.trees[name].to_json(),
            findings.rooted[name].newick(),
            vars(styles),
        )
        if not (work := Work.keyed(out.work, "tree-files", 2, *made)).done:
            work.write_all(tree_files(analysis.trees[name], one, findings.rooted[name], styles))
        out.copy(work.folder, f"trees/{folder}")
    out.note(*without_font(sorted(studied)))
    out.write_all(comparison_tables(analysis.pairs, analysis.groups, *findings.against_reference), "comparison")
    for name in evidence:
        if drawn := [row for row in analysis.groups if row["evidence"] == name and "mean" in row]:
            out.write_all(saved({f"comparison/{name}": draw_correlations(drawn)}))
