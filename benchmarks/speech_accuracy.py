"""The default classifier on the twelve languages: accuracy, rejection and trees, with many speakers and with one.

    python benchmarks/speech_accuracy.py [--encoder NAME]

Every choice of layer, and every calibration, is made inside the training data.
"""

import argparse
import json
import time
from itertools import groupby
from pathlib import Path

import numpy as np

import phyloglot
from phyloglot.analysis.phylogeny import neighbour_joining
from phyloglot.analysis.scores import calibration_error
from phyloglot.analysis.speech import Speech
from phyloglot.cluster.session import Session
from phyloglot.formats.corrections import read_corpus
from phyloglot.formats.trees import split_of
from phyloglot.models.speech.examples import Examples
from phyloglot.models.speech.probe import Folded, train_probe
from phyloglot.models.speech.spans import smooth
from phyloglot.models.speech.splits import FOLDS, assign_folds
from phyloglot.models.speech.weights import pin
from phyloglot.pipelines.speech.encoding import Encoded
from phyloglot.pipelines.speech.training import usable_clips
from phyloglot.storage import Output

ROOT = Path(__file__).resolve().parents[1]
OUT = ROOT / "out" / "speech"
BRANCHES = ["english german dutch", "french spanish italian portuguese", "russian polish czech"]
DRAWS = 20


def fitted(clips, layers, chosen, layer=None):
    """The product's training on the chosen clips. Returns a function that judges others."""
    examples = Examples([clips[n] for n in np.flatnonzero(chosen)], [], np.zeros(0, bool))
    folds = assign_folds(examples.units, examples.labels, 0)
    if layer:
        folded = Folded(layers[layer - 1][chosen], examples.labels, folds, examples.learnable)
        head, held_out = folded.head(), folded.held_out()
    else:
        probe = train_probe(
            lambda n: layers[n - 1][chosen], len(layers), examples.labels, folds, examples.speakers, examples.learnable
        )
        layer, head, held_out = probe.layer, probe.head, probe.held_out
    calibration = examples.calibration(held_out)

    def tags(windows):
        verdicts = calibration.judge(head.cosines(layers[layer - 1][windows]))
        return smooth(list(range(0, 5 * len(windows), 5)), [True] * len(windows), verdicts, examples.names)

    def alone(windows):
        verdicts = calibration.judge(head.cosines(layers[layer - 1][windows]))
        return np.array(examples.names)[verdicts.guesses], verdicts.confidence, verdicts.evidence.max(axis=1) > 0

    return alone, tags


def branches(clips, vectors, chosen):
    own = [clips[n] for n in np.flatnonzero(chosen)]
    speech = Speech(vectors[chosen], [c.language for c in own], [c.speaker for c in own], np.ones(len(own), bool), 5)
    tree = neighbour_joining(speech.languages, speech.distances)
    return sum(split_of(frozenset(b.split()), tree.languages) in tree.splits(tree.languages) for b in BRANCHES)


def one_speaker(clips, layers, languages, speakers):
    results, trees = [], []
    for draw in range(DRAWS):
        rng = np.random.default_rng(draw)
        picked = {language: rng.choice(np.unique(speakers[languages == language])) for language in np.unique(languages)}
        chosen = np.array([picked[clip.language] == clip.speaker for clip in clips])
        tested = np.flatnonzero(~np.isin(speakers, list(picked.values())))
        guesses, _, known = fitted(clips, layers, chosen)[0](tested)
        results.append([np.mean(guesses == languages[tested]), known.mean()])
        trees.append(branches(clips, layers[-1], chosen))
    (accuracy, known), spread = np.mean(results, axis=0), np.std(results, axis=0)[0]
    print(f"One speaker a language: accuracy {accuracy:.1%} (sd {spread:.1%}), known {known:.1%}")
    print(f"  its trees: {np.mean(trees):.2f} of 3 branches on average, all in {trees.count(3)} of {DRAWS} draws")


def rejection(clips, layers, languages, speakers, layer):
    """Each language in turn is left out. The rest is scored on speakers whom neither head nor floor has met."""
    folds = assign_folds(list(speakers), np.unique(languages, return_inverse=True)[1], 0)
    files = [list(own) for _, own in groupby(range(len(clips)), lambda n: clips[n].audio)]
    spans = [own[first : first + 6] for own in files for first in range(0, len(own) - 5, 6)]
    shares, confidences, hits = [], [], []
    for left_out in np.unique(languages):
        known = {(kind, taught): [] for kind in ("window", "span") for taught in (False, True)}
        for fold in range(FOLDS):
            alone, tags = fitted(clips, layers, (languages != left_out) & (folds != fold), layer)
            tested = np.flatnonzero(folds == fold)
            guesses, confidence, sure = alone(tested)
            taught = languages[tested] != left_out
            confidences += list(confidence[taught])
            hits += list((guesses == languages[tested])[taught])
            for own in (False, True):
                known["window", own] += list(sure[taught == own])
            for span in (span for span in spans if folds[span[0]] == fold):
                known["span", languages[span[0]] != left_out].append(np.mean([t.known for t in tags(span)]) >= 0.5)
        shares.append([np.mean(own) for own in known.values()])
    passed, kept, spans_passed, spans_kept = np.mean(shares, axis=0)
    print(f"A language left out: {1 - passed:.1%} of its windows rejected, with {kept:.1%} of the rest kept")
    print(f"  30 s spans: {1 - spans_passed:.1%} rejected, with {spans_kept:.1%} kept")
    print(
        f"  worst language: {np.unique(languages)[np.argmax(shares, axis=0)[0]]}, {1 - np.max(shares, axis=0)[0]:.1%}"
    )
    print(f"  calibration error {calibration_error(np.array(confidences), np.array(hits)):.3f}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--encoder", default="openai/whisper-small")
    encoder = parser.parse_args().encoder
    corpus = read_corpus(phyloglot.ingest(ROOT.parent / "shared/data/speech/manifest.csv", OUT / "corpus").folder)
    model, started = OUT / Path(encoder).name, time.perf_counter()
    scores = phyloglot.speech_train(OUT / "corpus", model, encoder).metrics
    layer = json.loads((model / "model.json").read_text())["layer"]
    print(f"Trained in {time.perf_counter() - started:.0f} s; layer {layer}")
    print(f"Unseen speakers {scores['accuracy']:.1%} {np.round(scores['accuracy_interval'], 3)}, of {scores['n']}")
    print(f"Random split {scores['random_split_accuracy']:.1%}")

    clips = usable_clips(corpus)
    with Session(Output(model, "benchmark")) as session:
        encoded = Encoded(session, corpus.folder, clips, pin(encoder))
    layers = [encoded.read(number + 1) for number in range(encoded.layers)]
    languages, speakers = np.array([(clip.language, clip.speaker) for clip in clips]).T
    print("Branches recovered by layer:", [branches(clips, own, np.ones(len(clips), bool)) for own in layers])
    one_speaker(clips, layers, languages, speakers)
    rejection(clips, layers, languages, speakers, layer)


if __name__ == "__main__":
    main()
