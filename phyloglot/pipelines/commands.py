"""The stages as single commands."""

import sys
from typing import Any

from phyloglot.analysis.trees import Phylogeny, count_splits, midpoint_rooted
from phyloglot.cluster.session import Session
from phyloglot.errors import InputError
from phyloglot.formats.audiofolder import export_clips
from phyloglot.formats.corpus import Corpus
from phyloglot.formats.corrections import read_corpus
from phyloglot.formats.languages import Roster, name_key
from phyloglot.formats.study import (
    AnalysisSettings,
    FeatureSource,
    IngestSettings,
    validated,
)
from phyloglot.pipelines.ingest import build_corpus
from phyloglot.pipelines.inputs import named_sources, read_feature_source
from phyloglot.storage import Location, Output, StrPath


def ingest(source: StrPath, output: StrPath, address: str | None = None, **settings: Any) -> Corpus:
    """Turns a folder or manifest of recordings into a corpus. `settings` are those of a study's `ingest`."""
    chosen, sources = validated(IngestSettings, settings), named_sources(Location.of(source), Roster())
    with Session(Output(output, "ingest"), address) as session:
        return build_corpus(session, sources, session.output.folder, chosen)


def export(corpus: StrPath, output: StrPath) -> int:
    """Writes a corpus's speech as clips in the Hugging Face `audiofolder` layout. Returns how many."""
    return export_clips(read_corpus(Location.of(corpus)), Output(output, "export"))


def tree(
    table: StrPath,
    output: StrPath,
    bootstrap: int = AnalysisSettings().bootstrap,
    groups: StrPath | None = None,
    group: str | None = None,
    seed: int = 0,
) -> Phylogeny:
    """Builds the neighbour-joining tree of a feature table, or of one `group` that the `groups` file names."""
    from phyloglot.report.figures import draw_tree

    validated(AnalysisSettings, {"bootstrap": bootstrap})
    if bool(groups) != bool(group):
        raise InputError("Give both the groups file and the name of a group in it, or neither.")
    roster = Roster()
    features, by_name = read_feature_source(validated(FeatureSource, {"table": table, "groups": groups}), roster)
    for note in roster.notes:
        print(note, file=sys.stderr)
    if group:
        if not (chosen := [name for name in by_name if name_key(name) == name_key(group)]):
            raise InputError(f"{groups}: has no group {group!r}. It has {', '.join(by_name)}.")
        if lost := sorted(set(features.languages) - set(by_name[chosen[0]].languages)):
            raise InputError(f"{table}: too few features of {group!r} are coded for {', '.join(lost)}")
        features = by_name[chosen[0]]
    phylogeny, out = (
        Phylogeny.of(features, count_splits(features, range(bootstrap), seed), bootstrap),
        Output(output, "tree"),
    )
    for name, content in (phylogeny.files() | {"tree.svg": draw_tree(midpoint_rooted(phylogeny.tree))}).items():
        out.write(name, content)
    return phylogeny
