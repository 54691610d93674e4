"""Classes that are one UBM, with its means moved by MAP adaptation.

Every class shares the UBM's alignment of frames to Gaussians. An utterance then comes down to one set of
statistics, and scoring all classes to one matrix product.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emotk.utterances import Utterances


@dataclass(frozen=True, eq=False)
class AdaptedClasses:
    by: tuple[str, ...]  # the columns that make the classes
    options: Utterances  # a row for each class
    counts: np.ndarray  # (L,) training utterances
    shifts: np.ndarray  # (L, M, D) of each class's means, in standard deviations

    def join(self, other: "AdaptedClasses") -> "AdaptedClasses":
        return AdaptedClasses(
            self.by,
            Utterances.concatenate([self.options, other.options]),
            np.concatenate([self.counts, other.counts]),
            np.concatenate([self.shifts, other.shifts]),
        )

    @cached_property
    def _weights(self) -> np.ndarray:
        """ln N(z; shift, 1) - ln N(z; 0, 1) = shift . z - |shift|^2 / 2"""
        lengths = (self.shifts**2).sum(axis=2, keepdims=True)
        return np.concatenate([self.shifts, -0.5 * lengths], axis=2).reshape(len(self.shifts), -1)

    def log_ratios(self, statistics: np.ndarray) -> np.ndarray:
        """(U, L) from `ubm_statistics`: a lower bound on each log-likelihood ratio to the UBM, as in EM."""
        return statistics.reshape(len(statistics), -1) @ self._weights.T


def adapt(shifts: np.ndarray, sums: np.ndarray, groups: np.ndarray, relevance: float) -> np.ndarray:
    """(L, M, D) shifts after a MAP step that the classes of a group take together, given their statistics.

    A group with no frames stays where it was, which is all the backing off that thin data needs.
    """
    residuals = np.concatenate([sums[..., :-1] - sums[..., -1:] * shifts, sums[..., -1:]], axis=2)
    totals = add_up(residuals, groups, groups.max() + 1)
    return shifts + (totals[..., :-1] / (totals[..., -1:] + np.float32(relevance)))[groups]


def add_up(sums: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
    totals = np.zeros((size, *sums.shape[1:]), sums.dtype)
    for group, addend in zip(groups, sums, strict=True):
        totals[group] += addend
    return totals
