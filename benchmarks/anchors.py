"""Scores anchor detection on composed newscasts.

    python benchmarks/anchors.py [development|test]

The two sets share no face, and no draw of layout and colours. A window in which the anchor reads a headline throughout
should be found. One with under 4 s of that should not; those between are not scored.
"""

import sys
from pathlib import Path

import numpy as np
from newscasts import Newscast

import phyloglot
from phyloglot.formats.corrections import read_corpus

SEEDS = {"development": range(8), "test": range(1000, 1016)}
SECONDS = 180


def main(part="test"):
    folder = Path(__file__).resolve().parents[1] / "out" / f"anchors-{part}"
    newscasts = {f"News/{seed}.ts": Newscast(seed, part, SECONDS) for seed in SEEDS[part]}
    for name, newscast in newscasts.items():
        if not (folder / "in" / name).exists():
            newscast.render(folder / "in" / name, SECONDS)
    corpus = read_corpus(phyloglot.ingest(folder / "in", folder / "corpus").folder)
    totals = np.zeros(4, int)
    for name, newscast in newscasts.items():
        windows = [window for window in corpus.windows if window.recording == name]
        found, share = np.array([window.anchor for window in windows]), newscast.truth(len(windows))
        wanted, unwanted = share == 1, share < 0.8
        totals += (counts := [(found & wanted).sum(), (found & unwanted).sum(), (~found & wanted).sum(), len(windows)])
        speakers = sorted({window.speaker for window in windows if window.anchor})
        print(name, newscast.size, newscast.script, f"face {newscast.face}:", *counts[:3], speakers)
    right, wrong, missed, windows = totals
    print(f"{windows} windows: {right} right, {wrong} wrong, {missed} missed")
    print(f"precision {right / (right + wrong):.3f}, recall {right / (right + missed):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
