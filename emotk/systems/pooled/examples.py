"""What a head learns from: the rows of a table, their targets and weights, and which are held out together."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from emotk.evaluation.folds import held_out_groups
from emotk.speakers import corpus_key
from emotk.systems.pooled.excerpts import EXCERPT
from emotk.utterances import CONDITION, Utterances

_ORIGINAL_SHARE = 0.25  # of an utterance's weight; its copies share the rest
_HALF_CLAIM = 20  # a corpus with so few utterances of a class gets half as much of its weight as a large one
FOLDS = 5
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

    targets: Targets
    groups: np.ndarray  # (N,) that are held out together, numbered from 0. There are two or more.
    shares: np.ndarray  # (N,) of the utterance's weight. Excerpts have none: they only calibrate.
    original: np.ndarray  # (N,) whether the row is the utterance itself
    heard: np.ndarray  # (N,) whether the model that is being adapted was trained on the utterance

    @classmethod
    def of(cls, table: Utterances, targets: Targets, heard: np.ndarray) -> "Examples":
        shares = _shares(table) * _corpus_balance(table, targets.strata)
        return cls(targets, _groups(table, targets.strata), shares, ~table.is_copy, heard)

    @property
    def weights(self) -> np.ndarray:
        """(N, K)"""
        return self.shares[:, None] * self.targets.weights

    def held_out_folds(self) -> list[np.ndarray]:
        """The rows of fifths of the groups, until they have enough utterances for every target.

        What a model has heard cannot test it, so such rows are left out unless there are no others.
        """
        unheard = ~self.heard | self.heard.all()
        folds, utterances = list[np.ndarray](), np.zeros(len(self.targets.names))
        for fold in np.unique(self.groups[unheard] % FOLDS):
            if utterances.min() < _ENOUGH:
                folds.append(np.flatnonzero(unheard & (self.groups % FOLDS == fold)))
                utterances += self.original[folds[-1]] @ (self.targets.weights[folds[-1]] > 0).astype(int)
        return folds


def _shares(table: Utterances) -> np.ndarray:
    """(N,) each row's share of its utterance's weight."""
    augmented = table.is_copy & (table.get(CONDITION) != EXCERPT)
    _, sources = np.unique(table.source_ids, return_inverse=True)
    copies = np.bincount(sources, augmented)[sources]
    shares = np.where(augmented, (1 - _ORIGINAL_SHARE) / np.maximum(copies, 1), 0)
    return np.where(table.is_copy, shares, np.where(copies > 0, _ORIGINAL_SHARE, 1))


def _corpus_balance(table: Utterances, strata: np.ndarray) -> np.ndarray:
    """(N,) factors that share each stratum's weight about equally among the corpora that have it."""
    names, corpora = np.unique(table.corpora(), return_inverse=True)
    _, keys = np.unique([corpus_key(name) for name in names], return_inverse=True)
    counts = np.zeros((strata.max() + 1, keys.max() + 1))
    np.add.at(counts, (strata, keys[corpora]), ~table.is_copy)
    claims = (counts / (counts + _HALF_CLAIM)).sum(axis=1)
    return (counts.sum(axis=1)[strata] / claims[strata]) / (counts[strata, keys[corpora]] + _HALF_CLAIM)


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
