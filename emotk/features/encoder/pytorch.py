"""Encoders on PyTorch: wav2vec2, HuBERT and WavLM, and on a GPU Whisper too."""

import math
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from emotk.compute.lanes import FEATURES
from emotk.errors import UsageError, some
from emotk.features.encoder.checkpoint import INSTALL_EXTRA, Checkpoint, cannot_load, first_sentence
from emotk.features.encoder.spectrogram import RATE, log_mel

try:
    import torch
    import transformers
except ImportError as error:
    raise UsageError(
        f"wav2vec2, HuBERT and WavLM need {error.name}, and so does Whisper on a GPU. Run {INSTALL_EXTRA}."
    ) from None

_SHIFT = 320  # samples
_UNUSED_WEIGHTS = "decoder.", "masked_spec_embed"


class _DeepEnough(Exception):
    """Ends a forward pass once the last layer that is wanted has run."""


class Transformer:
    def __init__(self, device: str) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise UsageError(
                "PyTorch finds no GPU. It needs an NVIDIA driver, and a build of torch for CUDA."
            )
        self._device = device
        self._depth = 0
        self._network: Any = None
        self._extractor: Any = None  # Whisper needs none
        self._pass = threading.local()  # the outputs so far of each thread's forward pass, and its depth

    def load(self, checkpoint: Checkpoint, depth: int) -> None:
        """Makes it ready to run up to this layer."""
        if depth <= self._depth:
            return
        transformers.logging.set_verbosity_error()  # the layers left out would all be listed
        transformers.logging.disable_progress_bar()
        try:
            network = self._read(checkpoint, depth)
        except (OSError, ValueError, RuntimeError) as error:
            raise cannot_load(checkpoint.name, first_sentence(error)) from None
        for layer in network.encoder.layers:
            layer.register_forward_hook(self._keep_output)
        if checkpoint.is_whisper:
            network = network.encoder
        quick = self._device == "cuda" or "+avx512bf16" in FEATURES
        self._network = network.to(self._device, torch.bfloat16 if quick else torch.float32).eval()
        self._depth = depth

    def _read(self, checkpoint: Checkpoint, depth: int) -> Any:
        folder = checkpoint.folder
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        config.num_hidden_layers = depth
        if checkpoint.is_whisper:
            config.decoder_layers = 0
        else:
            if (shift := math.prod(config.conv_stride)) != _SHIFT:
                raise ValueError(f"its frames are {shift} samples apart, not {_SHIFT}")
            config.add_adapter = False  # an adapter follows the last layer, so no layer depends on it
            self._extractor = transformers.AutoFeatureExtractor.from_pretrained(
                folder, trust_remote_code=False
            )
        network, report = transformers.AutoModel.from_pretrained(
            folder, config=config, output_loading_info=True
        )
        if missing := sorted(key for key in report["missing_keys"] if not key.startswith(_UNUSED_WEIGHTS)):
            raise ValueError(f"it lacks the weights {some(missing, 3)}")
        return network

    def run(self, samples: np.ndarray, layers: Sequence[int]) -> list[np.ndarray]:
        """The (frames, width) output of each of these layers, which are in rising order."""
        torch.set_num_threads(1)  # emotk runs threads of its own
        outputs: list[Any] = []
        self._pass.outputs, self._pass.depth = outputs, layers[-1]
        with torch.inference_mode(), suppress(_DeepEnough):
            if self._extractor:
                self._run_wav2vec(samples)
            else:
                self._run_whisper(samples)
        return [outputs[layer - 1][0].float().cpu().numpy() for layer in layers]

    def _keep_output(self, layer: Any, inputs: Any, output: Any) -> None:
        self._pass.outputs.append(output[0] if isinstance(output, tuple) else output)
        if len(self._pass.outputs) == self._pass.depth:
            raise _DeepEnough

    def _run_wav2vec(self, samples: np.ndarray) -> None:
        inputs = self._extractor(samples, sampling_rate=RATE, return_tensors="pt").input_values
        self._network(inputs.to(self._device, self._network.dtype))

    def _run_whisper(self, samples: np.ndarray) -> None:
        """Whisper's forward pass in transformers insists on 30 s."""
        network, gelu = self._network, torch.nn.functional.gelu
        inputs = torch.from_numpy(log_mel(samples, network.conv1.in_channels).T[None])
        hidden = gelu(network.conv2(gelu(network.conv1(inputs.to(self._device, network.dtype)))))
        hidden = hidden.transpose(1, 2).contiguous() + network.embed_positions.weight[: hidden.shape[2]]
        for layer in network.layers:
            hidden = layer(hidden, None)
