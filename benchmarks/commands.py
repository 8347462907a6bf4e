"""Times every command on a small, a usual and a ten times larger simulated family.

    python benchmarks/commands.py [--api] [--sizes SIZE...] [COMMAND...]

With --api the Python functions are timed instead, in one process with one Ray, as a notebook would call them.
"""

import argparse
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import soundfile

import phyloglot
from phyloglot.cli import app
from phyloglot.cluster.session import Session
from phyloglot.formats.tables import to_csv
from phyloglot.storage import Output

OUT = Path(__file__).resolve().parents[1] / "out" / "commands"
SIZES = {"small": (4, 40, 2), "usual": (20, 200, 12), "large": (200, 200, 120)}  # languages, concepts, minutes
COMMANDS = {
    "help": "--help",
    "init": "init {given}",
    "check": "check {given}/all.yaml",
    "tree": "tree {given}/features.csv -o {out}",
    "compare": "compare {given}/words.csv {given}/features.csv --reference {given}/true.nwk -o {out}",
    "detect": "cognates detect {given}/words.csv --no-expert-sets -o {out}",
    "evaluate": "cognates evaluate {given}/words.csv -o {out}",
    "train": "cognates train {given}/words.csv -o {out}",
    "tune": "cognates tune {given}/words.csv -o {out}",
    "run": "run {given}/tables.yaml -o {out}",
    "rerun": "run {given}/tables.yaml -o {out}/../run",
    "ingest": "ingest {given}/recordings -o {out}",
    "export": "export {out}/../ingest -o {out}",
    "speech-train": "speech train {out}/../ingest --encoder openai/whisper-tiny -o {out}",
    "embed": "speech embed {out}/../speech-train {out}/../ingest -o {out}",
    "tag": "speech tag {out}/../speech-train {given}/recordings -o {out}",
    "speech-evaluate": "speech evaluate {out}/../speech-train {out}/../ingest -o {out}",
}


def simulate(folder, count, concepts, minutes, seed=1):
    """Lineages split at random. Each split replaces some words, changes two sounds and flips some features."""
    rng = np.random.default_rng([seed, count])

    def word():
        return "".join(rng.choice(list("ptkbdgmnslrwh")) + rng.choice(list("aeiou")) for _ in range(rng.integers(2, 4)))

    def descend(words, features, size, branch):
        laws = str.maketrans(*("".join(rng.choice(list("ptkbdgmnslrwh"), 2)) for _ in range(2)))
        words = [(word(), rng.integers(10**6)) if rng.random() < 0.06 else (w.translate(laws), n) for w, n in words]
        features = features ^ (rng.random(len(features)) < 0.04)
        if size == 1:
            tips[name := f"{word().title()}{len(tips)}"] = words, features, branch[:2]
            return name
        left = int(rng.integers(max(1, size // 4), size - max(1, size // 4) + 1))
        return f"({descend(words, features, left, branch + 'A')},{descend(words, features, size - left, branch + 'B')})"

    tips = {}
    tree = descend([(word(), 1) for _ in range(concepts)], rng.random(concepts) < 0.5, count, "")
    words = ((name, f"concept {n}", *own) for name, (own_words, *_) in tips.items() for n, own in enumerate(own_words))
    files = {
        "true.nwk": tree + ";",
        "words.csv": to_csv(["language", "concept", "form", "cogid"], words),
        "features.csv": to_csv(
            ["language", *map("F{}".format, range(concepts))], ((n, *t[1] * 1) for n, t in tips.items())
        ),
        "languages.csv": to_csv(["name", "subgroup"], ((name, f"Branch {own[2]}") for name, own in tips.items())),
        "tables.yaml": "languages: languages.csv\nwordlist: words.csv\nfeatures: {grammar: features.csv}\n"
        "reference_tree: true.nwk\n",
    }
    files["all.yaml"] = files["tables.yaml"] + "recordings: recordings\n"
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    for number in range(2 * minutes):
        (speaker := folder / "recordings" / list(tips)[number % 2] / f"voice{number % 8}").mkdir(
            parents=True, exist_ok=True
        )
        tone = 0.3 * np.sin(np.arange(30 * 16000) * (0.1 + number % 2)) + rng.normal(0, 0.02, 30 * 16000)
        soundfile.write(speaker / f"{number}.flac", tone, 16000)


def in_process(arguments):
    with (OUT / "api.log").open("a") as log, redirect_stdout(log), redirect_stderr(log):
        assert not app(arguments, standalone_mode=False)


def whole(arguments):
    subprocess.run([sys.executable, "-m", "phyloglot", *arguments], check=True, capture_output=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("commands", nargs="*", default=list(COMMANDS))
    parser.add_argument("--api", action="store_true")
    parser.add_argument("--sizes", nargs="+", default=list(SIZES))
    options = parser.parse_args()
    shutil.rmtree(OUT, ignore_errors=True)
    for size in options.sizes:
        simulate(OUT / size / "given", *SIZES[size])
    with ExitStack() as stack:
        if options.api:
            stack.enter_context(Session(Output(OUT / "ray", "benchmark"))).connect()
            [getattr(phyloglot, name) for name in dir(phyloglot)]
        for name in options.commands:
            print(f"{name:16}", end="")
            for size in options.sizes:
                arguments = COMMANDS[name].format(given=OUT / size / "given", out=OUT / size / name).split()
                started = time.perf_counter()
                (in_process if options.api else whole)(arguments)
                print(f"{time.perf_counter() - started:8.2f}", end="", flush=True)
            print()
