"""Predictions beside their references."""

from functools import cached_property

import numpy as np

from emotk.evaluation import metrics
from emotk.evaluation.answers import BLANK
from emotk.evaluation.predictions import utterance_keys
from emotk.evaluation.scores import OK, UNKNOWN
from emotk.speakers import SPEAKER, name_key
from emotk.spelling import check_case
from emotk.utterances import Utterances


class Outcomes:
    """A tidied table of predictions that all have a reference, with its labels as indices."""

    def __init__(self, table: Utterances) -> None:
        self.table = table
        status, answered = table.get("status"), table["predicted"] != ""
        failed = (status != "") & (status != OK)
        self.status = np.where(failed, status, np.where(answered, OK, BLANK))
        predicted = np.where(self.status == OK, table["predicted"], "")
        predicted[(self.status == UNKNOWN) & (table["reference"] == UNKNOWN)] = UNKNOWN
        self.labels = sorted({*table["reference"], *predicted} - {""})
        check_case(self.labels, table.source)
        self.reference = metrics.label_indices(table["reference"], self.labels)
        self.predicted = metrics.label_indices(predicted, self.labels)  # one past the last if undecided
        self.right = self.reference == self.predicted
        self.correct = np.bincount(self.reference, self.right, len(self.labels))
        self.totals = np.bincount(self.reference, minlength=len(self.labels))

    @property
    def uar(self) -> float:
        return float(metrics.uar(self.correct, self.totals))

    @cached_property
    def units(self) -> tuple[str, np.ndarray]:
        """What a bootstrap draws, and each row's index among those.

        It draws speakers if there are several, since one person's errors are not independent.
        """
        speakers = self.table.speakers()
        pairs = set(zip(self.table.get(SPEAKER), self.table["reference"], strict=True))
        are_classes = all(name_key(speaker) == name_key(label) for speaker, label in pairs)
        if all(speakers) and len(set(speakers)) > 1 and not are_classes:
            return "speaker", np.unique(speakers, return_inverse=True)[1]
        return "utterance", self.utterances

    @cached_property
    def utterances(self) -> np.ndarray:
        """Each row's index among the distinct utterances. A sweep of alpha has several rows for each."""
        ids = self.table.get("id")
        if not all(ids) or len(set(ids)) == len(ids):
            return np.arange(len(ids))
        seen: dict[object, int] = {}
        return np.array([seen.setdefault(key, len(seen)) for key in utterance_keys(self.table)])
