"""Statistics of each of many utterances that lie end to end, with a column in each lane.

An utterance's result does not depend on its neighbours. Stored models depend on every number here.
"""

import numpy as np

from emotk.compute.jit import inline, kernel
from emotk.compute.lanes import LANES, aligned, load, maximum, minimum, splat, store

_TILE = 4  # sums that stay in registers
_CHUNK = 1024  # frames that are summed in float32 before the sum goes to float64


def in_lanes(*columns: np.ndarray) -> np.ndarray:
    """(T,) and (T, D) arrays side by side in float32, with zeros up to a whole number of lanes."""
    blocks = [block.reshape(len(block), -1) for block in columns]
    spare = -sum(block.shape[1] for block in blocks) % LANES
    return np.concatenate([*blocks, np.zeros((len(blocks[0]), spare), np.float32)], axis=1, dtype=np.float32)


def mean_products(weights: np.ndarray, x: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(U, K, D) the mean over each utterance of weights[t, k] x[t, d]. `x` is in whole lanes."""
    count = weights.shape[1]
    if count % _TILE:
        weights = np.pad(weights, ((0, 0), (0, -count % _TILE)))
    sums = np.zeros((len(offsets) - 1, weights.shape[1], x.shape[1]))
    _add_products(np.ascontiguousarray(weights, np.float32), x, offsets, aligned(_TILE, LANES), sums)
    return (sums[:, :count] / np.diff(offsets)[:, None, None]).astype(np.float32)


def quantiles(x: np.ndarray, offsets: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(U, Q, D) the nearest ranks. `x` is in whole lanes."""
    ranks = np.rint(np.outer(np.diff(offsets) - 1, shares)).astype(np.int64)
    result = np.empty((*ranks.shape, x.shape[1]), np.float32)
    _pick_ranks(x, offsets, ranks, aligned(np.diff(offsets).max(), LANES), result)
    return result


def slopes(x: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(T, D) by regression over five frames, with the end frames repeated. `x` is in whole lanes."""
    result = np.empty_like(x)
    _regress(x, offsets, result)
    return result


def haar_energies(x: np.ndarray, offsets: np.ndarray, scales: int) -> np.ndarray:
    """(U, scales, D) mean squares of the Haar wavelet transform at lags of 1, 2, 4 frames and so on.

    A short utterance repeats the last scale that it has. `x` is in whole lanes.
    """
    result = np.empty((len(offsets) - 1, scales, x.shape[1]), np.float32)
    _haar(x, offsets, aligned(np.diff(offsets).max(), LANES), result)
    return result


def cosine_weights(pace: np.ndarray, offsets: np.ndarray, orders: int) -> np.ndarray:
    """(T, orders) weights whose `mean_products` are the first cosine coefficients of each column, less its mean.

    The clock of the cosines runs at each frame's positive `pace`, so slow frames count for little.
    """
    result = np.empty((len(pace), orders), np.float32)
    _cosines(np.ascontiguousarray(pace, np.float32), offsets, result)
    return result


@kernel
def _add_products(
    weights: np.ndarray, x: np.ndarray, offsets: np.ndarray, tile: np.ndarray, sums: np.ndarray
) -> None:
    for u in range(len(sums)):
        for begin in range(offsets[u], offsets[u + 1], _CHUNK):
            end = min(begin + _CHUNK, offsets[u + 1])
            for k in range(0, weights.shape[1], _TILE):
                for d in range(0, x.shape[1], LANES):
                    _tile_products(weights[begin:end], k, x[begin:end], d, tile)
                    for row in range(_TILE):
                        for lane in range(LANES):
                            sums[u, k + row, d + lane] += tile[row, lane]


@inline
def _tile_products(weights: np.ndarray, k: int, x: np.ndarray, d: int, tile: np.ndarray) -> None:
    first = second = third = fourth = splat(0)
    for t in range(len(x)):
        values = load(x, t, d)
        first += values * weights[t, k]
        second += values * weights[t, k + 1]
        third += values * weights[t, k + 2]
        fourth += values * weights[t, k + 3]
    store(tile, 0, 0, first)
    store(tile, 1, 0, second)
    store(tile, 2, 0, third)
    store(tile, 3, 0, fourth)


@inline
def _copy_lanes(x: np.ndarray, d: int, rows: np.ndarray) -> None:
    for t in range(len(x)):
        store(rows, t, 0, load(x, t, d))


@inline
def _sort(rows: np.ndarray) -> None:
    """Batcher's odd-even merge sort. Its comparisons do not depend on the values, so it sorts every lane at once."""
    run = 1
    while run < len(rows):
        gap = run
        while gap:
            for block in range(gap % run, len(rows) - gap, 2 * gap):
                if block ^ (block + gap) >= 2 * run:  # the pairs straddle two merges
                    continue
                for i in range(block, min(block + gap, len(rows) - gap)):
                    a, b = load(rows, i, 0), load(rows, i + gap, 0)
                    store(rows, i, 0, minimum(a, b))
                    store(rows, i + gap, 0, maximum(a, b))
            gap //= 2
        run *= 2


@kernel
def _pick_ranks(
    x: np.ndarray, offsets: np.ndarray, ranks: np.ndarray, rows: np.ndarray, result: np.ndarray
) -> None:
    for u in range(len(result)):
        frames = x[offsets[u] : offsets[u + 1]]
        for d in range(0, x.shape[1], LANES):
            _copy_lanes(frames, d, rows)
            _sort(rows[: len(frames)])
            for q in range(ranks.shape[1]):
                store(result[u], q, d, load(rows, ranks[u, q], 0))


@kernel
def _regress(x: np.ndarray, offsets: np.ndarray, result: np.ndarray) -> None:
    for u in range(len(offsets) - 1):
        first, last = offsets[u], offsets[u + 1] - 1
        for t in range(first, last + 1):
            for d in range(0, x.shape[1], LANES):
                near = load(x, min(t + 1, last), d) - load(x, max(t - 1, first), d)
                far = load(x, min(t + 2, last), d) - load(x, max(t - 2, first), d)
                store(result, t, d, (near + far * 2) * 0.1)


@kernel
def _haar(x: np.ndarray, offsets: np.ndarray, rows: np.ndarray, result: np.ndarray) -> None:
    for u in range(len(result)):
        frames = x[offsets[u] : offsets[u + 1]]
        for d in range(0, x.shape[1], LANES):
            _copy_lanes(frames, d, rows)
            length, energy = len(frames), splat(0)
            for scale in range(result.shape[1]):
                lag = 1 << scale
                length -= lag
                if length > 0:
                    energy = splat(0)
                    for t in range(length):
                        before, after = load(rows, t, 0), load(rows, t + lag, 0)
                        energy += (after - before) * (after - before)
                        store(rows, t, 0, (after + before) * 0.5)
                    energy /= length
                store(result[u], scale, d, energy)


@kernel
def _cosines(pace: np.ndarray, offsets: np.ndarray, result: np.ndarray) -> None:
    for u in range(len(offsets) - 1):
        paces, weights = pace[offsets[u] : offsets[u + 1]], result[offsets[u] : offsets[u + 1]]
        total = elapsed = 0.0
        for t in range(len(paces)):
            total += paces[t]
        for t in range(len(paces)):
            elapsed += paces[t]
            first = np.cos(np.pi * elapsed / total)
            previous, cosine = 1.0, first
            for k in range(weights.shape[1]):
                weights[t, k] = cosine
                previous, cosine = cosine, 2 * first * cosine - previous
        for k in range(weights.shape[1]):
            mean = 0.0
            for t in range(len(paces)):
                mean += weights[t, k] * paces[t] / total
            for t in range(len(paces)):
                weights[t, k] = (weights[t, k] - mean) * paces[t] * len(paces) / total
