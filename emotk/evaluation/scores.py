"""The score table: utterances by labels, for each branch of a model."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from emotk.errors import DataError, some
from emotk.evaluation.answers import NO_SPEECH as NO_SPEECH
from emotk.evaluation.answers import OK as OK
from emotk.evaluation.answers import TOO_SHORT as TOO_SHORT
from emotk.evaluation.answers import UNKNOWN as UNKNOWN
from emotk.evaluation.answers import UNREADABLE as UNREADABLE
from emotk.evaluation.answers import Answers, group_sums
from emotk.utterances import Utterances

_LEAST_PROBABILITY = 1e-30  # one row cannot veto a label for all the rows that it is merged with


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Answers):
    """A recogniser's probabilities of its labels, for each utterance or for each span of a timeline."""

    row_arrays: ClassVar[tuple[str, ...]] = "status", "activations", "frames", "probabilities"

    labels: tuple[str, ...]
    activations: np.ndarray  # (N, branches, L) each label's evidence, such as a log-likelihood per frame
    frames: np.ndarray  # (N, branches) how many observations each activation is the mean of
    weights: np.ndarray  # (branches,)
    ceilings: np.ndarray  # (branches,) what no activation exceeds, or zero if that is more
    probabilities: np.ndarray  # (N, L)
    valid_uar: float = math.nan  # on `valid`, or else from the model's training
    valid: "Scores | None" = None  # the same system's scores on validation data

    @classmethod
    def of_probabilities(
        cls,
        utterances: Utterances,
        by: tuple[str, ...],
        labels: tuple[str, ...],
        status: np.ndarray,
        probabilities: np.ndarray,
    ) -> "Scores":
        """For a system that has no activations but the logarithms of its probabilities."""
        return cls(
            utterances,
            by,
            status.astype(object),
            labels,
            activations=np.log(np.maximum(probabilities, 1e-300))[:, None],
            frames=np.ones((len(status), 1), np.int64),
            weights=np.ones(1),
            ceilings=np.zeros(1),
            probabilities=probabilities,
        )

    @classmethod
    def of_predictions(cls, table: Utterances) -> "Scores":
        """From what `predictions` gives."""
        names = [name for name in table.columns if name.startswith("p_")]
        if not names:
            raise DataError(f"{table.source} has no columns of probabilities, such as p_anger.")
        status = np.where(table.get("status") == "", OK, table.get("status"))
        probabilities = np.where(status == OK, [table.numbers(name) for name in names], np.nan).T
        valid = (probabilities >= 0).all(axis=1) & (probabilities.sum(axis=1) > 0)
        if (bad := (status == OK) & ~valid).any():
            raise DataError(f"{table.source} lacks the probabilities of {some(table.ids[bad], 5)}.")
        decisions = {"status", "predicted", "confidence", *names}
        utterances = Utterances(
            {name: cells for name, cells in table.columns.items() if name not in decisions}, table.source
        )
        return cls.of_probabilities(
            utterances, ("reference",), tuple(name[2:] for name in names), status, probabilities
        )

    def __repr__(self) -> str:
        return f"<Scores of {self._summary()}: {some(self.labels, 8)}>"

    @property
    def sizes(self) -> np.ndarray:
        return self.frames.max(axis=1)

    @property
    def captions(self) -> np.ndarray:
        return self.predicted

    @property
    def fused(self) -> np.ndarray:
        """(N, L) the weighted sum of the branches' activations."""
        used = self.weights != 0
        return (self.activations[:, used] * self.weights[used, None]).sum(axis=1)

    @property
    def log_probabilities(self) -> np.ndarray:
        return np.log(np.maximum(self.probabilities, _LEAST_PROBABILITY))

    @property
    def predicted(self) -> np.ndarray:
        """The most probable label; blank where there is no decision."""
        return np.where(self.ok, np.array(self.labels, object)[self.probabilities.argmax(axis=1)], "")

    @property
    def reference(self) -> np.ndarray:
        """The true label; blank where it is not known."""
        known = all(name in self.utterances for name in self.by)
        return self.utterances.keys(self.by) if known else np.full(len(self), "", object)

    def rescaled(self, scale: float) -> "Scores":
        """With the softmax of scale x activation as the probabilities."""
        return replace(self, probabilities=softmax(scale * self.fused))

    def with_priors(self, priors: np.ndarray) -> "Scores":
        """With each label's probability in proportion to its prior weight."""
        odds = self.probabilities * priors
        return replace(self, probabilities=odds / odds.sum(axis=1, keepdims=True))

    def with_labels(self, labels: tuple[str, ...]) -> "Scores":
        """With these labels, in this order. One that the table lacks is impossible."""
        columns = [self.labels.index(label) if label in self.labels else -1 for label in labels]
        activations, probabilities = self.activations[..., columns], self.probabilities[:, columns]
        lacking = self.ok[:, None] & np.less(columns, 0)
        return replace(
            self,
            labels=labels,
            activations=np.where(lacking[:, None], -np.inf, activations),
            probabilities=np.where(lacking, 0, probabilities),
        )

    def merged(self, groups: np.ndarray, weights: np.ndarray) -> "Scores":
        """One row for each group of rows, such as the windows of a span. Groups are numbered from 0, with no gaps.

        The group takes the status with the most weight, a decision before none. Its probabilities are the weighted
        geometric mean of its decided rows'. Its text columns are those of the row that agrees best with them.
        """
        shares = self._shares_in_groups(groups, weights)
        evidence = np.nan_to_num(self.log_probabilities)
        probabilities = softmax(group_sums(groups, shares[:, None] * evidence))
        counted = np.where(shares[:, None, None] > 0, self.activations, 0)
        activations = group_sums(groups, shares[:, None, None] * counted)

        agreement = evidence[np.arange(len(self)), probabilities.argmax(axis=1)[groups]]
        best = self._typical_rows(groups, shares, agreement)
        probabilities[~best.ok] = activations[~best.ok] = np.nan
        frames = group_sums(groups, self.frames).astype(np.int64)
        return replace(best, activations=activations, frames=frames, probabilities=probabilities)

    def numeric_columns(self) -> dict[str, np.ndarray]:
        each = {f"p_{label}": self.probabilities[:, n] for n, label in enumerate(self.labels)}
        return {"confidence": self.probabilities.max(axis=1), **each}

    def predictions(self) -> Utterances:
        """The table as text, as it is printed."""
        columns = {"id": self.utterances.ids, "status": self.status, "predicted": self.predicted}
        if self.spans:
            columns |= {name: self.utterances[name] for name in ("start", "end")}
        elif any(self.reference):
            columns["reference"] = self.reference
        for name, values in self.numeric_columns().items():
            cells = np.array([f"{value:.6f}" for value in values.tolist()], object)
            columns[name] = np.where(self.ok, cells, "")
        for name, cells in self.utterances.labels.items():
            if (name,) != self.by or name != "reference":
                taken = name in columns or name == "reference" or name.startswith("p_")
                columns[f"input_{name}" if taken else name] = cells
        return self._as_text(columns)
