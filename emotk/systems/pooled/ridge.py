"""Ridge regression. Classes, votes, ratings and adaptation differ only in the targets, the weights and the prior."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve

_BLOCK = 2048  # vectors in memory at a time, when there are more of them than dimensions
_RESOLUTION = 1e-6  # of the Gram matrix's trace: the least penalty that float32 can tell from zero

Read = Callable[[np.ndarray], np.ndarray]  # rows to their float32 vectors


class Ridge:
    """The W that minimises sum_n weight_n |x_n W - target_n|^2 + penalty |W - prior|^2.

    It goes through the smaller of X X' and X' X, which is computed once for all penalties and held-out sets.
    """

    def __init__(
        self, read: Read, targets: np.ndarray, weights: np.ndarray, prior: np.ndarray | None = None
    ) -> None:
        self.read, self.rows = read, np.arange(len(targets))
        self.roots = np.sqrt(weights).astype(np.float32)[:, None]
        dims = read(self.rows[:1]).shape[1]
        self.prior = (
            np.zeros((dims, targets.shape[1]), np.float32) if prior is None else prior.astype(np.float32)
        )
        residuals = targets if prior is None else targets - self.predict(self.rows, self.prior)
        self.residuals = self.roots * residuals.astype(np.float32)
        self.vectors = self._weighted(self.rows) if len(targets) <= dims else None
        if self.vectors is None:
            self.gram, self.cross = np.zeros((dims, dims), np.float32), np.zeros_like(self.prior)
            self._update(self.gram, self.cross, self.rows, np.add)
        else:
            self.gram = self.vectors @ self.vectors.T

    def solve(self, penalties: Sequence[float], without: np.ndarray) -> np.ndarray:
        """(penalties, V, outputs), from all rows but those."""
        if self.vectors is None:
            gram, cross = self.gram.copy(), self.cross.copy()
            self._update(gram, cross, without, np.subtract)
            return self.prior + np.array([_solve(gram, penalty, cross) for penalty in penalties])
        kept = np.delete(self.rows, without)
        gram, duals = self.gram[kept][:, kept], np.zeros((len(penalties), *self.residuals.shape), np.float32)
        duals[:, kept] = [_solve(gram, penalty, self.residuals[kept]) for penalty in penalties]
        return self.prior + self.vectors.T @ duals

    def predict(self, rows: np.ndarray, solutions: np.ndarray) -> np.ndarray:
        """(..., rows, outputs) under (..., V, outputs) solutions."""
        return np.concatenate(
            [self.read(block) @ solutions for block in _blocks(rows)], axis=-2, dtype=np.float64
        )

    def _weighted(self, rows: np.ndarray) -> np.ndarray:
        return self.roots[rows] * self.read(rows)

    def _update(self, gram: np.ndarray, cross: np.ndarray, rows: np.ndarray, operation: np.ufunc) -> None:
        for block in _blocks(rows):
            x = self._weighted(block)
            operation(gram, x.T @ x, out=gram)
            operation(cross, x.T @ self.residuals[block], out=cross)


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[begin : begin + _BLOCK] for begin in range(0, len(rows), _BLOCK)]


def _solve(gram: np.ndarray, penalty: float, right: np.ndarray) -> np.ndarray:
    matrix = gram.copy()
    matrix.flat[:: len(gram) + 1] += max(penalty, _RESOLUTION * gram.trace())
    return cho_solve(
        cho_factor(matrix.T, True, overwrite_a=True, check_finite=False), right, check_finite=False
    )
