"""Recordings to a corpus, on Ray Data."""

from collections.abc import Iterator
from typing import Any

from phyloglot.cluster.data import map_items
from phyloglot.cluster.session import Session
from phyloglot.errors import InputError
from phyloglot.formats.corpus import WINDOW_SECONDS, Corpus, Recording, Window
from phyloglot.formats.sources import Source
from phyloglot.pipelines.recording import RecordingJob, finished
from phyloglot.storage import Location, Output, Work


def build_corpus(session: Session, sources: list[Source], folder: Location) -> Corpus:
    """Processes the recordings that `folder` does not hold yet, and writes its tables anew."""
    errors = {str(s.location): "no such file" for s in sources if not s.location.is_file()}
    pending = {s.location for s in sources if str(s.location) not in errors and not finished(folder, s.location)}
    longest_first = [{"path": str(file)} for file in sorted(pending, key=lambda file: -file.info().size)]
    for row in map_items(session, "Ingesting recordings", RecordingJob, (folder,), longest_first):
        errors[row["path"]] = row["error"]

    output = Output(folder, "ingest")
    recordings = []
    kept: dict[Work, Source] = {}
    for source in sources:
        if not (work := finished(folder, source.location)):
            message = errors.get(str(source.location)) or "changed while it was read"
            recordings.append(Recording(source.name, source.language, 0.0, "", "failed", message, ""))
        elif first := kept.get(work):
            if first.language != source.language:
                raise InputError(
                    f"{first.location} and {source.location} are the same recording, "
                    f"filed under {first.language} and {source.language}. Remove one."
                )
            message = f"is the same file as {first.name}, and is counted once"
            recordings.append(Recording(source.name, source.language, 0.0, "", "ok", message, ""))
        else:
            kept[work] = source

    speakers = _speakers(output, list(kept))
    windows = []
    for work, source in kept.items():
        result = work.result
        own = list(_windows(source, result, speakers[work]))
        audio, kind = f"recordings/{work.key}/audio.flac", "video" if "anchors" in result else "audio"
        recordings.append(
            Recording(source.name, source.language, result["seconds"], audio, "ok", _remark(result, own), kind)
        )
        windows += own
    corpus = Corpus(folder, sorted(recordings, key=lambda recording: recording.recording), windows)
    corpus.write(output)
    return corpus


def _speakers(output: Output, works: list[Work]) -> dict[Work, list[str]]:
    """The speaker id of each recording's anchors."""
    names = {work: work.result.get("anchors", []) for work in works}
    linking = Work.keyed(output.work, "speakers", 1, [work.key for work in works if names[work]])
    if any(names.values()) and not linking.done:
        from phyloglot.models.anchors.speakers import link_speakers

        portraits = [(work / f"anchor-{number}.jpg").read() for work in works for number in range(len(names[work]))]
        linking.finish(link_speakers([name for work in works for name in names[work]], portraits))
    linked = iter(linking.result if any(names.values()) else [])
    return {work: [next(linked) for _ in names[work]] for work in works}


def _windows(source: Source, result: dict[str, Any], speakers: list[str]) -> Iterator[Window]:
    for number, sound in enumerate(result["sound"]):
        if "anchors" in result:
            who, headline = result["sightings"][number]
            face = who is not None
            counts = sound and face and bool(headline)
            speaker = source.speaker or (speakers[who] if face else "")
        else:
            face, headline, counts, speaker = False, "", sound, source.speaker or source.subfolder
        start = number * WINDOW_SECONDS
        language, speaker = (source.language, speaker) if counts else ("", "")
        yield Window(source.name, start, start + WINDOW_SECONDS, language, speaker, counts, sound, face, headline)


def _remark(result: dict[str, Any], windows: list[Window]) -> str:
    if any(window.anchor for window in windows):
        return ""
    if not windows:
        return f"is shorter than one {WINDOW_SECONDS} s window"
    if not any(result["sound"]):
        return "is silent"
    return "never shows its anchor with a headline" if result["anchors"] else "shows no anchor with a name card"
