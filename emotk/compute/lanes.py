"""A vector of float32 as one value in a kernel, so that a formula works on many frames at once.

LLVM maps the type onto whatever vector registers the processor has. `+ - * /` mix lanes and numbers.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from emotk.compute.jit import inline

LANES = 16
FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# Matrix products keep six vectors of this size in registers, with room to spare.
WIDE = 64 if "+avx512f" in FEATURES else 16
Lanes = Any  # the type exists only inside compiled code

_INT = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, size: int) -> None:
        super().__init__(f"lanes{size}")
        self.size = size


register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, floats(kind.size)))


def floats(size: int) -> Any:
    return ir.VectorType(ir.FloatType(), size)


def ints(size: int) -> Any:
    return ir.VectorType(_INT, size)


def broadcast(builder: Any, number: Any, size: int) -> Any:
    first = builder.insert_element(floats(size)(None), number, _INT(0))
    return builder.shuffle_vector(first, first, ints(size)(None))


def padded(size: int, lanes: int = LANES) -> int:
    """The size rounded up to whole lanes."""
    return size + -size % lanes


def aligned(*shape: int) -> np.ndarray:
    """An uninitialised float32 array that starts on a cache line, so that no load straddles two."""
    size = math.prod(shape)
    memory = np.empty(size + LANES, np.float32)
    skip = -memory.__array_interface__["data"][0] // 4 % LANES
    return memory[skip : skip + size].reshape(shape)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code for `emit`, whose operands are all widened to the result's lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def widen(kind: Any, value: Any) -> Any:
            if isinstance(kind, _LanesType):
                return value
            number = context.cast(builder, value, kind, types.float32)
            return broadcast(builder, number, signature.return_type.size)

        return emit(builder, *map(widen, signature.args, values))

    return lower


def _common(*operands: Any) -> Any:
    kinds = {kind for kind in operands if isinstance(kind, _LanesType)}
    return kinds.pop() if len(kinds) == 1 else None


def _unary(emit: Callable[..., Any], size: int = LANES) -> Any:
    return intrinsic(lambda _, x: ((_common(x) or _LanesType(size))(x), _lowering(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, x, y: (_common(x, y)(x, y), _lowering(emit)))


def _arithmetic(name: str, instruction: str) -> None:
    lower = _lowering(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=["contract"]))
    for function in getattr(operator, name), getattr(operator, f"i{name}"):
        type_callable(function)(lambda _: lambda x, y: _common(x, y))
        for operands in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
            lower_builtin(function, *operands)(lower)


for _names in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _arithmetic(*_names)


def call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _power_of_two(builder: Any, n: Any) -> Any:
    words = ints(n.type.count)
    return builder.bitcast(builder.shl(builder.add(builder.fptosi(n, words), words(127)), words(23)), n.type)


def _exponent(builder: Any, x: Any) -> Any:
    words = ints(x.type.count)
    return builder.sitofp(builder.sub(builder.lshr(builder.bitcast(x, words), words(23)), words(127)), x.type)


splat, splat_wide = (_unary(lambda builder, x: x, size) for size in (LANES, WIDE))
sqrt = _unary(lambda builder, x: call(builder, f"llvm.sqrt.v{x.type.count}f32", x.type, x))
rint = _unary(lambda builder, x: call(builder, f"llvm.rint.v{x.type.count}f32", x.type, x))
power_of_two = _unary(_power_of_two)
exponent = _unary(_exponent)
# Both give y where x is NaN.
maximum = _binary(lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y))
minimum = _binary(lambda builder, x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y))


@intrinsic
def any_positive(_: Any, x: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        positive = builder.fcmp_ordered(">", values[0], floats(x.size)(None))
        bits = ir.IntType(x.size)
        return builder.icmp_unsigned("!=", builder.bitcast(positive, bits), bits(0))

    return types.boolean(x), lower


def _address(context: Any, builder: Any, kinds: Any, values: Any, size: int, down: int = 0) -> Any:
    """Of a vector at array[row + down, column]. The caller vouches that the row's values are adjacent."""
    if kinds[0].dtype not in (types.float32, types.uint32):
        raise TypeError("lanes come from arrays of float32, or of words that hold pairs of bfloat16")
    array = context.make_array(kinds[0])(context, builder, values[0])
    row, column = (context.cast(builder, values[n], kinds[n], types.intp) for n in (1, 2))
    place = cgutils.get_item_pointer(
        context, builder, kinds[0], array, [builder.add(row, row.type(down)), column]
    )
    return builder.bitcast(place, floats(size).as_pointer())


def _loader(size: int) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values, size), align=4)

    return intrinsic(lambda _, array, row, column: (_LanesType(size)(array, row, column), lower))


load, load_wide = _loader(LANES), _loader(WIDE)  # array[row, column : column + size], unchecked


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """array[row, column : column + size] = value, unchecked."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature.args, values, value.size), align=4)

    return types.none(array, row, column, value), lower


def _first_lanes(context: Any, builder: Any, kind: Any, count: Any) -> Any:
    """A mask that is set in so many lanes."""
    first = builder.insert_element(
        ints(LANES)(None), context.cast(builder, count, kind, types.int32), _INT(0)
    )
    counts = builder.shuffle_vector(first, first, ints(LANES)(None))
    return builder.icmp_signed("<", ints(LANES)([_INT(lane) for lane in range(LANES)]), counts)


@intrinsic
def load_some(_: Any, array: Any, row: Any, column: Any, count: Any) -> Any:
    """As `load`, but it reads no more than `count` values. The other lanes are zero."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = _address(context, builder, signature.args, values, LANES)
        mask, zeros = _first_lanes(context, builder, count, values[3]), floats(LANES)(None)
        return call(builder, f"llvm.masked.load.v{LANES}f32.p0", zeros.type, place, _INT(4), mask, zeros)

    return _LanesType(LANES)(array, row, column, count), lower


@intrinsic
def store_some(_: Any, array: Any, row: Any, column: Any, count: Any, value: Any) -> Any:
    """As `store`, but it writes no more than `count` values."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = _address(context, builder, signature.args, values, LANES)
        mask = _first_lanes(context, builder, count, values[3])
        call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), values[4], place, _INT(4), mask)

    return types.none(array, row, column, count, value), lower


@intrinsic
def prefetch(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Asks for array[row, column] to be brought near. It may lie outside the array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = builder.bitcast(_address(context, builder, signature.args, values, 1), cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), place, _INT(0), _INT(2), _INT(1))

    return types.none(array, row, column), lower


@intrinsic
def transpose(_: Any, source: Any, row: Any, column: Any, target: Any, to_row: Any, to_column: Any) -> Any:
    """Copies a square of LANES x LANES, transposed by four perfect shuffles. Unchecked."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kinds, half = signature.args, LANES // 2
        rows = [
            builder.load(_address(context, builder, kinds, values, LANES, n), align=4) for n in range(LANES)
        ]
        zips = [
            ints(LANES)([_INT(start + n // 2 + n % 2 * LANES) for n in range(LANES)]) for start in (0, half)
        ]
        for _ in range(4):
            rows = [
                builder.shuffle_vector(rows[n], rows[n + half], mask) for n in range(half) for mask in zips
            ]
        for n, vector in enumerate(rows):
            builder.store(vector, _address(context, builder, kinds[3:], values[3:], LANES, n), align=4)

    return types.none(source, row, column, target, to_row, to_column), lower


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
