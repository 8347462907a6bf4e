"""The speed of the bootstrap on one core, the level of the Mantel test, and the exports in other programs.

python benchmarks/trees.py speed     needs R with ape and pvclust, and scikit-bio
python benchmarks/trees.py null
python benchmarks/trees.py exports   needs R with ape, iqtree2 and beast2-mcmc
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import phyloglot
from phyloglot.analysis.bootstrap import blocks, count_groups
from phyloglot.analysis.correlations import mantel
from phyloglot.analysis.evidence import Features
from phyloglot.analysis.phylogeny import Phylogeny
from phyloglot.formats.features import read_features
from phyloglot.storage import Location

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "typology"
# With the replicates of phyloglot, of scikit-bio and of ape.
SIZES = {
    "tables/formosan_segments.csv": (20_000, 2000, 5000),
    "nexus/bouckaert2012.nex": (500, 100, 20),
    "nexus/grollemund2015.nex": (200, 50, 3),
}


def r_script(code):
    return subprocess.check_output(["Rscript", "-e", code], text=True)


def in_r(features, call):
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder, "x.txt"), features.states, "%d")
        setup = f"library(ape); library(pvclust); x <- as.matrix(read.table('{path}', na.strings='-1'))"
        build = "rownames(x) <- seq_len(nrow(x)); build <- function(x) nj(dist(x, 'manhattan')); tree <- build(x)"
        return float(r_script(f"{setup}; {build}; cat(system.time({call})[[3]])"))


def ours(features, replicates, multiscale=False):
    """From the table to the tree with its support, its dendrograms and its delta scores."""
    started = time.perf_counter()
    plan = blocks(features, replicates, multiscale)
    Phylogeny.of(features, plan, [count_groups(features, block, 0) for block in plan])
    return time.perf_counter() - started


def with_scikit_bio(features, replicates):
    from skbio import DistanceMatrix
    from skbio.tree import nj

    has, lacks = ((features.states == state).astype(np.float32) for state in (1, 0))
    coded, rng, counts = has + lacks, np.random.default_rng(0), Counter()
    started = time.perf_counter()
    for _ in range(replicates):
        weights = np.bincount(rng.integers(features.size, size=features.size), minlength=features.size)
        drawn = np.flatnonzero(weights)
        weights, own = weights[drawn].astype(np.float32), coded[:, drawn]
        differ = (has[:, drawn] * weights) @ lacks[:, drawn].T
        both = features.size if own.all() else np.maximum((own * weights) @ own.T, 1)
        counts.update(nj(DistanceMatrix((differ + differ.T) / both, features.languages, validate=False)).biparts())
    return time.perf_counter() - started


def speed():
    for name, (own, theirs, by_ape) in SIZES.items():
        features = Features.of(read_features(Location.of(DATA / name)))
        ours(features, 2)
        each = ours(features, own) / own
        peer = with_scikit_bio(features, theirs) / theirs
        ape = in_r(features, f"boot.phylo(tree, x, build, B={by_ape}, quiet=TRUE)") / by_ape
        print(
            f"{features.states.shape}: {1000 * each:.4f} ms a replicate; scikit-bio {1000 * peer:.3f} ms "
            f"({peer / each:.1f} times), ape {1000 * ape:.3f} ms ({ape / each:.0f} times)",
            flush=True,
        )
    features = Features.of(read_features(Location.of(DATA / next(iter(SIZES)))))
    own, peer = ours(features, 1000, True), in_r(features, "pvclust(t(x), method.dist='manhattan', quiet=TRUE)")
    print(f"Multiscale, both dendrograms: {own:.3f} s; pvclust, one: {peer:.1f} s ({peer / own:.0f} times)")


def null(studies=1000):
    """One side evolves on a random tree, so its distances are far from independent. The other, on another tree."""
    rng = np.random.default_rng(0)

    def evolved():
        languages = [rng.random(70) < 0.4]
        while len(languages) < 16:
            parent = languages.pop(rng.integers(len(languages)))
            languages += [parent ^ (rng.random(70) < 0.08) for _ in range(2)]
        return Features(list(map(str, rng.permutation(16))), np.array(languages, int)).distances

    print(f"{np.mean([mantel(evolved(), evolved(), 9999, seed)[1] <= 0.05 for seed in range(studies)]):.1%} rejected")


def exports():
    with tempfile.TemporaryDirectory() as scratch:
        text = (DATA / next(iter(SIZES))).read_text().replace("Saaroa", "Hla'alua").replace("Amis", "阿美語")
        (table := Path(scratch, "table.csv")).write_text(text)
        sources = table, DATA / "cldf_formosan_grambank", DATA.parent / "wordlists/cldf/abvd-formosan16"
        for number, source in enumerate(sources):
            phyloglot.tree(source, out := Path(scratch, str(number)), 10)
            tips = r_script(
                f"cat(ape::Ntip(ape::read.tree('{out}/plain/nj.nwk')), length(ape::read.nexus.data('{out}/beast.nex')))"
            )
            model = "MK+ASC" if number == 1 else "JC2+ASC"
            subprocess.run(["iqtree2", "-s", out / "iqtree.nex", "-m", model, "-fast", "-quiet"], check=True)
            jars = ":".join(map(str, Path("/usr/share/beast2-mcmc").rglob("*.jar")))
            parsed = subprocess.run(
                ["java", "-cp", jars, "beast.base.parser.NexusParser", out / "beast.nex"],
                capture_output=True,
                text=True,
            )
            print(source.name, "ape:", tips, "IQ-TREE:", (out / "iqtree.nex.treefile").exists(), end=" ")
            print(
                "BEAST:", parsed.stdout.count("<sequence"), parsed.stderr[-300:] if "Exception" in parsed.stderr else ""
            )


if __name__ == "__main__":
    {"speed": speed, "null": null, "exports": exports}[sys.argv[1]]()
