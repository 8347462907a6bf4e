"""Narration recovery on newscasts that mix two languages, and the speed of tagging.

python benchmarks/tagging.py narration [MUSIC_FOLDER]
python benchmarks/tagging.py speed        after speech_accuracy.py, whose model it uses
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import soundfile
from compose_twelve import DATA, HEADLINES, NAMES, ROOT, STUDIOS, pictures, rows, sound

import phyloglot
from phyloglot.demo.newscasts import Shot, render
from phyloglot.formats.corpus import SAMPLE_RATE, WINDOW_SAMPLES, WINDOW_SECONDS

OUT = ROOT / "out" / "narration"
LANGUAGES = ["czech", "dutch", "french", "italian", "portuguese", "russian"]
UNTAUGHT = ["mandarin", "spanish", "polish", "german", "greek", "english"]
STORIES = 4


def voices():
    """Each language's speakers, as lists of files, the longest first."""
    files = defaultdict(lambda: defaultdict(list))
    for row in rows(DATA / "speech" / "manifest.csv"):
        files[row["language"]][row["speaker"]].append(row["path"])
    return {language: sorted(own.values(), key=len, reverse=True) for language, own in files.items()}


def compose():
    """One anchor a language. After each story's lead come narration, an interview and a reporter, off the 5 s grid."""
    speakers, rng, truth = voices(), np.random.default_rng(0), {}
    faces = [pictures(p) for p in sorted((DATA / "video" / "faces").glob("grid*")) if p.stem != "grid_swwp2s"]
    footage = [pictures(path) for path in sorted((DATA / "video" / "broll").iterdir())]
    for number, (language, foreign) in enumerate(zip(LANGUAGES, UNTAUGHT, strict=True)):
        anchor, *colleagues = speakers[language]
        roles = {"anchor": [anchor], "reporter": colleagues, "interview": speakers[foreign]}
        left = {role: sound([path for files in own for path in files][:10]) for role, own in roles.items()}
        face, studio = [faces[number][0]], STUDIOS[number % len(STUDIOS)]
        script = [("anchor", "anchor", Shot(5, face, studio, card=NAMES.split(",")[number]))]
        for story in range(STORIES):
            scene = footage[story % len(footage)]
            script += [
                ("anchor", "anchor", Shot(25, face, studio, headline=HEADLINES[story % len(HEADLINES)])),
                ("narration", "anchor", Shot(int(rng.integers(12, 24)), scene)),
                ("interview", "interview", Shot(int(rng.integers(8, 17)), scene)),
                ("narration", "anchor", Shot(int(rng.integers(8, 14)), scene)),
            ]
        script += [("interview", "interview", Shot(12, scene)), ("reporter", "reporter", Shot(30, scene))]
        heard = []
        for _, voice, shot in script:
            part, left[voice] = np.split(left[voice], [shot.seconds * SAMPLE_RATE])
            assert len(part) == shot.seconds * SAMPLE_RATE, (language, voice)
            heard.append(part)
        if not (path := OUT / "recordings" / language / "news.mp4").exists():
            render([shot for _, _, shot in script], np.concatenate(heard), SAMPLE_RATE, path)
        truth[f"{language}/news.mp4"] = [role for role, _, shot in script for _ in range(shot.seconds)]
    return truth


def narration(music=None):
    truth = compose()
    (OUT / "study.yaml").write_text("recordings: recordings\n")
    phyloglot.run(OUT / "study.yaml", OUT / "results")
    anchors = [row for row in rows(OUT / "results/corpus/windows.csv") if row["anchor"] == "true"]
    found = rows(OUT / "results/speech/tags/narration.csv")

    def seconds(windows):
        return Counter(role for row in windows for role in truth[row["recording"]][int(row["start"]) : int(row["end"])])

    missed = Counter(role for roles in truth.values() for role in roles) - seconds(anchors)
    gained = seconds(found)
    print(f"Seconds outside the anchor's windows: {dict(missed)}; recovered: {dict(gained)}")
    print(f"Narration recovered {gained['narration'] / missed['narration']:.1%}, by time")
    print(
        f"Precision {1 - gained['interview'] / gained.total():.1%}; "
        f"reporters {gained['reporter'] / missed['reporter']:.1%}"
    )
    mostly = {row["recording"] + row["start"]: seconds([row]).most_common(1)[0][0] for row in found}
    print(f"Windows that are mostly in another language: {list(mostly.values()).count('interview')} of {len(mostly)}")
    every = ({"recording": n, "start": str(t), "end": t + 5} for n in truth for t in range(0, len(truth[n]) - 4, 5))
    wanted = [row["recording"] + row["start"] for row in every if seconds([row])["narration"] >= 3]
    print(f"Windows that are mostly narration: {sum(key in mostly for key in wanted)} of {len(wanted)} recovered")
    if music:
        known = phyloglot.speech_tag(OUT / "results/speech/model", music, OUT / "music").tables["windows"].known
        print(f"Music: {sum(known)} of {len(known)} windows passed for a language")


def speed(minutes=30, timed=16):
    """The pipeline's loading is left out of its time; nothing is left out of phyloglot's."""
    import transformers

    from phyloglot.models.speech.weights import hub_folder

    samples = sound([row["path"] for row in rows(DATA / "speech" / "manifest.csv")[::3]])[: minutes * 60 * SAMPLE_RATE]
    windows = list(samples[: timed * WINDOW_SAMPLES].reshape(timed, -1))
    transformers.logging.set_verbosity_error()
    peer = transformers.pipeline("audio-classification", str(hub_folder("openai/whisper-small")))
    peer(windows[0])
    rates = {}
    for batch in (1, 4):
        started = time.perf_counter()
        peer(windows, batch_size=batch)
        rates[batch] = (time.perf_counter() - started) / timed
    with tempfile.TemporaryDirectory() as scratch:
        soundfile.write(media := Path(scratch, "long.flac"), samples, SAMPLE_RATE)
        command = [shutil.which("phyloglot", path=Path(sys.executable).parent), "speech", "tag"]
        started = time.perf_counter()
        subprocess.run([*command, ROOT / "out/speech/whisper-small", media, "-o", Path(scratch, "tags")], check=True)
        ours = (time.perf_counter() - started) / (minutes * 60 / WINDOW_SECONDS)
    print(f"Seconds a window: pipeline {rates}; whole command on {minutes} minutes {ours:.3f}")
    print(f"{min(rates.values()) / ours:.1f} times as fast")


if __name__ == "__main__":
    {"narration": narration, "speed": speed}[sys.argv[1]](*sys.argv[2:])
