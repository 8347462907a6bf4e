"""When each annotation of an ELAN file begins and ends, also where the file gives it no times of its own."""

import math
import re
from collections import defaultdict
from pathlib import PurePosixPath
from urllib.parse import unquote

import numpy as np
from pympi.Elan import Eaf

from phyloglot.errors import InputError
from phyloglot.storage import Location

Times = dict[str, tuple[float, float]]  # in milliseconds on ELAN's clock, by the annotation's id


def annotation_times(elan: Eaf) -> Times:
    """As ELAN draws them. A time is NaN if nothing before it, or nothing after it, is aligned."""
    slots = {slot: math.nan if time is None else float(time) for slot, time in elan.timeslots.items()}
    times: Times = {}
    for tier in sorted(elan.tiers, key=lambda tier: _depth(elan, tier)):  # parents first
        aligned, referring, *_ = elan.tiers[tier]
        slots |= _interpolated([slot for start, end, *_ in aligned.values() for slot in (start, end)], slots)
        times |= {name: (slots[start], slots[end]) for name, (start, end, *_) in aligned.items()}
        children = defaultdict(list)
        for name, (parent, *_) in referring.items():
            children[parent].append(name)
        for parent, names in children.items():
            edges = np.linspace(*times[parent], len(names) + 1).tolist()
            times |= {name: (edges[place], edges[place + 1]) for place, name in enumerate(names)}
    return times


def _depth(elan: Eaf, tier: str) -> int:
    parent = elan.tiers[tier][2].get("PARENT_REF")
    return 1 + _depth(elan, parent) if parent in elan.tiers else 0


def _interpolated(tier_slots: list[str], slots: dict[str, float]) -> dict[str, float]:
    """A tier's unaligned slots are spread evenly between the aligned ones around them."""
    in_order = list(dict.fromkeys(tier_slots))
    aligned = {place: slots[slot] for place, slot in enumerate(in_order) if not math.isnan(slots[slot])}
    if not aligned:
        return {}
    times = np.interp(range(len(in_order)), list(aligned), list(aligned.values()), left=math.nan, right=math.nan)
    return dict(zip(in_order, times.tolist(), strict=True))


def media_links(descriptor: dict[str, str], folder: Location) -> list[Location]:
    """Where one linked recording may be, for an ELAN file in `folder`."""
    links = [descriptor[key] for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL") if descriptor.get(key)]
    paths = [link.removeprefix("file:").removeprefix("//") for link in links]
    return [Location.of(path, folder) for path in (*paths, *map(unquote, paths))]


def time_origin(elan: Eaf, source: Location, recording: Location | None) -> int:
    """Where ELAN's clock starts in the recording, or else in the first that is linked. Each has its own offset."""
    origins = [int(descriptor.get("TIME_ORIGIN", 0)) for descriptor in elan.media_descriptors]
    if recording is None or len(set(origins)) < 2:
        return origins[0] if origins else 0
    links = [media_links(descriptor, source.parent) for descriptor in elan.media_descriptors]
    # The recording may have been moved since it was linked, or converted.
    for feature in (str, _file_name, _stem):
        fitting = {
            origin for origin, places in zip(origins, links, strict=True) if feature(recording) in map(feature, places)
        }
        if len(fitting) == 1:
            return fitting.pop()
    names = ", ".join(_file_name(places[0]) for places in links if places)
    raise InputError(
        f"{source}: links to {names}, which start at different times. "
        f"Give {recording.name} the name of the one that it was made from."
    )


def _file_name(file: Location) -> str:
    return re.split(r"[/\\]", str(file))[-1]


def _stem(file: Location) -> str:
    return PurePosixPath(_file_name(file)).stem
