import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import Wav2Vec2FeatureExtractor, Wav2Vec2Model, WhisperFeatureExtractor, WhisperModel

from phyloglot.errors import InputError, PhyloglotError
from phyloglot.formats.study import FineTuning
from phyloglot.models.speech.encoder import load_encoder
from phyloglot.models.speech.finetuning import fine_tune
from phyloglot.models.speech.probe import train_probe
from phyloglot.models.speech.splits import Clip, assign_folds, hold_out, split_units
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


@given(st.lists(st.lists(st.integers(1, 9), min_size=2, max_size=8), min_size=2, max_size=4), st.integers(0, 99))
def test_no_unit_is_divided_and_every_language_is_trained_and_tested(sizes, seed):
    made = [
        (f"{label} {unit}", label) for label, own in enumerate(sizes) for unit, n in enumerate(own) for _ in range(n)
    ]
    units, labels = [unit for unit, _ in made], np.array([label for _, label in made])
    folds, parts = assign_folds(units, labels, seed), hold_out(units, labels, seed)
    assert len(set(zip(units, folds, parts, strict=True))) == len(set(units))
    for label, own in enumerate(sizes):
        assert len(set(folds[labels == label])) == min(len(own), 5)
        assert {"train", "test"} <= set(parts[labels == label])


def test_the_probe_finds_the_language_layer_and_gains_nothing_from_voices(worker):
    rng = np.random.default_rng(0)
    speakers = np.repeat(np.arange(40), 10)
    labels, folds = speakers % 4, speakers // 4 % 5
    voices = 5 * rng.normal(size=(40, 64))[speakers] + rng.normal(size=(400, 64))
    languages = rng.normal(size=(4, 64))[labels] + rng.normal(size=(400, 64))
    probe = train_probe(worker(), np.stack([languages, voices, voices], 1), labels, folds)
    assert probe.layer == 1 and np.mean(probe.predicted == labels) > 0.98
    assert np.mean(train_probe(worker(), voices[:, None], labels, folds).predicted == labels) < 0.45


@pytest.fixture
def tune(tiny_xlsr):
    labels, parts = np.arange(48) % 2, np.repeat(["train", "validation", "test"], [32, 8, 8])

    def hum(number):
        return np.sin(np.arange(8000) * (0.1 + 0.9 * labels[number]) + number).astype(np.float32)

    def run(worker, **settings):
        chosen = FineTuning(**{"epochs": 4, "batch_size": 8, "learning_rate": 1e-3} | settings)
        return fine_tune(worker, load_encoder(pin(str(tiny_xlsr))), hum, labels, parts, chosen, 0)

    return run


def test_fine_tuning_learns_and_resumes_to_the_same_weights(tune, worker):
    whole = worker()
    classifier, predicted = tune(whole)
    assert predicted.tolist() == [0, 1] * 4
    resumed = worker(whole.saved[1])
    torch.testing.assert_close(tune(resumed)[0].state_dict(), classifier.state_dict(), atol=1e-4, rtol=1e-3)
    assert len(resumed.saved) == 2


def test_only_the_top_layers_change(tune, worker, tiny_xlsr):
    before, after = load_encoder(pin(str(tiny_xlsr))).state_dict(), tune(worker(), layers=1)[0].encoder.state_dict()
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed and all("encoder.layers.1." in name for name in changed)


def test_divergence_stops_with_the_mend(tune, worker):
    with pytest.raises(PhyloglotError, match=r"Lower fine_tune\.learning_rate"):
        tune(worker(), learning_rate=1e30)
