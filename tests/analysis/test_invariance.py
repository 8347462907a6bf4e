"""Other names, and another order of rows, columns and concepts, change no tree, support, p-value or grade."""

import numpy as np
import pytest

from phyloglot.analysis.evidence import Distances, Features, Given, Lexicon, great_circles
from phyloglot.analysis.speech import Speech
from phyloglot.analysis.trees import midpoint_rooted, tree_distances
from phyloglot.formats.study import AnalysisSettings, Study
from phyloglot.formats.trees import Tree
from phyloglot.formats.wordlists import Word, WordList
from phyloglot.pipelines.phylogeny import analyse, in_process
from phyloglot.report.findings import Findings
from phyloglot.report.verdicts import verdicts
from phyloglot.storage import Location

SETTINGS = AnalysisSettings(bootstrap=30, permutations=99, draws=3)


def evolved(rng, languages, characters):
    """Few characters, so that many distances are tied. The first language is poorly attested."""
    rows = [np.zeros(characters, int)]
    while len(rows) < languages:
        parent = rows.pop(0)
        rows += [np.where(rng.random(characters) < 0.25, rng.integers(3, size=characters), parent) for _ in range(2)]
    states = np.where(rng.random((languages, characters)) < 0.03, -1, rows)
    states[0, 4:] = -1
    return states


def study(seed, disguise, folder):
    """The results of the study that `seed` makes up, with each language known by its number."""
    rng, count = np.random.default_rng(seed), 9
    names = [f"L{number}" for number in disguise.permutation(count)]
    rows, columns = disguise.permutation(count), disguise.permutation(24)
    shuffled_names = [names[row] for row in rows]

    states = evolved(rng, count, 24)
    swapped = np.append(disguise.permutation(3), -1)[states]
    features = Features(shuffled_names, swapped[np.ix_(rows, columns)])
    present = Features(shuffled_names, states.clip(max=1)[np.ix_(rows, columns)], "jaccard")
    groups = {("lexicon", str(n)): features.group(np.flatnonzero(columns % 2 == n)) for n in range(2)}

    sets, concepts = evolved(rng, count, 40), disguise.permutation(40)
    words = [
        Word(f"{row} {column}", names[row], str(concepts[column]), "", "", (str(swapped[1, 0] ^ sets[row, column]),))
        for row, column in disguise.permutation(np.argwhere(sets >= 0))
    ]

    voices = np.arange(3 * count).repeat(4)
    vectors = 2 * rng.normal(size=(count, 8))[voices // 3] + rng.normal(size=(len(voices), 8))
    windows, speakers = disguise.permutation(len(voices)), disguise.permutation(3 * count)
    spoken, units = [names[v // 3] for v in voices[windows]], [str(speakers[v]) for v in voices[windows]]

    given = np.triu(rng.integers(1, 4, size=(count, count)), 1)
    evidence = {
        "features": features,
        "present": present,
        "lexicon": Lexicon(WordList(words, {}, [])),
        "speech": Speech(vectors[windows], spoken, units, np.ones(len(voices), bool), 3),
        "given": Given(Distances(names, (given + given.T).astype(float)), "given"),
    }
    places = great_circles(dict(zip(names, map(tuple, rng.uniform(0, 40, (count, 2))), strict=True)))
    found = analyse(in_process, Location.of(folder), evidence, groups, places, SETTINGS, 0)

    def numbered(values):
        return {frozenset(map(names.index, clade)): value for clade, value in values.items()}

    def both_sides(splits, languages):
        return numbered(splits | {languages - split: value for split, value in splits.items()})

    results = {}
    for name, phylogeny in found.trees.items():
        languages = phylogeny.tree.languages
        results[name] = [
            numbered(phylogeny.tree.support),
            both_sides(phylogeny.majority, languages),
            numbered(midpoint_rooted(phylogeny.tree).lengths).keys(),
            [(numbered(one.heights), numbered(one.values)) for one in phylogeny.dendrograms.values()],
            {names.index(language): delta for language, delta in phylogeny.delta.items()},
            phylogeny.placed and numbered(phylogeny.placed.support),
        ]
    results["tests"] = [
        {key: round(value, 9) for key, value in row.items() if isinstance(value, int | float)}
        | {"rests_most_on": row["rests_most_on"] and names.index(row["rests_most_on"])}
        for row in found.pairs + found.groups
    ]
    findings = Findings(Study(), [], None, {}, [], [], trees=found.trees, pairs=found.pairs, groups=found.groups)
    return results | {"grades": [verdict.trust for verdict in verdicts(findings)]}


@pytest.mark.parametrize("seed", range(4))
def test_a_study_in_disguise_gives_the_same_results(seed, tmp_path):
    one, other = (study(seed, np.random.default_rng([seed, n]), tmp_path / str(n)) for n in (1, 2))
    for name in one:
        assert one[name] == other[name], name


def test_sampled_quartets_do_not_follow_names():
    def distance(names):
        orders = range(75), np.random.default_rng(0).permutation(75)
        ladders = [[frozenset(names[n] for n in order[:size]) for size in range(2, 74)] for order in orders]
        return tree_distances(*(Tree(frozenset(names), dict.fromkeys(clades)) for clades in ladders))

    names = [f"L{number}" for number in range(75)]
    assert distance(names) == distance(names[::-1])
