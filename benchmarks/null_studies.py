"""Studies with nothing to find: how often does the report call a finding firm? At most 5% should.

python benchmarks/null_studies.py [STUDIES] [WORD]

It runs STUDIES of each kind, or of the kinds that have WORD in their names, through the product's own analysis and
verdicts. Lists that need the cognate model are slower, and get a fifth as many.
"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from phyloglot.analysis.evidence import Features, Lexicon, great_circles
from phyloglot.analysis.speech import Speech
from phyloglot.formats.features import read_features
from phyloglot.formats.models import SHIPPED
from phyloglot.formats.study import AnalysisSettings, Study
from phyloglot.formats.wordlists import Word, WordList, read_wordlist
from phyloglot.models.speech.examples import Examples
from phyloglot.models.speech.probe import train_probe
from phyloglot.models.speech.splits import Clip, assign_folds, split_units
from phyloglot.pipelines.cognates.detection import Detection
from phyloglot.pipelines.cognates.training import describe
from phyloglot.pipelines.phylogeny import analyse
from phyloglot.report.findings import Findings, Words
from phyloglot.report.verdicts import SUPPORTED, verdicts
from phyloglot.storage import Location

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SETTINGS = AnalysisSettings(bootstrap=200, permutations=999, draws=2, multiscale=False)
CONSONANTS, VOWELS = "ptkmnslrwjbdghfvzʃŋʔqx", "aiueoə"


def names(count):
    return [f"L{number:02}" for number in range(count)]


def studied(evidence, groups=None, **facts):
    """The findings of a study, whose feature groups are compared with its lexicon."""
    findings = Findings(Study(), [], None, {name: one.languages for name, one in evidence.items()}, [], [], **facts)
    compared = {("lexicon", name): group for name, group in (groups or {}).items()}
    with tempfile.TemporaryDirectory() as folder:
        analysis = analyse(in_turn, Location.of(folder), evidence, compared, great_circles({}), SETTINGS, 0)
    findings.trees, findings.pairs, findings.groups = analysis.trees, analysis.pairs, analysis.groups
    return findings


def in_turn(calls):
    return [function(*arguments) for function, *arguments in calls]


def noise(rng, languages, features=60, missing=0.0):
    states = (rng.random((languages, features)) < rng.uniform(0.1, 0.9, features)).astype(int)
    return Features(names(languages), np.where(rng.random(states.shape) < missing, -1, states))


def descended(rng, languages, characters, change):
    """Language x character: where each state arose, on a random tree."""
    tips = [np.zeros(characters, int)]
    while len(tips) < languages:
        parent = tips.pop(rng.integers(len(tips)))
        tips += [np.where(rng.random(characters) < change, rng.integers(1, 10**9), parent) for _ in range(2)]
    return rng.permutation(tips)


def star(rng, languages, characters, least=0.2, most=0.7):
    """As `descended`, for languages that all parted at once, and have changed at their own rates."""
    changed = rng.random((languages, characters)) < rng.uniform(least, most, (languages, 1))
    return changed * np.arange(1, languages + 1)[:, None]


def coded(rng, sets, synonyms=0.0, missing=0.0):
    """The lexicon and the words of a list that an expert has coded, and whose languages are known to be related.

    Each language has up to `synonyms` further words for a concept, from a few that were current in the ancestor.
    """
    words = []
    for language, row in zip(names(len(sets)), sets, strict=True):
        rate = rng.uniform(0, synonyms)
        for concept in np.flatnonzero(rng.random(len(row)) >= missing):
            further = -1 - np.flatnonzero(rng.random(6) < rate / 6)
            words += [
                Word(f"{language} {concept} {name}", language, str(concept), "", "", (str(name),))
                for name in (row[concept], *further)
            ]
    wordlist = WordList(words, {}, [])
    return Lexicon(wordlist), Words(wordlist, wordlist, wordlist, describe(SHIPPED), [wordlist.languages])


def feature_tree(rng, **shape):
    return studied({"features": noise(rng, **shape)})


def star_tree(rng, languages, concepts=100, **untidy):
    lexicon, words = coded(rng, star(rng, languages, concepts), **untidy)
    return studied({"lexicon": lexicon}, words=words)


def random_sets_tree(rng, languages, concepts=100):
    lexicon, words = coded(rng, rng.integers(4, size=(languages, concepts)))
    return studied({"lexicon": lexicon}, words=words)


def tree_with_a_poor_language(rng):
    _, words = coded(rng, star(rng, 9, 100))
    kept = [word for word in words.given.words if word.language != "L00" or int(word.concept) < 5]
    return studied({"lexicon": Lexicon(replace(words.given, words=kept))}, words=words)


def voices(rng, languages, speakers, windows=8):
    """Clips whose vectors differ by speaker, and not by language."""
    clips = [
        Clip(f"{language} {speaker}", f"{language} {speaker}", 5 * window, language, f"voice {language} {speaker}")
        for language in names(languages)
        for speaker in range(speakers)
        for window in range(windows)
    ]
    by_speaker = 2 * rng.normal(size=(languages * speakers, 24)).repeat(windows, axis=0)
    return clips, by_speaker + rng.normal(size=by_speaker.shape)


def speech_tree(rng, **shape):
    clips, vectors = voices(rng, **shape)
    units, kinds = split_units(clips)
    speech = Speech(vectors, [clip.language for clip in clips], units, np.ones(len(clips), bool), 5)
    return studied({"speech": speech}, speech_units=kinds)


def classifier(rng, **shape):
    clips, vectors = voices(rng, **shape)
    examples = Examples(clips, [], np.zeros(0, bool))
    folds = assign_folds(examples.units, examples.labels, 0)
    probe = train_probe(lambda layer: vectors, 1, examples.labels, folds, examples.speakers, examples.learnable)
    judged = examples.calibration(probe.held_out).judge(probe.nested)
    return studied({}, classifier=examples.scores(np.arange(len(clips)), judged, 0))


def binary(rng, origins):
    """A feature table in which each new state is 0 or 1 at random."""
    found = np.unique(origins * origins.shape[1] + np.arange(origins.shape[1]), return_inverse=True)[1]
    return rng.integers(2, size=found.max() + 1)[found]


def two_histories(rng, languages, groups=0, synonyms=0.0, missing=0.0):
    """The words and the features each have a clear tree, but not the same one."""
    lexicon, words = coded(rng, descended(rng, languages, 150, 0.12), synonyms, missing)
    states = binary(rng, descended(rng, languages, 160, 0.15))
    features = Features(names(languages), np.where(rng.random(states.shape) < missing, -1, states))
    parts = {f"group {n}": features.group(range(n, features.size, groups)) for n in range(groups)}
    return studied({"lexicon": lexicon, "features": features}, parts, words=words)


def two_noises(rng, languages):
    lexicon, words = coded(rng, rng.integers(4, size=(languages, 100)))
    return studied({"lexicon": lexicon, "features": noise(rng, languages)}, words=words)


def equal_groups(rng, languages, groups):
    """All groups follow the words' tree equally well, so none agrees best."""
    origins = descended(rng, languages, 150 + 30 * groups, 0.12)
    lexicon, words = coded(rng, origins[:, :150])
    features = Features(names(languages), binary(rng, origins[:, 150:]))
    parts = {f"group {n}": features.group(range(n, features.size, groups)) for n in range(groups)}
    return studied({"lexicon": lexicon}, parts, words=words)


def detected(wordlist, features):
    detection = Detection(wordlist, SHIPPED, keep_expert=True)
    words = Words(wordlist, wordlist, detection.found, describe(SHIPPED), detection.relations.families)
    return studied({"lexicon": Lexicon(detection.found), "phonemes": features}, words=words)


def random_words(rng, languages, concepts=60, synonyms=1, missing=0.0, judged=False):
    """Each language makes up its words from its own sounds, which a table lists. `judged` words get random sets."""
    inventories = rng.random((languages, len(CONSONANTS + VOWELS))) < 0.65
    inventories[:, [0, len(CONSONANTS)]] = True
    lines = ["language,concept,form,cogid"]
    for language, inventory in zip(names(languages), inventories, strict=True):
        sounds = [sound for sound, has in zip(CONSONANTS + VOWELS, inventory, strict=True) if has]
        consonants, vowels = ([sound for sound in sounds if sound in kind] for kind in (CONSONANTS, VOWELS))
        for concept in np.flatnonzero(rng.random(concepts) >= missing).repeat(synonyms):
            form = "".join(rng.choice(consonants) + rng.choice(vowels) for _ in range(rng.integers(1, 4)))
            lines.append(f"{language},c{concept},{form},{4 * concept + rng.integers(1, 5) if judged else ''}")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "words.csv")).write_text("\n".join(lines), encoding="utf-8")
        wordlist = read_wordlist(Location.of(path))
    return detected(wordlist, Features(names(languages), inventories.astype(int)))


def shared_unrelated(rng):
    folder = Location.of(DATA / "untidy/unrelated")
    return detected(read_wordlist(folder / "words.csv"), Features.of(read_features(folder / "phonemes.csv")))


TREE, AGREEMENT, GROUP = "tree", "agreement", "best group"
WORDS = (TREE, AGREEMENT, "cognates")
# Each kind of study, with the findings that would be false in it.
QUICK = {
    "features: noise, 16 languages": (partial(feature_tree, languages=16), [TREE]),
    "features: noise, 4 languages": (partial(feature_tree, languages=4), [TREE]),
    "features: noise, 60% missing": (partial(feature_tree, languages=10, missing=0.6), [TREE]),
    "lexicon: random sets, 12 languages": (partial(random_sets_tree, languages=12), [TREE]),
    "lexicon: random sets, 4 languages": (partial(random_sets_tree, languages=4), [TREE]),
    "lexicon: star, 4 languages": (partial(star_tree, languages=4), [TREE]),
    "lexicon: star, 8 languages": (partial(star_tree, languages=8), [TREE]),
    "lexicon: star, 12 languages": (partial(star_tree, languages=12), [TREE]),
    "lexicon: star, 70% missing": (partial(star_tree, languages=8, missing=0.7), [TREE]),
    "lexicon: star, one language with 5 concepts": (tree_with_a_poor_language, [TREE]),
    "lexicon: star, many synonyms": (partial(star_tree, languages=8, concepts=200, synonyms=3), [TREE]),
    "speech: noise, 8 languages": (partial(speech_tree, languages=8, speakers=4), [TREE]),
    "speech: noise, 4 languages": (partial(speech_tree, languages=4, speakers=2), [TREE]),
    "agreement: noise, 12 languages": (partial(two_noises, languages=12), [AGREEMENT]),
    "agreement: two histories, 12 languages": (partial(two_histories, languages=12, groups=4), [AGREEMENT, GROUP]),
    "agreement: two histories, 4 languages": (partial(two_histories, languages=4, groups=4), [AGREEMENT, GROUP]),
    "agreement: two histories, 50% missing": (partial(two_histories, languages=12, missing=0.5), [AGREEMENT]),
    "agreement: two histories, many synonyms": (partial(two_histories, languages=12, synonyms=3), [AGREEMENT]),
    "groups: 2 that agree equally": (partial(equal_groups, languages=16, groups=2), [GROUP]),
    "groups: 6 that agree equally": (partial(equal_groups, languages=16, groups=6), [GROUP]),
    "classifier: noise, 2 languages of 2 voices": (partial(classifier, languages=2, speakers=2), ["classifier"]),
    "classifier: noise, 4 languages of 3 voices": (partial(classifier, languages=4, speakers=3), ["classifier"]),
    "classifier: noise, 12 languages of 10 voices": (partial(classifier, languages=12, speakers=10), ["classifier"]),
}
SLOW = {
    "random words: 12 languages": (partial(random_words, languages=12), WORDS),
    "random words: 4 languages": (partial(random_words, languages=4), WORDS),
    "random words: 30% missing": (partial(random_words, languages=8, missing=0.3), WORDS),
    "random words: 3 synonyms": (partial(random_words, languages=8, concepts=40, synonyms=3), WORDS),
    "random words: with random judgements": (partial(random_words, languages=8, judged=True), WORDS),
}


def kind_of(verdict):
    if verdict.section == "agreement":
        return GROUP if "feature group" in verdict.text else AGREEMENT
    return TREE if verdict.section == "trees" else verdict.section


def report(name, study, false_findings, count):
    firm, supported = Counter(), 0
    for seed in range(count):
        findings = study(np.random.default_rng(seed))
        firm.update({kind_of(verdict) for verdict in verdicts(findings) if verdict.trust == "firm"})
        trees = [phylogeny.placed or phylogeny.tree for phylogeny in findings.trees.values()]
        supported += any(support >= SUPPORTED for tree in trees for support in tree.support.values())
    shares = [f"firm {kind} {firm[kind] / count:.1%}" for kind in false_findings]
    if TREE in false_findings:
        shares.append(f"a split of {SUPPORTED:.0%} in {supported / count:.1%}")
    print(f"{name} ({count} studies): {', '.join(shares)}", flush=True)


def main(studies=200, word=""):
    fixed = {"untidy/unrelated": (shared_unrelated, WORDS)}
    for kinds, count in ((QUICK, int(studies)), (SLOW, int(studies) // 5), (fixed, 1)):
        for name, (study, false_findings) in kinds.items():
            if word in name:
                report(name, study, false_findings, count)


if __name__ == "__main__":
    main(*sys.argv[1:])
