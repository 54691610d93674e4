"""Ridge regression onto class indicators, with the penalty chosen on held-out groups."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from emotk.evaluation.calibration import cross_entropy, fit_scale

_PENALTIES = 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4  # for vectors of about unit length
_FOLDS = 5
_ENOUGH = 1000  # held-out utterances to choose two numbers by
_BLOCK = 2048  # vectors in memory at a time, when there are more of them than dimensions

Read = Callable[[np.ndarray], np.ndarray]  # rows to their float32 vectors


class Fit(NamedTuple):
    weights: np.ndarray  # (V, L)
    penalty: float
    scale: float  # that calibrates the outputs
    held_out: np.ndarray  # some rows
    outputs: np.ndarray  # for those rows, from fits that had not seen their groups


def fit(read: Read, truth: np.ndarray, labels: int, groups: np.ndarray) -> Fit:
    """Every class weighs the same, however few its examples. There are two groups or more."""
    counts = np.bincount(truth)
    roots = np.sqrt(len(truth) / np.count_nonzero(counts) / counts[truth]).astype(np.float32)[:, None]
    targets = roots * (np.eye(labels, dtype=np.float32)[truth] - 1 / labels)
    problem = _Problem(lambda rows: roots[rows] * read(rows), targets)
    folds: list[np.ndarray] = []
    while len(folds) < min(_FOLDS, groups.max() + 1) and sum(map(len, folds)) < _ENOUGH:
        folds.append(np.flatnonzero(groups % _FOLDS == len(folds)))
    rows = np.concatenate(folds)
    trials = np.concatenate([_apply(read, own, problem.solve(_PENALTIES, own)) for own in folds], axis=1)
    scales = [fit_scale(outputs, truth[rows]) for outputs in trials]
    best = int(
        np.argmin(
            [cross_entropy(scale * own, truth[rows]) for scale, own in zip(scales, trials, strict=True)]
        )
    )
    return Fit(
        problem.solve([_PENALTIES[best]], rows[:0])[0], _PENALTIES[best], scales[best], rows, trials[best]
    )


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[begin : begin + _BLOCK] for begin in range(0, len(rows), _BLOCK)]


def _apply(read: Read, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.concatenate([read(block) @ weights for block in _blocks(rows)], axis=1, dtype=np.float64)


class _Problem:
    """Least squares through the smaller of X X' and X' X, which is computed once for all folds."""

    def __init__(self, read: Read, targets: np.ndarray) -> None:
        self.read, self.targets, self.rows = read, targets, np.arange(len(targets))
        dims = read(self.rows[:1]).shape[1]
        self.vectors = read(self.rows) if len(targets) <= dims else None
        if self.vectors is None:
            self.gram = np.zeros((dims, dims), np.float32)
            self.cross = np.zeros((dims, targets.shape[1]), np.float32)
            self._add(self.gram, self.cross, self.rows, np.add)
        else:
            self.gram = self.vectors @ self.vectors.T

    def _add(self, gram: np.ndarray, cross: np.ndarray, rows: np.ndarray, sign: np.ufunc) -> None:
        for block in _blocks(rows):
            x = self.read(block)
            sign(gram, x.T @ x, out=gram)
            sign(cross, x.T @ self.targets[block], out=cross)

    def solve(self, penalties: Sequence[float], without: np.ndarray) -> np.ndarray:
        """(penalties, V, L)"""
        if self.vectors is None:
            gram, cross = self.gram.copy(), self.cross.copy()
            self._add(gram, cross, without, np.subtract)
            return np.array([_solve(gram, penalty, cross) for penalty in penalties])
        kept = np.delete(self.rows, without)
        gram, duals = self.gram[kept][:, kept], np.zeros((len(penalties), *self.targets.shape), np.float32)
        duals[:, kept] = [_solve(gram, penalty, self.targets[kept]) for penalty in penalties]
        return self.vectors.T @ duals


def _solve(gram: np.ndarray, penalty: float, right: np.ndarray) -> np.ndarray:
    matrix = gram.copy()
    matrix.flat[:: len(gram) + 1] += max(penalty, 1e-6 * gram.trace())  # what float32 can tell from zero
    return cho_solve(
        cho_factor(matrix.T, True, overwrite_a=True, check_finite=False), right, check_finite=False
    )
