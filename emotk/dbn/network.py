"""A stack of layers over context windows: a belief network, or with a softmax on top a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from emotk.dbn.device import LINEAR, LOGISTIC, Array, Device
from emotk.dbn.windows import Windows, spans
from emotk.errors import count


class Layer(NamedTuple):
    """On the host or on a device. The velocities of a layer's parameters make a layer too."""

    weights: Array  # (outputs, inputs)
    bias: Array  # (outputs,)

    def put(self, device: Device) -> "Layer":
        return Layer(device.put_matrix(self.weights), device.put(self.bias.astype(np.float32)))

    def get(self, device: Device) -> "Layer":
        return Layer(*map(device.get, self))

    def zeros(self) -> "Layer":
        return Layer(*(np.zeros(part.shape, np.float32) for part in self))


@dataclass(frozen=True, eq=False)
class Network:
    context: int
    layers: tuple[Layer, ...]

    @property
    def sizes(self) -> list[int]:
        """Units, from the input up."""
        return [self.layers[0].weights.shape[1], *(len(layer.bias) for layer in self.layers)]

    def describe(self) -> str:
        return f"{count(self.context, 'frame')}; units {' x '.join(map(str, self.sizes))}"


def random_layer(outputs: int, inputs: int, deviation: float, rng: np.random.Generator) -> Layer:
    return Layer(
        deviation * rng.standard_normal((outputs, inputs), np.float32), np.zeros(outputs, np.float32)
    )


class Stack:
    """Layers on a device, with room for a minibatch's activations from the input up."""

    def __init__(
        self, device: Device, windows: Windows, layers: Sequence[Layer], columns: int, top: Array = None
    ) -> None:
        """`top` is where the last activations go, if somewhere in particular."""
        self.device, self.windows, self.layers = device, windows, layers
        sizes = [windows.width, *(len(layer.bias) for layer in layers)]
        self.activations = [device.matrix(size, columns) for size in sizes[:-1]]
        self.activations.append(device.matrix(sizes[-1], columns) if top is None else top)

    def forward(self, places: Array, *, softmax: bool = False) -> Array:
        """The top's logistic activations, or its log-probabilities."""
        self.device.splice(self.windows.frames, places, self.windows.context, self.activations[0])
        for layer, below, above in zip(self.layers, self.activations, self.activations[1:], strict=False):
            finish = LINEAR if softmax and layer is self.layers[-1] else LOGISTIC
            self.device.multiply(layer.weights, below, above, finish, layer.bias)
        if softmax:
            self.device.log_softmax(self.activations[-1])
        return self.activations[-1]


def sweep(device: Device, windows: Windows, layers: Sequence[Layer], *, softmax: bool = False) -> np.ndarray:
    """(T, outputs) on the host, for every window in order."""
    columns = min(device.sweep_columns, max(1, windows.size))
    stack = Stack(device, windows, layers, device.columns(columns))
    places = device.put(windows.places(np.arange(windows.size)))
    result = np.empty((windows.size, len(layers[-1].bias)), np.float32)
    for span in spans(windows.size, columns):
        result[span] = device.get(stack.forward(places[span], softmax=softmax)).T[: span.stop - span.start]
    return result
