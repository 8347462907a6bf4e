"""Files on a disk or in a bucket, the keys that make stages resumable, and output folders."""

from phyloglot.storage.locations import Content, Location, StrPath, each, locations, to_json
from phyloglot.storage.output import PRIVATE, Output
from phyloglot.storage.provenance import recorded
from phyloglot.storage.work import Work, key_of

__all__ = [
    "PRIVATE",
    "Content",
    "Location",
    "Output",
    "StrPath",
    "Work",
    "each",
    "key_of",
    "locations",
    "recorded",
    "to_json",
]
