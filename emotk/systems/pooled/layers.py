"""Statistics of the layers of an encoder, or of any other wide frames."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Self

import numpy as np

from emotk.compute.shards import Joined
from emotk.features.frontend import FrontEnd
from emotk.features.moments import Standardiser
from emotk.features.table import Stream, take_layers
from emotk.systems.pooled import statistics
from emotk.systems.pooled.embedders import Embedder

# Each statistic's weight, beside 6.6 for those of the kind VOICE. Training changes them where it pays.
_WEIGHTS = {"mean": 32.0, "spread": 6.0, "trend": 3.0}
_CANDIDATES = 7  # layers


class LayerStatistics(Embedder):
    """Each layer's mean; and averaged over the layers, the log variance and the first cosine coefficient over time.

    A layer adds to the one before it, so a dimension means much the same in all of them.
    """

    name, version = "encoder", 2

    @property
    def depth(self) -> int:
        return self.front_end.layer_count

    @property
    def width(self) -> int:
        return self.standardiser.dims // self.depth

    @property
    def suits_stream(self) -> bool:
        return self.standardiser.dims % self.depth == 0

    def condense(self, utterances: Joined) -> Joined:
        """For each utterance, (layers, statistics, width) in one row."""
        rows = []
        for frames in utterances.pieces():
            x, mean = statistics.centred(frames)
            variance = np.einsum("td,td->d", x, x) / len(x)
            trend = np.cos(np.pi * (np.arange(len(x), dtype=np.float32) + 0.5) / len(x)) @ x / len(x)
            by_statistic = np.array([mean, np.log(variance + statistics.TINY), trend], np.float32)
            rows.append(by_statistic.reshape(len(_WEIGHTS), self.depth, -1).swapaxes(0, 1).ravel())
        return Joined(np.array(rows), np.arange(len(rows) + 1))

    def select(self, condensed: Stream) -> Stream:
        """In training, the stream also has the layers that were tried and left."""
        return condensed.of_layers(self.front_end)

    def with_layers(self, layers: Sequence[int]) -> Self:
        """Reading fewer of its layers."""
        places = [self.front_end.layers.index(layer) for layer in layers]
        by, mean, deviation = astuple(self.standardiser)
        mean, deviation = (take_layers(values, self.depth, places) for values in (mean, deviation))
        return replace(
            self, front_end=self.front_end.with_layers(layers), standardiser=Standardiser(by, mean, deviation)
        )

    def means(self, condensed: np.ndarray) -> np.ndarray:
        """(U, layers, width)"""
        return self._unfolded(condensed)[:, :, 0]

    def embed(self, condensed: Joined) -> np.ndarray:
        values = condensed.values
        others = self._unfolded(values)[:, :, 1:].mean(axis=1)
        return np.hstack([self.means(values).reshape(len(values), -1), others.reshape(len(values), -1)])

    @property
    def importances(self) -> np.ndarray:
        return np.repeat(np.array(list(_WEIGHTS.values())) / self._sizes, self._sizes).astype(np.float32)

    @property
    def kinds(self) -> np.ndarray:
        return np.repeat([f"{self.front_end.kind} {name}" for name in _WEIGHTS], self._sizes)

    @property
    def _sizes(self) -> list[int]:
        """Of the means, the spreads and the trends in a vector."""
        return [self.depth * self.width, self.width, self.width]

    def _unfolded(self, condensed: np.ndarray) -> np.ndarray:
        return condensed.reshape(len(condensed), self.depth, len(_WEIGHTS), self.width)


def with_candidate_layers(front_end: FrontEnd) -> FrontEnd:
    """Layers at even steps through the middle half of the encoder. Later ones keep the words and lose the voice."""
    from emotk.features.encoder.frames import encoder_shape

    depth = encoder_shape(front_end).depth
    layers = np.rint(np.linspace(max(depth / 4, 1), max(depth * 3 / 4, 1), _CANDIDATES))
    return front_end.with_layers(layers.astype(int))
