"""Building an ONNX graph, and running each operator on some examples as it is added."""

from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import onnx

from emotk.features.encoder.runtime import INPUT, open_session

_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's fused operators
_FUSED = "MatMulIntegerToFloat", "MultiHeadAttention"
_OPSETS = {"": 20, _RUNTIME: 1}
_IR_VERSION = 9


class Value(NamedTuple):
    """A tensor of the graph. Activations are (1, frames, dims)."""

    name: str
    examples: Sequence[np.ndarray]  # what it is for each of the example inputs

    @property
    def frames(self) -> np.ndarray:
        """(frames, dims) of all the examples."""
        return np.concatenate(self.examples, axis=1)[0]


class Graph:
    """An operand is a `Value`, None for one that is left out, or else a constant."""

    def __init__(self, examples: Sequence[np.ndarray]) -> None:
        self.input = Value(INPUT, examples)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, np.ndarray] = {}
        self._names = (f"t{number}" for number in count())

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> Value:
        return self.apply_for_several(1, operator, *operands, **attributes)[0]

    def apply_for_several(
        self, outputs: int, operator: str, *operands: Any, **attributes: Any
    ) -> list[Value]:
        """Adds an operator that has so many outputs."""
        node, constants, results = self._run(outputs, operator, operands, attributes)
        self._nodes.append(node)
        self._constants |= constants
        return results

    def trial(self, operator: str, *operands: Any) -> Value:
        """What the operator would give. It is not added."""
        _, _, (result,) = self._run(1, operator, operands, {})
        return result

    def finish(self, output: Value) -> bytes:
        ends = [
            [
                onnx.helper.make_tensor_value_info(
                    name, onnx.TensorProto.FLOAT, [1, None, examples[0].shape[2]]
                )
            ]
            for name, examples in (self.input, output)
        ]
        return _serialised(self._nodes, self._constants, *ends)

    def _run(
        self, outputs: int, operator: str, operands: Sequence[Any], attributes: dict[str, Any]
    ) -> tuple[onnx.NodeProto, dict[str, np.ndarray], list[Value]]:
        """The operator's node, its constants and its results."""
        names, constants, variables = [], {}, {}
        for operand in operands:
            if operand is None:
                names.append("")
            elif isinstance(operand, Value):
                names.append(operand.name)
                variables[operand.name] = operand.examples
            else:
                names.append(next(self._names))
                constants[names[-1]] = np.asarray(operand)
        results = [next(self._names) for _ in range(outputs)]
        domain = _RUNTIME if operator in _FUSED else ""
        node = onnx.helper.make_node(operator, names, results, domain=domain, **attributes)

        inputs = [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(examples[0].dtype), None
            )
            for name, examples in variables.items()
        ]
        untyped = [onnx.helper.make_empty_tensor_value_info(name) for name in results]
        session = open_session(_serialised([node], constants, inputs, untyped))
        runs = [
            session.run(None, {name: examples[number] for name, examples in variables.items()})
            for number in range(len(self.input.examples))
        ]
        return node, constants, list(map(Value, results, zip(*runs, strict=True)))


def _serialised(
    nodes: list[onnx.NodeProto],
    constants: dict[str, np.ndarray],
    inputs: list[onnx.ValueInfoProto],
    outputs: list[onnx.ValueInfoProto],
) -> bytes:
    model = onnx.helper.make_model(
        onnx.helper.make_graph(nodes, "emotk", inputs, outputs),
        opset_imports=[onnx.helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
    )
    for name, values in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return model.SerializeToString()
