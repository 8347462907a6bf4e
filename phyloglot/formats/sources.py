"""Lists the recordings in a folder or a manifest."""

import mimetypes
import posixpath
import re
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from phyloglot.errors import InputError, all_faults
from phyloglot.formats import common_voice
from phyloglot.formats.languages import Roster
from phyloglot.formats.tables import read_table
from phyloglot.storage import PRIVATE, Location

REQUIRED = {"path": ("path", "file"), "language": ("language",)}
# Anything else is tried, so that a recording with an odd ending is read or reported, never passed over.
STRAYS = {
    *(".srt", ".vtt", ".ass", ".ssa", ".sub", ".idx", ".eaf", ".textgrid", ".pfsx", ".txt", ".md", ".csv", ".tsv"),
    *(".json", ".xml", ".yaml", ".nfo", ".log", ".ini", ".db", ".jpg", ".jpeg", ".png", ".pdf", ".docx", ".xlsx"),
    *(".yml", ".nwk", ".newick", ".tre", ".nex", ".nexus", ".qlc", ".bib", ".html", ".doc", ".xls", ".ods"),
}


@dataclass(frozen=True)
class Source:
    name: str  # the path from the folder or manifest
    files: tuple[Location, ...]
    language: str
    speaker: str  # as the manifest gives it
    subfolder: str = ""  # names the speaker of audio; for video it is more often a date or a programme
    joined: bool = False  # the files are one speaker's short clips
    row: int = field(default=0, compare=False)  # in the manifest


def media_kind(name: str) -> str:
    """`audio`, `video` or nothing, by a file's ending alone."""
    if name.lower().endswith((".ts", ".m2ts", ".mts", ".mkv", ".mxf")):
        return "video"
    kind = "audio" if name.lower().endswith((".flac", ".ogg", ".m4a")) else mimetypes.guess_type(name)[0] or ""
    return kind[:5] if kind.startswith(("audio", "video")) else ""


def read_sources(source: Location) -> list[Source]:
    with all_faults() as faults:
        found = _from_folder(source, faults) if source.is_folder() else _from_manifest(source, faults)
    return sorted(found, key=lambda recording: recording.name)


def named_sources(source: Location, roster: Roster) -> list[Source]:
    sources = read_sources(source)
    names = roster.match(source, [recording.language for recording in sources], merge=True)
    return [replace(recording, language=names[recording.language]) for recording in sources]


def list_media(paths: list[Location], may_be_empty: bool = False) -> dict[str, Location]:
    """The recordings among files and folders, each by its path from its folder. A name that recurs gets more path."""
    found: dict[Location, str] = {}
    for path in paths:
        if not (path.is_file() or path.is_folder()):
            raise InputError(f"{path}: no such file or folder")
        if path.is_folder():
            found = {path / name: name for name in _recordings(path.files() + path.broken_links())} | found
        else:
            found.setdefault(path, path.name)
    if not (found or may_be_empty):
        raise InputError(f"{paths[0] if paths else 'The list'}: holds no recordings")
    if len({name.casefold() for name in found.values()}) < len(found):
        common = posixpath.commonpath([str(file).split("://")[-1] for file in found])
        found = {file: posixpath.relpath(str(file).split("://")[-1], common) for file in found}
    return dict(sorted((name, file) for file, name in found.items()))


def _recordings(names: list[str]) -> list[str]:
    """Without hidden files, strays and earlier results."""
    # Tags may well lie among their recordings, and pass for strays.
    ledger = rf"(.+/){re.escape(PRIVATE)}/written-by-(?!speech-(tag|sample|evaluate)).*"
    results = tuple({found[1] for name in names if (found := re.fullmatch(ledger, name))})
    return [
        name
        for name, path in zip(names, map(PurePosixPath, names), strict=True)
        if not any(part.startswith((".", "__MACOSX")) for part in path.parts)
        and not (
            name.startswith(results)
            or path.suffix.lower() in STRAYS
            or ".eaf" in path.suffixes
            or name.upper() in ("README", "LICENSE")
        )
    ]


def _from_folder(folder: Location, faults: list[str]) -> list[Source]:
    found = []
    names, broken = folder.files(), folder.broken_links()
    releases = []
    for name in (name for name in names if common_voice.is_listing(posixpath.basename(name))):
        releases.append(name.removesuffix(posixpath.basename(name)))
        found += _from_common_voice(folder / name, releases[-1])
    for name in (name for name in _recordings(names + broken) if not name.startswith(tuple(releases))):
        parts = PurePosixPath(name).parts
        is_lost_folder = name in broken and not media_kind(name)
        if len(parts) == 1 and not is_lost_folder:
            faults.append(f"{folder / name}: has no language. Put it in a folder named after its language.")
        found.append(Source(name, (folder / name,), parts[0], "", parts[1] if len(parts) > 2 else ""))
    if not found:
        raise InputError(f"{folder}: holds no recordings. They belong in LANGUAGE/ or LANGUAGE/SPEAKER/ folders.")
    return found


def _from_manifest(manifest: Location, faults: list[str]) -> list[Source]:
    table = read_table(manifest, REQUIRED, faults=faults)
    found: dict[str, Source] = {}
    for number, record in table.records(REQUIRED | {"speaker": ("speaker", "speaker_id")}):
        name = record["path"].replace("\\", "/")
        source = Source(name, (Location.of(name, manifest.parent),), record["language"], record["speaker"], row=number)
        if empty := [role for role in REQUIRED if not record[role]]:
            table.fault(number, f"the {empty[0]} is empty. Fill it in, or remove the row.")
        elif (first := found.setdefault(name, source)) != source:
            table.fault(number, f"{name} has another language or speaker in row {first.row}. Keep one of the rows.")
    return list(found.values())


def _from_common_voice(listing: Location, prefix: str) -> list[Source]:
    """Each speaker's clips are one recording, since many clips are shorter than a window."""
    found = []
    for (locale, speaker), files in common_voice.read_clips(listing).items():
        # One folder can hold the spontaneous speech of several locales.
        name = speaker if listing.name == common_voice.SCRIPTED else f"{locale}/{speaker}"
        found.append(Source(prefix + name, tuple(sorted(set(files))), locale, speaker, joined=True))
    return found
