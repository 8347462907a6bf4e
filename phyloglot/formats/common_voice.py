"""The listings of Common Voice's releases, of scripted and of spontaneous speech."""

import re
from collections import defaultdict

from phyloglot.formats.tables import read_table
from phyloglot.storage import Location

SCRIPTED = "validated.tsv"
SPONTANEOUS = re.compile(r"ss-corpus-(?P<locale>.+)\.tsv")
SPEAKER_ID = 16  # characters of a `client_id`
Clips = dict[tuple[str, str], list[Location]]  # by locale and speaker


def is_listing(file_name: str) -> bool:
    return file_name == SCRIPTED or bool(SPONTANEOUS.fullmatch(file_name))


def read_clips(listing: Location) -> Clips:
    spontaneous = SPONTANEOUS.fullmatch(listing.name)
    return _spontaneous(listing, spontaneous["locale"]) if spontaneous else _scripted(listing)


def _scripted(listing: Location) -> Clips:
    columns = {"path": ("path",), "speaker": ("client_id",)}
    clips = defaultdict(list)
    for _, row in read_table(listing, columns, may_be_empty=True).records(columns | {"locale": ("locale",)}):
        locale = row["locale"] or listing.parent.name
        clips[locale, row["speaker"][:SPEAKER_ID]].append(listing.parent / "clips" / row["path"])
    return clips


def _spontaneous(listing: Location, locale: str) -> Clips:
    """Listeners report clips for being in another language, among other things. Those are left out."""
    reported = {file for file, _ in _audio_rows(listing.parent / f"ss-reported-audios-{locale}.tsv")}
    clips = defaultdict(list)
    for file, speaker in _audio_rows(listing):
        if file not in reported:
            clips[locale, speaker[:SPEAKER_ID]].append(listing.parent / "audios" / file)
    return clips


def _audio_rows(listing: Location) -> list[tuple[str, str]]:
    """Each row's file and `client_id`. Where nothing was reported, that listing has not even a header."""
    if not listing.info().size:
        return []
    columns = {"file": ("audio_file",), "speaker": ("client_id",)}
    rows = read_table(listing, columns, may_be_empty=True).records(columns)
    # A line break in a transcription or a comment makes a row that names no file.
    return [(row["file"], row["speaker"]) for _, row in rows if re.search(r"\.[a-z]\w+$", row["file"])]
