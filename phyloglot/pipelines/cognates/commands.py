"""The cognate stages as single commands."""

from dataclasses import replace
from typing import Any

from phyloglot.errors import InputError
from phyloglot.formats.models import SHIPPED
from phyloglot.formats.study import Architecture, CognateSettings, read_study, validated
from phyloglot.formats.wordlists import WordList, chosen_concepts, read_wordlist
from phyloglot.models.cognates.detector import read_detector
from phyloglot.pipelines.cognates.detection import detect, evaluate, overlap_note
from phyloglot.storage import Location, Output, StrPath, locations


def cognates_train(
    wordlists: StrPath | list[StrPath],
    output: StrPath,
    arch: Architecture | None = None,
    trials: int | None = 0,
    transcription: StrPath | None = None,
    seed: int = 0,
    address: str | None = None,
    concepts: StrPath | None = None,
    study: StrPath | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Trains a cognate detector, after searching `trials` designs if there are any. Returns its scores.

    `settings` are those of a study's `cognates`, and go before any in the `study` file. Only the judgements for
    `concepts` are used, if it names a table of them.
    """
    from phyloglot.cluster.session import Session
    from phyloglot.pipelines.cognates.training import lack_of_judgements, train_detector

    given = {"arch": arch, "trials": trials, "transcription": transcription} | settings
    base = read_study(Location.of(study)).cognates.model_dump(exclude_unset=True) if study else {}
    chosen = validated(
        CognateSettings, {"pretrained": False} | base | {n: v for n, v in given.items() if v is not None}
    )
    sources = locations(wordlists)
    with Session(Output(output, "cognates-train"), address) as session:
        lists = [read_wordlist(source, chosen.transcription) for source in sources]
        for note in (note for wordlist in lists for note in wordlist.notes):
            session.say(note)
        if concepts:
            lists = list(map(WordList.coded_only_in, lists, chosen_concepts(Location.of(concepts), lists)))
        grouped = [list(wordlist.without_guesses().by_concept().values()) for wordlist in lists]
        if lack := lack_of_judgements(grouped):
            raise InputError(f"{', '.join(map(str, sources))}: {lack}. `phyloglot cognates detect` needs no training.")
        scores = session.output.publish_model(train_detector(session, grouped, chosen, seed))
    return scores | {"notes": overlap_note(scores["overlap"])}


def _read(wordlist: StrPath, transcription: StrPath | None) -> WordList:
    return read_wordlist(
        Location.of(wordlist), validated(CognateSettings, {"transcription": transcription}).transcription
    )


def cognates_evaluate(
    wordlist: StrPath,
    output: StrPath,
    model: StrPath | None = None,
    concepts: StrPath | None = None,
    transcription: StrPath | None = None,
) -> dict[str, Any]:
    """Scores a model, by default the shipped one, against a list's judgements, which it is not shown."""
    given, out = _read(wordlist, transcription), Output(output, "cognates-evaluate")
    chosen = chosen_concepts(Location.of(concepts), [given])[0] if concepts else None
    scores, pairs = evaluate(given, read_detector(Location.of(model or SHIPPED)), chosen)
    scores["notes"] = given.notes + overlap_note(scores["overlap"])
    out.write("pairs.csv", pairs)
    out.write_json("metrics.json", scores)
    return scores


def cognates_detect(
    wordlist: StrPath,
    output: StrPath,
    model: StrPath | None = None,
    transcription: StrPath | None = None,
    keep_expert_sets: bool = True,
    loans: bool = True,
) -> WordList:
    """Puts every word in a cognate set, by default with the shipped model. Coded words keep theirs."""
    given, out = _read(wordlist, transcription), Output(output, "cognates-detect")
    detection = detect(given, Location.of(model or SHIPPED), keep_expert_sets, loans)
    out.write_all(detection.files)
    coded = any(word.sets for word in given.words) and detection.overlap
    notes = [
        f"The model was trained on {detection.overlap:.0%} of these words, so it tends to agree with their judgements."
    ]
    return replace(detection.found, notes=given.notes + notes * bool(coded))
