"""Building an ONNX graph whose matrix products are in 8-bit integers."""

from itertools import count
from typing import Any

import numpy as np
import onnx

Value = str  # the name of a tensor in the graph

_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's fused operators
_OPSETS = {"": 20, _RUNTIME: 1}
_IR_VERSION = 9
_FUSED = "DynamicQuantizeMatMul", "MatMulIntegerToFloat", "MultiHeadAttention"

_LARGEST_WEIGHT, _LARGEST_INPUT = 127, 255
_GELU_DEPTH = 0.17  # GELU is never further below zero
_GELU_ZERO = 16  # so this many of an input's levels are enough for its negative values


def quantise(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(outputs, inputs) weights as int8, and the (outputs,) scales that restore them.

    Without VNNI, an x86 processor adds the products of two adjacent inputs in 16 bits, and saturates. So each
    adjacent pair of weights is kept to a sum of 128, and 128 x 255 fits. That is finer than weights of 7 bits.
    """
    pairs = weights[:, :-1:2] + weights[:, 1::2]
    largest = np.maximum(np.abs(weights).max(axis=1), np.abs(pairs).max(axis=1))
    scales = np.where(largest > 0, largest / _LARGEST_WEIGHT, 1)  # rounding adds at most 1 to a pair
    return np.rint(weights / scales[:, None]).astype(np.int8), scales


class Graph:
    """Operators in the order in which they are added. Activations are (1, frames, dims)."""

    def __init__(self) -> None:
        self._model = onnx.helper.make_model(
            onnx.helper.make_graph([], "emotk", [], []),
            opset_imports=[onnx.helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
        )
        self._names = (f"t{number}" for number in count())

    def input(self, name: str, dims: int) -> Value:
        self._model.graph.input.append(_activations(name, dims))
        return name

    def finish(self, output: Value, dims: int) -> bytes:
        self._model.graph.output.append(_activations(output, dims))
        return self._model.SerializeToString()

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> Value:
        """An operand is a value, a blank for one that is left out, or a constant."""
        return self._node(operator, operands, 1, attributes)[0]

    def split(self, x: Value, parts: int) -> list[Value]:
        """Equal parts of each frame."""
        return self._node("Split", (x,), parts, {"axis": -1, "num_outputs": parts})

    def linear(self, x: Value, weights: np.ndarray, bias: np.ndarray) -> Value:
        """x weights' + bias, with one scale for all of x."""
        integers, scales = quantise(weights)
        return self.apply("DynamicQuantizeMatMul", x, integers.T, scales, "", bias)

    def linear_after_gelu(self, x: Value, weights: np.ndarray, bias: np.ndarray) -> Value:
        """The same with a scale for each frame, since GELU gives a few frames huge values."""
        integers, scales = quantise(weights)
        peaks = self.apply("ReduceMax", x, [0, 2], keepdims=0)
        steps = self.apply("Div", peaks, np.float32(_LARGEST_INPUT - _GELU_ZERO))
        steps = self.apply("Max", steps, np.float32(_GELU_DEPTH / _GELU_ZERO))
        zero = np.uint8(_GELU_ZERO)
        zeros = self.apply("Expand", zero, self.apply("Shape", steps))
        levels = self.apply("QuantizeLinear", x, steps, zeros, axis=1)
        product = self.apply("MatMulIntegerToFloat", levels, integers.T, np.float32(1), scales, zero)
        return self.apply("Add", self.apply("Mul", product, self.apply("Unsqueeze", steps, [1])), bias)

    def _node(self, operator: str, operands: tuple, outputs: int, attributes: dict[str, Any]) -> list[Value]:
        inputs = [operand if isinstance(operand, Value) else self._constant(operand) for operand in operands]
        results = [next(self._names) for _ in range(outputs)]
        domain = _RUNTIME if operator in _FUSED else ""
        self._model.graph.node.append(
            onnx.helper.make_node(operator, inputs, results, domain=domain, **attributes)
        )
        return results

    def _constant(self, values: Any) -> Value:
        name = next(self._names)
        self._model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
        return name


def _activations(name: str, dims: int) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, None, dims])
