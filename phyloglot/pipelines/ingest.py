"""Recordings to a corpus, on Ray Data."""

import importlib.util
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from phyloglot.cluster.data import ABANDONED, Pending, split_and_map
from phyloglot.cluster.session import Session
from phyloglot.errors import InputError
from phyloglot.formats.corpus import WINDOW_SECONDS, Corpus, Recording, Window, corpus_files
from phyloglot.formats.corrections import corrected, read_corrections, start_corrections
from phyloglot.formats.sources import Source
from phyloglot.formats.study import IngestSettings
from phyloglot.pipelines.recording import Inspector, Outcome, Piece, Store, judge, survey
from phyloglot.report.review import render_review
from phyloglot.storage import Location, Output, Work, each, key_of


def build_corpus(session: Session, sources: list[Source], output: Output, settings: IngestSettings) -> Corpus:
    """Processes the recordings that `output` does not hold yet, and writes its tables anew."""
    if settings.ocr == "easyocr" and not importlib.util.find_spec("easyocr"):
        raise InputError("EasyOCR is not installed. Install phyloglot with its easyocr extra, or use rapidocr.")
    folder = output.folder
    corrections = read_corrections(folder, [source.name for source in sources])
    store = Store(folder, settings, key_of([(photo.name, photo.digest()) for photo in settings.photo_files]))
    outcomes = _outcomes(session, store, sources)

    recordings = []
    kept: dict[str, Source] = {}
    for source in sources:
        if (outcome := outcomes[source.name]).error:
            recordings.append(Recording(source.name, source.language, 0.0, "", "failed", outcome.error))
        elif (first := kept.setdefault(outcome.digest, source)) is not source:
            if first.language != source.language:
                raise filed_twice(first, source)
            message = f"is the same file as {first.name}, and is counted once"
            recordings.append(Recording(source.name, source.language, 0.0, "", "ok", message))

    session.output.record["recordings"] = {name: outcome.digest for name, outcome in outcomes.items()}
    seen = {digest: sight for digest, source in kept.items() if (sight := outcomes[source.name].sight)}
    speakers = _speakers(output, store, seen)
    windows = []
    for digest, source in kept.items():
        sound, sight = outcomes[source.name].sound, seen.get(digest)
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
    start_corrections(folder)
    output.write_all(corpus_files(corpus, windows) | {"review.html": render_review(corpus)})
    return corpus


def filed_twice(first: Source, second: Source) -> InputError:
    return InputError(
        f"{first.files[0]} and {second.files[0]} are the same recording, "
        f"filed under {first.language} and {second.language}. Remove one."
    )


def _outcomes(session: Session, store: Store, sources: list[Source]) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = {}
    pending: Pending[tuple[Source, Work]] = {}

    def look(source: Source) -> None:
        stamps = [file.stamp() for file in source.files]
        if missing := [path for path, size, _ in stamps if size is None]:
            outcomes[source.name] = Outcome(Location(missing[0]).why_missing())
        elif outcome := store.outcome(receipt := store.receipt(stamps)):
            outcomes[source.name] = outcome
        else:
            pending[source.name] = (source, receipt), sum(size for _, size, _ in stamps)

    touched = store.folder, *{source.files[0].parent for source in sources}
    each(look, sources, *touched)
    if unread := [source for source in sources if source.name in pending]:
        session.must_see(source.files[0] for source in unread)
        outcomes |= {name: Outcome(error) for name, error in _process(session, store, pending).items() if error}
        each(look, [source for source in unread if source.name not in outcomes], *touched)
    return {source.name: outcomes.get(source.name, Outcome("changed while it was read")) for source in sources}


def _process(session: Session, store: Store, pending: Pending[Any]) -> dict[str, str]:
    """Returns the errors by recording."""
    photos, total = _describe_photos(store.settings), len(pending)
    errors: dict[str, str] = {}
    arrived: dict[str, dict[int, Piece]] = defaultdict(dict)

    def take(piece: Piece) -> str:
        if piece.name in pending:
            # A second attempt sends its pieces again, and may have had to decode in another way.
            pieces = {
                n: p for n, p in arrived[piece.name].items() if (p.shards, p.taken) == (piece.shards, piece.taken)
            }
            arrived[piece.name] = pieces = pieces | {piece.number: piece}
            if len(pieces) >= piece.shards:
                errors[piece.name] = judge(store, [pieces[number] for number in sorted(pieces)], photos)
                del pending[piece.name], arrived[piece.name]
        return f"{len(errors)} of {total}"

    split_and_map(session, "Ingesting recordings", pending, partial(survey, store), Inspector, (store.settings,), take)
    return errors | dict.fromkeys(pending, ABANDONED)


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
