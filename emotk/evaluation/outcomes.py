"""Predictions beside their references."""

import numpy as np

from emotk.evaluation import metrics
from emotk.evaluation.scores import OK, UNKNOWN
from emotk.spelling import check_case
from emotk.utterances import Utterances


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


def of_label(table: Utterances, label: str) -> Utterances:
    """Predictions of another of the table's labels, from its columns `label` and `predicted_<label>`."""
    predicted = table[f"predicted_{label}"]
    status = np.where(predicted != "", OK, np.where(table.get("status") == OK, "", table.get("status")))
    confidence, nothing = table.get(f"confidence_{label}"), table.get("")
    return table.assign(
        predicted=predicted, reference=table[label], status=status, confidence=confidence, match=nothing
    )
