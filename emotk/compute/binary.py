"""The exponent field of a float64, for kernels that keep exponents of their own."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from emotk.compute.jit import inline


def _reinterpret(result: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return intrinsic(lambda _, value: (result(value), lower))


_bits, _float = _reinterpret(types.int64), _reinterpret(types.float64)


@inline
def power_of_two(n: float) -> float:
    """2^n for a whole n up to 1023; zero where that would underflow."""
    return _float((np.int64(max(n, -1023.0)) + 1023) << 52)


@inline
def split(x: float) -> tuple[float, float]:
    """(m, n) with x = m 2^n and m in [1, 2), for normal positive x."""
    bits = _bits(x)
    return _float(bits & (2**52 - 1) | 1023 << 52), float((bits >> 52) - 1023)
