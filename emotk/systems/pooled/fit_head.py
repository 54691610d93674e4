"""Fitting a head to any targets, with its penalty chosen on held-out groups."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from emotk.systems.pooled.examples import Examples
from emotk.systems.pooled.head import Head
from emotk.systems.pooled.inputs import Inputs
from emotk.systems.pooled.ridge import Ridges

_PENALTIES = 0.25, 0.8, 2.5  # for vectors of about unit length


class FittedHead(NamedTuple):
    head: Head
    penalty: float
    held_out: np.ndarray  # (H,) rows of the examples
    outputs: np.ndarray  # (H, K) of heads that had not heard them
    residuals: np.ndarray  # (H,) from subspaces that had not heard them


def fit_head(examples: Examples, importances: np.ndarray, seed: int, jobs: int | None) -> FittedHead:
    with threadpool_limits(1, "blas"):  # the ridge asks for more threads where they pay
        inputs = Inputs(examples, importances, seed)
        ridge = Ridges(inputs.read, examples.targets.values, examples.weights, jobs=jobs)
        folds = examples.held_out_folds()
        trials = np.concatenate(
            [ridge.predict(rows, ridge.solve(_PENALTIES, rows)) for rows in folds], axis=1
        )
        held_out = np.concatenate(folds)
        judged = examples.shares[held_out] > 0
        best = int(np.argmin([examples.targets.loss(trial[judged], held_out[judged]) for trial in trials]))
        (solution,) = ridge.solve([_PENALTIES[best]], np.empty(0, int))
        residuals = np.concatenate([inputs.held_out_residuals(rows) for rows in folds])
    return FittedHead(inputs.head(solution), _PENALTIES[best], held_out, trials[best], residuals)
