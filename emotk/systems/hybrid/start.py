"""The hidden layers from which fine-tuning starts."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from emotk.dbn.device import LINEAR, LOGISTIC, Device
from emotk.dbn.network import Layer, Network, random_layer
from emotk.dbn.windows import Windows
from emotk.systems.hybrid.sampling import check_shape

_LOGISTIC_GAIN = 4  # logistic units pass on a quarter of their input's spread; the layer above makes it up

# The mean and deviation that `rescaled` gives a unit's summed input. Emotion lies much in how widely features vary.
# Around zero the logistic function is odd, and so blind to that; below zero it responds to it.
_FIRST_LAYER, _OTHER_LAYERS = (-3, 2), (-2, 1)
_SAMPLE = 1024  # windows that they are measured on
_LEAST_DEVIATION = 0.01  # a unit whose input is nearly constant is not blown up


def random_network(context: int, dims: int, sizes: Sequence[int], rng: np.random.Generator) -> Network:
    """Hidden layers whose units all start with inputs of about zero mean and unit variance."""
    check_shape(context, dims, sizes)
    inputs = context * dims
    layers = [random_layer(sizes[0], inputs, 1 / inputs**0.5, rng)]
    for inputs, outputs in pairwise(sizes):
        weights = random_layer(outputs, inputs, _LOGISTIC_GAIN / inputs**0.5, rng).weights
        layers.append(Layer(weights, -0.5 * weights.sum(axis=1)))  # logistic inputs are 0.5 on average
    return Network(context, tuple(layers))


def rescaled(
    layers: Sequence[Layer], device: Device, windows: Windows, rng: np.random.Generator
) -> list[Layer]:
    """Each unit keeps the direction of its weights, and is scaled and shifted to be active on few windows.

    Pre-training leaves units saturated, so that gradients hardly move them.
    """
    below = device.matrix(windows.width, _SAMPLE)
    places = device.put(windows.places(rng.integers(windows.size, size=_SAMPLE)))
    device.splice(windows.frames, places, windows.context, below)
    result = []
    for depth, layer in enumerate(layers):
        above = device.matrix(len(layer.bias), _SAMPLE)
        weights, bias = layer.put(device)
        device.multiply(weights, below, above, LINEAR, bias)
        sums = device.get(above)

        mean, deviation = _OTHER_LAYERS if depth else _FIRST_LAYER
        scale = deviation / np.maximum(sums.std(axis=1), _LEAST_DEVIATION)
        result.append(Layer(layer.weights * scale[:, None], (layer.bias - sums.mean(axis=1)) * scale + mean))
        weights, bias = result[-1].put(device)
        device.multiply(weights, below, above, LOGISTIC, bias)
        below = above
    return result
