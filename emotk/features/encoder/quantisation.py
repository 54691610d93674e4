"""Linear layers in 8-bit integers, fitted to the examples that their graph carries.

Whisper's activations have outliers, which would leave few levels for the other values. Dimensions that are always
large are shrunk, and their weights grown to match (SmoothQuant: Xiao and others, 2023). Frames that are large get a
scale of their own. Each bias then takes up the mean error that is left, since pooling would not average that away.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emotk.features.encoder.graph import Graph, Value

_LARGEST_WEIGHT, _LARGEST_INPUT = 127, 255
_GELU_DEPTH = 0.17  # GELU is never further below zero
_GELU_ZERO = 32  # the level that stands for zero after it
_TINY = 1e-12


class Affine(NamedTuple):
    weights: np.ndarray  # (outputs, inputs); of a layer normalisation, (dims,)
    bias: np.ndarray

    def for_inputs_times(self, gains: np.ndarray) -> "Affine":
        return Affine(self.weights / gains, self.bias)

    def mean_output(self, x: Value) -> np.ndarray:
        # Without BLAS, whose sums depend on its threads.
        return np.einsum("oi,i->o", self.weights, x.frames.mean(axis=0)) + self.bias


def quantise(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(outputs, inputs) weights as int8 (inputs, outputs), and the (outputs,) scales that restore them.

    Without VNNI, an x86 processor adds the products of two adjacent inputs in 16 bits, and saturates. So each
    adjacent pair of weights is kept to a sum of 128, and 128 x 255 fits. That is finer than weights of 7 bits.
    """
    pairs = weights[:, :-1:2] + weights[:, 1::2]
    largest = np.maximum(np.abs(weights).max(axis=1), np.abs(pairs).max(axis=1))
    scales = np.maximum(largest, _TINY) / _LARGEST_WEIGHT  # rounding adds at most 1 to a pair
    return np.ascontiguousarray(np.rint(weights / scales[:, None]).astype(np.int8).T), scales


def linear(graph: Graph, x: Value, layer: Affine) -> Value:
    gains = _smoothing_gains(x, [layer])
    (result,) = _products(graph, graph.apply("Mul", x, gains), [layer.for_inputs_times(gains)])
    return result


def linears_after_norm(graph: Graph, x: Value, norm: Affine, layers: Sequence[Affine]) -> list[Value]:
    """Layers that share the output of a layer normalisation, which applies their gains at no cost."""
    gains = _smoothing_gains(graph.trial("LayerNormalization", x, *norm), layers)
    normalised = graph.apply("LayerNormalization", x, norm.weights * gains, norm.bias * gains)
    return _products(graph, normalised, [layer.for_inputs_times(gains) for layer in layers])


def linear_after_gelu(graph: Graph, x: Value, layer: Affine) -> Value:
    """With a scale for each frame, since GELU gives a few frames huge values."""
    gains = np.minimum(_smoothing_gains(x, [layer]), 1)  # so that no value goes further below zero
    x, layer = graph.apply("Mul", x, gains), layer.for_inputs_times(gains)

    peaks = graph.apply("ReduceMax", x, [0, 2], keepdims=0)
    steps = graph.apply("Div", peaks, np.float32(_LARGEST_INPUT - _GELU_ZERO))
    steps = graph.apply("Max", steps, np.float32(_GELU_DEPTH / _GELU_ZERO))
    zero = np.uint8(_GELU_ZERO)
    zeros = graph.apply("Expand", zero, graph.apply("Shape", steps))
    levels = graph.apply("QuantizeLinear", x, steps, zeros, axis=1)

    integers, scales = quantise(layer.weights)
    product = graph.apply("MatMulIntegerToFloat", levels, integers, np.float32(1), scales, zero)
    product = graph.apply("Mul", product, graph.apply("Unsqueeze", steps, [1]))
    return graph.apply("Add", product, layer.mean_output(x) - product.frames.mean(axis=0))


def _products(graph: Graph, x: Value, layers: Sequence[Affine]) -> list[Value]:
    """With one scale for all of x."""
    levels, step, zero = graph.apply_for_several(3, "DynamicQuantizeLinear", x)
    results = []
    for layer in layers:
        integers, scales = quantise(layer.weights)
        operands = levels, integers, step, scales, zero, None
        bias = layer.mean_output(x) - graph.trial("MatMulIntegerToFloat", *operands).frames.mean(axis=0)
        results.append(graph.apply("MatMulIntegerToFloat", *operands, bias))
    return results


def _smoothing_gains(x: Value, layers: Sequence[Affine]) -> np.ndarray:
    """A factor for each dimension of x that shares its size evenly with its weights. Their median is 1."""
    sizes = np.square(np.square(x.frames, dtype=np.float64)).mean(axis=0) ** 0.25  # which heeds the peaks
    sizes = np.maximum(sizes, np.median(sizes) + _TINY)  # a dimension that is quiet here may not be in speech
    weights = np.sqrt(sum(np.square(layer.weights).mean(axis=0) for layer in layers) + _TINY)
    gains = np.sqrt(weights / sizes)
    return (gains / np.median(gains)).astype(np.float32)
