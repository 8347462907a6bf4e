"""What the cognate benchmarks share: the published lists, and training without Ray."""

from dataclasses import replace
from pathlib import Path

from phyloglot.formats.wordlists import read_wordlist
from phyloglot.models.cognates.arrays import concepts_of
from phyloglot.models.cognates.comparison import Comparison
from phyloglot.models.cognates.course import Course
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


def trained(lists, design, seed=0, epochs=16):
    return Course([concepts_of(own) for own in lists], design, epochs, seed, pretrained=False).fit(Alone())[1]


def scores(detector, wordlist, tested=None, given=()):
    """On the `tested` concepts. The model sees all words, and the judgements for the `given` concepts alone."""
    concepts, coded = concepts_of(wordlist), {word.id: word for word in wordlist.words}
    shown = [[word if word.concept in given else replace(word, sets=()) for word in own] for own in concepts]
    numbers = [n for n, own in enumerate(concepts) if (tested is None or own[0].concept in tested) and is_coded(own)]
    scored = detector.score(Comparison(shown), numbers, judged=bool(given))
    return detector.evaluate([([coded[word.id] for word in concept], probability) for concept, probability in scored])
