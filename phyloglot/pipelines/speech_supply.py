"""Foresees, for `check`, whether a study's recordings hold the speech that a run needs."""

import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from phyloglot.errors import InputError
from phyloglot.formats.corpus import OTHER
from phyloglot.formats.sources import Source
from phyloglot.machine import cores
from phyloglot.models.speech.folder import read_speech_model
from phyloglot.pipelines.ingest import filed_twice
from phyloglot.pipelines.inputs import Inputs
from phyloglot.pipelines.listening import audible_streams, sounding_windows
from phyloglot.pipelines.speech.training import FEWEST_WINDOWS, language_label, require_two_languages, usable_clips
from phyloglot.pipelines.speech.vectors import clips_to_embed
from phyloglot.storage import Location

MOST_FETCHED = 20 * 10**6  # bytes; a larger recording in a bucket is taken to hold enough
SAMPLE_BYTES = 2**12


def languages_with_speech(inputs: Inputs) -> list[str]:
    """Those that a run would not leave out. Raises the error of a run that would have too few.

    In video, every window with sound counts here: only a run can tell which of them are the anchor's.
    """
    study = inputs.study
    if corpus := inputs.corpus:
        model = study.speech.model
        clips = clips_to_embed(corpus, read_speech_model(model), model) if model else usable_clips(corpus)
        return sorted({clip.language for clip in clips} - {OTHER})
    by_language = defaultdict(list)
    for source in _without_copies(inputs.sources):
        by_language[language_label(source.language)].append(source)
    with ThreadPoolExecutor(cores()) as pool:
        counts = pool.map(partial(_count_windows, study.ingest.programme), by_language.values())
    sizes = Counter(dict(zip(by_language, counts, strict=True)))
    require_two_languages(sizes, study.recordings, "A window is 5 s of one recording, with sound.")
    return sorted(language for language, size in sizes.items() if size >= FEWEST_WINDOWS and language != OTHER)


def _count_windows(programme: str, sources: list[Source]) -> int:
    """Stops as soon as there are enough, so it takes no longer for a large archive."""
    count = 0
    for source in sources:
        if any(not file.is_local and file.info().size > MOST_FETCHED for file in source.files):
            return FEWEST_WINDOWS
        with tempfile.TemporaryDirectory() as scratch, suppress(InputError):  # a run would skip it
            fetch = partial(Location.fetched, scratch=Path(scratch))
            if source.joined:
                windows = sounding_windows(map(fetch, source.files), None)
            else:
                path = fetch(source.files[0])
                windows = sounding_windows([path], audible_streams(path, programme))
            count += sum(islice(filter(None, windows), FEWEST_WINDOWS - count))
        if count == FEWEST_WINDOWS:
            break
    return count


def _without_copies(sources: list[Source]) -> list[Source]:
    """A run counts a file once. Only files on a disk that agree in size and in the middle are read whole."""
    alike = defaultdict(list)
    for source in sources:
        if not source.joined and source.files[0].is_local:
            alike[_size_and_middle(source.files[0])].append(source)
    copies = set()
    for group in (group for group in alike.values() if len(group) > 1):
        firsts: dict[str, Source] = {}
        for source in group:
            first = firsts.setdefault(source.files[0].digest(), source)
            if first.language != source.language:
                raise filed_twice(first, source)
            if first is not source:
                copies.add(source.name)
    return [source for source in sources if source.name not in copies]


def _size_and_middle(file: Location) -> tuple[int, int]:
    size = file.info().size
    with file.open() as opened:
        opened.seek(size // 2)
        return size, hash(opened.read(SAMPLE_BYTES))
