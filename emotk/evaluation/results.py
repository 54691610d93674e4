"""What an evaluation finds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from emotk.errors import UsageError, count, some
from emotk.evaluation import bootstrap, metrics
from emotk.evaluation.classes import were_offered
from emotk.evaluation.comparison import Comparison
from emotk.evaluation.detection import Detection, measure
from emotk.evaluation.doubts import Doubt
from emotk.evaluation.groups import GroupTest, Share, breakdown, compare_groups
from emotk.evaluation.origin import Origin
from emotk.evaluation.outcomes import Outcomes
from emotk.evaluation.predictions import tidied
from emotk.evaluation.scores import OK, UNKNOWN, Scores
from emotk.evaluation.thresholds import Alert
from emotk.evaluation.vote_results import VoteResults
from emotk.utterances import Utterances, data_frame

if TYPE_CHECKING:
    import pandas

MAX_MATRIX = 5000  # classes, beyond which `as_dict` and JSON leave out the square confusion matrix
_MOST_BINS = 10  # of confidence


@dataclass(frozen=True)
class Bin:
    """The results on the utterances whose confidence lies in a range."""

    low: float
    high: float
    share: Share


@dataclass(frozen=True)
class Results:
    """What `evaluate` finds. Rates are fractions. An utterance without a decision counts as an error."""

    count: int
    uar: float
    accuracy: float
    macro_f1: float
    uar_interval: tuple[float, float]  # 95%, by bootstrap
    accuracy_interval: tuple[float, float]
    resampled: str  # what the bootstrap drew: "speaker" or "utterance"
    resampled_count: int
    labels: list[str]
    recall: dict[str, float]  # this and the next two are of the labels that some reference has
    precision: dict[str, float | None]  # None for a label that is never predicted
    f1: dict[str, float]
    taken_for: dict[str, dict[str, int]]  # for each reference label, how often each label was predicted
    undecided: list[int]  # for each reference label
    statuses: dict[str, int]  # why there was no decision
    unlabelled: int  # rows that have no reference, and are not counted
    breakdowns: dict[str, dict[str, Share]]
    group_tests: dict[str, GroupTest]  # for each breakdown, whether its groups differ
    confidence: list[Bin]  # empty if the predictions have none
    ece: float | None  # the expected calibration error of those confidences, if they lie from 0 to 1
    detection: Detection | None  # if the predictions have a match, and some are of strangers
    alerts: dict[str, Alert] = field(default_factory=dict)  # by class; empty without probabilities
    doubts: list[Doubt] | None = None  # the labels most in doubt; None without probabilities
    origin: Origin = field(default_factory=Origin, compare=False)
    against: Comparison | None = None
    votes: VoteResults | None = None  # if the predictions have several raters' votes
    caveats: tuple[str, ...] = ()  # what a reader of the figures must know, in sentences

    def __repr__(self) -> str:
        size = f"{count(self.count, 'utterance')} of {count(len(self.recall), 'class')}"
        remark = f"; {count(len(self.caveats), 'caveat')}" if self.caveats else ""
        return f"<Results: UAR {self.uar:.1%}, accuracy {self.accuracy:.1%}; {size}{remark}>"

    @property
    def confusion(self) -> list[list[int]]:
        """The counts of reference by predicted label, both in the order of `labels`."""
        return list(self.confusion_rows())

    def confusion_rows(self) -> Iterator[list[int]]:
        """The rows of `confusion`, one at a time."""
        places = {label: place for place, label in enumerate(self.labels)}
        for label in self.labels:
            row = [0] * len(self.labels)
            for predicted, times in self.taken_for.get(label, {}).items():
                row[places[predicted]] = times
            yield row

    @property
    def totals(self) -> dict[str, int]:
        """The number of utterances of each reference label."""
        undecided = dict(zip(self.labels, self.undecided, strict=True))
        return {label: sum(row.values()) + undecided[label] for label, row in self.taken_for.items()}

    def as_dict(self) -> dict[str, Any]:
        """The fields as plain values, and `confusion`, which is None beyond 5,000 classes."""
        return asdict(self) | {"confusion": self.confusion if len(self.labels) <= MAX_MATRIX else None}

    def to_pandas(self, by: str | None = None) -> "pandas.DataFrame":
        """The results of each class, or one breakdown, as a data frame. It needs pandas.

        Parameters
        ----------
        by : str, optional
            One of the columns that `evaluate` was given as `by`.

        Returns
        -------
        pandas.DataFrame
            A row for each reference class, with `count`, `recall`, `precision` and `f1`. With `by`, a row
            for each of its values, with `count`, `uar`, `accuracy` and the interval's `uar_low` and `uar_high`.
        """
        if by is not None:
            if by not in self.breakdowns:
                known = some(self.breakdowns) or "none"
                raise UsageError(f"There is no breakdown by {by}; there is {known}. Pass it to evaluate.")
            shares = self.breakdowns[by]
            fields = {
                n: [getattr(share, n) for share in shares.values()] for n in ("count", "uar", "accuracy")
            }
            lows, highs = np.array([share.uar_interval or (np.nan, np.nan) for share in shares.values()]).T
            return data_frame({by: list(shares), **fields, "uar_low": lows, "uar_high": highs}).set_index(by)
        columns = {
            "reference": list(self.totals),
            "count": list(self.totals.values()),
            "recall": list(self.recall.values()),
            "precision": np.array(list(self.precision.values()), float),
            "f1": list(self.f1.values()),
        }
        return data_frame(columns).set_index("reference")


def results_of(outcomes: Outcomes, by: Sequence[str], unlabelled: int, seed: int) -> Results:
    labels, table = outcomes.labels, outcomes.table
    undecided = outcomes.predicted == len(labels)
    claimed = np.bincount(outcomes.predicted[~undecided], minlength=len(labels))
    counts = {  # of each reference label: right answers, references and predictions
        labels[index]: (int(outcomes.correct[index]), int(outcomes.totals[index]), int(claimed[index]))
        for index in np.flatnonzero(outcomes.totals)
    }
    compared = {column: compare_groups(outcomes, table.merged(column)) for column in by}
    unit, units = outcomes.units
    uars, accuracies = bootstrap.resample(outcomes.reference, [outcomes.right], units, seed)
    confidence = table.numbers("confidence")
    known = np.isfinite(confidence) & (outcomes.status == OK)
    probabilities = known.any() and confidence[known].min() >= 0 and confidence[known].max() <= 1
    return Results(
        count=len(table),
        uar=outcomes.uar,
        accuracy=float(outcomes.right.mean()),
        macro_f1=metrics.macro_f1(outcomes.correct, outcomes.totals, claimed),
        uar_interval=bootstrap.interval(uars[0]),
        accuracy_interval=bootstrap.interval(accuracies[0]),
        resampled=unit,
        resampled_count=int(units.max()) + 1,
        labels=labels,
        recall={label: right / total for label, (right, total, _) in counts.items()},
        precision={label: right / given if given else None for label, (right, _, given) in counts.items()},
        f1={label: 2 * right / (total + given) for label, (right, total, given) in counts.items()},
        taken_for=_taken_for(outcomes),
        undecided=np.bincount(outcomes.reference[undecided], minlength=len(labels)).tolist(),
        statuses=dict(Counter(outcomes.status[undecided].tolist())),
        unlabelled=unlabelled,
        breakdowns={column: shares for column, (shares, _) in compared.items()},
        group_tests={column: test for column, (_, test) in compared.items()},
        confidence=_by_confidence(outcomes, confidence, known),
        ece=metrics.calibration_error(confidence[known], outcomes.right[known]) if probabilities else None,
        detection=_detection(outcomes),
    )


def uar_of(scores: Scores) -> float:
    """Over the rows that have a reference."""
    table = Utterances(
        {"reference": scores.reference, "predicted": scores.predicted}, scores.utterances.source
    )
    table = tidied(table, scores.labels)
    counted = (table["reference"] != "") & were_offered(scores.utterances, table["reference"])
    return Outcomes(table.take(counted)).uar


def _taken_for(outcomes: Outcomes) -> dict[str, dict[str, int]]:
    labels = outcomes.labels
    counts = Counter(zip(outcomes.reference.tolist(), outcomes.predicted.tolist(), strict=True))
    rows: dict[str, dict[str, int]] = {}
    for (reference, predicted), times in sorted(counts.items()):
        row = rows.setdefault(labels[reference], {})
        if predicted < len(labels):
            row[labels[predicted]] = times
    return rows


def _by_confidence(outcomes: Outcomes, confidence: np.ndarray, known: np.ndarray) -> list[Bin]:
    """Equal ranges of confidence, without those that are empty. The last includes its upper edge."""
    if not known.any():
        return []
    edges = metrics.round_edges(confidence[known].min(), confidence[known].max(), _MOST_BINS)
    bins = np.where(known, np.searchsorted(edges[1:-1], confidence, "right"), -1)
    return [Bin(edges[n], edges[n + 1], share) for n, share in breakdown(outcomes, bins).items() if n >= 0]


def _detection(outcomes: Outcomes) -> Detection | None:
    matches = outcomes.table.numbers("match")
    heard = np.isfinite(matches)
    stranger = outcomes.table["reference"][heard] == UNKNOWN
    if stranger.all() or not stranger.any():
        return None
    return measure(matches[heard], stranger, outcomes.status[heard] == OK)
