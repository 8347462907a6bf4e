"""The cognate stages as single commands."""

from typing import Any

from phyloglot.cluster.progress import if_slow
from phyloglot.errors import InputError
from phyloglot.formats.models import SHIPPED
from phyloglot.formats.relations import outcome
from phyloglot.formats.results import Results, TableSource, as_file
from phyloglot.formats.study import Architecture, ClusterSettings, CognateSettings
from phyloglot.formats.study_file import read_study, validated
from phyloglot.formats.wordlists import WordList, chosen_concepts, read_wordlist
from phyloglot.models.cognates.arrays import concepts_of
from phyloglot.models.cognates.detector import read_detector
from phyloglot.pipelines.cognates.detection import Detection, evaluate, overlap_note
from phyloglot.storage import Location, StrPath, recorded, to_json


def cognates_train(
    wordlists: TableSource | list[TableSource],
    output: StrPath,
    arch: Architecture | None = None,
    trials: int | None = 0,
    transcription: StrPath | None = None,
    seed: int = 0,
    address: str | None = None,
    concepts: StrPath | None = None,
    study: StrPath | None = None,
    *,
    cpus: int | None = None,
    **settings: Any,
) -> Results:
    """Trains a cognate detector, after searching `trials` designs if there are any.

    `settings` are those of a study's `cognates`, and go before any in the `study` file. Only the judgements for
    `concepts` are used, if it names a table of them.
    """
    from phyloglot.cluster.session import Session
    from phyloglot.pipelines.cognates.training import lack_of_judgements, train_detector

    given = {"arch": arch, "trials": trials, "transcription": transcription} | settings
    filed = read_study(Location.of(study), needs_evidence=False) if study else None
    base = {"pretrained": False} | (filed.cognates.model_dump(exclude_unset=True) if filed else {})
    chosen = validated(CognateSettings, base | {name: value for name, value in given.items() if value is not None})
    stated = validated(ClusterSettings, {"cpus": cpus or (filed and filed.cluster.cpus)})
    sources = [as_file(own, output) for own in (wordlists if isinstance(wordlists, list | tuple) else [wordlists])]
    lists = [read_wordlist(source, chosen.transcription) for source in sources]
    notes = [note for wordlist in lists for note in wordlist.notes]
    if concepts:
        lists = list(map(WordList.coded_only_in, lists, chosen_concepts(Location.of(concepts), lists), strict=True))
    grouped = [concepts_of(wordlist.without_guesses()) for wordlist in lists]
    if lack := lack_of_judgements(grouped):
        raise InputError(f"{', '.join(map(str, sources))}: {lack}. `phyloglot cognates detect` needs no training.")
    record = {"wordlists": sources, "concepts": concepts, "settings": chosen.model_dump(), "seed": seed}
    inputs = [*sources, concepts, chosen.profiles]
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
) -> Results:
    """Scores a model, by default the shipped one, against a list's judgements, which it is not shown."""
    source, settings = as_file(wordlist, output), validated(CognateSettings, {"transcription": transcription})
    given, folder = read_wordlist(source, settings.transcription), Location.of(model or SHIPPED)
    chosen = chosen_concepts(Location.of(concepts), [given])[0] if concepts else None
    record = {"wordlist": source, "model": folder, "concepts": concepts, "transcription": settings.transcription}
    with recorded(output, "cognates-evaluate", record, [source, folder, concepts, settings.profiles]) as out:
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
) -> Results:
    """Puts every word in a cognate set, by default with the shipped model. Coded words keep theirs."""
    source, settings = as_file(wordlist, output), validated(CognateSettings, {"transcription": transcription})
    given, folder = read_wordlist(source, settings.transcription), Location.of(model or SHIPPED)
    record: dict[str, Any] = {"wordlist": source, "model": folder, "transcription": settings.transcription}
    record |= {"keep_expert_sets": keep_expert_sets, "loans": loans}
    with recorded(output, "cognates-detect", record, [source, folder, settings.profiles]) as out:
        out.note(*given.notes)
        detection = Detection(given, folder, keep_expert_sets, if_slow("Finding cognates"))
        out.write_all(detection.files(loans))
        if any(word.sets for word in given.words) and (share := detection.overlap):
            out.note(
                f"The model was trained on {share:.0%} of these words, so it tends to agree with their judgements."
            )
    relation = outcome(detection.relations.families, given.languages)
    sets = {(word.concept, name) for word in detection.found.words for name in word.sets}
    return Results.of(out, f"{len(given.words)} words in {len(sets)} sets\n{relation}")
