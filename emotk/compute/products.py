"""Matrix products for minibatches, with what follows them fused in.

At 128 examples, BLAS spends a third of its time repacking weights and making separate passes over them.
Here a tile of 6 x WIDE sums stays in registers, the weights are read where they lie, and each tile is
finished (activation or update) while it is at hand. Every sum belongs to one thread, so the results do not
depend on how many there are. Matrices come from `Cpu.matrix`, whose margins these kernels use.
"""

import numpy as np
from numba import prange

from emotk.compute.device import LINEAR, SAMPLED, SLOPE
from emotk.compute.jit import inline, kernel, threaded
from emotk.compute.lanes import (
    LANES,
    WIDE,
    exp,
    load_wide,
    maximum,
    minimum,
    prefetch,
    splat_wide,
    store,
    transpose,
)

ROWS = 6


@inline
def _tile(a: np.ndarray, row: int, b: np.ndarray, column: int, tile: np.ndarray) -> None:
    """tile = a[row : row + ROWS] @ b[:, column : column + WIDE]"""
    s0 = s1 = s2 = s3 = s4 = s5 = splat_wide(0)
    i = np.uint64(row)
    a0, a1, a2 = a[i], a[i + np.uint64(1)], a[i + np.uint64(2)]
    a3, a4, a5 = a[i + np.uint64(3)], a[i + np.uint64(4)], a[i + np.uint64(5)]
    for k in range(np.uint64(a.shape[1])):
        x = load_wide(b, k, column)
        prefetch(a, row + 2 * ROWS, k)  # when a is a transpose, each k is in another cache line
        s0, s1, s2 = s0 + x * a0[k], s1 + x * a1[k], s2 + x * a2[k]
        s3, s4, s5 = s3 + x * a3[k], s4 + x * a4[k], s5 + x * a5[k]
    for n, total in enumerate((s0, s1, s2, s3, s4, s5)):
        store(tile, n, 0, total)


@inline
def uniform(key: int, index: int) -> np.float32:
    """A number in (0, 1) that depends on nothing but the key and the index: a 32-bit multiply-xorshift hash."""
    x = np.uint32(np.uint32(index) * np.uint32(0x9E3779B9) + np.uint32(key))
    x = np.uint32(np.uint32(x ^ (x >> np.uint32(16))) * np.uint32(0x7FEB352D)) ^ np.uint32(key >> 32)
    x = np.uint32(np.uint32(np.uint32(x) ^ (np.uint32(x) >> np.uint32(15))) * np.uint32(0x846CA68B))
    return (np.float32(np.int32(x >> np.uint32(9))) + np.float32(0.5)) * np.float32(2.0**-23)


@kernel
def multiply_part(
    a: np.ndarray,
    b: np.ndarray,
    bias: np.ndarray,
    finish: int,
    key: int,
    other: np.ndarray,
    out: np.ndarray,
    scratch: np.ndarray,
    part: int,
) -> None:
    """This part's rows of out = finish(a @ b + bias)."""
    tile, tiles = scratch[part], -(-len(a) // ROWS)
    for row in range(tiles * part // len(scratch) * ROWS, tiles * (part + 1) // len(scratch) * ROWS, ROWS):
        for column in range(0, out.shape[1], WIDE):
            _tile(a, row, b, column, tile)
            for unit in range(row, min(row + ROWS, len(a))):
                x = load_wide(tile, unit - row, 0)
                if finish == SLOPE:
                    h = load_wide(other, unit, column)
                    x *= h * (1 - h)
                elif finish == LINEAR:
                    x += bias[unit]
                else:  # the limits keep denormal numbers away, and let NaN through
                    x = 1 / (1 + exp(minimum(30, maximum(-30, 0 - x - bias[unit]))))
                store(out, unit, column, x)
                if finish == SAMPLED:
                    store(tile, unit - row, 0, x)
                    draws = tile[unit - row]
                    for n in range(WIDE):
                        draws[n] = uniform(key, (unit << 16) + column + n) < draws[n]
                    store(other, unit, column, load_wide(tile, unit - row, 0))


@threaded
def multiply(
    a: np.ndarray,
    b: np.ndarray,
    bias: np.ndarray,
    finish: int,
    key: int,
    other: np.ndarray,
    out: np.ndarray,
    scratch: np.ndarray,
) -> None:
    for part in prange(len(scratch)):
        multiply_part(a, b, bias, finish, key, other, out, scratch, np.int64(part))


@inline
def _pack(x: np.ndarray, first: int, scales: np.ndarray, panel: np.ndarray) -> None:
    """panel[example] = scales[example] x[first : first + WIDE, example]"""
    for unit in range(0, WIDE, LANES):
        for example in range(0, len(scales), LANES):
            transpose(x, first + unit, example, panel, example, unit)
    for example in range(len(scales)):
        store(panel, example, 0, load_wide(panel, example, 0) * scales[example])


@kernel
def ascend_part(
    weights: np.ndarray,
    velocity: np.ndarray,
    h: np.ndarray,
    x: np.ndarray,
    scales: np.ndarray,
    rate: float,
    momentum: float,
    cost: float,
    scratch: np.ndarray,
    part: int,
) -> None:
    """This part's tiles of a step along the gradient h diag(scales) x'."""
    tile, panel, down = scratch[part, :ROWS], scratch[part, ROWS:], -(-len(weights) // ROWS)
    tiles = down * -(-weights.shape[1] // WIDE)
    first = tiles * part // len(scratch)
    for number in range(first, tiles * (part + 1) // len(scratch)):
        row, column = number % down * ROWS, number // down * WIDE
        if number == first or not row:
            _pack(x, column, scales, panel)
        for unit in range(row, row + ROWS):
            for line in range(column, column + WIDE, LANES):
                prefetch(weights, unit, line)
                prefetch(velocity, unit, line)
        _tile(h, row, panel, 0, tile)
        for unit in range(row, min(row + ROWS, len(weights))):
            w = load_wide(weights, unit, column)
            step = (
                load_wide(velocity, unit, column) * momentum
                + (load_wide(tile, unit - row, 0) - w * cost) * rate
            )
            store(velocity, unit, column, step)
            store(weights, unit, column, w + step)


@threaded
def ascend(
    weights: np.ndarray,
    velocity: np.ndarray,
    h: np.ndarray,
    x: np.ndarray,
    scales: np.ndarray,
    rate: float,
    momentum: float,
    cost: float,
    scratch: np.ndarray,
) -> None:
    for part in prange(len(scratch)):
        ascend_part(weights, velocity, h, x, scales, rate, momentum, cost, scratch, np.int64(part))
