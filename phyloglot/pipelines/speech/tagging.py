"""Streams recordings through a classifier, on Ray Data."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from phyloglot.cluster.data import ABANDONED, split_and_map
from phyloglot.cluster.resources import Share
from phyloglot.cluster.session import Session
from phyloglot.errors import InputError
from phyloglot.formats.annotations import GUESSES, TIER, Tiers, annotation_files
from phyloglot.formats.corpus import SAMPLE_RATE, WINDOW_SAMPLES, WINDOW_SECONDS, Corpus, Recording, audio_key
from phyloglot.formats.languages import name_key
from phyloglot.formats.streams import tried_twice
from phyloglot.formats.tables import to_csv
from phyloglot.models.sound import Cutter, has_sound
from phyloglot.models.speech.folder import SpeechModel, read_speech_model
from phyloglot.models.speech.spans import Tag, merged, smooth
from phyloglot.models.speech.weights import Pretrained
from phyloglot.pipelines.listening import audible_streams, sound_parts
from phyloglot.pipelines.speech.encoding import WINDOWS_AT_ONCE, Listener, for_workers
from phyloglot.storage import Location, Work

CPU_WINDOWS = 8  # in a part; few, so that all cores share one recording to its end


@dataclass(frozen=True)
class Media:
    name: str
    file: Location
    wanted: tuple[int, ...] | None = None  # the starts of the windows to tag, if not all

    @cached_property
    def corpus_key(self) -> str | None:
        """If it is a corpus's audio, the hash of the recording that it came from."""
        folder = self.file.parent
        return (
            folder.name if self.file.name == "audio.flac" and (folder.parent.parent / "corpus.json").is_file() else None
        )


@dataclass(frozen=True)
class Tagged:
    media: Media
    tags: list[Tag] = field(default_factory=list)
    seconds: float = 0.0
    sound: list[bool] = field(default_factory=list)  # for every window, tagged or not
    audio: str = ""  # the name that a corpus would give its sound
    error: str = ""

    @property
    def recording(self) -> Recording:
        remark = f"is shorter than one {WINDOW_SECONDS} s window" if not self.sound else ""
        return Recording(self.media.name, "", self.seconds, "", "failed" if self.error else "ok", self.error or remark)


@dataclass(frozen=True)
class _Part:
    """Some windows of a recording, as samples and then as cosines. Its last part has the `facts`."""

    name: str
    starts: list[int]
    windows: np.ndarray
    facts: dict[str, Any] | None = None


def _parts(programme: str, share: Share, _: int, recordings: list[Media]) -> Iterator[_Part]:
    for media in recordings:
        try:
            yield from tried_twice(partial(_cut, media, programme, WINDOWS_AT_ONCE if share.gpus else CPU_WINDOWS))
        except (InputError, PermissionError) as error:
            yield _Part(media.name, [], np.zeros(0), {"error": str(error)})


def _cut(media: Media, programme: str, size: int, scratch: Path) -> Iterator[_Part]:
    path = media.file.fetched(scratch)
    streams, cutter = audible_streams(path, programme), Cutter()
    wanted = None if media.wanted is None else set(media.wanted)
    held: dict[int, np.ndarray] = {}
    sound: list[bool] = []
    for window in (window for samples in sound_parts(path, streams) for window in cutter.add(samples)):
        if len(held) == size:
            yield _Part(media.name, list(held), np.array(list(held.values())))
            held = {}
        if wanted is None or len(sound) * WINDOW_SECONDS in wanted:
            held[len(sound) * WINDOW_SECONDS] = window
        sound.append(has_sound(window))
    if not (length := len(sound) * WINDOW_SAMPLES + len(cutter.rest)):
        raise InputError("has no sound that can be decoded")
    key = media.corpus_key or audio_key([Location(str(path)).digest()], streams)
    facts = {"seconds": length / SAMPLE_RATE, "sound": sound, "audio": f"audio/{key}/audio.flac"}
    yield _Part(media.name, list(held), np.array(list(held.values())), facts)


class _Tagging(Listener):
    def __init__(self, model: SpeechModel, encoder: Pretrained) -> None:
        super().__init__(encoder)
        self._model = model

    def __call__(self, part: _Part) -> _Part:
        if not part.starts:
            return part
        vectors = self.vectors(part.windows.astype(np.float32) / 2**15, self._model.layer)[:, -1]
        return replace(part, windows=self._model.head.cosines(vectors))


def tag(session: Session, folder: Location, recordings: list[Media], programme: str = "") -> list[Tagged]:
    """A recording that was tagged before is not read again, and one that cannot be read does not stop the rest."""
    model = read_speech_model(folder)
    made = (folder / "head.safetensors").digest(), (folder / "model.json").digest(), programme
    errors = {media.name: media.file.why_missing() for media in recordings if not media.file.is_file()}
    works = {
        m.name: Work.keyed(session.output.work, "tagged", 3, made, m.corpus_key or m.file.stamp(), m.wanted)
        for m in recordings
    }
    if pending := [media for media in recordings if media.name not in errors and not works[media.name].done]:
        errors |= _score(session, model, folder, pending, works, programme)
    results = []
    for media in recordings:
        if media.name in errors:
            results.append(Tagged(media, error=errors[media.name]))
            continue
        facts, scored = works[media.name].result, safetensors.load((works[media.name] / "cosines.safetensors").read())
        starts = scored["starts"].tolist()
        sound = [facts["sound"][start // WINDOW_SECONDS] for start in starts]
        results.append(
            Tagged(media, smooth(starts, sound, model.calibration.judge(scored["cosines"]), model.labels), **facts)
        )
        session.output.record.setdefault("recordings", {})[media.name] = facts["audio"].split("/")[1]
    return results


def tag_all(session: Session, folder: Location, recordings: list[Media], programme: str = "") -> list[Tagged]:
    """For where a recording that cannot be read would bend a figure."""
    results = tag(session, folder, recordings, programme)
    if failed := [f"{one.media.file}: {one.error}" for one in results if one.error]:
        raise InputError("\n".join(failed))
    return results


def _score(
    session: Session, model: SpeechModel, folder: Location, media: list[Media], works: dict[str, Work], programme: str
) -> dict[str, str]:
    """Stores each recording's cosines once all its parts have arrived, in any order. Returns the errors."""
    pending = {one.name: (one, one.file.info().size) for one in media}
    facts: dict[str, dict[str, Any]] = {}
    arrived: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
    windows = 0

    def take(part: _Part) -> str:
        nonlocal windows
        if part.name in pending:
            windows += len(part.starts)
            rows, own = arrived[part.name], facts.setdefault(part.name, {})
            rows |= zip(part.starts, part.windows, strict=True)
            own |= part.facts or {}
            if "error" in own or ("sound" in own and stored(pending[part.name][0], rows, own)):
                del pending[part.name], arrived[part.name]
        return f"{windows * WINDOW_SECONDS / 60:.0f} minutes, {len(media) - len(pending)} of {len(media)} recordings"

    def stored(one: Media, rows: dict[int, np.ndarray], own: dict[str, Any]) -> bool:
        every = range(0, len(own["sound"]) * WINDOW_SECONDS, WINDOW_SECONDS)
        if len(starts := sorted(every if one.wanted is None else set(one.wanted) & set(every))) > len(rows):
            return False
        cosines = np.array([rows[start] for start in starts]).reshape(-1, len(model.labels))
        arrays = {"starts": np.array(starts, int), "cosines": cosines}
        works[one.name].write_all({"cosines.safetensors": safetensors.save(arrays)}, own)
        return True

    session.must_see(one.file for one in media)
    arguments = model, for_workers(session, model.encoder(folder))
    split_and_map(session, "Tagging", pending, partial(_parts, programme), _Tagging, arguments, take, network=True)
    return {name: own["error"] for name, own in facts.items() if "error" in own} | dict.fromkeys(pending, ABANDONED)


def tag_files(results: list[Tagged], folder: Location) -> dict[str, str]:
    """What `tag` writes into `folder`."""
    spans = {one.media.name: merged(one.tags) for one in results}
    windows = (
        (one.media.name, t.start, t.start + WINDOW_SECONDS, t.language, round(t.confidence, 4), t.known)
        for one in results
        for t in one.tags
    )
    recordings = ((r.recording, r.seconds, r.status, r.message) for r in (one.recording for one in results))
    return {
        "windows.csv": to_csv(["recording", "start", "end", "language", "confidence", "known"], windows),
        "spans.csv": to_csv(["recording", "start", "end", "language"], ((n, *s) for n in spans for s in spans[n])),
        "recordings.csv": to_csv(["recording", "seconds", "status", "message"], recordings),
    } | annotations(results, {name: {TIER: own, GUESSES: own} for name, own in spans.items()}, folder)


def annotations(results: list[Tagged], tiers: dict[str, Tiers], folder: Location) -> dict[str, str]:
    """ELAN and Praat files, named as their recordings are. The ending stays where two would have one name."""
    chosen = [one for one in results if one.media.name in tiers and not one.error]
    paths = [PurePosixPath(*(p for p in PurePosixPath(one.media.name).parts if p not in ("/", ".."))) for one in chosen]
    uses = Counter(str(path.with_suffix("")).casefold() for path in paths)
    files: dict[str, str] = {}
    for one, path in zip(chosen, paths, strict=True):
        name = path if uses[str(path.with_suffix("")).casefold()] > 1 else path.with_suffix("")
        files |= annotation_files(str(name), tiers[one.media.name], one.seconds, one.media.file, folder)
    return files


def recover_narration(session: Session, corpus: Corpus, model: Location, prefix: str) -> dict[str, float]:
    """Tags the newscasts. Returns each language's minutes that anchor detection missed and nobody has ruled out."""
    newscasts = {r.recording: r for r in corpus.recordings if r.pictures}
    results = tag_all(session, model, [Media(name, corpus.folder / r.audio) for name, r in newscasts.items()])
    missed = {(w.recording, w.start) for w in corpus.windows if not w.anchor and not w.corrected}
    found = [
        (name, t.start, t.start + WINDOW_SECONDS, newscasts[name].language, round(t.confidence, 4))
        for one in results
        for name in [one.media.name]
        for t in one.tags
        if t.known and (name, t.start) in missed and name_key(t.language) == name_key(newscasts[name].language)
    ]
    files = tag_files(results, session.output.folder / prefix)
    files["narration.csv"] = to_csv(["recording", "start", "end", "language", "confidence"], found)
    session.output.write_all(files, prefix)
    windows = Counter(language for _, _, _, language, _ in found)
    return {r.language: windows[r.language] * WINDOW_SECONDS / 60 for r in newscasts.values()}
