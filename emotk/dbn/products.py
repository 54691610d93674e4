"""Matrix products for minibatches, with what follows them fused in.

At 128 examples, BLAS spends a third of its time repacking weights and making separate passes over them.
Here the weights are read where they lie, and each tile of sums is finished (activation or update) while it is
at hand. Every sum belongs to one thread, so the results do not depend on how many there are. Matrices come
from `Cpu.matrix`, whose margins these kernels use.

Given `words`, the factors are rounded to pairs of bfloat16 on their way into the same tile. Sums stay in float32.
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
    store,
    transpose,
)
from emotk.compute.tile import ROWS, multiply_tile
from emotk.dbn.device import LINEAR, SAMPLED, SLOPE
from emotk.dbn.pairing import Words, pair_across, pair_down, pair_left, words_for

PANEL = 64  # inputs packed at a time for an update, so that a visit to a row of weights takes several lines
DEPTH = 256  # rows of the right factor that stay in the cache while the left one passes over them
BLOCK = 8 * ROWS  # rows of the left factor that are paired at a time
_UNFINISHED = -1  # a way to finish sums that have more terms to come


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
    bounded = minimum(30, maximum(-30, 0 - x - bias[unit]))  # no denormal numbers, but NaN gets through
    x = 1 / (1 + exp(bounded))
    if finish == SAMPLED:
        store(spare, 0, 0, x)
        draws = spare[0]
        for n in range(WIDE):
            draws[n] = uniform(key, (unit << 16) + column + n) < draws[n]
        store(other, unit, column, load_wide(spare, 0, 0))
    return x


@kernel
def _multiply_block(
    a: np.ndarray,
    b: np.ndarray,
    top: int,
    begun: bool,
    finish: int,
    bias: np.ndarray,
    key: int,
    other: np.ndarray,
    out: np.ndarray,
    tile: np.ndarray,
) -> None:
    """The rows of `out` from `top` become finish(a @ b), with the sums that they hold if they are `begun`."""
    for row in range(0, len(a), ROWS):
        for column in range(0, out.shape[1], WIDE):
            operands = a, row, b, column, tile, out[top:], begun
            # Each copy is compiled knowing a stride, which shortens its addresses.
            if a.strides[1] == 4:  # noqa: SIM114
                multiply_tile(*operands)
            elif a.strides[0] == 4:
                multiply_tile(*operands)
            for n in range(min(ROWS, len(a) - row)):
                unit = top + row + n
                x = load_wide(tile, n, 0)
                if finish != _UNFINISHED:
                    x = _finish(x, finish, bias, key, other, unit, column, tile[n:])
                store(out, unit, column, x)


@kernel
def multiply_part(
    a: np.ndarray,
    b: np.ndarray,
    bias: np.ndarray,
    finish: int,
    key: int,
    other: np.ndarray,
    out: np.ndarray,
    tiles: np.ndarray,
    words: Words | None,
    part: int,
) -> None:
    """This part's rows of out = finish(a @ b + bias)."""
    down = -(-len(a) // ROWS)
    first = down * part // len(tiles) * ROWS
    end = down * (part + 1) // len(tiles) * ROWS
    depth = DEPTH if words is None else 2 * DEPTH
    for k in range(0, len(b), depth):
        now = finish if k + depth >= len(b) else _UNFINISHED
        if words is not None:
            pair_down(b[k : k + depth], words.right[part])
        for top in range(first, end, BLOCK):
            block = a[top : min(top + BLOCK, end), k : k + depth]
            rest = top, k > 0, now, bias, key, other, out, tiles[part]
            if words is None:
                _multiply_block(block, b[k:], *rest)
            else:
                left = words.left[part, : len(block), : words_for(block.shape[1])]
                pair_left(block, left)
                _multiply_block(left, words.right[part], *rest)


@threaded
def multiply(
    a: np.ndarray,
    b: np.ndarray,
    bias: np.ndarray,
    finish: int,
    key: int,
    other: np.ndarray,
    out: np.ndarray,
    tiles: np.ndarray,
    words: Words | None,
) -> None:
    for part in prange(len(tiles)):
        multiply_part(a, b, bias, finish, key, other, out, tiles, words, np.int64(part))


@inline
def _pack(x: np.ndarray, first: int, scales: np.ndarray, panel: np.ndarray) -> None:
    """panel[example] = scales[example] x[first : first + WIDE, example]"""
    for unit in range(0, WIDE, LANES):
        for example in range(0, len(scales), LANES):
            transpose(x, first + unit, example, panel, example, unit)
    for example in range(len(scales)):
        store(panel, example, 0, load_wide(panel, example, 0) * scales[example])


@inline
def _gradient(h: np.ndarray, row: int, panel: np.ndarray, tile: np.ndarray) -> None:
    if h.strides[1] == 4:  # always so, but the compiler has to see it
        multiply_tile(h, row, panel, 0, tile, tile, False)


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
    words: Words | None,
    part: int,
) -> None:
    """This part's tiles of a step along the gradient h diag(scales) x'."""
    tile = scratch[part, :ROWS]
    panels = scratch[part, ROWS:]
    down = -(-len(weights) // ROWS)
    tiles = down * -(-weights.shape[1] // PANEL)
    first = tiles * part // len(scratch)
    if words is not None:
        pair_across(h, words.left[part])
    for number in range(first, tiles * (part + 1) // len(scratch)):
        row, left = number % down * ROWS, number // down * PANEL
        for column in range(left, min(left + PANEL, weights.shape[1]), WIDE):
            start = (column - left) // WIDE * len(scales)
            panel = panels[start : start + len(scales)]
            if number == first or not row:
                _pack(x, column, scales, panel)
                if words is not None:
                    pair_down(panel, words.right[part, start:])
            for unit in range(row, row + ROWS):
                for line in range(column, column + WIDE, LANES):
                    prefetch(weights, unit, line)
                    prefetch(velocity, unit, line)
            if words is None:
                _gradient(h, row, panel, tile)
            else:
                _gradient(words.left[part, :, : words_for(len(scales))], row, words.right[part, start:], tile)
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
    words: Words | None,
) -> None:
    for part in prange(len(scratch)):
        ascend_part(weights, velocity, h, x, scales, rate, momentum, cost, scratch, words, np.int64(part))
