"""Additive statistics of Gaussians, and the updates that they give.

Statistics are a (P, M, 2D + 1) array: for each Gaussian, the posterior-weighted sum of [x, x^2, 1]
about the mixtures' centre.
"""

from dataclasses import replace

import numpy as np

from emotk.compute.jit import inline, kernel
from emotk.compute.lanes import LANES, Lanes, aligned, any_positive, load, splat, store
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
    shares = np.zeros(totals.shape, np.float32)  # times a density, each is a Gaussian's posterior
    np.divide(occupancy.T, totals[:, : len(occupancy)], out=shares[:, : len(occupancy)])
    sums = np.zeros((len(densities), powers.shape[1]))
    scratch = (
        np.empty(_CHUNK // LANES, np.int64),
        np.zeros((_TILE, _CHUNK), np.float32),
        aligned(_TILE, powers.shape[1]),
    )
    _sum(powers, densities, shares, *scratch, sums)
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
def _occurring(shares: np.ndarray, begin: int, starts: np.ndarray) -> int:
    """In how many lanes of a chunk any of these mixtures occurs. `starts` gets the first frame of each."""
    found = 0
    for t in range(begin, min(begin + _CHUNK, shares.shape[1]), LANES):
        total = splat(0)
        for p in range(len(shares)):
            total += load(shares, p, t)
        starts[found] = t
        found += any_positive(total)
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
    shares: np.ndarray,
    starts: np.ndarray,
    tile: np.ndarray,
    partial: np.ndarray,
    sums: np.ndarray,
) -> None:
    """sums += posteriors @ powers. Most frames belong to one state, so this skips most of that product."""
    size = len(densities) // len(shares)
    for begin in range(0, len(powers), _CHUNK):
        for first in range(0, len(densities), _TILE):
            rows = min(_TILE, len(densities) - first)
            found = _occurring(shares[first // size : (first + rows - 1) // size + 1], begin, starts)
            if not found:
                continue
            for row in range(rows):
                p = (first + row) // size
                for n in range(found):
                    posteriors = load(densities, first + row, starts[n]) * load(shares, p, starts[n])
                    store(tile, row, n * LANES, posteriors)
            for d in range(0, powers.shape[1], LANES):
                low = high = splat(0), splat(0), splat(0), splat(0)
                for n in range(found):
                    for lane in range(LANES):
                        x, column = load(powers, starts[n] + lane, d), np.uint64(n * LANES + lane)
                        low, high = _add_four(low, tile, 0, column, x), _add_four(high, tile, 4, column, x)
                for row in range(4):
                    store(partial, row, d, low[row])
                    store(partial, row + 4, d, high[row])
            for row in range(rows):
                for d in range(powers.shape[1]):
                    sums[first + row, d] += partial[row, d]
