"""P mixtures of M diagonal Gaussians."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from emotk.compute.lanes import WIDE, padded
from emotk.errors import count
from emotk.gmm import densities

_BLOCK = 1280 * 1024  # float32 values in a block of work: within a cache, and long enough to hide Python
_DEAD = -1e30  # the log weight of an absent Gaussian: finite, because padding multiplies it by zero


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
        return padded(max(_BLOCK // (self.weights.size + 2 * self.dims), 256), WIDE)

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
        return densities.with_margin(rows.reshape(self.weights.size, -1))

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

    def evaluate(self, frames: np.ndarray, *, keep: bool = True) -> densities.Evaluation:
        if frames.shape[1] != self.dims:
            raise ValueError(f"frames have {frames.shape[1]} dims but the Gaussians have {self.dims}")
        return densities.evaluate(frames, self.centre, self.projection, len(self), keep=keep)

    def log_likelihoods(self, frames: np.ndarray, offsets: np.ndarray | None = None) -> np.ndarray:
        """(T, D) frames to (T, P). Each frame stands alone, so the utterances' offsets do not matter."""
        return self.evaluate(frames, keep=False).log_likelihoods[:, : len(frames)].T
