"""Fitting a head to any targets, with its penalty chosen on held-out groups."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from emotk.features.table import Stream
from emotk.systems.pooled.examples import Examples
from emotk.systems.pooled.head import Head, Start
from emotk.systems.pooled.inputs import Inputs
from emotk.systems.pooled.ridge import Ridges


class FittedHead(NamedTuple):
    head: Head
    penalty: float
    held_out: np.ndarray  # (H,) rows of the examples
    outputs: np.ndarray  # (H, K) of heads that had not heard them
    residuals: np.ndarray  # (H,) from subspaces that had not heard them


def fit_head(
    examples: Examples,
    vectors: Stream,
    importances: np.ndarray,
    penalties: Sequence[float],
    start: Start | None,
    seed: int,
    jobs: int | None,
) -> FittedHead:
    """The penalty draws the head towards zero, or towards the one that it starts from."""
    with threadpool_limits(1, "blas"):  # the ridge asks for more threads where they pay
        inputs = Inputs(examples, vectors, importances, start, seed)
        ridge = Ridges(
            inputs.read, examples.targets.values, examples.weights, inputs.prior(examples.targets.names), jobs
        )
        folds = examples.held_out_folds()
        trials = np.concatenate([ridge.predict(rows, ridge.solve(penalties, rows)) for rows in folds], axis=1)
        held_out = np.concatenate(folds)
        judged = examples.shares[held_out] > 0
        best = int(np.argmin([examples.targets.loss(trial[judged], held_out[judged]) for trial in trials]))
        (solution,) = ridge.solve([penalties[best]], np.empty(0, int))
        residuals = np.concatenate([inputs.held_out_residuals(rows) for rows in folds])
    return FittedHead(inputs.head(solution), penalties[best], held_out, trials[best], residuals)
