"""Ridge regression. Classes, votes, ratings and adaptation differ only in the targets, the weights and the prior."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.blas import ssyrk
from scipy.linalg.lapack import strttp
from threadpoolctl import ThreadpoolController

from emotk.compute.shards import usable_cores

_BLOCK = 1024  # vectors in memory at a time, when there are more of them than dimensions
_RESOLUTION = 1e-6  # of the Gram matrix's trace: the least penalty that float32 can tell from zero

Read = Callable[[np.ndarray], np.ndarray]  # rows to their float32 vectors


class Ridge:
    """The W that minimises sum_n weight_n |x_n W - target_n|^2 + penalty |W - prior|^2.

    It goes through the smaller of X X' and X' X, which is computed once for all penalties and held-out sets.
    Rows without weight cost nothing, but can be predicted.
    """

    def __init__(
        self,
        read: Read,
        targets: np.ndarray,
        weights: np.ndarray,
        prior: np.ndarray | None = None,
        jobs: int | None = None,
    ) -> None:
        self.read, self.rows = read, np.flatnonzero(weights)
        self.libraries, self.threads = ThreadpoolController(), jobs or usable_cores()
        self.roots = np.sqrt(weights).astype(np.float32)[:, None]
        dims = read(self.rows[:1]).shape[1]
        if prior is None:
            prior = np.zeros((dims, targets.shape[1]))
        else:
            targets = targets - self.predict(np.arange(len(targets)), prior)
        self.prior = prior.astype(np.float32)
        self.residuals = self.roots * targets.astype(np.float32)
        self.vectors = None
        if len(self.rows) > dims:
            self.gram = np.zeros((dims, dims), np.float32, "F")
            self.cross = np.zeros_like(self.prior)
            self._add(self.gram, self.cross, self.rows, 1)
        else:
            self.vectors = np.empty((len(self.rows), dims), np.float32)
            for places in blocks(np.arange(len(self.rows))):
                self.vectors[places] = self._weighted(self.rows[places])
            with self._threaded():
                self.gram = ssyrk(1, self.vectors.T, trans=True, lower=True)

    def solve(self, penalties: Sequence[float], without: np.ndarray) -> np.ndarray:
        """(penalties, V, outputs), from all rows but those."""
        kept = ~np.isin(self.rows, without)
        if self.vectors is None:
            gram, cross = self.gram.copy("F"), self.cross.copy()
            self._add(gram, cross, self.rows[~kept], -1)
            return self.prior + self._solve(gram, penalties, cross)
        duals = np.zeros((len(penalties), len(self.rows), self.prior.shape[1]), np.float32)
        gram = self.gram.T[np.ix_(kept, kept)].T
        duals[:, kept] = self._solve(gram, penalties, self.residuals[self.rows[kept]])
        return self.prior + self.vectors.T @ duals

    def predict(self, rows: np.ndarray, solutions: np.ndarray) -> np.ndarray:
        """(..., rows, outputs) under (..., V, outputs) solutions."""
        outputs = [self.read(block) @ solutions for block in blocks(rows)]
        return np.concatenate(outputs, axis=-2, dtype=np.float64)

    def _threaded(self) -> AbstractContextManager[Any]:
        """For SciPy's large products alone. NumPy has a BLAS of its own, whose idle threads would spin meanwhile."""
        return self.libraries.limit(limits=self.threads, user_api="blas")

    def _weighted(self, rows: np.ndarray) -> np.ndarray:
        return self.roots[rows] * self.read(rows)

    def _add(self, gram: np.ndarray, cross: np.ndarray, rows: np.ndarray, sign: int) -> None:
        """In place, to the Gram matrix's lower triangle."""
        for block in blocks(rows):
            x = self._weighted(block)
            with self._threaded():
                ssyrk(sign, x.T, beta=1, c=gram, lower=True, overwrite_c=True)
            cross += sign * (x.T @ self.residuals[block])

    def _solve(self, gram: np.ndarray, penalties: Sequence[float], right: np.ndarray) -> np.ndarray:
        """From the Gram matrix's lower triangle, which it overwrites. Between penalties it waits in half the room."""
        packed, _ = strttp(gram, "L")
        least, solutions = _RESOLUTION * gram.trace(), list[np.ndarray]()
        for penalty in penalties:
            if solutions:
                _unpack(packed, gram)
            gram[np.diag_indices(len(gram))] += max(penalty, least)
            with self._threaded():
                factor = cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)
                solutions.append(cho_solve(factor, right, check_finite=False))
        return np.array(solutions)


class Ridges:
    """The same with (N, outputs) weights, as where some ratings are blank. Outputs that weigh alike share a `Ridge`."""

    def __init__(
        self, read: Read, targets: np.ndarray, weights: np.ndarray, prior: np.ndarray | None, jobs: int | None
    ) -> None:
        alike: dict[bytes, list[int]] = defaultdict(list)
        for output, column in enumerate(weights.T):
            alike[column.tobytes()].append(output)
        self.ridges = [
            Ridge(
                read,
                targets[:, outputs],
                weights[:, outputs[0]],
                None if prior is None else prior[:, outputs],
                jobs,
            )
            for outputs in alike.values()
        ]
        self.order = np.argsort(np.concatenate(list(alike.values())))
        self.predict = self.ridges[0].predict

    def solve(self, penalties: Sequence[float], without: np.ndarray) -> np.ndarray:
        solutions = [ridge.solve(penalties, without) for ridge in self.ridges]
        return np.concatenate(solutions, axis=2)[..., self.order]


def blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[begin : begin + _BLOCK] for begin in range(0, len(rows), _BLOCK)]


def _unpack(packed: np.ndarray, matrix: np.ndarray) -> None:
    """LAPACK's packed lower triangle, into a matrix that is already there."""
    end = 0
    for column in range(len(matrix)):
        begin, end = end, end + len(matrix) - column
        matrix[column:, column] = packed[begin:end]
