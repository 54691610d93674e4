"""Each class as an alert that sounds when its probability reaches a threshold."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from emotk.evaluation.classes import were_offered
from emotk.evaluation.outcomes import Outcomes
from emotk.evaluation.scores import OK

THRESHOLDS = tuple(hundredths / 100 for hundredths in range(1, 100))
_MOST_CLASSES = 50  # more are names or codes, for which nobody sets an alert


@dataclass(frozen=True)
class Alert:
    """The lists have a value for each of the `thresholds`. An utterance without a decision never sounds it."""

    share: float  # of the utterances that are of this class, which is the precision of guessing
    average_precision: (
        float  # the mean of the precision at each utterance of the class, ranked by probability
    )
    thresholds: list[float]
    alerts: list[int]
    precision: list[float | None]  # None where there is no alert
    recall: list[float]


def alerts_of(outcomes: Outcomes, classes: Collection[str]) -> dict[str, Alert]:
    """For those of the model's classes that some reference has, if their columns hold probabilities."""
    if len(classes) > _MOST_CLASSES:
        return {}
    table, alerts = outcomes.table, {}
    for index, label in enumerate(outcomes.labels):
        if label not in classes or not outcomes.totals[index]:
            continue
        probabilities = np.where(outcomes.status == OK, table.numbers(f"p_{label}"), np.nan)
        if ((probabilities < 0) | (probabilities > 1)).any() or np.isnan(probabilities).all():
            return {}
        offered = were_offered(table, [label] * len(table))
        alerts[label] = _alert(probabilities[offered], outcomes.reference[offered] == index)
    return alerts


def _alert(probabilities: np.ndarray, is_class: np.ndarray) -> Alert:
    """The probability of a row without a decision is NaN."""
    decided = ~np.isnan(probabilities)
    everyone, members = np.sort(probabilities[decided]), np.sort(probabilities[decided & is_class])

    def reaching(ordered: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        return len(ordered) - np.searchsorted(ordered, thresholds)

    alerts, hits = reaching(everyone, np.array(THRESHOLDS)), reaching(members, np.array(THRESHOLDS))
    return Alert(
        share=float(is_class.mean()),
        average_precision=float(
            np.sum(reaching(members, members) / reaching(everyone, members)) / is_class.sum()
        ),
        thresholds=list(THRESHOLDS),
        alerts=alerts.tolist(),
        precision=[
            hit / alert if alert else None for hit, alert in zip(hits.tolist(), alerts.tolist(), strict=True)
        ],
        recall=(hits / is_class.sum()).tolist(),
    )
