"""What a head learns from: a vector for each row of a table, and the targets that it should give for them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from emotk.evaluation.folds import held_out_groups
from emotk.features.table import Stream
from emotk.systems.pooled.excerpts import EXCERPT
from emotk.utterances import CONDITION, Utterances

_ORIGINAL_SHARE = 0.25  # of an utterance's weight; its copies share the rest
_FOLDS = 5
_ENOUGH = 1000  # held-out utterances to choose a few numbers by


@dataclass(frozen=True, eq=False)
class Targets:
    """What the head's outputs should be: indicators of classes, shares of votes, or ratings."""

    names: tuple[str, ...]  # of the K outputs
    values: np.ndarray  # (N, K) about 0 on average; any finite number where the weight is 0
    weights: np.ndarray  # (N, K) about 1 on average, and the same for an utterance and its copies
    loss: Callable[[np.ndarray, np.ndarray], float]  # of some held-out rows' outputs, given those rows
    strata: np.ndarray  # (N,) such as classes, numbered from 0. No fold should take a whole one away.


@dataclass(frozen=True, eq=False)
class Examples:
    """A row for each utterance, for each of its augmented copies, and for each excerpt."""

    vectors: Stream  # with one frame for each row
    targets: Targets
    groups: np.ndarray  # (N,) that are held out together, numbered from 0. There are two or more.
    shares: np.ndarray  # (N,) of the utterance's weight. Excerpts have none: they only calibrate.
    original: np.ndarray  # (N,) whether the row is the utterance itself

    @classmethod
    def of(cls, table: Utterances, vectors: Stream, targets: Targets) -> "Examples":
        return cls(vectors, targets, _groups(table, targets.strata), shares_of(table), ~table.is_copy)

    @property
    def weights(self) -> np.ndarray:
        """(N, K)"""
        return self.shares[:, None] * self.targets.weights

    def held_out_folds(self) -> list[np.ndarray]:
        """The rows of fifths of the groups, until they have enough utterances."""
        folds, utterances = list[np.ndarray](), 0
        while len(folds) < min(_FOLDS, self.groups.max() + 1) and utterances < _ENOUGH:
            folds.append(np.flatnonzero(self.groups % _FOLDS == len(folds)))
            utterances += self.original[folds[-1]].sum()
        return folds


def shares_of(table: Utterances) -> np.ndarray:
    """(N,) each row's share of its utterance's weight."""
    augmented = table.is_copy & (table.get(CONDITION) != EXCERPT)
    _, sources = np.unique(table.source_ids, return_inverse=True)
    copies = np.bincount(sources, augmented)[sources]
    shares = np.where(augmented, (1 - _ORIGINAL_SHARE) / np.maximum(copies, 1), 0)
    return np.where(table.is_copy, shares, np.where(copies > 0, _ORIGINAL_SHARE, 1))


def _groups(table: Utterances, strata: np.ndarray) -> np.ndarray:
    """What is held out together: speakers or files, unless holding one out would take a whole stratum away."""
    _, groups = held_out_groups(table)
    _, groups_of_stratum = np.unique(
        np.unique(np.column_stack([strata, groups]), axis=0)[:, 0], return_counts=True
    )
    if np.median(groups_of_stratum) > 1:
        return groups
    # Utterances instead, in an order that deals each stratum to all folds.
    _, firsts, sources = np.unique(table.source_ids, return_index=True, return_inverse=True)
    return np.argsort(np.lexsort((firsts, strata[firsts])))[sources]
