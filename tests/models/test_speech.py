import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from transformers import Wav2Vec2FeatureExtractor, Wav2Vec2Model, WhisperFeatureExtractor, WhisperModel

from phyloglot.analysis.scores import calibration_error
from phyloglot.analysis.speech import PublishedSpeech
from phyloglot.demo.family import evolve
from phyloglot.demo.voices import Utterance, speak
from phyloglot.errors import InputError, PhyloglotError
from phyloglot.formats.study import FineTuning
from phyloglot.models.speech.encoder import load_encoder
from phyloglot.models.speech.finetuning import FineTuner
from phyloglot.models.speech.head import Calibration, Head, Moments, Verdicts
from phyloglot.models.speech.integers import IntegerLinear
from phyloglot.models.speech.network import Classifier
from phyloglot.models.speech.probe import train_probe
from phyloglot.models.speech.spans import merged, smooth
from phyloglot.models.speech.splits import Clip, assign_folds, hold_out, split_units, without_unknown_voices
from phyloglot.models.speech.weights import hub_folder, pin


def noise(seconds):
    return np.random.default_rng(0).normal(0, 0.1, (1, seconds * 16000)).astype(np.float32)


@torch.no_grad()
def test_whisper_equals_transformers():
    folder, sound = hub_folder("openai/whisper-tiny"), noise(30)
    features = WhisperFeatureExtractor.from_pretrained(folder)(sound, sampling_rate=16000, return_tensors="pt")
    expected = WhisperModel.from_pretrained(folder).encoder(features.input_features).last_hidden_state.mean(1)
    found = load_encoder(pin("openai/whisper-tiny"))(torch.from_numpy(sound))
    torch.testing.assert_close(found[:, -1], expected, atol=1e-3, rtol=1e-3)


@torch.no_grad()
@pytest.mark.parametrize("name", ["facebook/wav2vec2-base-960h", None])
def test_wav2vec2_equals_transformers(name, tiny_xlsr):
    values = Wav2Vec2FeatureExtractor()(noise(1), sampling_rate=16000, return_tensors="pt").input_values
    expected = Wav2Vec2Model.from_pretrained(hub_folder(name) if name else tiny_xlsr)(values).last_hidden_state.mean(1)
    found = load_encoder(pin(name or str(tiny_xlsr)))(torch.from_numpy(noise(1)))
    torch.testing.assert_close(found[:, -1], expected, atol=1e-3, rtol=1e-3)


def test_eight_bits_hardly_change_what_whisper_hears():
    sounds = speak([Utterance(own.words, "m1", 5) for own in evolve(0).values()], 0)
    windows, encoder = np.array([sound[:80000] for sound in sounds]), load_encoder(pin("openai/whisper-tiny"))
    exact = encoder.listen(windows, 3)[:, -1]
    encoder.quicken(3)
    errors = np.linalg.norm(encoder.listen(windows, 3)[:, -1] - exact, axis=1)
    assert 0 < errors.max() < 0.25 * np.linalg.norm(exact - exact.mean(axis=0), axis=1).mean()


def test_the_largest_products_do_not_overflow_in_eight_bits():
    linear = torch.nn.Linear(768, 64, bias=False)
    linear.weight.data = torch.tensor([1.0, -1.0] * 32)[:, None].repeat(1, 768)
    assert IntegerLinear(linear)(torch.ones(1, 8, 768))[0].numpy() == pytest.approx(np.tile([768, -768], (8, 32)))


def test_missing_weights_are_refused(tiny_xlsr, tmp_path):
    (tmp_path / "config.json").write_bytes((tiny_xlsr / "config.json").read_bytes())
    weights = torch.load(tiny_xlsr / "pytorch_model.bin")
    torch.save(
        {name: value for name, value in weights.items() if "layers.1" not in name}, tmp_path / "pytorch_model.bin"
    )
    with pytest.raises(InputError, match="lacks"):
        load_encoder(pin(str(tmp_path)))


def test_the_unit_is_the_speaker_else_the_recording_else_time():
    spoken = [
        ("A", "1", "ann"),
        ("A", "2", "bob"),
        ("B", "3", "cy"),
        ("B", "4", "cy"),
        ("C", "5", ""),
        ("D", "6", "Ann"),
        ("D", "7", ""),
    ]
    clips = [Clip(file, file, 5 * n, language, speaker) for language, file, speaker in spoken for n in range(10)]
    units, kinds = split_units(clips)
    assert kinds == {"A": "speaker", "B": "recording", "C": "time", "D": "recording"}
    assert units[0] == units[50] and len(set(units[20:40])) == 2 and len(set(units[40:50])) == 5


def test_one_window_with_no_speaker_is_set_aside_alone():
    named = [Clip(f"{n}", f"{n}", 5 * start, "A", f"name {'x' * n}") for n in range(10) for start in range(3)]
    mostly_unnamed = [Clip("b", "b", 5 * n, "B", {0: "ann", 1: "bob"}.get(n, "")) for n in range(10)]
    kept = without_unknown_voices([*named, Clip("0", "0", 15, "A", ""), *mostly_unnamed])
    assert kept == named + mostly_unnamed
    assert split_units(kept)[1] == {"A": "speaker", "B": "time"}


def test_numbered_speakers_start_again_in_each_language():
    clips = [Clip("", "", 0, language, f"Speaker {number}") for language in "AB" for number in (1, 2)]
    assert len(set(split_units(clips)[0])) == 4


@given(st.lists(st.lists(st.integers(1, 9), min_size=2, max_size=8), min_size=2, max_size=4), st.integers(0, 99))
def test_no_unit_is_divided_and_every_language_is_trained_and_tested(sizes, seed):
    made = [
        (f"{label} {unit}", label) for label, own in enumerate(sizes) for unit, n in enumerate(own) for _ in range(n)
    ]
    units, labels = [unit for unit, _ in made], np.array([label for _, label in made])
    folds, parts = assign_folds(units, labels, seed), hold_out(units, labels, seed)
    parts[parts == "familiar"] = "train"
    assert len(set(zip(units, folds, parts, strict=True))) == len(set(units))
    for label, own in enumerate(sizes):
        assert len(set(folds[labels == label])) == min(len(own), 5)
        assert {"train", "test"} <= set(parts[labels == label])


def test_the_probe_finds_the_language_layer_and_gains_nothing_from_voices():
    rng = np.random.default_rng(0)
    speakers = np.repeat(np.arange(40), 10)
    labels, folds, everything = speakers % 4, speakers // 4 % 5, np.ones(400, bool)
    voices = 5 * rng.normal(size=(40, 64))[speakers] + rng.normal(size=(400, 64))
    languages = rng.normal(size=(4, 64))[labels] + rng.normal(size=(400, 64))
    probe = train_probe(lambda layer: languages if layer == 1 else voices, 4, labels, folds, speakers, everything)
    assert probe.layer == 1 and np.mean(probe.nested.argmax(axis=1) == labels) > 0.98
    probe = train_probe(lambda _: voices, 1, labels, folds, speakers, everything)
    assert np.mean(probe.nested.argmax(axis=1) == labels) < 0.45


def test_one_speaker_a_language_does_not_choose_the_layer_of_voices():
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(4), 50)
    voices, weak = (scale * rng.normal(size=(4, 16))[labels] + rng.normal(size=(200, 16)) for scale in (9, 0.3))
    arguments = labels, np.arange(200) % 5, np.full(200, -1), np.ones(200, bool)
    assert train_probe(lambda layer: weak if layer == 9 else voices, 12, *arguments).layer == 9


def test_confidence_is_calibrated_and_the_floor_keeps_most_true_windows():
    rng, labels = np.random.default_rng(0), np.arange(9000) % 5
    vectors = 0.3 * rng.normal(size=(5, 40))[labels] + rng.normal(size=(9000, 40))
    cosines = Head.fit(Moments.of(vectors[:3000], labels[:3000], 5)).cosines(vectors)
    verdicts = Calibration.fit(cosines[3000:6000], labels[3000:6000], True).judge(cosines[6000:])
    hits = verdicts.guesses == labels[6000:]
    assert 0.5 < hits.mean() < 0.9 and calibration_error(verdicts.confidence, hits) < 0.03
    assert np.mean(verdicts.evidence.max(axis=1) > 0) == pytest.approx(0.95, abs=0.02)
    assert calibration_error(np.array([0.95, 0.95, 0.55, 0.55]), np.array([1, 0, 1, 1])) == pytest.approx(0.45)


def test_spans_pass_over_a_doubtful_window_and_end_at_silence_strange_sound_and_gaps():
    a, doubtful, strange, b = [2, -3], [0.1, 0.4], [-2.5, -3], [-3, 2]
    evidence = np.array([a, doubtful, a, strange, a, a, b, b, b])
    starts, sound = [0, 5, 10, 15, 20, 25, 30, 35, 60], [True] * 5 + [False] + [True] * 3
    tags = smooth(starts, sound, Verdicts(evidence.argmax(axis=1), np.ones(9), evidence), ["A", "B"])
    assert merged(tags) == [(0, 15, "A"), (15, 20, "other"), (20, 25, "A"), (30, 40, "B"), (60, 65, "B")]
    assert "".join(t.language if t.known else t.language.lower() for t in tags) == "AbAaAaBBB"
    change = np.array([[5, -3], [5, -3], [1, -2], [-3, 5]])
    tags = smooth(starts[:4], [True] * 4, Verdicts(change.argmax(axis=1), np.ones(4), change), ["A", "B"])
    assert [tag.known for tag in tags] == [True, True, False, True]
    faint = np.array([[0.2, -3]] * 6)
    assert merged(smooth(starts[:6], [True] * 6, Verdicts(np.zeros(6, int), np.ones(6), faint), ["A", "B"])) == [
        (0, 30, "other")
    ]


def test_the_published_distance_is_the_correlation_of_medoids_after_pca():
    rng, languages = np.random.default_rng(0), np.repeat(list("abcdef"), 20)
    vectors = rng.normal(size=(6, 12)).repeat(20, axis=0) + rng.normal(size=(120, 12))
    medoids = [own[cdist(own, own).sum(axis=1).argmin()] for own in PCA(5).fit_transform(vectors).reshape(6, 20, 5)]
    found = PublishedSpeech(vectors, list(languages), list(languages), np.ones(120, bool), 5).distances
    np.testing.assert_allclose(found, 1 - np.corrcoef(medoids), atol=1e-9)


@pytest.fixture
def tune(tiny_xlsr):
    labels = np.arange(48) % 2

    def hum(number):
        beat = np.sin(np.arange(8000) * (0.002 + 0.02 * labels[number])) > 0
        return (beat * np.sin(np.arange(8000) * (0.1 + 0.9 * labels[number]) + number)).astype(np.float32)

    def run(worker, **settings):
        chosen = FineTuning(**{"epochs": 4, "batch_size": 8, "learning_rate": 1e-3} | settings)
        classifier = Classifier(load_encoder(pin(str(tiny_xlsr))), 2, chosen.layers)
        tuner = FineTuner(worker, classifier, hum, labels, chosen, 0)
        tuner.fit(np.arange(32), np.arange(32, 40))
        return classifier, classifier.head(torch.from_numpy(tuner.vectors(np.arange(40, 48)))).argmax(1)

    return run


def same_weights(one, other):
    # The bias of attention's keys has no effect, so Adam turns its rounding errors into full steps.
    own, theirs = ({n: w for n, w in c.state_dict().items() if "k_proj.bias" not in n} for c in (one, other))
    torch.testing.assert_close(own, theirs, atol=1e-4, rtol=1e-3)


def test_fine_tuning_learns_and_resumes_to_the_same_weights(tune, worker):
    whole = worker()
    classifier = tune(whole)[0]
    assert tune(worker(), augment=False, head="linear", epochs=12)[1].tolist() == [0, 1] * 4
    resumed = worker(whole.saved[1])
    same_weights(tune(resumed)[0], classifier)
    assert len(resumed.saved) == 2


def test_accumulation_gives_the_same_update_even_in_unequal_passes(tune, worker):
    same_weights(tune(worker(), epochs=1)[0], tune(worker(), epochs=1, accumulation=3)[0])


def test_only_the_top_layers_change(tune, worker, tiny_xlsr):
    before, after = load_encoder(pin(str(tiny_xlsr))).state_dict(), tune(worker(), layers=1)[0].encoder.state_dict()
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed and all("encoder.layers.1." in name for name in changed)


def test_divergence_stops_with_the_mend(tune, worker):
    with pytest.raises(PhyloglotError, match=r"Lower fine_tune\.learning_rate"):
        tune(worker(), learning_rate=1e30)
