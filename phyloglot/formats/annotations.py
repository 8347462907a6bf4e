"""ELAN and Praat files that say which language is heard when."""

import math
import mimetypes
import os
import re
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from praatio import textgrid
from praatio.data_classes.interval_tier import IntervalTier
from pympi.Elan import Eaf, to_string

from phyloglot.errors import InputError
from phyloglot.formats.elan_times import annotation_times, media_links, time_origin
from phyloglot.formats.languages import name_key
from phyloglot.formats.tables import read_text
from phyloglot.storage import Location

SUFFIXES = (".eaf", ".textgrid")
TIER = "language"
GUESSES = "phyloglot"  # a copy of the classifier's spans, which shows whether a person has changed any
TO_ANNOTATE = "?"


class Span(NamedTuple):
    start: float
    end: float
    label: str


Tiers = dict[str, list[Span]]


@dataclass(frozen=True)
class Annotation:
    spans: list[Span]  # those with a label
    guesses: list[Span] | None  # what the classifier wrote, unless its tier has been deleted


def annotation_files(name: str, tiers: Tiers, seconds: float, media: Location, folder: Location) -> dict[str, str]:
    """`name`.eaf and `name`.TextGrid, for writing into `folder`."""
    elan, praat = Eaf(author="phyloglot"), textgrid.Textgrid(0, seconds)
    elan.adocument["DATE"] = "1970-01-01T00:00:00+00:00"  # so that the same tags give the same file
    elan.header |= {"MEDIA_FILE": "", "TIME_UNITS": "milliseconds"}
    elan.remove_tier("default")
    kind = "audio/x-wav" if media.suffix == ".wav" else mimetypes.guess_type(media.name)[0] or "unknown"
    relative = os.path.relpath(str(media), str((folder / name).parent))
    elan.add_linked_file(
        f"file://{media}" if media.is_local else str(media), f"./{relative}".replace("./..", "..", 1), kind
    )
    for tier, spans in tiers.items():
        elan.add_tier(tier)
        for start, end, label in spans:
            elan.add_annotation(tier, round(1000 * start), round(1000 * end), label)
        praat.addTier(IntervalTier(tier, list(spans), 0, seconds))
    with tempfile.TemporaryDirectory() as scratch:
        praat.save(str(path := Path(scratch, "grid")), "long_textgrid", includeBlankSpaces=True)
        return {f"{name}.eaf": to_string(elan), f"{name}.TextGrid": path.read_text(encoding="utf-8")}


def read_annotation(source: Location, tier: str | None = None, recording: Location | None = None) -> Annotation:
    """Reads the named tier, else the one called `language`, else the only one that has labels.

    Times are those in `recording`, or else in the first recording that an ELAN file links to.
    """
    with _opened(source) as path:
        found = _read_elan(path, source, recording) if source.suffix == ".eaf" else _read_praat(read_text(source))
    tiers = {name: _labelled(spans) for name, spans in found.items()}
    guesses = tiers.pop(GUESSES, None)
    chosen = [name for name in tiers if name_key(name) == name_key(tier or TIER)]
    if not (chosen or tier):
        chosen = [name for name, spans in tiers.items() if spans] or list(tiers)[:1]
    if len(chosen) != 1:
        raise InputError(f"{source}: has the tiers {', '.join(tiers)}. Name the one with the languages, with --tier.")
    spans = tiers[chosen[0]]
    if untimed := [span.label for span in spans if math.isnan(span.start + span.end)]:
        raise InputError(f"{source}: {untimed[0]!r} in the tier {chosen[0]} has no time. Align it in ELAN.")
    return Annotation(spans, guesses)


def _labelled(spans: list[Span]) -> list[Span]:
    tidy = (Span(round(s.start, 3), round(s.end, 3), unicodedata.normalize("NFC", s.label).strip()) for s in spans)
    return sorted(span for span in tidy if span.label and not span.label.endswith(TO_ANNOTATE))


def linked_media(source: Location) -> list[Location]:
    """Where an ELAN file says that its recordings may be."""
    with _opened(source) as path:
        linked = Eaf(path, suppress_version_warning=True).media_descriptors
    return [link for descriptor in linked for link in media_links(descriptor, source.parent)]


@contextmanager
def _opened(source: Location) -> Iterator[Path]:
    with source.local() as path:
        try:
            yield path
        except InputError:
            raise
        except Exception as error:  # both libraries raise whatever their parsing runs into
            saved = "an ELAN file" if source.suffix == ".eaf" else "a Praat text file"
            raise InputError(f"{source}: could not be read as {saved}: {error}") from None


def _read_elan(path: Path, source: Location, recording: Location | None) -> Tiers:
    elan = Eaf(path, suppress_version_warning=True)
    times, origin = annotation_times(elan), time_origin(elan, source, recording)
    tiers: Tiers = {}
    for tier, (aligned, referring, *_) in elan.tiers.items():
        labels = {name: label for name, (_, _, label, *_) in aligned.items()}
        labels |= {name: label for name, (_, label, *_) in referring.items()}
        tiers[tier] = [
            Span((times[name][0] + origin) / 1000, (times[name][1] + origin) / 1000, label or "")
            for name, label in labels.items()
        ]
    return tiers


def _read_praat(text: str) -> Tiers:
    # praatio misreads a time with a sign or an exponent.
    time = r"^(\s*(?:x(?:min|max) = )?)(-?[\d.]+(?:e[-+]?\d+)?) *\r?$"
    plain = re.sub(time, lambda m: m[0] if m[2].isdecimal() else f"{m[1]}{max(float(m[2]), 0):.6f} ", text, flags=re.M)
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "grid")).write_text(plain, encoding="utf-16", newline="")
        grid = textgrid.openTextgrid(str(path), False, "silence", "rename")
    return {tier.name: [Span(*e) for e in tier.entries] for tier in grid.tiers if isinstance(tier, IntervalTier)}
