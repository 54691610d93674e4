"""Encoders on PyTorch: wav2vec2, HuBERT and WavLM, and on a GPU Whisper too."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from emotk.compute.lanes import FEATURES
from emotk.errors import UsageError, some
from emotk.features.encoder.checkpoint import INSTALL_EXTRA, Checkpoint, cannot_load
from emotk.features.encoder.spectrogram import RATE, log_mel

try:
    import torch
    import transformers
except ImportError as error:
    raise UsageError(
        f"wav2vec2, HuBERT and WavLM need {error.name}, and so does Whisper on a GPU. Run {INSTALL_EXTRA}."
    ) from None


class Transformer:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise UsageError(
                "PyTorch finds no GPU. It needs an NVIDIA driver, and a build of torch for CUDA."
            )
        self._checkpoint, self._device = checkpoint, device
        self._depth = 0
        self._network: Any = None
        self._extractor: Any = None
        self._thread = threading.local()

    def load(self, depth: int) -> None:
        """Makes it ready to run up to this layer."""
        if depth <= self._depth:
            return
        transformers.logging.set_verbosity_error()  # the layers left out would all be listed
        transformers.logging.disable_progress_bar()
        try:
            network = self._read(depth)
        except (OSError, ValueError, RuntimeError) as error:
            raise cannot_load(
                self._checkpoint.name, str(error).strip().partition("\n")[0].rstrip(".")
            ) from None
        if self._checkpoint.is_whisper:
            network = network.encoder
        else:
            for number, layer in enumerate(network.encoder.layers, 1):
                layer.register_forward_hook(partial(self._keep_output, number))
        quick = self._device == "cuda" or "+avx512bf16" in FEATURES
        self._network = network.to(self._device, torch.bfloat16 if quick else torch.float32).eval()
        self._depth = depth

    def _read(self, depth: int) -> Any:
        folder = self._checkpoint.folder
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        config.num_hidden_layers = depth
        if self._checkpoint.is_whisper:
            config.decoder_layers = 0
        else:
            config.add_adapter = False  # it follows the last layer, and lowers the frame rate
            self._extractor = transformers.AutoFeatureExtractor.from_pretrained(
                folder, trust_remote_code=False
            )
        network, report = transformers.AutoModel.from_pretrained(
            folder, config=config, output_loading_info=True
        )
        missing = {
            key for key in report["missing_keys"] if not key.startswith(("decoder.", "masked_spec_embed"))
        }
        if missing:
            raise ValueError(f"it lacks the weights {some(sorted(missing), 3)}")
        return network

    def _keep_output(self, number: int, layer: Any, inputs: Any, output: Any) -> None:
        self._thread.outputs[number] = output[0] if isinstance(output, tuple) else output

    def run(self, samples: np.ndarray, layers: Sequence[int]) -> list[np.ndarray]:
        """The (frames, width) output of each of these layers, which are in rising order."""
        torch.set_num_threads(1)  # each shard has its thread
        with torch.inference_mode():
            outputs = (
                self._whisper(samples, layers[-1]) if self._checkpoint.is_whisper else self._wav2vec(samples)
            )
        return [outputs[layer][0].float().cpu().numpy() for layer in layers]

    def _wav2vec(self, samples: np.ndarray) -> dict[int, Any]:
        inputs = self._extractor(samples, sampling_rate=RATE, return_tensors="pt").input_values
        self._thread.outputs = {}
        self._network(inputs.to(self._device, self._network.dtype))
        return self._thread.outputs

    def _whisper(self, samples: np.ndarray, depth: int) -> dict[int, Any]:
        """Whisper's forward pass in transformers insists on 30 s."""
        network, gelu = self._network, torch.nn.functional.gelu
        inputs = torch.from_numpy(log_mel(samples, network.conv1.in_channels).T[None])
        hidden = gelu(network.conv2(gelu(network.conv1(inputs.to(self._device, network.dtype)))))
        hidden = hidden.transpose(1, 2).contiguous() + network.embed_positions.weight[: hidden.shape[2]]
        outputs = {}
        for number, layer in enumerate(network.layers[:depth], 1):
            outputs[number] = hidden = layer(hidden, None)
        return outputs
