"""What an evaluation finds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from emotk.evaluation import metrics
from emotk.evaluation.comparison import Comparison
from emotk.evaluation.detection import Detection, measure
from emotk.evaluation.outcomes import Outcomes
from emotk.evaluation.scores import OK, UNKNOWN, Scores
from emotk.utterances import Utterances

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
    """Rates are fractions. An utterance without a decision counts as an error."""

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
    confusion: list[list[int]]  # reference by predicted
    undecided: list[int]  # for each reference label
    statuses: dict[str, int]  # why there was no decision
    unlabelled: int  # rows that have no reference, and are not counted
    breakdowns: dict[str, dict[str, Share]]
    confidence: list[Bin]  # empty if the predictions have none
    ece: float | None  # the expected calibration error of those confidences
    detection: Detection | None  # if the predictions have a match, and some are of strangers
    against: Comparison | None = None

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def summarise(outcomes: Outcomes, by: Sequence[str], unlabelled: int, seed: int) -> Results:
    labels = outcomes.labels
    confusion = metrics.confusion_matrix(outcomes.reference, outcomes.predicted, len(labels))
    totals = confusion.sum(axis=1)
    overall = _share(confusion.diagonal(), totals)
    unit, cells = outcomes.units()
    drawn, tallies = outcomes.tallies(cells)
    correct, seen = metrics.resample(tallies, seed).swapaxes(0, 1)
    recalls = metrics.ratio(confusion.diagonal(), totals).tolist()
    confidence = outcomes.table.numbers("confidence")
    known = np.isfinite(confidence) & (outcomes.status == OK)
    return Results(
        **asdict(overall),
        macro_f1=metrics.macro_f1(confusion),
        uar_interval=metrics.interval(metrics.uar(correct, seen)),
        accuracy_interval=metrics.interval(correct.sum(axis=1) / seen.sum(axis=1)),
        resampled=unit,
        resampled_count=len(drawn),
        labels=labels,
        recall={label: recall for label, recall, total in zip(labels, recalls, totals, strict=True) if total},
        confusion=confusion[:, :-1].tolist(),
        undecided=confusion[:, -1].tolist(),
        statuses=dict(Counter(outcomes.status[outcomes.predicted == len(labels)])),
        unlabelled=unlabelled,
        breakdowns={column: breakdown(outcomes, outcomes.table[column]) for column in by},
        confidence=_by_confidence(outcomes, confidence, known),
        ece=metrics.calibration_error(confidence[known], outcomes.right[known]) if known.any() else None,
        detection=_detection(outcomes),
    )


def uar_of(scores: Scores) -> float:
    """Over the rows that have a reference."""
    known = scores.take(scores.reference != "")
    table = Utterances({"reference": known.reference, "predicted": known.predicted}, scores.utterances.source)
    return breakdown(Outcomes(table), np.zeros(len(table)))[0].uar


def breakdown(outcomes: Outcomes, cells: np.ndarray) -> dict[Any, Share]:
    return {name: _share(*counts) for name, counts in zip(*outcomes.tallies(cells), strict=True)}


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


def _share(correct: np.ndarray, totals: np.ndarray) -> Share:
    return Share(int(totals.sum()), float(metrics.uar(correct, totals)), float(correct.sum() / totals.sum()))
