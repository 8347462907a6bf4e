"""Two languages at a time, each pair alone: what is found where there is nothing, and where there is something.

python benchmarks/cognate_chance.py [PAIRS] [CONCEPTS]

The languages are drawn from `families`. CONCEPTS cuts each pair's list to so many.
"""

import re
import sys
from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
from cognate_lists import LISTS, read

from phyloglot.formats.models import SHIPPED
from phyloglot.formats.relations import LEVEL
from phyloglot.formats.wordlists import WordList
from phyloglot.models.cognates.arrays import concepts_of
from phyloglot.models.cognates.clustering import cluster
from phyloglot.models.cognates.comparison import Comparison
from phyloglot.models.cognates.detector import read_detector

FAMILIES = LISTS.parent / "families"
PART_OF = {"sinitic": "sinotibetan", "aslian": "austroasiatic"}
FEWEST_COMMON = 30  # concepts


def languages(path):
    """Each language's words, by a gloss that other lists share."""
    found = defaultdict(lambda: defaultdict(list))
    for word in read(path).words:
        gloss = re.sub(r"^(to|the) | ?\(.*", "", word.concept.casefold())
        sets = tuple(f"{path} {word.concept} {name}" for name in word.sets)
        found[word.language][gloss].append(replace(word, language=f"{path} {word.language}", concept=gloss, sets=sets))
    return list(found.values())


def pairs(families, related, count, concepts, rng):
    """`families` holds a family's name and its languages, for each list."""
    while count:
        first = int(rng.integers(len(families)))
        second = first if related else int(rng.integers(len(families)))
        one, other = (families[n][1][rng.integers(len(families[n][1]))] for n in (first, second))
        common = sorted(set(one) & set(other))
        if one is other or (families[first][0] == families[second][0]) != related or len(common) < FEWEST_COMMON:
            continue
        count -= 1
        kept = rng.permutation(common)[:concepts]
        yield concepts_of(WordList([word for gloss in kept for word in one[gloss] + other[gloss]], {}, []))


def measured(detector, concepts):
    """The pair's concepts, the experts' cognates, those found, those in both, and whether the test rejects."""
    comparison = Comparison(concepts)
    expert, found = [], []
    for concept, probability in detector.score(comparison):
        words = zip(concept, cluster(concept, probability, detector.threshold, False), strict=True)
        across = [(a, b) for a, b in product(list(words), repeat=2) if a[0].language < b[0].language]
        expert.append(any(set(a[0].sets) & set(b[0].sets) for a, b in across))
        found.append(any(a[1] == b[1] for a, b in across))
    both = np.logical_and(expert, found)
    return len(found), sum(expert), sum(found), both.sum(), comparison.relations.p[0, 1] < LEVEL


def report(detector, families, count, concepts=None):
    for related in (False, True):
        drawn = pairs(families, related, count, concepts, np.random.default_rng(0))
        total, expert, found, both, rejected = np.array([measured(detector, pair) for pair in drawn]).T
        line = f"{count} {'related' if related else 'unrelated'} pairs: the test rejects in {rejected.mean():.1%}; "
        if related:
            line += f"{both.sum() / expert.sum():.1%} of the experts' cognates are found"
            line += f" ({np.mean(both[expert > 0] / expert[expert > 0]):.1%} in the mean pair)"
            line += f", at a precision of {both.sum() / found.sum():.1%}"
        else:
            line += f"{found.sum() / total.sum():.2%} of concepts are cognate, and {max(found / total):.1%} at most"
        print(line, flush=True)


def main(count=300, concepts=None):
    families = [(PART_OF.get(path.stem, path.stem), languages(path)) for path in sorted(FAMILIES.glob("*.tsv"))]
    report(read_detector(SHIPPED), families, count, concepts)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
