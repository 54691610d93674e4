"""Fitting a head to any targets, with its penalty chosen on held-out groups."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from emotk.features.table import Stream
from emotk.systems.pooled.anchors import anchored
from emotk.systems.pooled.examples import Examples
from emotk.systems.pooled.head import Head
from emotk.systems.pooled.inputs import Inputs, Restraints
from emotk.systems.pooled.ridge import Ridges

_INDEPENDENCE = 0.25  # what an error counts for, since those of one speaker and of one clip go together
_NEGLIGIBLE = 0.02  # of the likeliest penalty's share
_TINY = 1e-12


class FittedHead(NamedTuple):
    head: Head
    penalty: float
    held_out: np.ndarray  # (H,) rows of the examples
    outputs: np.ndarray  # (H, K) of heads that had not heard them
    residuals: np.ndarray  # (H,) from subspaces that had not heard them


def fit_head(
    examples: Examples, vectors: Stream, restraints: Restraints, seed: int, jobs: int | None
) -> FittedHead:
    penalties = restraints.penalties
    with threadpool_limits(1, "blas"):  # the ridge asks for more threads where they pay
        inputs = Inputs(examples, vectors, restraints, seed)
        read, targets, weights, groups = anchored(inputs.read, examples, restraints.anchoring)
        ridge = Ridges(read, targets, weights, inputs.prior(examples.targets.names), jobs)

        def held_out_outputs(rows: np.ndarray) -> np.ndarray:
            """(penalties, rows, K)"""
            without = np.flatnonzero(np.isin(groups, groups[rows]))
            return ridge.predict(rows, ridge.solve(penalties, without))

        folds = examples.held_out_folds()
        trials = np.concatenate([held_out_outputs(rows) for rows in folds], axis=1)
        held_out = np.concatenate(folds)
        choose = _blend if restraints.start else _best
        shares = choose(examples, held_out, trials)
        used = np.flatnonzero(shares)
        solution = np.tensordot(
            shares[used], ridge.solve([penalties[int(place)] for place in used], np.empty(0, int)), 1
        )
        residuals = np.concatenate([inputs.held_out_residuals(rows) for rows in folds])
    penalty = float(np.prod(np.power(penalties, shares)))
    return FittedHead(inputs.head(solution), penalty, held_out, np.tensordot(shares, trials, 1), residuals)


def _best(examples: Examples, held_out: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """(penalties,) 1 for the one whose held-out outputs have the least loss."""
    judged = examples.shares[held_out] > 0
    losses = [examples.targets.loss(trial[judged], held_out[judged]) for trial in trials]
    return np.eye(len(trials))[np.argmin(losses)]


def _blend(examples: Examples, held_out: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """(penalties,) shares by the likelihood of each one's held-out errors. A few clips cannot tell which is best."""
    weights = examples.weights[held_out]
    errors = (weights * (trials - examples.targets.values[held_out]) ** 2).sum(axis=(1, 2))
    log_likelihoods = -_INDEPENDENCE * weights.sum() / 2 * np.log(errors + _TINY)
    odds = np.exp(log_likelihoods - log_likelihoods.max())
    odds[odds < _NEGLIGIBLE] = 0
    return odds / odds.sum()
