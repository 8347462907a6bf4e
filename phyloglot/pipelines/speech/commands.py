"""The speech stages as single commands."""

from dataclasses import dataclass
from typing import Any

from phyloglot.cluster.session import Session
from phyloglot.errors import InputError
from phyloglot.formats.corpus import Recording
from phyloglot.formats.corrections import read_corpus
from phyloglot.formats.sources import list_media
from phyloglot.formats.study import SpeechSettings, validated
from phyloglot.models.speech.folder import read_speech_model
from phyloglot.models.speech.spans import Tag
from phyloglot.pipelines.speech.evaluation import draw_sample, evaluate
from phyloglot.pipelines.speech.tagging import Media, Tagged, tag, tag_files
from phyloglot.pipelines.speech.training import train_classifier
from phyloglot.pipelines.speech.vectors import SpeechVectors, embed
from phyloglot.storage import Location, Output, StrPath, locations


@dataclass(frozen=True)
class Tags:
    windows: dict[str, list[Tag]]  # by recording
    skipped: list[Recording]  # those that could not be read


def speech_train(
    corpus: StrPath,
    output: StrPath,
    encoder: str | None = None,
    fine_tune: bool | dict[str, Any] | None = None,
    seed: int = 0,
    address: str | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Trains a language classifier, and returns its scores. `settings` are those of a study's `speech`."""
    chosen = validated(SpeechSettings, {"encoder": encoder, "fine_tune": fine_tune} | settings)
    with Session(Output(output, "speech-train"), address) as session:
        return session.output.publish_model(train_classifier(session, read_corpus(Location.of(corpus)), chosen, seed))


def speech_embed(
    model: StrPath, corpus: StrPath, output: StrPath, address: str | None = None, **settings: Any
) -> SpeechVectors:
    """Writes a vector for each language, and for each window of speech that did not shape the model's encoder."""
    chosen = validated(SpeechSettings, settings)
    with Session(Output(output, "speech-embed"), address) as session:
        embedded = embed(session, read_corpus(Location.of(corpus)), Location.of(model), chosen)
        session.output.write_all(embedded.files())
    return embedded


def speech_tag(
    model: StrPath, media: StrPath | list[StrPath], output: StrPath, programme: str = "", address: str | None = None
) -> Tags:
    """Says which language is heard in each window of any audio or video files, or folders of them."""
    recordings = [Media(name, file) for name, file in list_media(locations(media)).items()]
    with Session(Output(output, "speech-tag"), address) as session:
        results = tag(session, Location.of(model), recordings, programme)
        session.output.write_all(tag_files(results, session.output.folder))
        session.output.remove_stale()
        if (calibration := read_speech_model(Location.of(model)).calibration) and not calibration.on_new_voices:
            session.say("This model was never tested on a new voice, so its confidence and `known` are rough.")
    return Tags({one.media.name: one.tags for one in results if not one.error}, _skipped(results))


def speech_evaluate(
    model: StrPath,
    labels: StrPath,
    output: StrPath,
    tier: str | None = None,
    media: StrPath | None = None,
    programme: str = "",
    address: str | None = None,
) -> dict[str, Any]:
    """Scores a model against a corpus, or against ELAN or Praat files that a person has corrected."""
    with Session(Output(output, "speech-evaluate"), address) as session:
        found = Location.of(media) if media else None
        return evaluate(session, Location.of(model), Location.of(labels), tier, found, programme)


def speech_sample(
    model: StrPath,
    media: StrPath | list[StrPath],
    output: StrPath,
    size: int = 200,
    seed: int = 0,
    programme: str = "",
    address: str | None = None,
) -> tuple[int, list[Recording]]:
    """Marks random windows for a person to annotate. Returns how many, and the recordings that could not be read."""
    if size < 1:
        raise InputError("A sample needs at least one window.")
    files = list_media(locations(media))
    with Session(Output(output, "speech-sample"), address) as session:
        drawn, results = draw_sample(session, Location.of(model), files, size, seed, programme)
        session.output.remove_stale()
    return drawn, _skipped(results)


def _skipped(results: list[Tagged]) -> list[Recording]:
    return [one.recording for one in results if one.error]
