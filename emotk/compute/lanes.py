"""Sixteen float32 values as one value in a kernel, so that a formula works on sixteen frames at once.

LLVM maps the type onto whatever vector registers the processor has. `+ - * /` mix lanes and numbers.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from emotk.compute.jit import inline

LANES = 16
Lanes = Any  # the type exists only inside compiled code

_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def padded(size: int) -> int:
    """The size rounded up to whole lanes."""
    return size + -size % LANES


def aligned(*shape: int) -> np.ndarray:
    """An uninitialised float32 array that starts on a cache line, so that no load straddles two."""
    size = math.prod(shape)
    memory = np.empty(size + LANES, np.float32)
    skip = -memory.__array_interface__["data"][0] // 4 % LANES
    return memory[skip : skip + size].reshape(shape)


def _widen(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _lanes:
        return value
    first = builder.insert_element(
        _FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, first, _INTS(None))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(signature.args, values, strict=True)
        return emit(builder, *(_widen(context, builder, kind, value) for kind, value in operands))

    return lower


def _unary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, x: (_lanes(x), _lowering(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, x, y: (_lanes(x, y), _lowering(emit)))


def _arithmetic(name: str, instruction: str) -> None:
    lower = _lowering(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=["contract"]))
    for function in getattr(operator, name), getattr(operator, f"i{name}"):
        type_callable(function)(lambda _: lambda x, y: _lanes if _lanes in (x, y) else None)
        for operands in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
            lower_builtin(function, *operands)(lower)


for _names in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _arithmetic(*_names)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v16f32"), [x])

    return emit


def _power_of_two(builder: Any, n: Any) -> Any:
    biased = builder.add(builder.fptosi(n, _INTS), _INTS(127))
    return builder.bitcast(builder.shl(biased, _INTS(23)), _FLOATS)


def _exponent(builder: Any, x: Any) -> Any:
    biased = builder.lshr(builder.bitcast(x, _INTS), _INTS(23))
    return builder.sitofp(builder.sub(biased, _INTS(127)), _FLOATS)


splat = _unary(lambda builder, x: x)
sqrt = _unary(_llvm("sqrt"))
rint = _unary(_llvm("rint"))
power_of_two = _unary(_power_of_two)
exponent = _unary(_exponent)
maximum = _binary(lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y))
exceeds = _binary(lambda builder, x, y: builder.uitofp(builder.fcmp_ordered(">", x, y), _FLOATS))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, *index_kinds = signature.args[:3]
    if kind.dtype != types.float32 or kind.layout != "C":
        raise TypeError("lanes come from C-contiguous float32 arrays")
    array = context.make_array(kind)(context, builder, values[0])
    index = [context.cast(builder, values[1 + axis], index_kinds[axis], types.intp) for axis in (0, 1)]
    return builder.bitcast(
        cgutils.get_item_pointer(context, builder, kind, array, index), _FLOATS.as_pointer()
    )


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """array[row, column : column + LANES], unchecked."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _lanes(array, row, column), lower


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """array[row, column : column + LANES] = value, unchecked."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=4)

    return types.none(array, row, column, _lanes), lower


@inline
def exp_near_zero(r: Lanes) -> Lanes:
    """e^r to 2e-7 for |r| up to ln 2 / 2, of lanes or of a number."""
    return 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))


@inline
def exp(x: Lanes) -> Lanes:
    """e^x for x from -87 to 88, as 2^n e^r."""
    n = rint(x * (1 / math.log(2)))
    r = x - n * 0.693359375 + n * 2.1219444e-4  # ln 2 in two parts, of which the first multiplies exactly
    return exp_near_zero(r) * power_of_two(n)


@inline
def log(x: Lanes) -> Lanes:
    """ln x for normal positive x: with x = 2^n m, ln m = 2 artanh((m - 1) / (m + 1))."""
    n = exponent(x * math.sqrt(2))
    m = x * power_of_two(0 - n)
    z = (m - 1) / (m + 1)
    s = z * z
    return n * math.log(2) + z * (2 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7))))
