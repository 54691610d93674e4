"""P mixtures of M diagonal Gaussians, evaluated by one matrix product with [x, x^2, 1]."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from emotk.compute.jit import kernel
from emotk.compute.lanes import LANES, aligned, exp, load, log, maximum, padded, splat, store
from emotk.errors import count

_BLOCK = 320 * 1024  # float32 values in a block of work: about an L2 cache, and long enough to hide Python
_DEAD = -1e30  # the log weight of an absent Gaussian: finite, because BLAS multiplies it by zeros


class Evaluation(NamedTuple):
    """T frames under every Gaussian. T and W are padded to whole lanes."""

    powers: np.ndarray  # (T, W) [x, x^2, 1] about the centre
    width: int  # 2D + 1
    densities: np.ndarray  # (PM, T) weighted densities, relative to the largest in each mixture
    totals: np.ndarray  # (P, T) their sums
    log_likelihoods: np.ndarray  # (P, T)


@dataclass(frozen=True, eq=False)
class Mixtures:
    weights: np.ndarray  # (P, M); zero marks a Gaussian that is absent
    means: np.ndarray  # (P, M, D)
    variances: np.ndarray  # (P, M, D)
    floor: np.ndarray  # (D,) the least variance
    centre: np.ndarray  # (D,) a point amid the data: squares taken about it keep their precision in float32

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def dims(self) -> int:
        return self.means.shape[2]

    @property
    def block_frames(self) -> int:
        """How many frames to evaluate at a time."""
        return padded(max(_BLOCK // (self.weights.size + 2 * self.dims), 256))

    @property
    def ceiling(self) -> float:
        return max(0.0, -0.5 * np.log(2 * np.pi * self.variances).sum(axis=2).min())

    @cached_property
    def projection(self) -> np.ndarray:
        """(PM, 2D + 1) rows whose product with [x, x^2, 1] is ln(weight x density)."""
        means, precisions = self.means - self.centre, 1 / self.variances
        constant = np.log(self.weights, out=np.full(self.weights.shape, _DEAD), where=self.weights > 0)
        constant -= 0.5 * (np.log(2 * np.pi * self.variances) + means**2 * precisions).sum(axis=2)
        rows = np.concatenate([means * precisions, -0.5 * precisions, constant[..., None]], axis=2)
        return rows.reshape(self.weights.size, -1).astype(np.float32)

    def describe(self) -> str:
        return f"{count(np.count_nonzero(self.weights), 'Gaussian')}, up to {self.weights.shape[1]} a state"

    def take(self, indices: np.ndarray) -> "Mixtures":
        return replace(
            self, weights=self.weights[indices], means=self.means[indices], variances=self.variances[indices]
        )

    def rescaled(self, mean: np.ndarray, deviation: np.ndarray) -> "Mixtures":
        """The same distributions, of mean + deviation x."""
        variances, floor = self.variances * deviation**2, self.floor * deviation**2
        return Mixtures(
            self.weights, mean + deviation * self.means, variances, floor, mean + deviation * self.centre
        )

    def widened(self, size: int) -> "Mixtures":
        """With absent Gaussians added, to make room for so many in each mixture."""
        extra = (0, 0), (0, max(0, size - self.weights.shape[1]))
        means, variances = (np.pad(x, (*extra, (0, 0)), "edge") for x in (self.means, self.variances))
        return replace(self, weights=np.pad(self.weights, extra), means=means, variances=variances)

    def join(self, other: "Mixtures") -> "Mixtures":
        a = self.widened(other.weights.shape[1])
        b = other.widened(self.weights.shape[1])
        pairs = (a.weights, b.weights), (a.means, b.means), (a.variances, b.variances)
        weights, means, variances = map(np.concatenate, pairs)
        return replace(self, weights=weights, means=means, variances=variances)

    def evaluate(self, frames: np.ndarray) -> Evaluation:
        if frames.shape[1] != self.dims:
            raise ValueError(f"frames have {frames.shape[1]} dims but the Gaussians have {self.dims}")
        size, width = padded(len(frames)), 2 * self.dims + 1
        powers = aligned(size, padded(width))
        _powers(np.ascontiguousarray(frames, np.float32), self.centre[None].astype(np.float32), powers)
        densities = np.matmul(self.projection, powers[:, :width].T, out=aligned(self.weights.size, size))
        totals, log_likelihoods = np.empty((2, len(self), size), np.float32)
        _mix(densities, totals, log_likelihoods)
        return Evaluation(powers, width, densities, totals, log_likelihoods)

    def log_likelihoods(self, frames: np.ndarray, offsets: np.ndarray | None = None) -> np.ndarray:
        """(T, D) frames to (T, P). Each frame stands alone, so the utterances' offsets do not matter."""
        result, step = np.empty((len(self), len(frames)), np.float32), self.block_frames
        for begin in range(0, len(frames), step):
            block = frames[begin : begin + step]
            result[:, begin : begin + step] = self.evaluate(block).log_likelihoods[:, : len(block)]
        return result.T


@kernel
def _powers(frames: np.ndarray, centre: np.ndarray, powers: np.ndarray) -> None:
    length, dims = frames.shape
    for t in range(length):
        store(powers, t, powers.shape[1] - LANES, splat(0))
        if dims < LANES:
            for d in range(dims):
                x = frames[t, d] - centre[0, d]
                powers[t, d], powers[t, dims + d] = x, x * x
        else:
            for step in range(0, dims, LANES):
                d = min(step, dims - LANES)  # the last lanes overlap the ones before
                xs = load(frames, t, d) - load(centre, 0, d)
                store(powers, t, d, xs)
                store(powers, t, dims + d, xs * xs)
        powers[t, 2 * dims] = 1
    for t in range(length, len(powers)):
        for d in range(powers.shape[1]):
            powers[t, d] = 0


@kernel
def _mix(densities: np.ndarray, totals: np.ndarray, log_likelihoods: np.ndarray) -> None:
    """Log-sum-exp over each mixture's rows, which it leaves holding the terms of the sum."""
    size = len(densities) // len(totals)
    for p in range(len(totals)):
        for t in range(0, densities.shape[1], LANES):
            top, total = splat(-np.inf), splat(0)
            for g in range(p * size, (p + 1) * size):
                top = maximum(top, load(densities, g, t))
            for g in range(p * size, (p + 1) * size):
                # Stopping at e^-40 keeps denormal numbers, which are slow, out of the statistics.
                term = exp(maximum(load(densities, g, t) - top, -40))
                store(densities, g, t, term)
                total += term
            store(totals, p, t, total)
            store(log_likelihoods, p, t, top + log(total))
