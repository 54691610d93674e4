"""The array layer under the RBM and the network: the few fused operations that their steps are made of.

Activations are matrices of units by examples, and weights are outputs by inputs. A step works on a fixed
number of columns; a vector of scales, zero for the unused ones, says how each counts in a gradient.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from emotk import defaults
from emotk.errors import UsageError, some

Array = Any  # on the device

# How a product is finished.
LINEAR = 0  # plus the bias
LOGISTIC = 1  # the logistic function of that
SAMPLED = 2  # the same, with a binary sample of it in `other`
SLOPE = 3  # times other (1 - other), the logistic function's slope


class Pace(NamedTuple):
    """velocity = momentum x velocity + rate x (gradient - cost x weights); weights += velocity."""

    rate: float
    momentum: float
    cost: float


class Device(Protocol):
    def columns(self, examples: int) -> int:
        """How many columns to give a step of so many examples."""

    def matrix(self, rows: int, columns: int) -> Array:
        """Zeros. Slices of whole steps' columns, and transposes as the left factor, serve as matrices too."""

    def put(self, values: np.ndarray) -> Array:
        """Data or a vector, for reading or updating there."""

    def put_matrix(self, values: np.ndarray) -> Array: ...

    def get(self, values: Array) -> np.ndarray:
        """A copy on the host."""

    def splice(self, frames: Array, places: Array, context: int, out: Array) -> None:
        """A context window in each column, given rows of (centre, first, last) frames. The last one repeats."""

    def multiply(
        self,
        a: Array,
        b: Array,
        out: Array,
        finish: int,
        bias: Array = None,
        other: Array = None,
        key: int = 0,
    ) -> None:
        """out = finish(a @ b). A sample depends on nothing but the 63-bit key and its place."""

    def ascend(self, weights: Array, velocity: Array, h: Array, x: Array, scales: Array, pace: Pace) -> None:
        """A step along the gradient h diag(scales) x'."""

    def ascend_bias(self, bias: Array, velocity: Array, h: Array, scales: Array, pace: Pace) -> None:
        """A step along the gradient h @ scales, without weight cost."""

    def squared_error(self, a: Array, b: Array, examples: int, total: Array) -> None:
        """Adds the first examples' squared differences to total[0]."""

    def log_softmax(self, x: Array) -> None:
        """Of each column, in place."""

    def softmax_error(self, x: Array, targets: Array, total: Array) -> None:
        """Turns log-probabilities into target - probability, and adds the cross-entropy to total[0]."""


def open_device(name: str, jobs: int | None) -> Device:
    if name not in defaults.DEVICES:
        raise UsageError(f"There is no device {name!r}. The choices are: {some(defaults.DEVICES)}.")
    from emotk.compute.cpu import Cpu

    return Cpu(jobs)
