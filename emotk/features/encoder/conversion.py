"""Whisper's encoder as ONNX graphs: one for its convolutions, and one for each layer.

Whatever changes these graphs must raise `whisper.CONVERSION`, so that cached ones are not used.
"""

from collections.abc import Sequence

import numpy as np

from emotk.features.encoder.babble import babble
from emotk.features.encoder.checkpoint import Checkpoint, cannot_load
from emotk.features.encoder.graph import Graph, Value
from emotk.features.encoder.quantisation import Affine, linear, linear_after_gelu, linears_after_norm
from emotk.features.encoder.runtime import INPUT, Session
from emotk.features.encoder.spectrogram import log_mel

_TAPS = 3
_POSITIONS = 1500


class Converter:
    """Stage 0 takes the log mel spectrogram, and stage n is layer n."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        if (activation := checkpoint.config.get("activation_function", "gelu")) != "gelu":
            raise cannot_load(
                checkpoint.name, f"its activation function is {activation}, and Whisper's is gelu"
            )
        if checkpoint.width % checkpoint.heads:
            raise cannot_load(
                checkpoint.name, f"{checkpoint.heads} heads cannot share {checkpoint.width} dims"
            )
        self._checkpoint = checkpoint
        bands = checkpoint.tensor("conv1.weight", checkpoint.width, None, _TAPS).shape[1]
        self._examples = [log_mel(clip, bands)[None] for clip in babble()]
        self._passed = 0  # the stages that the examples have been through

    def next_stage(self, earlier: Sequence[Session]) -> bytes:
        """The graph of the stage that follows these."""
        for session in earlier[self._passed :]:
            self._examples = [session.run(None, {INPUT: example})[0] for example in self._examples]
        self._passed = len(earlier)
        graph = Graph(self._examples)
        if not earlier:
            return graph.finish(_convolutions(graph, self._checkpoint))
        return graph.finish(_layer(graph, self._checkpoint, f"layers.{len(earlier) - 1}"))


def _convolutions(graph: Graph, checkpoint: Checkpoint) -> Value:
    width = checkpoint.width

    def as_matrix(name: str, inputs: int | None) -> Affine:
        kernel = checkpoint.tensor(f"{name}.weight", width, inputs, _TAPS)
        return Affine(kernel.transpose(0, 2, 1).reshape(width, -1), checkpoint.tensor(f"{name}.bias", width))

    first = as_matrix("conv1", None)  # which is small, and stays in float32
    x = graph.apply("MatMul", _spliced(graph, graph.input, stride=1), first.weights.T)
    x = graph.apply("Gelu", graph.apply("Add", x, first.bias))
    x = graph.apply("Gelu", linear_after_gelu(graph, _spliced(graph, x, stride=2), as_matrix("conv2", width)))

    positions = checkpoint.tensor("embed_positions.weight", None, width)
    if len(positions) < _POSITIONS:
        raise cannot_load(checkpoint.name, f"it has {len(positions)} positions, and Whisper has {_POSITIONS}")
    frames = graph.apply("Shape", x, start=1, end=2)
    return graph.apply("Add", x, graph.apply("Slice", positions[:_POSITIONS], [0], frames))


def _spliced(graph: Graph, x: Value, stride: int) -> Value:
    """Every stride-th frame between its two neighbours, so that a convolution becomes a matrix product."""
    frames = graph.apply("Squeeze", graph.apply("Shape", x, start=1, end=2))
    starts = graph.apply("Unsqueeze", graph.apply("Range", 0, frames, stride), [1])
    padded = graph.apply("Pad", x, [0, 1, 0, 0, 1, 0])
    windows = graph.apply("Gather", padded, graph.apply("Add", starts, np.arange(_TAPS)), axis=1)
    return graph.apply("Reshape", windows, [0, 0, -1])


def _layer(graph: Graph, checkpoint: Checkpoint, prefix: str) -> Value:
    x, width = graph.input, checkpoint.width

    def affine(name: str, *shape: int | None) -> Affine:
        weights = checkpoint.tensor(f"{prefix}.{name}.weight", *shape)
        if name == "self_attn.k_proj":  # which has no bias
            return Affine(weights, np.zeros(width, np.float32))
        return Affine(weights, checkpoint.tensor(f"{prefix}.{name}.bias", len(weights)))

    projections = [affine(f"self_attn.{part}_proj", width, width) for part in "qkv"]
    query, key, value = linears_after_norm(graph, x, affine("self_attn_layer_norm", width), projections)
    attended = graph.apply("MultiHeadAttention", query, key, value, num_heads=checkpoint.heads)
    x = graph.apply("Add", x, linear(graph, attended, affine("self_attn.out_proj", width, width)))

    (hidden,) = linears_after_norm(graph, x, affine("final_layer_norm", width), [affine("fc1", None, width)])
    contraction = affine("fc2", width, hidden.examples[0].shape[2])
    return graph.apply("Add", x, linear_after_gelu(graph, graph.apply("Gelu", hidden), contraction))
