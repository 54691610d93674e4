"""What an evaluation finds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from emotk.scores import metrics
from emotk.scores.table import OK, UNKNOWN, Scores
from emotk.utterances import Utterances, check_case


@dataclass(frozen=True)
class Share:
    """The results on some of the utterances."""

    count: int
    uar: float
    accuracy: float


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

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


class Outcomes:
    """A table of predictions that all have a reference, with its labels as indices."""

    def __init__(self, table: Utterances) -> None:
        self.table = table
        status = table.get("status")
        self.status = np.where(status != "", status, np.where(table["predicted"] != "", OK, "blank"))
        predicted = np.where(self.status == OK, table["predicted"], "")
        predicted[(self.status == UNKNOWN) & (table["reference"] == UNKNOWN)] = UNKNOWN
        self.labels = sorted({*table["reference"], *predicted} - {""})
        check_case(self.labels, table.source)
        self.reference = metrics.label_indices(table["reference"], self.labels)
        self.predicted = metrics.label_indices(predicted, self.labels)
        self.right = self.reference == self.predicted

    def tallies(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct cells, and the (groups, 2, L) correct and total counts of their rows."""
        names, groups = np.unique(cells, return_inverse=True)
        return names, metrics.tallies(self.reference, self.right, len(self.labels), groups)

    def units(self) -> tuple[str, np.ndarray]:
        """What a bootstrap draws: speakers if there are several, as one person's errors are not independent."""
        speakers = self.table.get("speaker")
        if all(speakers) and len(set(speakers)) > 1 and (speakers != self.table["reference"]).any():
            return "speaker", speakers
        return "utterance", np.arange(len(speakers))


def summarise(outcomes: Outcomes, by: Sequence[str], unlabelled: int, seed: int) -> Results:
    labels = outcomes.labels
    confusion = metrics.confusion_matrix(outcomes.reference, outcomes.predicted, len(labels))
    totals = confusion.sum(axis=1)
    overall = _share(confusion.diagonal(), totals)
    unit, cells = outcomes.units()
    drawn, tallies = outcomes.tallies(cells)
    correct, seen = metrics.resample(tallies, seed).swapaxes(0, 1)
    recalls = metrics.ratio(confusion.diagonal(), totals).tolist()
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
    )


def uar_of(scores: Scores) -> float:
    """Over the rows that have a reference."""
    known = scores.take(scores.reference != "")
    table = Utterances({"reference": known.reference, "predicted": known.predicted}, scores.utterances.source)
    return breakdown(Outcomes(table), np.zeros(len(table)))[0].uar


def breakdown(outcomes: Outcomes, cells: np.ndarray) -> dict[Any, Share]:
    return {name: _share(*counts) for name, counts in zip(*outcomes.tallies(cells), strict=True)}


def _share(correct: np.ndarray, totals: np.ndarray) -> Share:
    return Share(int(totals.sum()), float(metrics.uar(correct, totals)), float(correct.sum() / totals.sum()))
