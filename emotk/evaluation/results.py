"""What an evaluation finds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from emotk.errors import UsageError, count, some
from emotk.evaluation import bootstrap, metrics
from emotk.evaluation.classes import were_offered
from emotk.evaluation.comparison import Comparison
from emotk.evaluation.detection import Detection, measure
from emotk.evaluation.outcomes import Outcomes
from emotk.evaluation.predictions import tidied
from emotk.evaluation.scores import OK, UNKNOWN, Scores
from emotk.utterances import Utterances, data_frame

if TYPE_CHECKING:
    import pandas

MAX_MATRIX = 5000  # classes, beyond which `as_dict` and JSON leave out the square confusion matrix
_BINS = 8


@dataclass(frozen=True)
class Share:
    """The results on some of the utterances."""

    count: int
    uar: float
    accuracy: float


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
    recall: dict[str, float]
    taken_for: dict[str, dict[str, int]]  # for each reference label, how often each label was predicted
    undecided: list[int]  # for each reference label
    statuses: dict[str, int]  # why there was no decision
    unlabelled: int  # rows that have no reference, and are not counted
    breakdowns: dict[str, dict[str, Share]]
    confidence: list[Bin]  # empty if the predictions have none
    ece: float | None  # the expected calibration error of those confidences, if they lie from 0 to 1
    detection: Detection | None  # if the predictions have a match, and some are of strangers
    against: Comparison | None = None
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
            for each of its values, with `count`, `uar` and `accuracy`.
        """
        if by is not None:
            if by not in self.breakdowns:
                known = some(self.breakdowns) or "none"
                raise UsageError(f"There is no breakdown by {by}; there is {known}. Pass it to evaluate.")
            shares = self.breakdowns[by]
            fields = {
                n: [getattr(share, n) for share in shares.values()] for n in ("count", "uar", "accuracy")
            }
            return data_frame({by: list(shares), **fields}).set_index(by)
        predictions: Counter[str] = Counter()
        for row in self.taken_for.values():
            predictions.update(row)
        totals = np.array(list(self.totals.values()))
        correct = np.array([row.get(label, 0) for label, row in self.taken_for.items()])
        claimed = np.array([predictions[label] for label in self.taken_for])
        columns = {
            "reference": list(self.taken_for),
            "count": totals,
            "recall": correct / totals,
            "precision": metrics.ratio(correct, claimed),
            "f1": 2 * correct / (totals + claimed),
        }
        return data_frame(columns).set_index("reference")


def results_of(outcomes: Outcomes, by: Sequence[str], unlabelled: int, seed: int) -> Results:
    labels, table = outcomes.labels, outcomes.table
    undecided = outcomes.predicted == len(labels)
    claimed = np.bincount(outcomes.predicted[~undecided], minlength=len(labels))
    recalls = metrics.ratio(outcomes.correct, outcomes.totals).tolist()
    unit, units = outcomes.units()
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
        recall={labels[index]: recalls[index] for index in np.flatnonzero(outcomes.totals)},
        taken_for=_taken_for(outcomes),
        undecided=np.bincount(outcomes.reference[undecided], minlength=len(labels)).tolist(),
        statuses=dict(Counter(outcomes.status[undecided].tolist())),
        unlabelled=unlabelled,
        breakdowns={column: breakdown(outcomes, table.merged(column)) for column in by},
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


def breakdown(outcomes: Outcomes, cells: np.ndarray) -> dict[Any, Share]:
    """The results for each distinct value among the cells, which has one for each row."""
    names, groups = np.unique(cells, return_inverse=True)
    # Only the pairs of group and class that occur are counted, since both may be many.
    pairs, pair_of = np.unique(groups * len(outcomes.labels) + outcomes.reference, return_inverse=True)
    recalls = np.bincount(pair_of, outcomes.right) / np.bincount(pair_of)
    owners = pairs // len(outcomes.labels)
    sizes = np.bincount(groups)
    uars = np.bincount(owners, recalls) / np.bincount(owners)
    accuracies = np.bincount(groups, outcomes.right) / sizes
    shares = map(Share, sizes.tolist(), uars.tolist(), accuracies.tolist())
    return dict(zip(names.tolist(), shares, strict=True))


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
    """Equal ranges of confidence, without those that are empty."""
    if not known.any():
        return []
    edges = np.linspace(confidence[known].min(), confidence[known].max(), _BINS + 1).tolist()
    bins = np.where(known, np.searchsorted(edges[1:-1], confidence, "right"), -1)
    return [Bin(edges[n], edges[n + 1], share) for n, share in breakdown(outcomes, bins).items() if n >= 0]


def _detection(outcomes: Outcomes) -> Detection | None:
    matches = outcomes.table.numbers("match")
    heard = np.isfinite(matches)
    stranger = outcomes.table["reference"][heard] == UNKNOWN
    if stranger.all() or not stranger.any():
        return None
    return measure(matches[heard], stranger, outcomes.status[heard] == OK)
