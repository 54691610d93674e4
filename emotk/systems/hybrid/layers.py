"""A network's layers inside a file."""

from collections.abc import Sequence
from typing import TypeVar

import h5py
import numpy as np

from emotk.dbn.network import Layer
from emotk.dbn.rbm import Rbm
from emotk.formats.container import numbers

Kind = TypeVar("Kind", Layer, Rbm)


def write_layers(group: h5py.Group, context: int, layers: Sequence[Layer | Rbm]) -> None:
    group.attrs["context"] = context
    for number, layer in enumerate(layers):
        group.create_group(f"layers/{number}").update(layer._asdict())


def read_layers(group: h5py.Group, kind: type[Kind], dims: int) -> tuple[int, tuple[Kind, ...]]:
    """The context, and layers that are known to fit one another."""
    context, layers = int(group.attrs["context"]), []
    inputs = context * dims
    for number in range(max(1, len(group["layers"]))):
        own = group[f"layers/{number}"]
        weights = numbers(own, "weights", None, inputs, dtype=np.float32)
        biases = zip(kind._fields[1:], weights.shape, strict=False)
        layers.append(kind(weights, *(numbers(own, name, size, dtype=np.float32) for name, size in biases)))
        inputs = len(weights)
        if not weights.size:
            raise ValueError("one of its layers is empty")
    return context, tuple(layers)
