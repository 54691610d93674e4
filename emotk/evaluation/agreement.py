"""How well two sets of numbers agree, and how well raters do."""

from typing import NamedTuple

import numpy as np

from emotk.evaluation.metrics import ratio

_NEGLIGIBLE = 1e-12  # a variance that is this share of the mean square is rounding error


class PairSums(NamedTuple):
    """Sums over pairs of a prediction x and a reference y. They add, so a bootstrap can draw whole speakers."""

    n: np.ndarray
    x: np.ndarray
    y: np.ndarray
    xx: np.ndarray
    yy: np.ndarray
    xy: np.ndarray
    squared_error: np.ndarray

    @staticmethod
    def terms(predicted: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """(7, N) each pair's share of the sums. They are taken about the references' mean, for precision."""
        centre = reference.mean() if len(reference) else 0.0
        x, y = predicted - centre, reference - centre
        return np.array([np.ones(len(x)), x, y, x * x, y * y, x * y, (x - y) ** 2])

    @classmethod
    def of(cls, predicted: np.ndarray, reference: np.ndarray) -> "PairSums":
        return cls(*cls.terms(predicted, reference).sum(axis=1))

    @property
    def ccc(self) -> np.ndarray:
        """Lin's concordance correlation coefficient (1989), with variances that divide by n."""
        bias = ratio(self.x - self.y, self.n)
        return ratio(
            2 * self._covariance, self._variance(self.x, self.xx) + self._variance(self.y, self.yy) + bias**2
        )

    @property
    def pearson(self) -> np.ndarray:
        """NaN if either side is constant."""
        return ratio(
            self._covariance, np.sqrt(self._variance(self.x, self.xx) * self._variance(self.y, self.yy))
        )

    @property
    def rmse(self) -> np.ndarray:
        return np.sqrt(ratio(self.squared_error, self.n))

    @property
    def _covariance(self) -> np.ndarray:
        return ratio(self.xy, self.n) - ratio(self.x * self.y, self.n**2)

    def _variance(self, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
        mean_square = ratio(squares, self.n)
        variance = mean_square - ratio(total, self.n) ** 2
        return np.where(variance > _NEGLIGIBLE * mean_square, variance, 0)


def nominal_alpha(counts: np.ndarray) -> float:
    """Krippendorff's alpha of (N, L) votes for unordered classes. Utterances may have any number of raters."""
    counts = counts[counts.sum(axis=1) > 1]
    if not len(counts):
        return np.nan
    raters, totals = counts.sum(axis=1), counts.sum(axis=0)
    observed = np.sum((raters**2 - (counts**2).sum(axis=1)) / (raters - 1))
    expected = (totals.sum() ** 2 - (totals**2).sum()) / (totals.sum() - 1)
    return float(1 - ratio(observed, expected))


def interval_alpha(ratings: np.ndarray) -> float:
    """Krippendorff's alpha of (N, raters) numbers on a scale, with NaN where a rater gave none."""
    ratings = ratings[np.sum(~np.isnan(ratings), axis=1) > 1]
    if not len(ratings):
        return np.nan
    observed = np.average(np.nanvar(ratings, axis=1, ddof=1), weights=np.sum(~np.isnan(ratings), axis=1))
    return float(1 - ratio(observed, np.nanvar(ratings, ddof=1)))
