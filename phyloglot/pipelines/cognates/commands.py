"""The cognate stages as single commands."""

from typing import Any

from phyloglot.cluster.progress import if_slow
from phyloglot.errors import InputError
from phyloglot.formats.models import SHIPPED
from phyloglot.formats.relations import outcome
from phyloglot.formats.results import Results, TableSource, as_file
from phyloglot.formats.set_corrections import corrected
from phyloglot.formats.sets_folder import list_file, read_list
from phyloglot.formats.study import DETECTING, Architecture, ClusterSettings, CognateSettings
from phyloglot.formats.study_file import read_study, validated
from phyloglot.formats.wordlists import WordList, chosen_concepts
from phyloglot.models.cognates.arrays import concepts_of
from phyloglot.models.cognates.detector import read_detector
from phyloglot.pipelines.cognates.detection import Detection, evaluate, overlap_note
from phyloglot.pipelines.cognates.judgements import lack_of_judgements
from phyloglot.storage import Location, Output, StrPath, recorded, to_json


def cognates_train(
    wordlists: TableSource | list[TableSource],
    output: StrPath,
    arch: Architecture | None = None,
    trials: int | None = 0,
    transcription: StrPath | None = None,
    seed: int | None = None,
    address: str | None = None,
    concepts: StrPath | None = None,
    study: StrPath | None = None,
    *,
    cpus: int | None = None,
    **settings: Any,
) -> Results:
    """Trains a cognate detector, after searching `trials` designs if there are any.

    `settings` are those of a study's `cognates` for reading and training. They and the `seed` go before any in the
    `study` file. Only the judgements for `concepts` are used, if it names a table of them.
    """
    from phyloglot.cluster.session import Session
    from phyloglot.pipelines.cognates.training import train_detector

    if unused := [name for name in DETECTING if settings.get(name) is not None]:
        raise InputError(f"Training has no use for {', '.join(unused)}. Give that to `cognates_detect`, or in a study.")
    given = {"arch": arch, "trials": trials, "transcription": transcription} | settings
    filed = read_study(Location.of(study), needs_evidence=False) if study else None
    base = {"pretrained": False}
    if filed:
        base |= filed.cognates.model_dump(exclude_unset=True, exclude=set(DETECTING))
    if seed is None:
        seed = filed.seed if filed else 0
    chosen = validated(CognateSettings, base | {name: value for name, value in given.items() if value is not None})
    stated = validated(ClusterSettings, {"cpus": cpus or (filed and filed.cluster.cpus)})
    sources = [as_file(own, output) for own in (wordlists if isinstance(wordlists, list | tuple) else [wordlists])]
    lists = [read_list(source, chosen.transcription, chosen.coding) for source in sources]
    notes = [note for wordlist in lists for note in wordlist.notes]
    if concepts:
        lists = list(map(WordList.coded_only_in, lists, chosen_concepts(Location.of(concepts), lists), strict=True))
    grouped = [concepts_of(wordlist.without_guesses()) for wordlist in lists]
    if lack := lack_of_judgements(grouped):
        raise InputError(f"{', '.join(map(str, sources))}: {lack}. `phyloglot cognates detect` needs no training.")
    used = chosen.model_dump(exclude=set(DETECTING))
    record = {"wordlists": sources, "concepts": concepts, "settings": used, "seed": seed}
    inputs = [*map(list_file, sources), concepts, chosen.profiles]
    with recorded(output, "cognates-train", record, inputs) as out, Session(out, address, stated) as session:
        out.note(*notes)
        out.copy(model := train_detector(session, grouped, chosen, seed))
        scores = (model / "metrics.json").read_json()
        out.note(*overlap_note(scores["overlap"]))
    return Results.of(out, _summary(scores))


def cognates_tune(
    wordlists: TableSource | list[TableSource], output: StrPath, trials: int | None = None, **options: Any
) -> Results:
    """Searches for the best network with Ray Tune, and trains it. `options` are those of `cognates_train`."""
    return cognates_train(wordlists, output, trials=trials, **options)


def _summary(scores: dict[str, Any]) -> str:
    return (
        f"Accuracy {scores['accuracy']:.1%} on {scores['n']} pairs in {scores['concepts']} concepts\n"
        f"Cognate F {scores['labels']['cognate']['f1']:.3f}, B-Cubed F {scores['b_cubed']['f']:.3f}"
    )


def cognates_evaluate(
    wordlist: TableSource,
    output: StrPath,
    model: StrPath | None = None,
    concepts: StrPath | None = None,
    transcription: StrPath | None = None,
    coding: str | None = None,
) -> Results:
    """Scores a model, by default the shipped one, against a list's judgements, which it is not shown."""
    source, folder = as_file(wordlist, output), Location.of(model or SHIPPED)
    settings = validated(CognateSettings, {"transcription": transcription, "coding": coding})
    given = read_list(source, settings.transcription, settings.coding)
    chosen = chosen_concepts(Location.of(concepts), [given])[0] if concepts else None
    record: dict[str, Any] = {"wordlist": source, "model": folder, "concepts": concepts}
    record |= {"transcription": settings.transcription, "coding": settings.coding}
    with recorded(output, "cognates-evaluate", record, [list_file(source), folder, concepts, settings.profiles]) as out:
        scores, pairs = evaluate(given, read_detector(folder), chosen)
        out.note(*given.notes, *overlap_note(scores["overlap"]))
        out.write_all({"pairs.csv": pairs, "metrics.json": to_json(scores | {"notes": out.notes})})
    return Results.of(out, _summary(scores))


def cognates_detect(
    wordlist: TableSource,
    output: StrPath,
    model: StrPath | None = None,
    transcription: StrPath | None = None,
    keep_expert_sets: bool = True,
    loans: bool = True,
    coding: str | None = None,
) -> Results:
    """Puts every word in a cognate set, by default with the shipped model. Coded words keep theirs.

    So do those that were corrected in the `wordlist.tsv` of `output`.
    """
    source, folder = as_file(wordlist, output), Location.of(model or SHIPPED)
    settings = validated(CognateSettings, {"transcription": transcription, "coding": coding})
    listed = read_list(source, settings.transcription, settings.coding)
    given, corrections = corrected(listed, source, Output(output, "cognates-detect"), "", settings.transcription)
    left_out = 0 if loans else len(given.words) - len(given.without_loans().words)
    record: dict[str, Any] = {"wordlist": source, "model": folder, "transcription": settings.transcription}
    record |= {"coding": settings.coding, "keep_expert_sets": keep_expert_sets, "loans": loans}
    inputs = [list_file(source), folder, settings.profiles, *corrections.read_in(Location.of(output))]
    with recorded(output, "cognates-detect", record, inputs) as out, out.all_at_once():
        out.note(*given.notes)
        if left_out:
            out.note(f"Loans left out of the matrix and the distances: {left_out:,}.")
        detection = Detection(given, folder, keep_expert_sets, if_slow("Finding cognates"), corrections)
        corrections.hand_over(out)
        out.write_all(detection.files(loans))
        if any(word.sets for word in given.words) and (share := detection.overlap):
            out.note(
                f"The model was trained on {share:.0%} of these words, so it tends to agree with their judgements."
            )
    relation = outcome(detection.relations.families, given.languages)
    sets = {(word.concept, name) for word in detection.found.words for name in word.sets}
    return Results.of(out, f"{len(given.words)} words in {len(sets)} sets\n{relation}")
