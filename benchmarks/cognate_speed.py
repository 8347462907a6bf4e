"""The speed of cognate detection and training.

python benchmarks/cognate_speed.py detect   against LingPy's LexStat-Infomap; needs lingpy and igraph
python benchmarks/cognate_speed.py scale    400 simulated languages by 200 concepts
python benchmarks/cognate_speed.py epoch    against a plain PyTorch loop over pairs
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from cognate_lists import LISTS, read
from cognate_sets import lexstat

from phyloglot.formats.tables import to_csv
from phyloglot.models.cognates.arrays import concepts_of


def timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def run_detect(rows):
    """The whole command, on an uncoded list, into an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "list.csv")).write_text(to_csv(["doculect", "concept", "tokens"], rows))
        command = [sys.executable, "-m", "phyloglot", "cognates", "detect", path, "-o", Path(folder, "out")]
        return timed(subprocess.check_output, command)


def detect():
    for path in (LISTS / "cldf/felekesemitic", LISTS / "benchmark/test/D_test_SinoTibetan-64-110.tsv"):
        rows = [(word.language, word.concept, " ".join(word.segments)) for word in read(path).words]
        run_detect(rows[:50])  # Numba compiles once after installing
        ours, theirs = run_detect(rows), timed(lexstat, path)
        print(f"{len(rows)} forms: {ours:.2f} s, LexStat-Infomap {theirs:.1f} s, {theirs / ours:.1f} times", flush=True)


def scale(languages=400, concepts=200):
    rng, consonants, vowels = np.random.default_rng(0), list("ptkbdgmnŋslrwjh"), list("aeiou")

    def word():
        return [rng.choice(sounds) for _ in range(rng.integers(2, 5)) for sounds in (consonants, vowels)]

    lexicons = [[word() for _ in range(concepts)]]
    while len(lexicons) < languages:
        parent = lexicons.pop(rng.integers(len(lexicons)))
        for _ in range(2):
            change = dict([rng.choice(consonants, 2)])
            lexicons.append([word() if rng.random() < 0.06 else [change.get(s, s) for s in own] for own in parent])
    seconds = run_detect(
        [(f"L{n}", f"c{m}", " ".join(own)) for n, words in enumerate(lexicons) for m, own in enumerate(words)]
    )
    print(f"{seconds:.0f} s, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.2f} GB")


def epoch():
    """Both go once over as many pairs as IELex has, on one thread. The plain loop takes the paper's 128 a step."""
    import torch

    from phyloglot.models.cognates.course import Course
    from phyloglot.models.cognates.design import default_design
    from phyloglot.models.cognates.pairs import judged_pairs

    concepts = concepts_of(read(LISTS / "rama2016/IELex-2016.tsv.asjp"))
    pairs = sum(int(judged_pairs(concept).sum()) for concept in concepts)
    for arch in ("char", "phonetic"):
        trainer = Course([concepts], default_design(arch), 2, 0, False).trainer()
        trainer.run_epoch(0)
        ours, network = timed(trainer.run_epoch, 1), trainer.network
        optimiser = torch.optim.Adam(network.parameters(), fused=True)
        words, truth = torch.randint(42, (2, pairs, 1, 10)), torch.randint(2, (pairs, 1, 1)).float()
        started = time.perf_counter()
        for batch in torch.randperm(pairs).split(128):
            apart = (network.tower(words[0, batch]) - network.tower(words[1, batch])).abs()
            torch.nn.functional.binary_cross_entropy_with_logits(
                network.decide(network.difference(apart)), truth[batch]
            ).backward()
            optimiser.step()
            optimiser.zero_grad()
        plain = time.perf_counter() - started
        print(f"{arch}, {pairs} pairs: {ours:.2f} s, plain loop {plain:.1f} s, {plain / ours:.1f} times")


if __name__ == "__main__":
    {"detect": detect, "scale": scale, "epoch": epoch}[sys.argv[1]]()
