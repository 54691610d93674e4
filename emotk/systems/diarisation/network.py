"""The speaker network: a time-delay network that gives a voice vector and a weight for every 40 ms.

The embedding of any set of frames is the weighted mean of their vectors, so its statistics add up and the network
runs once, however the speech is divided afterwards. recipes/ready trains it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from emotk.formats import container
from emotk.formats.files import PathLike
from emotk.systems.diarisation.features import FILTERS, INPUTS

SHIPPED = Path(__file__).parents[2] / "ready" / "speakers.h5"
STEP = 2  # frames of input for each one of output


class Layer(NamedTuple):
    """A convolution in time, without padding. A hidden layer with as many units as inputs adds to its input."""

    weights: np.ndarray  # (taps, inputs, units), the earliest tap first
    biases: np.ndarray  # (units,)
    dilation: int  # steps between taps

    @property
    def reach(self) -> int:
        """How many more steps it reads than it gives."""
        return (len(self.weights) - 1) * self.dilation

    def apply(self, inputs: np.ndarray) -> np.ndarray:
        count = len(inputs) - self.reach
        outputs = inputs[:count] @ self.weights[0] + self.biases
        for tap in range(1, len(self.weights)):
            outputs += inputs[tap * self.dilation :][:count] @ self.weights[tap]
        return outputs


@dataclass(frozen=True, eq=False)
class Network:
    layers: Sequence[Layer]  # the last is linear, and its first unit is the log-odds of the weight
    shape: np.ndarray  # (FILTERS,) the mean spectrum that it is used to, to which each recording is brought

    @property
    def context(self) -> int:
        """The steps that it reads on each side of one."""
        return sum(layer.reach for layer in self.layers) // 2

    def statistics(self, inputs: np.ndarray) -> np.ndarray:
        """(steps, 1 + D) each step's weight, and its vector times that weight. `inputs` include the context."""
        activations = inputs.reshape(-1, STEP * INPUTS)
        *hidden, output = self.layers
        for layer in hidden:
            rectified = np.maximum(layer.apply(activations), 0)
            if rectified.shape[1] == activations.shape[1]:
                rectified += activations[layer.reach // 2 :][: len(rectified)]
            activations = rectified
        statistics = output.apply(activations)
        weights = 0.5 + 0.5 * np.tanh(0.5 * statistics[:, :1])  # the logistic function
        statistics[:, :1] = 1
        return weights * statistics

    def save(self, path: PathLike, history: Sequence[str]) -> None:
        with container.create(path, "a speaker network", history) as file:
            file["shape"] = self.shape
            for number, layer in enumerate(self.layers):
                group = file.create_group(f"layers/{number}")
                group.update(weights=layer.weights.astype(np.float16), biases=layer.biases)
                group.attrs["dilation"] = layer.dilation

    @classmethod
    def load(cls, path: PathLike) -> Self:
        with container.blamed_on(str(path)), container.open_hdf5(path) as file:
            layers = [
                Layer(
                    container.numbers(group, "weights", None, None, None, dtype=np.float32),
                    container.numbers(group, "biases", None, dtype=np.float32),
                    container.whole_attribute(group, "dilation", 1),
                )
                for group in container.numbered(file, "layers")
            ]
            return cls(layers, container.numbers(file, "shape", FILTERS, dtype=np.float32))


@cache
def shipped() -> Network:
    return Network.load(SHIPPED)
