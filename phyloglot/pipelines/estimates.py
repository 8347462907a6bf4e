"""How long a study will take and how much it will write, from the rates in docs/benchmarks.md."""

from dataclasses import dataclass

from phyloglot.formats.corpus import WINDOW_SECONDS
from phyloglot.machine import cores
from phyloglot.pipelines.inputs import Inputs

# Costs are in seconds of one core.
VIDEO_HOUR, VIDEO_BYTE, AUDIO_HOUR, RECORDING = 40, 1.2e-8, 10, 0.1
ENCODING = {"tiny": 0.06, "base": 0.17, "small": 0.7, "medium": 2.3, "": 2.3}  # a window, by the encoder's size
TAGGING, FINE_TUNING = 0.65, 1.2  # of that, for a window and for one in an epoch
ANCHOR_SHARE = 0.25  # of a newscast, with the windows that are sampled for `other`
PAIR, EPOCH = 8e-6, 0.4  # a pair of words that is judged, and an epoch for each 100,000 of them
REPLICATE = 1.6e-10  # times the cube of the languages
START = 12  # seconds of the clock for each stage on Ray
FLAC_HOUR, VECTORS_WINDOW, WORD, REST = 75e6, 45e3, 1500, 3e6  # bytes


@dataclass(frozen=True)
class Archive:
    video: float  # seconds
    audio: float
    video_bytes: int


def _clock(seconds: float) -> str:
    unit, length = next((own for own in (("days", 86400), ("hours", 3600)) if seconds >= 2 * own[1]), ("minutes", 60))
    return "a minute or less" if seconds < 90 else f"{seconds / length:.0f} {unit}"


def estimate(inputs: Inputs, archive: Archive) -> list[str]:
    study, count = inputs.study, inputs.study.cluster.cpus or cores()
    stages: dict[str, float] = {}
    hours, disk = (archive.video + archive.audio) / 3600, REST
    if inputs.sources:
        decoding = archive.video / 3600 * VIDEO_HOUR + archive.video_bytes * VIDEO_BYTE
        stages["ingest"] = START + (decoding + hours * AUDIO_HOUR + len(inputs.sources) * RECORDING) / count
        disk += hours * FLAC_HOUR
    if "speech" in inputs.languages:
        windows, speech = (archive.audio + ANCHOR_SHARE * archive.video) / WINDOW_SECONDS, study.speech
        passes = 1 + (speech.fine_tune.epochs * FINE_TUNING if speech.fine_tune else 0)
        work = windows * passes + speech.narration * TAGGING * archive.video / WINDOW_SECONDS
        rate = next(own for size, own in ENCODING.items() if size in speech.encoder.rpartition("/")[2])
        stages["speech"] = 3 * START + work * rate / count
        disk += windows * VECTORS_WINDOW
    if wordlist := inputs.wordlist:
        pairs, settings = sum(len(words) ** 2 / 2 for words in wordlist.by_concept().values()), study.cognates
        stages["cognates"] = pairs * PAIR / cores()
        if not settings.model and any(word.sets for word in wordlist.words):
            training = START + pairs * PAIR + settings.epochs * EPOCH * min(max(pairs / 1e5, 1), 6)
            stages["cognates"] += training * (2 + 0.5 * settings.trials / min(count, settings.trials or 1))
        disk += len(wordlist.words) * WORD
    sizes = [len(own) for own in inputs.languages.values()]
    stages["trees"] = START + sum(
        1 + size / 20 + study.analysis.bootstrap * REPLICATE * size**3 / count for size in sizes
    )
    lines = [
        f"Time: {_clock(sum(stages.values()))} on {count} cores, give or take half.",
        *(f"  {name}: {_clock(seconds)}" for name, seconds in stages.items() if seconds >= 90),
        f"Disk: about {disk / 1e9:.1f} GB." if disk >= 5e8 else f"Disk: about {disk / 1e6:.0f} MB.",
    ]
    return lines + ["That is without a GPU, which makes the speech stage far shorter."] * (
        stages.get("speech", 0) > 1800
    )
