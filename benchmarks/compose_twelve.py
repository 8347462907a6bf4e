"""Writes the recordings of the twelve-language study: one speaker of each language reads the news, the rest is audio.

python benchmarks/compose_twelve.py          writes out/twelve-recordings/
python benchmarks/compose_twelve.py CORPUS   scores a corpus's anchor windows against what was composed
"""

import csv
import os
import sys
from collections import defaultdict
from itertools import islice
from pathlib import Path

import av
import numpy as np
from PIL import Image

from phyloglot.demo.newscasts import Shot, render
from phyloglot.formats.corpus import SAMPLE_RATE, WINDOW_SECONDS
from phyloglot.formats.tables import to_csv

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
OUT = ROOT / "out" / "twelve-recordings"
NAMES = "Ada Brook,Bo Chen,Cy Duarte,Di Evers,Ed Falk,Fay Gill,Gus Hart,Hal Ito,Ivy Joos,Jo Kemp,Kit Lund,Lu Moro"
HEADLINES = ["Council approves new bridge", "Fruit growers face a dry year", "Bottle plant reopens today"]
STUDIOS = ["#1d4e89", "#6b2737", "#2d6a4f", "#4a4e69"]


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def pictures(path):
    if path.suffix == ".jpg":
        return [Image.open(path)]
    with av.open(str(path)) as video:
        return [frame.to_image() for frame in islice(video.decode(video=0), 0, 72, 12)]


def sound(paths):
    parts = []
    for path in paths:
        with av.open(str(DATA / "speech" / path)) as audio:
            resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
            parts += [out.to_ndarray()[0] for frame in audio.decode(audio=0) for out in resampler.resample(frame)]
    return np.concatenate(parts)


def newscast(number, own, foreign, faces, footage):
    """Stories of 15 s. After each come footage and a guest in the studio, in another language."""
    anchor, guest, studio = faces[number], faces[(number + 1) % len(faces)], STUDIOS[number % len(STUDIOS)]
    shots, sounds = [Shot(5, anchor, studio, card=NAMES.split(",")[number])], [own[: 5 * SAMPLE_RATE]]
    starts = []
    for story, first in enumerate(range(0, len(own) - WINDOW_SECONDS * SAMPLE_RATE + 1, 15 * SAMPLE_RATE)):
        seconds = min(15, (len(own) - first) // SAMPLE_RATE // WINDOW_SECONDS * WINDOW_SECONDS)
        headline, now = HEADLINES[story % len(HEADLINES)], sum(shot.seconds for shot in shots)
        starts += range(now, now + seconds, WINDOW_SECONDS)
        shots += [
            Shot(seconds, anchor, studio, headline=headline),
            Shot(5, footage[story % len(footage)], headline=headline),
            Shot(5, guest, studio, headline=headline),
        ]
        sounds += [own[first : first + seconds * SAMPLE_RATE], foreign[: 10 * SAMPLE_RATE]]
    return shots, np.concatenate(sounds), starts


def compose():
    files = defaultdict(lambda: defaultdict(list))
    for row in rows(DATA / "speech" / "manifest.csv"):
        files[row["language"]][row["speaker"]].append(row["path"])
    # grid_swwp2s shows the same person as grid_pwij3p.
    people = [path for path in sorted((DATA / "video" / "faces").iterdir()) if path.stem != "grid_swwp2s"]
    faces = [pictures(path) for kind in ("grid", "congress") for path in people if path.name.startswith(kind)]
    footage = [pictures(path) for path in sorted((DATA / "video" / "broll").iterdir())]
    manifest, truth = [], []
    for number, (language, speakers) in enumerate(sorted(files.items())):
        # All of the anchor's speech is in the newscast, so that the voice has one speaker id.
        anchor = min(speakers, key=lambda speaker: (abs(len(speakers[speaker]) - 3), speaker))
        foreign = "mandarin/audiocmn-wang/00.opus" if language != "mandarin" else "czech/fillets-cs-big/00.opus"
        shots, heard, starts = newscast(number, sound(speakers.pop(anchor)), sound([foreign]), faces, footage)
        render(shots, heard, SAMPLE_RATE, OUT / f"{language}.mp4")
        manifest.append((f"{language}.mp4", language, ""))
        truth += [(f"{language}.mp4", start) for start in starts]
        for speaker, paths in speakers.items():
            manifest += [(os.path.relpath(DATA / "speech" / path, OUT), language, speaker) for path in paths]
    (OUT / "manifest.csv").write_text(to_csv(["path", "language", "speaker"], manifest))
    (OUT / "truth.csv").write_text(to_csv(["recording", "start"], truth))


def score(corpus):
    truth = {(row["recording"], row["start"]) for row in rows(OUT / "truth.csv")}
    windows = [row for row in rows(corpus / "windows.csv") if row["recording"].endswith(".mp4")]
    found = {(row["recording"], row["start"]) for row in windows if row["anchor"] == "true"}
    hits = len(found & truth)
    print(f"{len(windows)} windows: precision {hits}/{len(found)}, recall {hits}/{len(truth)}")


if __name__ == "__main__":
    score(Path(sys.argv[1])) if len(sys.argv) > 1 else compose()
