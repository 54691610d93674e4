"""The array layer under the RBM and the network: the few fused operations that their steps are made of.

Activations are matrices of units by examples, and weights are outputs by inputs. A step works on a fixed
number of columns; a vector of scales, zero for the unused ones, says how each counts in a gradient.
A minibatch is rows of *places*: a window's centre, its utterance's first and last frame, and a tag. The tag is
the example's target, or the key of the minibatch's samples. Steps differ in nothing else, so they can be replayed.
"""

from collections.abc import Callable, Iterable
from functools import cache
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


class SgdSettings(NamedTuple):
    """velocity = momentum x velocity + rate x (gradient - cost x weights); weights += velocity."""

    rate: float
    momentum: float
    cost: float


class Device(Protocol):
    name: str
    sweep_columns: int  # windows to take at a time where there is no minibatch to keep to

    def columns(self, examples: int) -> int:
        """How many columns to give a step of so many examples."""

    def matrix(self, rows: int, columns: int) -> Array:
        """Zeros. Slices of whole steps' columns, and transposes as the left factor, serve as matrices too."""

    def put(self, values: np.ndarray) -> Array:
        """Data or a vector, for reading or updating there."""

    def put_matrix(self, values: np.ndarray) -> Array: ...

    def get(self, values: Array) -> np.ndarray:
        """A copy on the host."""

    def run(self, step: Callable[[Array], None], places: np.ndarray, minibatches: Iterable[slice]) -> None:
        """A step on the places of each minibatch. They follow one another from row 0; only the last is short."""

    def splice(self, frames: Array, places: Array, context: int, out: Array) -> None:
        """A context window in each column. The last one repeats."""

    def multiply(
        self,
        a: Array,
        b: Array,
        out: Array,
        finish: int,
        bias: Array = None,
        other: Array = None,
        places: Array = None,
    ) -> None:
        """out = finish(a @ b). A sample depends on nothing but the first 63-bit tag, its unit and its column."""

    def ascend(
        self, weights: Array, velocity: Array, h: Array, x: Array, scales: Array, sgd: SgdSettings
    ) -> None:
        """A step along the gradient h diag(scales) x'."""

    def ascend_bias(self, bias: Array, velocity: Array, h: Array, scales: Array, sgd: SgdSettings) -> None:
        """A step along the gradient h @ scales, without weight cost."""

    def squared_error(self, a: Array, b: Array, examples: int, totals: Array) -> None:
        """Adds the first examples' squared differences to totals, which has room for each unit's."""

    def log_softmax(self, x: Array) -> None:
        """Of each column, in place."""

    def softmax_error(self, x: Array, places: Array, totals: Array) -> None:
        """Turns log-probabilities into target - probability, and adds to totals each example's cross-entropy."""


def open_device(name: str, jobs: int | None, *, bfloat16: bool = False) -> Device:
    """`bfloat16` lets it round the factors of products, if it is quicker that way."""
    if name not in defaults.DEVICES:
        raise UsageError(f"There is no device {name!r}. The choices are: {some(defaults.DEVICES)}.")
    if name == "cuda":
        return _gpu()
    from emotk.compute.bfloat16 import NATIVE
    from emotk.dbn.cpu import Cpu

    return Cpu(jobs, bfloat16=bfloat16 and NATIVE)


@cache
def _gpu() -> Device:
    try:
        from emotk.dbn.cuda.gpu import Gpu

        return Gpu()
    except (ImportError, RuntimeError, OSError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(
            f"The device cuda cannot be used: {cause}.\n"
            "It needs an NVIDIA GPU with its driver, and CuPy. In emotk's checkout, run pip install '.[cuda13]'.\n"
            "For a card before Turing (such as a V100) or a driver before 580, run pip install '.[cuda12]' "
            "in a new environment. Name any other extra in the same command, as in '.[cuda12,encoders]'."
        ) from None
