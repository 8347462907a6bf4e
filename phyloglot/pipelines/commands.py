"""`ingest`, `export` and `fetch`."""

from typing import Any

from phyloglot.cluster.session import Session
from phyloglot.formats.audiofolder import export_clips
from phyloglot.formats.corrections import correction_files, read_corpus
from phyloglot.formats.languages import Roster
from phyloglot.formats.results import Results
from phyloglot.formats.sources import named_sources
from phyloglot.formats.study import ClusterSettings, IngestSettings, SpeechSettings
from phyloglot.formats.study_file import validated
from phyloglot.models.speech.weights import files_of, on_this_machine, pin
from phyloglot.pipelines.ingest import build_corpus
from phyloglot.storage import Location, StrPath, recorded


def ingest(
    source: StrPath,
    output: StrPath,
    address: str | None = None,
    *,
    cpus: int | None = None,
    **settings: Any,
) -> Results:
    """Turns a folder or manifest of recordings into a corpus. `settings` are those of a study's `ingest`."""
    chosen, stated = validated(IngestSettings, settings), validated(ClusterSettings, {"cpus": cpus})
    sources = named_sources(listing := Location.of(source), Roster())
    inputs = [listing if listing.is_file() else None, *correction_files(Location.of(output)), *chosen.photo_files]
    given = {"source": listing, "settings": chosen.model_dump()}
    with recorded(output, "ingest", given, inputs) as out, Session(out, address, stated) as session:
        corpus = build_corpus(session, sources, out, chosen)
        out.note(*(f"{r.recording} {r.message}" for r in corpus.recordings if r.message and r.status == "ok"))
    return Results.of(out, skipped=corpus.failed)


def export(corpus: StrPath, output: StrPath) -> Results:
    """Writes a corpus's speech as clips in the Hugging Face `audiofolder` layout."""
    given = read_corpus(Location.of(corpus))
    with recorded(output, "export", {}, [corpus]) as out:
        return Results.of(out, f"Wrote {export_clips(given, out)} clips")


def fetch(encoder: str | None = None, output: StrPath | None = None) -> str:
    """Downloads a speech encoder into Hugging Face's cache, and copies it to `output` if given. Returns its folder."""
    pinned = pin(validated(SpeechSettings, {"encoder": encoder}).encoder)
    folder = Location.of(on_this_machine(pinned))
    if not output:
        return str(folder)
    with recorded(output, "fetch", {"encoder": vars(pinned)}, []) as out:
        out.write_all({name: folder / name for name in files_of(folder)})
    return str(out.folder)
