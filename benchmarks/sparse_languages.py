"""What one poorly attested language does to a tree, on real data: one language at a time is cut to a few units.

python benchmarks/sparse_languages.py [TRIALS]            word lists with the experts' sets
python benchmarks/sparse_languages.py [TRIALS] features   feature tables
python benchmarks/sparse_languages.py [TRIALS] all        word lists in which every language is cut

TRIALS is for each list and size.
A split of 70% is a claim. It is false if it contradicts a split of 70% in the tree of the full data.
"""

import sys
from collections import defaultdict
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np

from phyloglot.analysis.bootstrap import blocks, count_groups
from phyloglot.analysis.evidence import Features, Lexicon
from phyloglot.analysis.phylogeny import Phylogeny
from phyloglot.analysis.trees import contradicted
from phyloglot.errors import InputError
from phyloglot.formats.features import read_features
from phyloglot.formats.wordlists import read_wordlist
from phyloglot.storage import Location

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
LISTS = [*sorted(DATA.glob("families/*.tsv"))] + [
    DATA / "wordlists/cldf" / name
    for name in ("abvd-formosan16", "birchallchapacuran", "felekesemitic", "leeainu", "leekoreanic")
]
TABLES = [DATA / "typology/nexus/sicoli_holton2014.nex"] + [
    DATA / f"typology/tables/{name}.csv" for name in ("formosan_segments", "common_segments", "common_grambank")
]
SIZES, REPLICATES, CLAIM = (5, 10, 20, 40, 60), 500, 0.7


def grown(evidence):
    plan = blocks(evidence, REPLICATES, False)
    return Phylogeny.of(evidence, plan, [count_groups(evidence, block, 0) for block in plan])


def plain_bootstrap(evidence):
    """With every language taken for well attested, as other programs do."""
    evidence = copy(evidence)
    evidence.well_attested = evidence
    return grown(evidence).tree


def claims(tree, among):
    return [split for split, support in tree.splits(among).items() if support >= CLAIM]


def has_false_claim(tree, full):
    shared = tree.languages & full.languages
    return any(contradicted(split, claims(full, shared), shared) for split in claims(tree, shared))


def support_kept(tree, full, language):
    """The other languages' well-supported splits: their summed support now, and with the full data."""
    others = (tree.languages & full.languages) - {language}
    now, before = tree.splits(others), full.splits(others)
    return [sum(supports.get(split, 0) for split in claims(full, others)) for supports in (now, before)]


def word_lists():
    for path in LISTS:
        wordlist = read_wordlist(Location.of(path))
        words = [word for word in wordlist.words if word.sets]

        def cut(languages, size, rng, wordlist=wordlist, words=words):
            kept = set()
            for language in languages:
                concepts = sorted({word.concept for word in words if word.language == language})
                kept |= {(language, concept) for concept in rng.permutation(concepts)[:size]}
            left = [word for word in words if word.language not in languages or (word.language, word.concept) in kept]
            return Lexicon(replace(wordlist, words=left))

        yield cut


def feature_tables():
    for path in TABLES:
        features = Features.of(read_features(Location.of(path)))

        def cut(languages, size, rng, features=features):
            states = features.states.copy()
            for row in map(features.languages.index, languages):
                states[row, rng.permutation(np.flatnonzero(states[row] >= 0))[size:]] = -1
            return Features(features.languages, states)

        yield cut


def one_language(cuts, trials):
    rng, results = np.random.default_rng(0), defaultdict(list)
    for cut in cuts:
        full = grown(cut([], 0, rng)).tree
        for size in SIZES:
            for language in rng.choice(sorted(full.languages), trials):
                evidence = cut([language], size, rng)
                phylogeny = grown(evidence)
                trees = {"nj.nwk": phylogeny.tree, "placed.nwk": phylogeny.placed or phylogeny.tree}
                if not np.isnan(evidence.distances).any():
                    trees["plain bootstrap"] = plain_bootstrap(evidence) if phylogeny.placed else phylogeny.tree
                for name, tree in trees.items():
                    results[size, name].append((has_false_claim(tree, full), *support_kept(tree, full, language)))
    for (size, name), rows in sorted(results.items()):
        false, now, before = np.sum(rows, axis=0)
        print(f"{size:3} {name:16} a false claim in {false:.0f} of {len(rows)}; the others keep {now / before:.1%}")


def every_language(trials):
    rng, results = np.random.default_rng(0), defaultdict(list)
    for cut in word_lists():
        whole = cut([], 0, rng)
        full = grown(whole).tree
        for percent in (10, 20, 40):
            for _ in range(trials):
                evidence = cut(whole.languages, whole.size * percent // 100, rng)
                try:
                    evidence.require_overlap("")
                except InputError:
                    continue
                phylogeny = grown(evidence)
                tree = phylogeny.placed or phylogeny.tree
                results[percent].append((has_false_claim(tree, full), len(claims(tree, tree.languages))))
    for percent, rows in sorted(results.items()):
        false, made = np.sum(rows, axis=0)
        print(f"{percent}% of the concepts: a false claim in {false} of {len(rows)} trees, with {made} claims")


def main(trials=20, kind="words"):
    if kind == "all":
        every_language(int(trials))
    else:
        one_language({"words": word_lists, "features": feature_tables}[kind](), int(trials))


if __name__ == "__main__":
    main(*sys.argv[1:])
