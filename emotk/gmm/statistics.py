"""Additive statistics of Gaussians, and the updates that they give.

Statistics are a (P, M, 2D + 1) array: for each Gaussian, the posterior-weighted sum of [x, x^2, 1]
about the mixtures' centre.
"""

from dataclasses import replace

import numpy as np

from emotk.compute.jit import kernel
from emotk.compute.lanes import LANES, load, store
from emotk.gmm.mixtures import Evaluation, Mixtures

_UNSEEN = 1e-3  # frames; with fewer, the sums are mostly rounding error


def empty(mixtures: Mixtures) -> np.ndarray:
    return np.zeros((*mixtures.weights.shape, 2 * mixtures.dims + 1))


def accumulate(evaluation: Evaluation, occupancy: np.ndarray) -> np.ndarray:
    """Statistics given each mixture's (T, P) share of each frame. It uses up the evaluation."""
    shares = np.zeros_like(evaluation.totals)
    shares[:, : len(occupancy)] = occupancy.T
    _weigh(evaluation.densities, evaluation.totals, shares)
    return (evaluation.densities @ evaluation.powers).reshape(len(shares), -1, evaluation.powers.shape[1])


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


@kernel
def _weigh(densities: np.ndarray, totals: np.ndarray, shares: np.ndarray) -> None:
    """Turns relative densities into the posteriors of the Gaussians."""
    size = len(densities) // len(totals)
    for p in range(len(totals)):
        for t in range(0, densities.shape[1], LANES):
            scale = load(shares, p, t) / load(totals, p, t)
            for g in range(p * size, (p + 1) * size):
                store(densities, g, t, load(densities, g, t) * scale)
