"""What an evaluation of numeric predictions finds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from emotk.errors import DataError, UsageError, count, some
from emotk.evaluation.agreement import PairSums, interval_alpha
from emotk.evaluation.answers import BLANK
from emotk.evaluation.bootstrap import paired_units
from emotk.evaluation.metrics import ratio
from emotk.evaluation.origin import Origin
from emotk.evaluation.panel import listed_ratings
from emotk.evaluation.ratings import Ratings
from emotk.evaluation.resampling import Difference, Interval, defined, drawn_sums, interval_of, units_of
from emotk.utterances import data_frame

if TYPE_CHECKING:
    import pandas

_MOST_RESAMPLED_GROUPS = 100  # a longer breakdown has no intervals


@dataclass(frozen=True)
class Fit:
    """How some predictions of one target agree with their references. A figure that is not defined is None."""

    count: int
    ccc: float | None  # Lin's concordance correlation coefficient
    pearson: float | None
    rmse: float
    coverage: float | None  # the share of references within their predictions' intervals, if there are those
    width: float | None  # the mean width of the predictions' intervals
    ccc_interval: Interval | None  # 95%, by bootstrap
    pearson_interval: Interval | None
    rmse_interval: Interval | None
    coverage_interval: Interval | None


@dataclass(frozen=True)
class RaterFit:
    """How the raters agree whose mean is the reference."""

    count: int  # utterances with two ratings or more
    alpha: float | None  # Krippendorff's, for an interval scale
    rater_ccc: float | None  # of each rating against the mean of the utterance's other ratings
    model_ccc: float | None  # of the prediction against those same means


@dataclass(frozen=True)
class TargetResults(Fit):
    unrated: int  # rows that have no reference
    statuses: dict[str, int]  # why rows with a reference have no prediction; they too are not counted
    breakdowns: dict[str, dict[str, Fit]]
    raters: RaterFit | None
    against: Difference | None  # in CCC, on the rows that both systems answered


class Points(NamedTuple):
    """The counted rows of one target. Each array is (N,)."""

    predicted: np.ndarray
    reference: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def take(self, rows: np.ndarray) -> "Points":
        return Points(*(array[rows] for array in self))

    @property
    def bounded(self) -> np.ndarray:
        return ~np.isnan(self.low + self.high)

    @property
    def covered(self) -> np.ndarray:
        return (self.low <= self.reference) & (self.reference <= self.high)


@dataclass(frozen=True)
class RatingResults:
    """What `evaluate` finds of numbers: ``results.targets["valence"].ccc`` and so on."""

    targets: dict[str, TargetResults]
    resampled: str  # what the bootstrap drew: "speaker" or "utterance"
    resampled_count: int
    points: dict[str, Points] = field(compare=False)  # for plots
    origin: Origin = field(default_factory=Origin, compare=False)
    caveats: tuple[str, ...] = ()  # what a reader of the figures must know, in sentences

    def __repr__(self) -> str:
        figures = (
            f"{name} CCC {'undefined' if found.ccc is None else format(found.ccc, '.3f')}"
            for name, found in self.targets.items()
        )
        remark = f"; {count(len(self.caveats), 'caveat')}" if self.caveats else ""
        return f"<RatingResults: {some(figures, 8)}{remark}>"

    def as_dict(self) -> dict[str, Any]:
        """The fields as plain values, without `points`."""
        values = asdict(replace(self, points={}))
        del values["points"]
        return values

    def to_pandas(self, by: str | None = None) -> "pandas.DataFrame":
        """The figures as a data frame. It needs pandas.

        Parameters
        ----------
        by : str, optional
            One of the columns that `evaluate` was given as `by`.

        Returns
        -------
        pandas.DataFrame
            A row for each target, or for each target and value of `by`, with `count`, `ccc`, `pearson`, `rmse`,
            `coverage` and `width`.
        """
        fits: dict[tuple[str, ...], Fit] = {(name,): found for name, found in self.targets.items()}
        if by is not None:
            if by not in (known := next(iter(self.targets.values())).breakdowns):
                raise UsageError(
                    f"There is no breakdown by {by}; there is {some(known) or 'none'}. Pass it to evaluate."
                )
            fits = {
                (name, group): fit
                for name, found in self.targets.items()
                for group, fit in found.breakdowns[by].items()
            }
        index = ["target"] if by is None else ["target", by]
        columns: dict[str, Any] = dict(zip(index, zip(*fits, strict=True), strict=True))
        columns["count"] = [fit.count for fit in fits.values()]
        for figure in "ccc", "pearson", "rmse", "coverage", "width":
            columns[figure] = np.array([getattr(fit, figure) for fit in fits.values()], float)
        return data_frame(columns).set_index(index)


def rating_results_of(ratings: Ratings, other: Ratings | None, by: Sequence[str], seed: int) -> RatingResults:
    """`other` is another system's, with the same rows and targets in the same order."""
    table, references = ratings.utterances, ratings.reference
    unit, units = units_of(table)
    groups = {column: table.merged(column) for column in by}
    targets, points = {}, {}
    for number, name in enumerate(ratings.targets):
        every = Points(
            *(array[:, number] for array in (ratings.predicted, references, ratings.low, ratings.high))
        )
        rated, answered = ~np.isnan(every.reference), ~np.isnan(every.predicted)
        if not (rows := rated & answered).any():
            raise DataError(f"{table.source} has no row with both a prediction and a reference of {name}.")
        points[name] = counted = every.take(rows)
        causes = np.where(ratings.ok, BLANK, ratings.status)[rated & ~answered]
        targets[name] = TargetResults(
            **vars(_fit(counted, units[rows], seed)),
            unrated=int(np.sum(~rated)),
            statuses=dict(Counter(causes.tolist())),
            breakdowns={
                column: _breakdown(counted, cells[rows], units[rows], seed)
                for column, cells in groups.items()
            },
            raters=_raters(counted.predicted, listed_ratings(table, name)[rows]),
            against=_against(counted, other.predicted[rows, number], units[rows], seed) if other else None,
        )
    return RatingResults(targets, unit, int(units.max()) + 1, points)


def _fit(points: Points, units: np.ndarray | None, seed: int) -> Fit:
    """Without several `units` to draw, there are no intervals."""
    terms = np.vstack([PairSums.terms(points.predicted, points.reference), points.covered, points.bounded])
    drawn = np.empty((len(terms), 0))
    if units is not None and np.ptp(units):
        drawn = drawn_sums(terms, units, seed)
    sums, drawn_pairs = PairSums(*terms[:-2].sum(axis=1)), PairSums(*drawn[:-2])
    bounded = points.take(points.bounded)
    return Fit(
        count=len(points.predicted),
        ccc=defined(sums.ccc),
        pearson=defined(sums.pearson),
        rmse=float(sums.rmse),
        coverage=float(bounded.covered.mean()) if points.bounded.any() else None,
        width=float(np.mean(bounded.high - bounded.low)) if points.bounded.any() else None,
        ccc_interval=interval_of(drawn_pairs.ccc),
        pearson_interval=interval_of(drawn_pairs.pearson),
        rmse_interval=interval_of(drawn_pairs.rmse),
        coverage_interval=interval_of(ratio(drawn[-2], drawn[-1])),
    )


def _breakdown(points: Points, cells: np.ndarray, units: np.ndarray, seed: int) -> dict[str, Fit]:
    names, groups = np.unique(cells, return_inverse=True)
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    resampled = len(names) <= _MOST_RESAMPLED_GROUPS
    return {
        name: _fit(points.take(rows), units[rows] if resampled else None, seed)
        for name, rows in zip(names.tolist(), members, strict=True)
    }


def _raters(predicted: np.ndarray, ratings: np.ndarray) -> RaterFit | None:
    """From (N, raters) ratings, with NaN where there is none."""
    given = ~np.isnan(ratings)
    sizes, totals = given.sum(axis=1), np.nansum(ratings, axis=1)
    rows, raters = np.nonzero(given & (sizes > 1)[:, None])
    if not len(rows):
        return None
    others = (totals[rows] - ratings[rows, raters]) / (sizes[rows] - 1)
    return RaterFit(
        count=int(np.sum(sizes > 1)),
        alpha=defined(interval_alpha(ratings)),
        rater_ccc=defined(PairSums.of(ratings[rows, raters], others).ccc),
        model_ccc=defined(PairSums.of(predicted[rows], others).ccc),
    )


def _against(points: Points, other: np.ndarray, units: np.ndarray, seed: int) -> Difference | None:
    both = ~np.isnan(other)
    terms = [
        PairSums.terms(predicted[both], points.reference[both]) for predicted in (points.predicted, other)
    ]
    ours, theirs = (float(PairSums(*each.sum(axis=1)).ccc) for each in terms)
    if np.isnan(ours - theirs):
        return None
    units = paired_units(units[both], np.arange(both.sum()))
    drawn, other_drawn = np.split(drawn_sums(np.vstack(terms), units, seed), 2)
    return Difference.of(ours, theirs, PairSums(*drawn).ccc - PairSums(*other_drawn).ccc)
