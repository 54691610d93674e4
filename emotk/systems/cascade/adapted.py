"""A scorer whose classes are one universal mixture, with its means moved by MAP adaptation.

Every class shares the universal mixture's alignment of frames to Gaussians. An utterance then comes down
to one set of statistics, and scoring all classes to one matrix product.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from emotk.gmm import statistics as gmm
from emotk.gmm.mixtures import Mixtures


@dataclass(frozen=True, eq=False)
class Adapted:
    universal: Mixtures  # one mixture of M Gaussians
    shifts: np.ndarray  # (L, M, D) of each class's means, in standard deviations
    ceiling = 0.0  # likelihood ratios have no bound

    def take(self, labels: np.ndarray) -> "Adapted":
        return replace(self, shifts=self.shifts[labels])

    def join(self, other: "Adapted") -> "Adapted":
        return replace(self, shifts=np.concatenate([self.shifts, other.shifts]))

    @cached_property
    def _weights(self) -> np.ndarray:
        """ln N(z; shift, 1) - ln N(z; 0, 1) = shift . z - |shift|^2 / 2"""
        lengths = (self.shifts**2).sum(axis=2, keepdims=True)
        return np.concatenate([self.shifts, -0.5 * lengths], axis=2).reshape(len(self.shifts), -1)

    def score(self, frames: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """(U, L) a lower bound on each log-likelihood ratio to the universal mixture: EM's auxiliary function."""
        return pool(self.universal, frames, offsets).reshape(len(offsets) - 1, -1) @ self._weights.T


def pool(universal: Mixtures, frames: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(U, M, D + 1) each utterance's posterior-weighted sums of [z, 1], with z standardised by each Gaussian."""
    sums, step = np.zeros((len(offsets) - 1, *gmm.empty(universal).shape[1:])), universal.block_frames
    for own, (begin, end) in zip(sums, pairwise(offsets.tolist()), strict=True):
        for first in range(begin, end, step):
            block = frames[first : min(first + step, end)]
            own += gmm.accumulate(universal.evaluate(block), np.ones((len(block), 1), np.float32))[0]
    counts = sums[..., -1:]
    z = (sums[..., : universal.dims] - counts * (universal.means - universal.centre)) / np.sqrt(
        universal.variances
    )
    return np.concatenate([z, counts], axis=2, dtype=np.float32)


def adapt(shifts: np.ndarray, sums: np.ndarray, groups: np.ndarray, relevance: float) -> np.ndarray:
    """(L, M, D) shifts after a MAP step that the classes of a group take together, given their pooled sums.

    A group with no frames stays where it was, which is all the backing off that thin data needs.
    """
    residuals = np.concatenate([sums[..., :-1] - sums[..., -1:] * shifts, sums[..., -1:]], axis=2)
    totals = add_up(residuals, groups, groups.max() + 1)
    return shifts + (totals[..., :-1] / (totals[..., -1:] + np.float32(relevance)))[groups]


def add_up(sums: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
    totals = np.zeros((size, *sums.shape[1:]), sums.dtype)
    for group, own in zip(groups, sums, strict=True):
        totals[group] += own
    return totals
