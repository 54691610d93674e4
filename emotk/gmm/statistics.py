"""Additive statistics of Gaussians, and the updates that they give.

Statistics are a (P, M, 2D + 1) array: for each Gaussian, the posterior-weighted sum of [x, x^2, 1]
about the mixtures' centre.
"""

from dataclasses import replace

import numpy as np

from emotk.compute.jit import inline, kernel
from emotk.compute.lanes import LANES, Lanes, aligned, load, splat, store
from emotk.gmm.densities import Evaluation
from emotk.gmm.mixtures import Mixtures

_UNSEEN = 1e-3  # frames; with fewer, the sums are mostly rounding error
_CHUNK = 256  # frames summed in float32 before the sum goes to float64
_TILE = 8  # Gaussians whose sums stay in registers


def empty(mixtures: Mixtures) -> np.ndarray:
    return np.zeros((*mixtures.weights.shape, 2 * mixtures.dims + 1))


def accumulate(evaluation: Evaluation, occupancy: np.ndarray) -> np.ndarray:
    """Statistics given each mixture's (T, P) share of each frame."""
    powers, _, densities, totals, _ = evaluation
    shares = np.zeros_like(totals)
    shares[:, : len(occupancy)] = occupancy.T
    sums = np.zeros((len(densities), powers.shape[1]))
    scratch = (
        np.empty(_CHUNK // LANES, np.int64),
        np.zeros((_TILE, _CHUNK), np.float32),
        aligned(_TILE, powers.shape[1]),
    )
    _sum(powers, densities, totals, shares, *scratch, sums)
    return sums.reshape(len(totals), -1, powers.shape[1])[..., : evaluation.width]


def reestimate(mixtures: Mixtures, statistics: np.ndarray, weight_floor: float) -> Mixtures:
    """The maximum-likelihood update within the floors. Whatever saw no data stays as it was."""
    first, second, frames = np.split(statistics, [mixtures.dims, -1], axis=2)
    seen, divisor = frames > _UNSEEN, np.maximum(frames, _UNSEEN)
    means = first / divisor
    variances = np.maximum(second / divisor - means**2, mixtures.floor)
    counts = np.where(seen.any(axis=1), frames[..., 0], mixtures.weights)
    return replace(
        mixtures,
        weights=_floored(counts, mixtures.weights > 0, weight_floor),
        means=np.where(seen, means + mixtures.centre, mixtures.means),
        variances=np.where(seen, variances, mixtures.variances),
    )


def adapt(prior: Mixtures, statistics: np.ndarray, relevance: float) -> Mixtures:
    """The MAP update of the means: each prior mean counts as `relevance` frames."""
    first, _, frames = np.split(statistics, [prior.dims, -1], axis=2)
    means = (first + relevance * (prior.means - prior.centre)) / (frames + relevance)
    return replace(prior, means=means + prior.centre)


def _floored(counts: np.ndarray, present: np.ndarray, floor: float) -> np.ndarray:
    """Weights in proportion to counts, except for those that the floor holds up."""
    held = np.zeros_like(present)
    while True:
        free = counts * (present & ~held)
        left = 1 - floor * held.sum(axis=1, keepdims=True)
        weights = np.where(held, floor, free * left / free.sum(axis=1, keepdims=True))
        low = present & (weights < floor)
        if not low.any():
            return weights
        held |= low


@inline
def _posteriors(
    densities: np.ndarray,
    totals: np.ndarray,
    shares: np.ndarray,
    first: int,
    begin: int,
    starts: np.ndarray,
    tile: np.ndarray,
) -> int:
    """The posteriors of Gaussians from `first`, for those lanes of a chunk in which their mixtures occur.

    Returns the number of such lanes; `starts` gets the first frame of each.
    """
    size, rows, found = len(densities) // len(totals), min(_TILE, len(densities) - first), 0
    for t in range(begin, min(begin + _CHUNK, shares.shape[1]), LANES):
        occurs = False
        for p in range(first // size, (first + rows - 1) // size + 1):
            for share in shares[p, t : t + LANES]:
                occurs |= share > 0
        if occurs:
            starts[found] = t
            found += 1
    for row in range(rows):
        p = (first + row) // size
        for n in range(found):
            t = starts[n]
            store(
                tile,
                row,
                n * LANES,
                load(densities, first + row, t) * load(shares, p, t) / load(totals, p, t),
            )
    return found


@inline
def _add_four(
    sums: tuple[Lanes, ...], tile: np.ndarray, row: int, n: np.uint64, x: Lanes
) -> tuple[Lanes, ...]:
    a, b, c, d = sums
    return a + x * tile[row, n], b + x * tile[row + 1, n], c + x * tile[row + 2, n], d + x * tile[row + 3, n]


@kernel
def _sum(
    powers: np.ndarray,
    densities: np.ndarray,
    totals: np.ndarray,
    shares: np.ndarray,
    starts: np.ndarray,
    tile: np.ndarray,
    partial: np.ndarray,
    sums: np.ndarray,
) -> None:
    """sums += posteriors @ powers. Most frames belong to one state, so this skips most of that product."""
    for begin in range(0, len(powers), _CHUNK):
        for first in range(0, len(densities), _TILE):
            found = _posteriors(densities, totals, shares, first, begin, starts, tile)
            if not found:
                continue
            for d in range(0, powers.shape[1], LANES):
                low = high = splat(0), splat(0), splat(0), splat(0)
                for n in range(found):
                    for lane in range(LANES):
                        x, column = load(powers, starts[n] + lane, d), np.uint64(n * LANES + lane)
                        low, high = _add_four(low, tile, 0, column, x), _add_four(high, tile, 4, column, x)
                for row in range(4):
                    store(partial, row, d, low[row])
                    store(partial, row + 4, d, high[row])
            for row in range(min(_TILE, len(densities) - first)):
                for d in range(powers.shape[1]):
                    sums[first + row, d] += partial[row, d]
