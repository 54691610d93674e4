"""Pairs of bfloat16 in 32-bit words, with which some processors multiply twice as fast as with float32.

A word's halves are two terms of one sum of products. Any two will do, as long as both factors pair theirs alike.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from emotk.compute.lanes import FEATURES, LANES, broadcast, call, floats, ints

NATIVE = "+avx512bf16" in FEATURES
_HIGH_HALF, _HALF_A_STEP = -0x10000, 0x8000


@intrinsic
def pairs(_: Any, low: Any, high: Any) -> Any:
    """Lanes of words, each with a lane of `low` and one of `high`, rounded to nearest."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = ints(low.size)
        first, second = (builder.add(builder.bitcast(value, words), words(_HALF_A_STEP)) for value in values)
        joined = builder.or_(builder.lshr(first, words(16)), builder.and_(second, words(_HIGH_HALF)))
        return builder.bitcast(joined, floats(low.size))

    return low(low, high), lower


@intrinsic
def multiply_add(_: Any, total: Any, x: Any, factor: Any) -> Any:
    """total + x factor. If the factor is a uint32 it is a pair, as is each lane of x, and both products are added."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, lanes, word = values
        word = builder.bitcast(word, ir.FloatType())
        if factor == types.float32:
            return _add_product(builder, sums, lanes, broadcast(builder, word, total.size))
        if NATIVE:
            return _add_pairs(builder, sums, lanes, broadcast(builder, word, LANES))
        for left, right in zip(
            _halves(builder, lanes), _halves(builder, broadcast(builder, word, total.size)), strict=True
        ):
            sums = _add_product(builder, sums, left, right)
        return sums

    return total(total, x, factor), lower


def _add_product(builder: Any, total: Any, x: Any, y: Any) -> Any:
    return builder.fadd(total, builder.fmul(x, y, flags=["contract"]), flags=["contract"])


def _halves(builder: Any, vector: Any) -> list[Any]:
    words = ints(vector.type.count)
    bits = builder.bitcast(vector, words)
    return [
        builder.bitcast(half, vector.type)
        for half in (builder.shl(bits, words(16)), builder.and_(bits, words(_HIGH_HALF)))
    ]


def _add_pairs(builder: Any, total: Any, x: Any, y: Any) -> Any:
    """The processor's own instruction, on one register of the lanes at a time."""
    parts = []
    for start in range(0, total.type.count, LANES):
        sums, lanes = (builder.shuffle_vector(whole, whole, _run(start, LANES)) for whole in (total, x))
        words = (builder.bitcast(factor, ints(LANES)) for factor in (lanes, y))
        parts.append(call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", sums.type, sums, *words))
    while len(parts) > 1:
        both = _run(0, 2 * parts[0].type.count)
        parts = [
            builder.shuffle_vector(first, second, both)
            for first, second in zip(parts[::2], parts[1::2], strict=True)
        ]
    return parts[0]


def _run(start: int, size: int) -> Any:
    return ints(size)([ir.IntType(32)(start + n) for n in range(size)])
