"""`ingest` and `export`."""

from typing import Any

from phyloglot.cluster.session import Session
from phyloglot.formats.audiofolder import export_clips
from phyloglot.formats.corpus import Corpus
from phyloglot.formats.corrections import read_corpus
from phyloglot.formats.languages import Roster
from phyloglot.formats.study import (
    IngestSettings,
    validated,
)
from phyloglot.pipelines.ingest import build_corpus
from phyloglot.pipelines.inputs import named_sources
from phyloglot.storage import Location, Output, StrPath


def ingest(source: StrPath, output: StrPath, address: str | None = None, **settings: Any) -> Corpus:
    """Turns a folder or manifest of recordings into a corpus. `settings` are those of a study's `ingest`."""
    chosen, sources = validated(IngestSettings, settings), named_sources(Location.of(source), Roster())
    with Session(Output(output, "ingest"), address) as session:
        return build_corpus(session, sources, session.output.folder, chosen)


def export(corpus: StrPath, output: StrPath) -> int:
    """Writes a corpus's speech as clips in the Hugging Face `audiofolder` layout. Returns how many."""
    return export_clips(read_corpus(Location.of(corpus)), Output(output, "export"))
