"""`check`: all that is wrong with a study, how its files were read, and what it will take."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

from phyloglot.analysis.correlations import FEWEST_LANGUAGES
from phyloglot.errors import all_faults, noting
from phyloglot.formats.corpus import OTHER
from phyloglot.formats.sources import Source, media_kind
from phyloglot.formats.streams import probe_with_length
from phyloglot.machine import cores
from phyloglot.pipelines.estimates import Archive, estimate
from phyloglot.pipelines.inputs import Inputs, gather_inputs
from phyloglot.pipelines.speech.training import language_label
from phyloglot.pipelines.speech_supply import languages_with_speech
from phyloglot.storage import Location, StrPath, each

MOST_OPENED = 300  # recordings; the length of the rest is judged by their size
BYTES_A_SECOND = {"video": 1e6, "audio": 3e4}  # for those in a bucket


def check(study: StrPath) -> list[str]:
    """Reads a study's files without running it. Returns lines on what was read, or raises one `InputError`."""
    with all_faults() as faults:
        inputs = gather_inputs(Location.of(study), faults)
        archive = _archive(inputs, unreadable := list[str]())
        faults += unreadable
        evidence = inputs.languages
        # Until its files are mended, nobody can say how much speech a language has.
        if len(evidence.get("speech", [])) > 1 and not unreadable:
            evidence["speech"] = languages_with_speech(inputs)
    readings = defaultdict(list)
    for language, how in inputs.wordlist.readings.items() if inputs.wordlist else []:
        readings[how].append(language)
    sections = {
        "Evidence": _contents(inputs, evidence, archive),
        "Language names": inputs.roster.notes + inputs.roster.respelt + inputs.gaps or ["All files agree."],
        "Word list": inputs.wordlist.notes if inputs.wordlist else [],
        "Letters": [f"{', '.join(own)}: read {how}." for how, own in readings.items()],
        "Estimate": estimate(inputs, archive),
    }
    lines = (line for title, own in sections.items() if own for line in (title, *(f"  {line}" for line in own)))
    return [*lines, "No faults were found."]


def _contents(inputs: Inputs, evidence: dict[str, list[str]], archive: Archive) -> list[str]:
    sizes = {name: table.basis for name, table in inputs.tables.items()}
    if wordlist := inputs.wordlist:
        coded = sum(bool(word.sets) and not word.guessed for word in wordlist.words) / len(wordlist.words)
        sizes["lexicon"] = (
            f"{len(wordlist.words):,} words for {len(wordlist.by_concept()):,} concepts, {coded:.0%} coded"
        )
    recordings = len(inputs.corpus.recordings if inputs.corpus else inputs.sources)
    sizes["speech"] = f"{recordings:,} recordings, about {(archive.video + archive.audio) / 3600:,.1f} hours"
    lines = [f"{name}: {len(own)} languages, {sizes[name]}." for name, own in evidence.items()]
    recorded = {language_label(language) for language in inputs.languages.get("speech", [])} - {OTHER}
    if unheard := sorted(recorded - set(evidence.get("speech", []))):
        lines.append(f"The speech analysis will leave out, for too little usable speech: {', '.join(unheard)}.")
    if archive.video and inputs.sources:
        lines.append("In video only the anchors' windows count, and only a run can tell whether there are enough.")
    lines += [f"There will be no {name} tree: it needs 3 languages." for name, own in evidence.items() if len(own) < 3]
    return lines + [
        f"{a} and {b} will not be tested against each other: they share {shared} languages, not {FEWEST_LANGUAGES}."
        for a, b in combinations(evidence, 2)
        if (shared := len(set(evidence[a]) & set(evidence[b]))) < FEWEST_LANGUAGES
    ]


def _archive(inputs: Inputs, faults: list[str]) -> Archive:
    if corpus := inputs.corpus:
        video, audio = (sum(r.seconds for r in corpus.recordings if bool(r.pictures) == own) for own in (True, False))
        return Archive(video, audio, 0)

    def place(source: Source) -> str:
        return f"{inputs.study.recordings}, row {source.row}: " * bool(source.row)

    listed = [(source, file) for source in inputs.sources for file in source.files]
    sizes: dict[Location, int] = {}
    found = each(lambda entry: entry[1].info().size, listed, *{file.parent for _, file in listed})
    for (source, file), size in zip(listed, found, strict=True):
        if size:
            sizes[file] = size
        elif file.is_local and Path(file.uri).is_symlink() and size is None:
            faults.append(f"{place(source)}{file}: {file.why_missing()}")
        else:
            faults.append(f"{place(source)}{file}: {'is empty' if size == 0 else 'no such file'}. Mend or remove it.")

    def opened(entry: tuple[Source, Location]) -> tuple[str, float] | None:
        with noting(own := list[str]()):
            streams, seconds = probe_with_length(Path(entry[1].uri), inputs.study.ingest.programme)
            return "audio" if streams.video is None else "video", seconds
        faults.append(f"{place(entry[0])}{entry[1]}: {own[0].rstrip('.')}. A run would skip it.")
        return None

    near = [entry for entry in listed if entry[1] in sizes and entry[1].is_local]
    near = near[:: 1 + len(near) // MOST_OPENED]
    with ThreadPoolExecutor(cores()) as pool:
        known = {file: own for (_, file), own in zip(near, pool.map(opened, near), strict=True) if own and own[1]}
    rates = {file.suffix: (kind, sizes[file] / seconds) for file, (kind, seconds) in known.items()}
    lengths, video_bytes = {"video": 0.0, "audio": 0.0}, 0
    for file, size in sizes.items():
        guess = media_kind(file.name) or "video"
        kind, rate = rates.get(file.suffix, (guess, BYTES_A_SECOND[guess]))
        kind, seconds = known.get(file, (kind, size / rate))
        lengths[kind] += seconds
        video_bytes += size * (kind == "video")
    return Archive(lengths["video"], lengths["audio"], video_bytes)
