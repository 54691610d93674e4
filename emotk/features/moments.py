"""Means and variances of groups of frames, and the records of normalisation that are made of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Moments(NamedTuple):
    counts: np.ndarray  # (N,) frames
    means: np.ndarray  # (N, D)
    variances: np.ndarray  # (N, D)

    @classmethod
    def concatenate(cls, parts: Iterable["Moments"]) -> "Moments":
        counts, means, variances = zip(*parts, strict=True)
        return cls(np.concatenate(counts), np.concatenate(means), np.concatenate(variances))

    def take(self, rows: np.ndarray) -> "Moments":
        return Moments(*(array[rows] for array in self))

    def pooled(self, groups: np.ndarray | None = None) -> "Moments":
        """The moments of each group of rows, or of all of them together."""
        index = np.zeros(len(self.counts), int) if groups is None else groups
        counts = np.bincount(index, self.counts)
        shares = (self.counts / np.maximum(counts, 1)[index])[:, None]
        means, variances = np.zeros((2, len(counts), self.means.shape[1]))
        np.add.at(means, index, shares * self.means)
        np.add.at(variances, index, shares * (self.variances + (self.means - means[index]) ** 2))
        return Moments(counts, means, variances)

    @property
    def deviations(self) -> np.ndarray:
        """Standard deviations to divide by: 1 for a dimension that is constant."""
        return np.where(self.variances > 1e-12, np.sqrt(self.variances), 1.0)


class Normalised(NamedTuple):
    """How a stream was normalised.

    The plain moments are kept for each utterance, so that a subset's pooled ones owe nothing to the rest.
    """

    by: str  # "utterance", "set" or a label column
    plain: Moments


@dataclass(frozen=True, eq=False)
class Standardiser:
    """What a model remembers of its training features."""

    by: str  # how they had been normalised; empty if they were plain
    mean: np.ndarray  # (D,) of the plain features
    deviation: np.ndarray  # (D,)

    @property
    def dims(self) -> int:
        return len(self.mean)

    @classmethod
    def identity(cls, dims: int) -> "Standardiser":
        """For a model that takes plain frames as they are."""
        return cls("", np.zeros(dims), np.ones(dims))

    @classmethod
    def of(cls, by: str, plain: Moments) -> "Standardiser":
        pooled = plain.pooled()
        return cls(by, pooled.means[0], pooled.deviations[0])
