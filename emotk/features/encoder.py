"""Frames from a layer of a pretrained speech encoder: Whisper, wav2vec2, HuBERT or WavLM."""

import os
import threading
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from emotk.compute.lanes import FEATURES
from emotk.errors import DataError, UsageError, some
from emotk.features.framing import frame_count, resample
from emotk.features.frontend import FrontEnd

try:
    import torch
    import transformers
except ImportError as error:
    raise UsageError(
        f"Encoders need {error.name}. In emotk's checkout, run pip install '.[encoders]'."
    ) from None

_FAMILIES = "whisper", "wav2vec2", "hubert", "wavlm"
_RATE, _WINDOW, _SHIFT = 16000, 400, 320  # which they all share
_LONGEST = 1500  # frames at a time: Whisper has no more positions, and attention's cost grows with the square
_LOADING = threading.Lock()


def encode(signal: np.ndarray, front_end: FrontEnd, device: str) -> np.ndarray:
    """One signal at a time, so that no frame depends on its neighbours in a batch.

    Digital silence at either end is kept from the encoder, whose attention would spread it, and gives zeros.
    """
    with _LOADING:
        extractor, network = _load(front_end.encoder, front_end.layer, "cuda" if device == "cuda" else "cpu")
    torch.set_num_threads(1)  # each shard has its thread
    samples = resample(signal, front_end.rate, _RATE) / np.float32(32768)
    frames = np.zeros((frame_count(len(samples), _WINDOW, _SHIFT), network.config.hidden_size), np.float32)
    sounding = samples != 0
    start, stop = int(sounding.argmax()), len(samples) - int(sounding[::-1].argmax())
    count = frame_count(stop - start, _WINDOW, _SHIFT) if sounding.any() else 0
    for first, last in pairwise(np.linspace(0, count, -(-count // _LONGEST) + 1).astype(int)):
        piece = samples[start + first * _SHIFT : start + (last - 1) * _SHIFT + _WINDOW]
        inputs = extractor(
            piece, sampling_rate=_RATE, padding="longest", truncation=False, return_tensors="pt"
        )
        with torch.inference_mode():
            hidden = _forward(
                network, inputs[extractor.model_input_names[0]].to(network.device, network.dtype)
            )
        frames[start // _SHIFT :][first:last] = hidden[0, : last - first].float().cpu().numpy()
    return frames


def _forward(network: Any, inputs: Any) -> Any:
    if network.config.model_type != "whisper":
        return network(inputs).last_hidden_state
    # Whisper's own forward pass insists on 30 s.
    gelu = torch.nn.functional.gelu
    hidden = gelu(network.conv2(gelu(network.conv1(inputs)))).transpose(1, 2).contiguous()
    hidden += network.embed_positions.weight[: hidden.shape[1]]
    for layer in network.layers:
        hidden = layer(hidden, None)
    return hidden


@cache
def _load(name: str, layer: int, device: str) -> tuple[Any, Any]:
    """The feature extractor, and the network up to that layer."""
    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError("PyTorch finds no GPU. It needs an NVIDIA driver, and a build of torch for CUDA.")
    transformers.logging.set_verbosity_error()  # the layers left out would all be listed
    transformers.logging.disable_progress_bar()
    try:
        if name.startswith((".", "/", "~")) and not os.path.isdir(name):
            raise ValueError("there is no such folder")
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.model_type not in _FAMILIES:
            raise ValueError(f"it is {config.model_type}, not one of {some(_FAMILIES)}")
        if layer > config.num_hidden_layers:
            raise ValueError(f"it has {config.num_hidden_layers} layers, not {layer}")
        config.num_hidden_layers, config.decoder_layers = layer or -(-config.num_hidden_layers // 2), 0
        extractor = transformers.AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)
        network, report = transformers.AutoModel.from_pretrained(
            name, config=config, output_loading_info=True
        )
        if missing := sorted(set(report["missing_keys"]) - {"masked_spec_embed"}):
            raise ValueError(f"it lacks the weights {some(missing, 3)}")
    except (OSError, ValueError) as error:
        raise DataError(
            f"Cannot load the encoder {name}: {str(error).splitlines()[0].rstrip('.')}."
        ) from None
    if config.model_type == "whisper":
        network = network.encoder
    elif config.do_stable_layer_norm:
        network.encoder.layer_norm = torch.nn.Identity()  # it belongs to the last layer
    quick = device == "cuda" or "+avx512bf16" in FEATURES
    return extractor, network.to(device, torch.bfloat16 if quick else torch.float32).eval()
