"""Pretrained speech encoders behind one interface: wav2vec2 models (XLSR, XLS-R, MMS) and Whisper's encoder."""

import platform
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from phyloglot.errors import InputError
from phyloglot.formats.corpus import SAMPLE_RATE
from phyloglot.models.speech.weight_files import read_json, read_weights
from phyloglot.models.speech.weights import Pretrained, on_this_machine

WIDEST_FOR_INTEGERS = 768  # larger Whisper models have not been checked in 8 bits
IN_INTEGERS = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj", "fc1")


class Encoder(nn.Module):
    """Windows all have one length, so nothing is padded or masked."""

    model: Any

    @property
    def layers(self) -> nn.ModuleList:
        raise NotImplementedError

    @property
    def around_layers(self) -> list[nn.Module]:
        """What `embed` and `close` use."""
        raise NotImplementedError

    def front(self, waveforms: Tensor) -> Tensor:
        """The convolutions, which are never trained."""
        raise NotImplementedError

    def embed(self, features: Tensor) -> Tensor:
        return features

    def close(self, states: Tensor) -> Tensor:
        """The normalisation that follows the last layer."""
        raise NotImplementedError

    def forward(self, waveforms: Tensor, layers: int | None = None) -> Tensor:
        """The output of each of the lowest `layers` averaged over time, as window x layer x dimension."""
        states, pooled = self.embed(self.front(waveforms)), []
        for layer in self.layers[:layers]:
            states = layer(states, None)
            pooled.append((self.close(states) if layer is self.layers[-1] else states).float().mean(1))
        return torch.stack(pooled, 1)

    def quicken(self, layers: int) -> None:
        """Trades a little precision in the lowest `layers` for speed on a CPU, where that is known to be safe."""

    @torch.inference_mode()
    def listen(self, waveforms: np.ndarray, layers: int | None = None) -> np.ndarray:
        """`forward` on the best device. A CPU takes one window at a time, which stays in its cache."""
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.to(device)
        with mixed_precision(device):
            batches = torch.from_numpy(waveforms).split(len(waveforms) if device.type == "cuda" else 1)
            return torch.cat([self(batch.to(device), layers) for batch in batches]).cpu().numpy()


class Wav2Vec2(Encoder):
    def __init__(self, folder: Path, **options: int) -> None:
        from transformers import Wav2Vec2Model

        super().__init__()
        self.model = _load(Wav2Vec2Model, folder, options)

    @property
    def layers(self) -> nn.ModuleList:
        return self.model.encoder.layers

    @property
    def around_layers(self) -> list[nn.Module]:
        encoder = self.model.encoder
        return [self.model.feature_projection, encoder.pos_conv_embed, encoder.layer_norm]

    def front(self, waveforms: Tensor) -> Tensor:
        levelled = nn.functional.layer_norm(waveforms, waveforms.shape[1:], eps=1e-7)
        return self.model.feature_extractor(levelled).transpose(1, 2)

    def embed(self, features: Tensor) -> Tensor:
        encoder = self.model.encoder
        states = self.model.feature_projection(features)[0]
        states = states + encoder.pos_conv_embed(states)
        return states if self.model.config.do_stable_layer_norm else encoder.layer_norm(states)

    def close(self, states: Tensor) -> Tensor:
        return self.model.encoder.layer_norm(states) if self.model.config.do_stable_layer_norm else states


class Whisper(Encoder):
    mel_filters: Tensor

    def __init__(self, folder: Path, **options: int) -> None:
        from transformers.audio_utils import mel_filter_bank
        from transformers.models.whisper.modeling_whisper import WhisperEncoder

        super().__init__()
        self.model = _load(WhisperEncoder, folder, options, key_mapping={r"^(model\.)?encoder\.": ""})
        filters = mel_filter_bank(201, self.model.config.num_mel_bins, 0, 8000, SAMPLE_RATE, "slaney", "slaney")
        self.register_buffer("mel_filters", torch.from_numpy(filters.T).float(), persistent=False)

    @property
    def layers(self) -> nn.ModuleList:
        return self.model.layers

    @property
    def around_layers(self) -> list[nn.Module]:
        return [self.model.layer_norm]

    def front(self, waveforms: Tensor) -> Tensor:
        with torch.autocast(waveforms.device.type, enabled=False):
            window = torch.hann_window(400, device=waveforms.device)
            power = torch.stft(waveforms, 400, 160, window=window, return_complex=True)[..., :-1].abs() ** 2
            levels = (self.mel_filters @ power).clamp(min=1e-10).log10()
            levels = (torch.maximum(levels, levels.amax((1, 2), keepdim=True) - 8) + 4) / 4
        gelu = nn.functional.gelu
        states = gelu(self.model.conv2(gelu(self.model.conv1(levels)))).transpose(1, 2)
        # Whisper itself pads to 30 s, which is six times the work.
        return states + self.model.embed_positions.weight[: states.shape[1]]

    def close(self, states: Tensor) -> Tensor:
        return self.model.layer_norm(states)

    def quicken(self, layers: int) -> None:
        """Multiplies in 8 bits, except in `fc2`, whose inputs have huge outliers."""
        on_x86 = platform.machine() == "x86_64" and not torch.cuda.is_available()
        if not (layers and on_x86) or self.model.config.d_model > WIDEST_FOR_INTEGERS:
            return
        from phyloglot.models.speech.integers import IntegerLinear

        for layer in self.layers[:layers]:
            for name in IN_INTEGERS:
                linear: Any = layer.get_submodule(name)
                layer.set_submodule(name, IntegerLinear(linear))


def load_encoder(source: Pretrained, depth: int | None = None) -> Encoder:
    """With only its lowest `depth` layers, if that is given."""
    folder = on_this_machine(source)
    config = read_json(folder / "config.json")
    if (kind := config.get("model_type")) not in ("wav2vec2", "whisper"):
        raise InputError(f"{source.name} is a {kind} model. The encoder must be a wav2vec2 or Whisper model.")
    setting = "encoder_layers" if kind == "whisper" else "num_hidden_layers"
    if depth and depth > config[setting]:
        raise InputError(f"{source.name} has {config[setting]} layers, so its depth cannot be {depth}.")
    return (Whisper if kind == "whisper" else Wav2Vec2)(folder, **{setting: depth} if depth else {}).eval()


def _load(kind: Any, folder: Path, settings: dict[str, int], **options: Any) -> Any:
    from transformers import logging

    logging.set_verbosity_error()  # it would list every weight of the decoder or pre-training head as unexpected
    model, loading = kind.from_pretrained(
        None,
        config=kind.config_class.from_pretrained(folder, **settings),
        state_dict=read_weights(folder),
        dtype=torch.float32,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
        **options,
    )
    # transformers would fill these with random numbers and go on.
    if missing := sorted(set(loading["missing_keys"]) - {"masked_spec_embed"}):
        raise InputError(f"{folder}: lacks {len(missing)} of the encoder's weights, such as {missing[0]}")
    if misfits := sorted(name for name, *_ in loading["mismatched_keys"]):
        raise InputError(f"{folder}: its config.json is another model's, since {misfits[0]} has a different size")
    return model


def mixed_precision(device: torch.device) -> torch.autocast:
    usable = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=usable, cache_enabled=False)
