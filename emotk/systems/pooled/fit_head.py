"""Fitting a head to classes, with its penalty and its probabilities' scale chosen on held-out groups."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from emotk.compute.shards import usable_cores
from emotk.evaluation import metrics
from emotk.evaluation.calibration import cross_entropy, fit_scale
from emotk.features.moments import Moments
from emotk.features.normalisation import measure
from emotk.features.table import Stream
from emotk.systems.pooled.model import Head, Scaling
from emotk.systems.pooled.ridge import Ridge

_PENALTIES = 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4  # for vectors of about unit length
_FOLDS = 5
_ENOUGH = 1000  # held-out utterances to choose two numbers by
_LEAST_VARIANCE = 1e-8  # a value that barely varies is not blown up


class FittedHead(NamedTuple):
    head: Head
    penalty: float
    scale: float
    valid_uar: float


def fit_head(
    vectors: Stream, importances: np.ndarray, truth: np.ndarray, groups: np.ndarray, jobs: int | None
) -> FittedHead:
    """Ridge regression onto class indicators, in which every class weighs the same however few its examples.

    The stream has one frame for each utterance. There are two groups or more.
    """
    scaling, gains = _fit_scaling(vectors), np.sqrt(importances / importances.sum())

    def read(rows: np.ndarray) -> np.ndarray:
        with_bias = np.ones((len(rows), len(gains) + 1), np.float32)
        np.multiply(scaling.apply(vectors.read(rows)), gains, out=with_bias[:, :-1])
        return with_bias

    counts = np.bincount(truth)
    targets = np.eye(len(counts))[truth] - 1 / len(counts)
    with threadpool_limits(jobs or usable_cores(), "blas"):
        ridge = Ridge(read, targets, len(truth) / len(counts) / counts[truth])
        folds = _held_out_folds(groups)
        trials = np.concatenate(
            [ridge.predict(rows, ridge.solve(_PENALTIES, rows)) for rows in folds], axis=1
        )
        wanted = truth[np.concatenate(folds)]
        scales = [fit_scale(outputs, wanted) for outputs in trials]
        losses = [
            cross_entropy(scale * outputs, wanted) for scale, outputs in zip(scales, trials, strict=True)
        ]
        best = int(np.argmin(losses))
        (solution,) = ridge.solve([_PENALTIES[best]], np.empty(0, int))
    head = Head(scaling, (solution[:-1].T * gains).astype(float), solution[-1].astype(float))
    right = np.bincount(wanted, trials[best].argmax(axis=1) == wanted)
    return FittedHead(head, _PENALTIES[best], scales[best], float(metrics.uar(right, np.bincount(wanted))))


def _fit_scaling(vectors: Stream) -> Scaling:
    parts = (measure(vectors.read(rows), np.array([0, len(rows)])) for rows in vectors.shards())
    _, means, variances = Moments.concatenate(parts).pooled()
    return Scaling(means[0].astype(np.float32), np.sqrt(variances[0] + _LEAST_VARIANCE).astype(np.float32))


def _held_out_folds(groups: np.ndarray) -> list[np.ndarray]:
    """Fifths of the groups, until they have enough utterances."""
    folds: list[np.ndarray] = []
    while len(folds) < min(_FOLDS, groups.max() + 1) and sum(map(len, folds)) < _ENOUGH:
        folds.append(np.flatnonzero(groups % _FOLDS == len(folds)))
    return folds
