"""Writes the simulated family as an ordinary study folder, and runs it."""

import sys
import tempfile
from pathlib import Path

import matplotlib
import numpy as np
import skimage.data
import soundfile
from PIL import Image

from phyloglot.demo import family
from phyloglot.demo.newscasts import Shot, render
from phyloglot.demo.voices import RATE, Utterance, speak
from phyloglot.formats.results import Results
from phyloglot.formats.tables import to_csv
from phyloglot.pipelines.study import run
from phyloglot.storage import Location, Output, StrPath, Work

# Every voice speaks every language, so a voice gives the classifier no hint.
VOICES = ("m1", "m3", "f2", "f4")
VOICE_SECONDS = 60
ANCHORS = (("Mara Tolin", "f1"), ("Ines Davo", "f3"))
GUEST_VOICE = "m2"
STUDY = """\
title: A simulated language family
simulated: true
seed: {seed}
languages: languages.csv
recordings: recordings/
wordlist: wordlist.csv
features:
  typology: {{table: features.csv, groups: feature_groups.csv}}
reference_tree: true_tree.nwk
speech: {{encoder: openai/whisper-tiny}}
# The list's true cognates train and test the network, but the tree uses only what the network finds.
cognates: {{keep_expert_sets: false, trials: 6}}
"""


def run_demo(output: StrPath, seed: int = 0, address: str | None = None) -> Results:
    """Simulates a family into `output`/study, and runs that study into `output`."""
    with Output(Location.of(output) / "study", "demo") as study:
        if not (simulation := Work.keyed(study.work, "simulation", 3, seed)).done:
            print("Simulating a language family ...", file=sys.stderr)
            with tempfile.TemporaryDirectory() as scratch:
                write_study(Path(scratch), seed)
                simulation.folder.write_folder(Location(scratch))
            simulation.finish()
        study.copy(simulation.folder)
    return run(str(study.folder / "study.yaml"), output, address=address)


def write_study(folder: Path, seed: int) -> None:
    languages = family.evolve(seed)
    for name, text in (tables(languages) | {"study.yaml": STUDY.format(seed=seed)}).items():
        (folder / name).write_text(text, encoding="utf-8")
    _write_audio(folder / "recordings", languages, seed)
    _write_newscasts(folder / "recordings", languages, seed)


def tables(languages: dict[str, family.Language]) -> dict[str, str]:
    words = [
        (name, *entry)
        for name, language in languages.items()
        for entry in zip(family.CONCEPTS, language.words, language.cognates, strict=True)
    ]
    sounds = sorted({sound for _, _, form, _ in words for sound in form})
    features = {name: family.features(language, sounds) for name, language in languages.items()}
    groups = {feature: group for feature, (group, _) in next(iter(features.values())).items()}
    values = ([name, *(int(value) for _, value in own.values())] for name, own in features.items())
    return {
        "languages.csv": to_csv(["name", "subgroup"], ((name, own.lineage[-2]) for name, own in languages.items())),
        "wordlist.csv": to_csv(
            ["ID", "DOCULECT", "CONCEPT", "IPA", "COGID"], ((n, *w) for n, w in enumerate(words, 1))
        ),
        "features.csv": to_csv(["language", *groups], values),
        "feature_groups.csv": to_csv(["feature", "group"], groups.items()),
        "true_tree.nwk": family.newick() + ";\n",
    }


def _write_audio(folder: Path, languages: dict[str, family.Language], seed: int) -> None:
    wanted = [(name, voice) for name in languages for voice in VOICES]
    sounds = speak([Utterance(languages[name].words, voice, VOICE_SECONDS) for name, voice in wanted], seed)
    for (name, voice), sound in zip(wanted, sounds, strict=True):
        (folder / name / f"voice-{voice}").mkdir(parents=True)
        soundfile.write(folder / name / f"voice-{voice}" / "sentences.flac", sound, RATE)


def portraits() -> list[Image.Image]:
    """Two public-domain portraits. The names that they are shown with are invented."""
    hopper = Image.open(Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg"))
    return [Image.fromarray(skimage.data.astronaut()).crop((90, 0, 360, 300)), hopper.crop((40, 0, 480, 480))]


def _write_newscasts(folder: Path, languages: dict[str, family.Language], seed: int) -> None:
    """Each has its anchor reading at 5-15 s and 25-35 s. Between, another language is heard."""
    faces, footage, names = portraits(), [Image.fromarray(skimage.data.coffee())], list(languages)
    utterances = []
    for number, name in enumerate(names):
        own, foreign, voice = languages[name].words, languages[names[number - 4]].words, ANCHORS[number % 2][1]
        utterances += [Utterance(own, voice, 15), Utterance(foreign, GUEST_VOICE, 10), Utterance(own, voice, 10)]
    sounds = speak(utterances, seed + 1)
    for number, name in enumerate(names):
        anchor, guest = [faces[number % 2]], [faces[1 - number % 2]]
        shots = [
            Shot(5, anchor, "#1d4e89", card=f"Anchor {ANCHORS[number % 2][0]}"),
            Shot(10, anchor, "#1d4e89", headline="Coffee harvest begins early"),
            Shot(5, footage, headline="Coffee harvest begins early"),
            Shot(5, guest, "#1d4e89", headline="Growers expect a good year"),
            Shot(10, anchor, "#1d4e89", headline="New school opens in the valley"),
        ]
        render(shots, np.concatenate(sounds[3 * number : 3 * number + 3]), RATE, folder / name / "news.mp4")
