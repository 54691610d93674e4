"""Matrix products for minibatches, with what follows them fused in.

At 128 examples, BLAS spends a third of its time repacking weights and making separate passes over them.
Here a tile of 6 x WIDE sums stays in registers, the weights are read where they lie, and each tile is
finished (activation or update) while it is at hand. Every sum belongs to one thread, so the results do not
depend on how many there are. Matrices come from `Cpu.matrix`, whose margins these kernels use.
"""

import numpy as np
from numba import prange

from emotk.compute.jit import inline, kernel, threaded
from emotk.compute.lanes import (
    LANES,
    WIDE,
    Lanes,
    exp,
    load_wide,
    maximum,
    minimum,
    prefetch,
    splat_wide,
    store,
    transpose,
)
from emotk.dbn.device import LINEAR, SAMPLED, SLOPE

ROWS = 6
PANEL = (
    64  # inputs packed at a time for an update, so that each visit to a row of weights takes several lines
)
_DEPTH = 256  # rows of the right factor that stay in the cache while the left one passes over them


@inline
def _three(x: np.ndarray, row: int, column: int) -> tuple[Lanes, Lanes, Lanes]:
    return load_wide(x, row, column), load_wide(x, row + 1, column), load_wide(x, row + 2, column)


@inline
def _tile(
    a: np.ndarray, row: int, b: np.ndarray, column: int, tile: np.ndarray, onto: np.ndarray, add: bool
) -> None:
    """tile = a[row : row + ROWS] @ b[:, column : column + WIDE], added if asked to that part of `onto`."""
    s0 = s1 = s2 = s3 = s4 = s5 = splat_wide(0)
    if add:
        s0, s1, s2 = _three(onto, row, column)
        s3, s4, s5 = _three(onto, row + 3, column)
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
    x = np.uint32(np.uint32(x ^ (x >> np.uint32(16)) ^ np.uint32(key >> 32)) * np.uint32(0x7FEB352D))
    x = np.uint32(np.uint32(np.uint32(x) ^ (np.uint32(x) >> np.uint32(15))) * np.uint32(0x846CA68B))
    return (np.float32(np.int32(x >> np.uint32(9))) + np.float32(0.5)) * np.float32(2.0**-23)


@inline
def _finish(
    x: Lanes,
    finish: int,
    bias: np.ndarray,
    key: int,
    other: np.ndarray,
    unit: int,
    column: int,
    spare: np.ndarray,
) -> Lanes:
    if finish == SLOPE:
        h = load_wide(other, unit, column)
        return x * (h * (1 - h))
    if finish == LINEAR:
        return x + bias[unit]
    x = 1 / (
        1 + exp(minimum(30, maximum(-30, 0 - x - bias[unit])))
    )  # no denormal numbers, but NaN gets through
    if finish == SAMPLED:
        store(spare, 0, 0, x)
        draws = spare[0]
        for n in range(WIDE):
            draws[n] = uniform(key, (unit << 16) + column + n) < draws[n]
        store(other, unit, column, load_wide(spare, 0, 0))
    return x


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
    rows = range(tiles * part // len(scratch) * ROWS, tiles * (part + 1) // len(scratch) * ROWS, ROWS)
    depth = -(-len(b) // max(1, len(b) // _DEPTH))
    for k in range(0, len(b), depth):
        for row in rows:
            for column in range(0, out.shape[1], WIDE):
                operands = a[:, k : k + depth], row, b[k:], column, tile, out, k > 0
                # Each copy is compiled knowing a stride, which shortens its addresses.
                if a.strides[1] == 4:  # noqa: SIM114
                    _tile(*operands)
                elif a.strides[0] == 4:
                    _tile(*operands)
                for unit in range(row, min(row + ROWS, len(a))):
                    x = load_wide(tile, unit - row, 0)
                    if k + depth >= len(b):
                        x = _finish(x, finish, bias, key, other, unit, column, tile[unit - row :])
                    store(out, unit, column, x)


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
    tile, panels, down = scratch[part, :ROWS], scratch[part, ROWS:], -(-len(weights) // ROWS)
    tiles = down * -(-weights.shape[1] // PANEL)
    first = tiles * part // len(scratch)
    for number in range(first, tiles * (part + 1) // len(scratch)):
        row, left = number % down * ROWS, number // down * PANEL
        for column in range(left, min(left + PANEL, weights.shape[1]), WIDE):
            panel = panels[(column - left) // WIDE * len(scales) :]
            if number == first or not row:
                _pack(x, column, scales, panel)
            for unit in range(row, row + ROWS):
                for line in range(column, column + WIDE, LANES):
                    prefetch(weights, unit, line)
                    prefetch(velocity, unit, line)
            if h.strides[1] == 4:  # always so, but the compiler has to see it
                _tile(h, row, panel, 0, tile, tile, False)
            for unit in range(row, min(row + ROWS, len(weights))):
                w = load_wide(weights, unit, column)
                gradient = load_wide(tile, unit - row, 0) - w * cost
                step = load_wide(velocity, unit, column) * momentum + gradient * rate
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
