"""Whisper's encoder as ONNX graphs: one for its convolutions, and one for each layer.

Whatever changes these graphs must raise `whisper.CONVERSION`, so that cached ones are not used.
"""

import numpy as np

from emotk.features.encoder.checkpoint import Checkpoint, cannot_load
from emotk.features.encoder.graph import Graph, Value

INPUT = "x"
_TAPS = 3
_POSITIONS = 1500


def convert(checkpoint: Checkpoint, stage: int) -> bytes:
    """Stage 0 takes the log mel spectrogram, and stage n is layer n."""
    if (activation := checkpoint.config.get("activation_function", "gelu")) != "gelu":
        raise cannot_load(checkpoint.name, f"its activation function is {activation}, and Whisper's is gelu")
    if checkpoint.width % checkpoint.heads:
        raise cannot_load(checkpoint.name, f"{checkpoint.heads} heads cannot share {checkpoint.width} dims")
    return _layer(checkpoint, f"layers.{stage - 1}") if stage else _stem(checkpoint)


def _stem(checkpoint: Checkpoint) -> bytes:
    graph, width = Graph(), checkpoint.width
    first = checkpoint.tensor("conv1.weight", width, None, _TAPS)
    second = checkpoint.tensor("conv2.weight", width, width, _TAPS)
    positions = checkpoint.tensor("embed_positions.weight", None, width)[:_POSITIONS]

    # The first convolution is small, and stays in float32.
    x = _spliced(graph, graph.input(INPUT, first.shape[1]), stride=1)
    x = graph.apply("MatMul", x, _as_matrix(first).T)
    x = graph.apply("Gelu", graph.apply("Add", x, checkpoint.tensor("conv1.bias", width)))
    x = _spliced(graph, x, stride=2)
    x = graph.linear_after_gelu(x, _as_matrix(second), checkpoint.tensor("conv2.bias", width))
    frames = graph.apply("Shape", x, start=1, end=2)
    x = graph.apply("Add", graph.apply("Gelu", x), graph.apply("Slice", positions, [0], frames))
    return graph.finish(x, width)


def _spliced(graph: Graph, x: Value, stride: int) -> Value:
    """Every stride-th frame between its two neighbours, so that a convolution becomes a matrix product."""
    frames = graph.apply("Squeeze", graph.apply("Shape", x, start=1, end=2))
    starts = graph.apply("Unsqueeze", graph.apply("Range", 0, frames, stride), [1])
    padded = graph.apply("Pad", x, [0, 1, 0, 0, 1, 0])
    windows = graph.apply("Gather", padded, graph.apply("Add", starts, np.arange(_TAPS)), axis=1)
    return graph.apply("Reshape", windows, [0, 0, -1])


def _as_matrix(kernel: np.ndarray) -> np.ndarray:
    """(outputs, inputs, taps) as (outputs, taps x inputs)."""
    return kernel.transpose(0, 2, 1).reshape(len(kernel), -1)


def _layer(checkpoint: Checkpoint, prefix: str) -> bytes:
    graph, width = Graph(), checkpoint.width

    def affine(name: str, outputs: int | None, *inputs: int) -> tuple[np.ndarray, np.ndarray]:
        weights = checkpoint.tensor(f"{prefix}.{name}.weight", outputs, *inputs)
        if name == "self_attn.k_proj":  # which has no bias
            return weights, np.zeros(width, np.float32)
        return weights, checkpoint.tensor(f"{prefix}.{name}.bias", len(weights))

    x = graph.input(INPUT, width)
    normalised = graph.apply("LayerNormalization", x, *affine("self_attn_layer_norm", width))
    weights, biases = zip(*(affine(f"self_attn.{part}_proj", width, width) for part in "qkv"), strict=True)
    projections = graph.linear(normalised, np.concatenate(weights), np.concatenate(biases))
    attended = graph.apply("MultiHeadAttention", *graph.split(projections, 3), num_heads=checkpoint.heads)
    x = graph.apply("Add", x, graph.linear(attended, *affine("self_attn.out_proj", width, width)))

    normalised = graph.apply("LayerNormalization", x, *affine("final_layer_norm", width))
    expansion, bias = affine("fc1", None, width)
    hidden = graph.apply("Gelu", graph.linear(normalised, expansion, bias))
    x = graph.apply("Add", x, graph.linear_after_gelu(hidden, *affine("fc2", width, len(expansion))))
    return graph.finish(x, width)
