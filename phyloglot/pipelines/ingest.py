"""Recordings to a corpus, on Ray Data."""

import importlib.util
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from phyloglot.cluster.data import batched, split_and_map
from phyloglot.cluster.session import Session
from phyloglot.errors import InputError
from phyloglot.formats.corpus import WINDOW_SECONDS, Corpus, Recording, Window, write_corpus
from phyloglot.formats.corrections import corrected, read_corrections, start_corrections
from phyloglot.formats.sources import Source
from phyloglot.formats.study import IngestSettings
from phyloglot.pipelines.recording import Inspector, Piece, Store, judge, survey
from phyloglot.report.review import render_review
from phyloglot.storage import Location, Output, Work, key_of


def build_corpus(session: Session, sources: list[Source], folder: Location, settings: IngestSettings) -> Corpus:
    """Processes the recordings that `folder` does not hold yet, and writes its tables anew."""
    if settings.ocr == "easyocr" and not importlib.util.find_spec("easyocr"):
        raise InputError("EasyOCR is not installed. Install phyloglot with its easyocr extra, or use rapidocr.")
    output = Output(folder, "ingest")
    corrections = read_corrections(folder, [source.name for source in sources])
    store = Store(folder, settings, key_of([(photo.name, photo.digest()) for photo in settings.photo_files]))
    errors = {s.name: f"no such file: {file}" for s in sources for file in s.files if not file.is_file()}
    outcomes = {source.name: store.outcome(source) for source in sources if source.name not in errors}
    if pending := [source for source in sources if source.name in outcomes and not outcomes[source.name]]:
        errors |= _process(session, store, pending)
        outcomes |= {source.name: store.outcome(source) for source in pending}

    recordings = []
    kept: dict[str, Source] = {}
    for source in sources:
        outcome = outcomes.get(source.name) or {"error": errors.get(source.name, "changed while it was read")}
        if "error" in outcome:
            recordings.append(Recording(source.name, source.language, 0.0, "", "failed", outcome["error"]))
        elif (first := kept.setdefault(outcome["digest"], source)) is not source:
            if first.language != source.language:
                raise InputError(
                    f"{first.files[0]} and {source.files[0]} are the same recording, "
                    f"filed under {first.language} and {source.language}. Remove one."
                )
            message = f"is the same file as {first.name}, and is counted once"
            recordings.append(Recording(source.name, source.language, 0.0, "", "ok", message))

    heard = {digest: store.audio(digest).result for digest in kept}
    seen = {digest: store.anchors(digest).result for digest in kept if heard[digest]["video"]}
    speakers = _speakers(output, store, seen)
    windows = []
    for digest, source in kept.items():
        sound, sight = heard[digest], seen.get(digest)
        own = list(_windows(source, sound["sound"], sight, speakers, settings))
        remark = "; ".join(filter(None, [_remark(sound, sight, own), sound["remark"]]))
        pictures = f"anchors/{store.anchors(digest).key}" if sight else ""
        anchors = "|".join(speakers[name] for name in sight["anchors"]) if sight else ""
        audio = f"audio/{digest}/audio.flac"
        recordings.append(
            Recording(source.name, source.language, sound["seconds"], audio, "ok", remark, anchors, pictures)
        )
        windows += own
    corpus = corrected(Corpus(folder, sorted(recordings, key=lambda r: r.recording), windows), corrections)
    write_corpus(corpus, output)
    start_corrections(folder)
    output.write("review.html", render_review(corpus))
    return corpus


def _process(session: Session, store: Store, sources: list[Source]) -> dict[str, str]:
    """Returns the errors by recording."""
    photos = _describe_photos(store.settings)
    tasks = batched({source: sum(file.info().size for file in source.files) for source in sources})
    errors: dict[str, str] = {}
    arrived: dict[str, list[Piece]] = defaultdict(list)
    with session.stage("Ingesting recordings") as update:
        for piece in split_and_map(session, tasks, partial(survey, store), Inspector, (store.settings,)):
            arrived[piece.name].append(piece)
            if len(arrived[piece.name]) >= piece.shards:
                pieces, errors[piece.name] = arrived.pop(piece.name), piece.error
                if piece.shards:
                    judge(store, pieces, photos)
            update(f"{len(errors)} of {len(sources)}")
    return errors


def _describe_photos(settings: IngestSettings) -> dict[str, np.ndarray]:
    if not settings.photo_files:
        return {}
    from phyloglot.models.anchors.faces import FaceReader

    reader, described = FaceReader(), {}
    for photo in settings.photo_files:
        if len(faces := reader.in_photo(photo.read())) != 1:
            raise InputError(f"{photo}: should be a picture of one face, but {len(faces)} were found")
        described[PurePosixPath(photo.name).stem] = faces[0].descriptor
    return described


def _speakers(output: Output, store: Store, seen: dict[str, Any]) -> dict[str, str]:
    """The speaker id of each name that was read. One portrait stands for each."""
    uses = Counter(name for sight in seen.values() for name in sight["anchors"])
    if len(uses) < 2:
        return {name: name for name in uses}
    portraits = {
        name: store.anchors(digest) / f"anchor-{number}.jpg"
        for digest, sight in sorted(seen.items())
        for number, name in enumerate(sight["anchors"])
    }
    linking = Work.keyed(
        output.work, "speakers", 1, {n: portrait.parent.name for n, portrait in portraits.items()}, uses
    )
    if not linking.done:
        from phyloglot.models.anchors.speakers import link_speakers

        linking.finish(link_speakers(portraits, uses))
    return dict(linking.result)


def _windows(
    source: Source, sounds: list[bool], sight: dict[str, Any] | None, speakers: dict[str, str], settings: IngestSettings
) -> Iterator[Window]:
    for number, sound in enumerate(sounds):
        who, headline, distance, doubt = sight["sightings"][number] if sight else ([], "", None, "")
        counts, speaker = sound, source.speaker or source.subfolder
        if sight:
            counts = sound and bool(who) and bool(headline or not settings.headline)
            # With two anchors in the window, nothing shows which of them speaks.
            speaker = source.speaker or (speakers[sight["anchors"][who[0]]] if len(who) == 1 else "")
        start, language = number * WINDOW_SECONDS, source.language if counts else ""
        evidence = sound, bool(who), distance, headline, doubt
        yield Window(
            source.name, start, start + WINDOW_SECONDS, language, speaker if counts or who else "", counts, *evidence
        )


def _remark(sound: dict[str, Any], sight: dict[str, Any] | None, windows: list[Window]) -> str:
    if any(window.anchor for window in windows):
        return ""
    if not windows:
        return f"is shorter than one {WINDOW_SECONDS} s window"
    if not sight or not any(sound["sound"]):
        return "is silent, or nearly so"
    if sight["anchors"]:
        return "never shows its anchor with a headline for a whole window"
    return "shows no anchor" + (
        f"; these people have name cards: {', '.join(sight['others'])}" if sight["others"] else " with a name card"
    )
