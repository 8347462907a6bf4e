"""Times fine-tuning of an XLSR-53-sized model against the transformers Trainer, in seconds of audio a second.

    python benchmarks/fine_tuning.py [--batches 16 64] [--windows 2048] [--epochs 10]

Both get the same random weights and noise, and train all that lies above the convolutions, in bf16 on a GPU.
The Trainer needs the `accelerate` package. Neither uses dropout. The Trainer keeps its LayerDrop, which lets it skip a
tenth of the layers.
"""

import argparse
import gc
import tempfile
import time

import numpy as np
import torch
import transformers

from phyloglot.formats.corpus import WINDOW_SAMPLES, WINDOW_SECONDS
from phyloglot.formats.study import FineTuning
from phyloglot.models.speech import finetuning
from phyloglot.models.speech.encoder import load_encoder
from phyloglot.models.speech.network import Classifier
from phyloglot.models.speech.weights import Pretrained

LANGUAGES = 17
GPU = torch.cuda.is_available()
XLSR_53 = {
    "hidden_size": 1024,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "intermediate_size": 4096,
    "conv_bias": True,
    "feat_extract_norm": "layer",
    "do_stable_layer_norm": True,
    **dict.fromkeys(("activation_dropout", "attention_dropout", "hidden_dropout"), 0.0),
}


def now():
    if GPU:
        torch.cuda.synchronize()
    return time.perf_counter()


class Clock(transformers.TrainerCallback):
    """Notes when each epoch ends, for either loop. Neither writes checkpoints."""

    rank, size, device = 0, 1, torch.device("cuda" if GPU else "cpu")

    def __init__(self):
        self.times = [now()]

    def save(self, *_, **__):
        self.times.append(now())

    def show(self, *_):
        pass

    on_epoch_end, restore = save, show


def ours(folder, sounds, labels, batch, epochs):
    classifier, clock = Classifier(load_encoder(Pretrained(folder, "")), LANGUAGES, "all"), Clock()
    settings = FineTuning(epochs=epochs, batch_size=batch, augment=False)  # whole windows, as the Trainer has
    finetuning.WORTH_COMPILING = 0  # as in a run of real length
    tuner = finetuning.FineTuner(clock, classifier, sounds.__getitem__, labels, settings, 0)
    tuner.fit(np.arange(len(labels)), np.arange(0))
    return clock.times


def trainer(folder, sounds, labels, batch, epochs):
    model = transformers.Wav2Vec2ForSequenceClassification.from_pretrained(folder, num_labels=LANGUAGES)
    model.freeze_feature_encoder()
    examples = [{"input_values": torch.from_numpy(s), "labels": int(n)} for s, n in zip(sounds, labels, strict=True)]
    arguments = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=batch,
        num_train_epochs=epochs,
        bf16=GPU,
        tf32=GPU or None,
        optim="adamw_torch_fused",
        dataloader_num_workers=2 * GPU,
        dataloader_persistent_workers=GPU,
        logging_nan_inf_filter=False,
        logging_strategy="no",
        save_strategy="no",
        disable_tqdm=True,
        report_to=[],
    )
    clock = Clock()
    transformers.Trainer(model, arguments, train_dataset=examples, callbacks=[clock]).train()
    return clock.times


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--batches", type=int, nargs="+", default=[16, 64])
    parser.add_argument("--windows", type=int, default=2048)
    parser.add_argument("--epochs", type=int, default=10)
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    sounds = np.random.default_rng(0).standard_normal((options.windows, WINDOW_SAMPLES), np.float32)
    labels, audio = np.arange(options.windows) % LANGUAGES, options.windows * WINDOW_SECONDS
    print(torch.cuda.get_device_name() if GPU else "CPU", torch.__version__, transformers.__version__)
    with tempfile.TemporaryDirectory() as folder:
        transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**XLSR_53)).save_pretrained(folder)
        for batch in options.batches:
            for loop in (trainer, ours):
                epochs = np.diff(loop(folder, sounds, labels, batch, options.epochs))
                print(
                    f"batch {batch}, {loop.__name__}: whole run {audio * len(epochs) / epochs.sum():.0f}, "
                    f"after the first epoch {audio * (len(epochs) - 1) / epochs[1:].sum():.0f} "
                    f"(epochs took {epochs.round(1).tolist()} s)",
                    flush=True,
                )
                gc.collect()
                torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
