"""The speech stages as single commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from phyloglot.cluster.session import Session
from phyloglot.errors import InputError
from phyloglot.formats.corpus import Recording
from phyloglot.formats.corrections import read_corpus
from phyloglot.formats.results import Results
from phyloglot.formats.sources import list_media
from phyloglot.formats.study import SPEECH_TRAINING, SPEECH_VECTORS, ClusterSettings, SpeechSettings
from phyloglot.formats.study_file import validated
from phyloglot.models.speech.folder import read_speech_model
from phyloglot.pipelines.speech.evaluation import draw_sample, evaluate
from phyloglot.pipelines.speech.tagging import Media, Tagged, tag, tag_files
from phyloglot.pipelines.speech.training import train_classifier
from phyloglot.pipelines.speech.vectors import embed
from phyloglot.storage import Location, StrPath, locations, recorded


@contextmanager
def _session(
    output: StrPath, command: str, settings: dict[str, Any], inputs: list[StrPath], address: str | None, **stated: Any
) -> Iterator[Session]:
    resources = validated(ClusterSettings, stated)
    with recorded(output, f"speech-{command}", settings, inputs) as out, Session(out, address, resources) as session:
        yield session


def _chosen(given: dict[str, Any], used: tuple[str, ...], function: str) -> SpeechSettings:
    chosen = validated(SpeechSettings, given)
    if unused := [name for name, value in given.items() if value is not None and name not in used]:
        raise InputError(f"{function} has no use for {', '.join(unused)}. Its settings are {', '.join(used)}.")
    return chosen


def speech_train(
    corpus: StrPath,
    output: StrPath,
    encoder: str | None = None,
    fine_tune: bool | dict[str, Any] | None = None,
    seed: int = 0,
    address: str | None = None,
    *,
    cpus: int | None = None,
    gpus: int | None = None,
    **settings: Any,
) -> Results:
    """Trains a language classifier. `settings` are those for training in a study's `speech`."""
    chosen = _chosen({"encoder": encoder, "fine_tune": fine_tune} | settings, SPEECH_TRAINING, "speech_train")
    given, record = read_corpus(Location.of(corpus)), {"settings": chosen.model_dump(), "seed": seed}
    with _session(output, "train", record, [corpus], address, cpus=cpus, gpus=gpus) as session:
        session.output.copy(model := train_classifier(session, given, chosen, seed))
    scores = (model / "metrics.json").read_json()
    units = " and ".join(sorted(set(scores["split_by"].values())))
    lines = [f"Accuracy {scores['accuracy']:.1%} on {scores['n']} held-out windows, split by {units}"]
    lines += _shares(scores, frozen_accuracy="Without fine-tuning", random_split_accuracy="With a random split")
    return Results.of(session.output, "\n".join(lines))


def _shares(scores: dict[str, Any], **labels: str) -> list[str]:
    return [f"{label}: {scores[name]:.1%}" for name, label in labels.items() if scores.get(name) is not None]


def speech_embed(
    model: StrPath,
    corpus: StrPath,
    output: StrPath,
    address: str | None = None,
    *,
    cpus: int | None = None,
    gpus: int | None = None,
    **settings: Any,
) -> Results:
    """Writes a vector for each language, and for each window of speech that did not shape the model's encoder."""
    chosen, given = _chosen(settings, SPEECH_VECTORS, "speech_embed"), read_corpus(Location.of(corpus))
    with _session(output, "embed", {"settings": settings}, [model, corpus], address, cpus=cpus, gpus=gpus) as session:
        embedded = embed(session, given, Location.of(model), chosen)
        session.output.write_all(embedded.files())
    return Results.of(session.output, f"Wrote {len(embedded.clips)} vectors")


def speech_tag(
    model: StrPath,
    media: StrPath | list[StrPath],
    output: StrPath,
    programme: str = "",
    address: str | None = None,
    *,
    cpus: int | None = None,
    gpus: int | None = None,
) -> Results:
    """Says which language is heard in each window of any audio or video files, or folders of them."""
    recordings = [Media(name, file) for name, file in list_media(locations(media)).items()]
    record = {"media": locations(media), "programme": programme}
    with _session(output, "tag", record, [model], address, cpus=cpus, gpus=gpus) as session:
        results, out = tag(session, Location.of(model), recordings, programme), session.output
        out.write_all(tag_files(results, out.folder))
        if not read_speech_model(Location.of(model)).calibration.on_new_voices:
            out.note("This model was never tested on a new voice, so its confidence and `known` are rough.")
    return Results.of(out, skipped=_skipped(results))


def speech_evaluate(
    model: StrPath,
    labels: StrPath,
    output: StrPath,
    tier: str | None = None,
    media: StrPath | None = None,
    programme: str = "",
    address: str | None = None,
) -> Results:
    """Scores a model against a corpus, or against ELAN or Praat files that a person has corrected."""
    found = Location.of(media) if media else None
    record = {"tier": tier, "media": found, "programme": programme}
    with _session(output, "evaluate", record, [model, labels], address) as session:
        scores = evaluate(session, Location.of(model), Location.of(labels), tier, found, programme)
        session.output.note(*scores["notes"])
    lines = _shares(
        scores,
        accuracy=f"Accuracy on {scores['n']} windows in the model's languages",
        known_recall="Right and marked known",
        known_precision="Right among all that are marked known",
        untaught_rejected="Rejected among windows in none of its languages",
    )
    return Results.of(session.output, "\n".join(lines))


def speech_sample(
    model: StrPath,
    media: StrPath | list[StrPath],
    output: StrPath,
    size: int = 200,
    seed: int = 0,
    programme: str = "",
    address: str | None = None,
) -> Results:
    """Marks random windows in ELAN and Praat files, for a person to annotate."""
    if size < 1:
        raise InputError("A sample needs at least one window.")
    files = list_media(locations(media))
    record = {"media": locations(media), "size": size, "seed": seed, "programme": programme}
    with _session(output, "sample", record, [model], address) as session:
        drawn, results = draw_sample(session, Location.of(model), files, size, seed, programme)
    summary = f"Marked {drawn} windows in {output}. Replace each ? with a language, then evaluate that folder."
    return Results.of(session.output, summary, _skipped(results))


def _skipped(results: list[Tagged]) -> list[Recording]:
    return [one.recording for one in results if one.error]
