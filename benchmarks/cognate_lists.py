"""What the cognate benchmarks share: the published lists, and training without Ray."""

from dataclasses import replace
from pathlib import Path

from phyloglot.formats.wordlists import read_wordlist
from phyloglot.models.cognates.course import Course
from phyloglot.models.cognates.features import Comparison
from phyloglot.models.cognates.pairs import is_coded
from phyloglot.storage import Location

ROOT = Path(__file__).resolve().parents[1]
LISTS = ROOT.parent / "shared" / "data" / "wordlists"


class Alone:
    """Stands in for a Ray Train worker, so that a benchmark can run one training on each core."""

    rank, size = 0, 1

    def show(self, *_):
        pass

    save = restore = show


def read(path):
    return read_wordlist(Location.of(path))


def grouped(wordlist):
    return list(wordlist.by_concept().values())


def trained(lists, design, seed=0, epochs=16):
    return Course([grouped(own) for own in lists], design, epochs, seed, pretrained=False).fit(Alone())[1]


def scores(detector, wordlist, tested=None, given=()):
    """On the `tested` concepts. The model sees all words, and the judgements for the `given` concepts alone."""
    concepts = wordlist.by_concept()
    shown = [[word if name in given else replace(word, sets=()) for word in own] for name, own in concepts.items()]
    numbers = [n for n, name in enumerate(concepts) if (tested is None or name in tested) and is_coded(concepts[name])]
    scored, coded = detector.score(Comparison(shown), numbers, judged=bool(given)), list(concepts.values())
    return detector.evaluate([(coded[n], probability) for n, (_, probability) in zip(numbers, scored, strict=True)])
