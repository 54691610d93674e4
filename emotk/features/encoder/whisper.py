"""Whisper's encoder on ONNX Runtime, in int8."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import onnxruntime

from emotk.compute.progress import progress
from emotk.features.encoder import cache
from emotk.features.encoder.checkpoint import Checkpoint
from emotk.features.encoder.spectrogram import log_mel

CONVERSION = 1  # the version of the graphs


class Whisper:
    """A session for each stage, so that a layer's frames do not depend on which other layers are asked for."""

    def __init__(self, checkpoint: Checkpoint, digest: str) -> None:
        self._checkpoint = checkpoint
        self._folder = cache.root() / f"{digest}-{CONVERSION}"
        self._stages: list[onnxruntime.InferenceSession] = []  # the convolutions, and then the layers

    def load(self, depth: int) -> None:
        """Makes it ready to run up to this layer. Stages that are not in the cache are converted."""
        stages = range(len(self._stages), depth + 1)
        graphs = {stage: cache.lookup(self._folder, f"{stage}.onnx") for stage in stages}
        shown = stages if all(graphs.values()) else progress(stages, len(stages), "converting the encoder")
        for stage in shown:
            graph = graphs[stage] or cache.obtain(
                self._folder, f"{stage}.onnx", partial(self._convert, stage)
            )
            self._stages.append(onnxruntime.InferenceSession(graph, _options(), ["CPUExecutionProvider"]))

    def _convert(self, stage: int) -> bytes:
        from emotk.features.encoder.conversion import convert

        return convert(self._checkpoint, stage)

    def run(self, samples: np.ndarray, layers: Sequence[int]) -> list[np.ndarray]:
        """The (frames, width) output of each of these layers, which are in rising order."""
        (spectrogram,) = self._stages[0].get_inputs()
        hidden, outputs = log_mel(samples, spectrogram.shape[-1])[None], []
        for stage, session in enumerate(self._stages[: layers[-1] + 1]):
            (hidden,) = session.run(None, {spectrogram.name: hidden})
            if stage in layers:
                outputs.append(hidden[0])
        return outputs


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # each shard has its thread
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )  # they are fused already
    # Otherwise each session would keep the working memory of its longest recording.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    return options
