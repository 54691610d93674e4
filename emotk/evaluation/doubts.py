"""The reference labels that are most likely to be wrong: those that the model finds least probable."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from emotk.errors import UsageError
from emotk.evaluation.outcomes import Outcomes
from emotk.evaluation.scores import OK
from emotk.utterances import numbers_in

ROW = "place_in_table"  # the column that stands in for ids where predictions have none
SHOWN = 20  # in a page, unless the user gives a number
_USUAL_SHARE = 0.05  # of the utterances


@dataclass(frozen=True)
class Doubt:
    id: str  # or "row 7", for predictions without ids
    reference: str
    reference_probability: float
    predicted: str
    predicted_probability: float | None


def how_many(request: int | str | None, utterances: int) -> int:
    """From a number, or a share such as "5%". By default it is 5%, or 20 if that is more."""
    if request is None:
        return max(SHOWN, math.ceil(_USUAL_SHARE * utterances))
    if str(request).isdecimal():
        return int(request)
    if share := re.fullmatch(r"(\d+\.?\d*) ?%", str(request)):
        return math.ceil(round(float(share[1]) * utterances / 100, 6))
    raise UsageError(
        f"Give the labels in doubt as a number, such as 20, or a share, such as 5%; not {request!r}."
    )


def doubts_of(outcomes: Outcomes, classes: Collection[str], number: int) -> list[Doubt] | None:
    """Of the utterances on which the model disagrees, the most doubtful first. None without probabilities."""
    if not classes:
        return None
    wrong = np.flatnonzero((outcomes.status == OK) & ~outcomes.right)
    of_reference = _probabilities(outcomes, wrong, outcomes.reference, classes)
    if ((of_reference < 0) | (of_reference > 1)).any():
        return None
    rows, of_reference = wrong[~np.isnan(of_reference)], of_reference[~np.isnan(of_reference)]
    of_predicted = _probabilities(outcomes, rows, outcomes.predicted, classes)
    order = np.lexsort((-of_predicted, of_reference))[:number]
    table = outcomes.table.take(rows[order])
    ids = np.where(table.get("id") != "", table.get("id"), table.get(ROW))
    return [
        Doubt(
            id=ids[rank],
            reference=table["reference"][rank],
            reference_probability=float(of_reference[place]),
            predicted=table["predicted"][rank],
            predicted_probability=None if np.isnan(of_predicted[place]) else float(of_predicted[place]),
        )
        for rank, place in enumerate(order)
    ]


def _probabilities(
    outcomes: Outcomes, rows: np.ndarray, labels: np.ndarray, classes: Collection[str]
) -> np.ndarray:
    """For each of the rows, the probability of its entry in `labels`; NaN if the model has no such class."""
    found = np.full(len(rows), np.nan)
    for index in np.unique(labels[rows]):
        if (label := outcomes.labels[index]) in classes:
            chosen = labels[rows] == index
            found[chosen] = numbers_in(outcomes.table[f"p_{label}"][rows[chosen]])
    return found
