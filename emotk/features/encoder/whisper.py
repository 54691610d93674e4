"""Whisper's encoder on ONNX Runtime, in int8."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emotk.compute.progress import progress
from emotk.features.encoder import cache
from emotk.features.encoder.checkpoint import Checkpoint, cannot_load
from emotk.features.encoder.identity import digest_of
from emotk.features.encoder.runtime import INPUT, Session, open_session
from emotk.features.encoder.spectrogram import log_mel

CONVERSION = 2  # the version of the graphs


class Whisper:
    """A session for each stage, so that a layer's frames do not depend on which other layers are asked for."""

    def __init__(self, digest: str) -> None:
        self._digest = digest
        self._stages: list[Session] = []  # the convolutions, and then the layers

    def load(self, checkpoint: Checkpoint, depth: int) -> None:
        """Makes it ready to run up to this layer. Stages that are not in the cache are converted."""
        names = [f"{stage}.onnx" for stage in range(len(self._stages), depth + 1)]
        while names and (graph := cache.lookup(self._folder, names[0])):
            self._stages.append(open_session(graph))
            del names[0]
        if names:
            self._convert(checkpoint, names)

    @property
    def _folder(self) -> Path:
        return cache.root() / f"{self._digest}-{CONVERSION}"

    def _convert(self, checkpoint: Checkpoint, names: list[str]) -> None:
        from emotk.features.encoder.conversion import Converter

        converter = Converter(checkpoint)

        def next_stage() -> bytes:
            graph = converter.next_stage(self._stages)
            if digest_of(checkpoint) != self._digest:
                raise cannot_load(checkpoint.name, "its weights changed while they were being read")
            return graph

        for name in progress(names, len(names), "converting the encoder"):
            self._stages.append(open_session(cache.obtain(self._folder, name, next_stage)))

    def run(self, samples: np.ndarray, layers: Sequence[int]) -> list[np.ndarray]:
        """The (frames, width) output of each of these layers, which are in rising order."""
        bands = self._stages[0].get_inputs()[0].shape[2]
        hidden, outputs = log_mel(samples, bands)[None], []
        for stage, session in enumerate(self._stages[: layers[-1] + 1]):
            (hidden,) = session.run(None, {INPUT: hidden})
            if stage in layers:
                outputs.append(hidden[0])
        return outputs
