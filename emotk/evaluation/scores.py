"""The score table: utterances by labels, for each branch of a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from emotk.errors import DataError, count, some
from emotk.utterances import Utterances

if TYPE_CHECKING:
    import pandas

OK, NO_SPEECH, TOO_SHORT, UNREADABLE, UNKNOWN = "ok", "no-speech", "too-short", "unreadable", "unknown"


_BY_ROW = "status", "activations", "frames", "probabilities"  # the arrays that have a row for each utterance
_LEAST_PROBABILITY = 1e-30  # one row cannot veto a label for all the rows that it is merged with


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Scores:
    """A recogniser's answers, with a row for each utterance or for each span of a timeline."""

    utterances: Utterances
    by: tuple[str, ...]  # the label columns that hold the reference, where it is known
    labels: tuple[str, ...]
    status: np.ndarray  # (N,) unless it is "ok", the row's numbers are NaN
    activations: (
        np.ndarray
    )  # (N, branches, L) the evidence for each label, such as a log-likelihood per frame
    frames: np.ndarray  # (N, branches) how many observations each activation is the mean of
    weights: np.ndarray  # (branches,)
    ceilings: np.ndarray  # (branches,) what no activation exceeds, or zero if that is more
    probabilities: np.ndarray  # (N, L)
    valid_uar: float = math.nan  # on `valid`, or else from the model's training
    valid: "Scores | None" = None  # the same system's scores on validation data
    spans: bool = False  # whether the rows are a timeline's, and so have a start and an end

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
            labels,
            status.astype(object),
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

    @classmethod
    def concatenate(cls, tables: Sequence["Scores"]) -> "Scores":
        arrays: dict[str, Any] = {n: np.concatenate([getattr(table, n) for table in tables]) for n in _BY_ROW}
        return replace(tables[0], utterances=Utterances.concatenate([t.utterances for t in tables]), **arrays)

    def __len__(self) -> int:
        return len(self.utterances)

    def __repr__(self) -> str:
        rows = count(len(self), "span" if self.spans else "utterance")
        return f"<Scores of {rows}, {self.ok.sum():,} decided: {some(self.labels, 8)}>"

    def take(self, rows: np.ndarray) -> "Scores":
        arrays = {name: getattr(self, name)[rows] for name in _BY_ROW}
        return replace(self, utterances=self.utterances.take(rows), **arrays)

    @property
    def ok(self) -> np.ndarray:
        return self.status == OK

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
        size = groups.max() + 1

        def total(values: np.ndarray) -> np.ndarray:
            sums = np.zeros((size, *values.shape[1:]))
            np.add.at(sums, groups, values)
            return sums

        decided = total(weights * self.ok)
        strangers = total(weights * (self.status == UNKNOWN))
        counted = self.ok & (decided >= strangers)[groups]
        shares = np.where(counted, weights, 0) / np.maximum(decided, _LEAST_PROBABILITY)[groups]
        evidence = np.nan_to_num(self.log_probabilities)
        probabilities = softmax(total(shares[:, None] * evidence))
        activations = total(shares[:, None, None] * np.where(counted[:, None, None], self.activations, 0))

        agreement = evidence[np.arange(len(self)), probabilities.argmax(axis=1)[groups]]
        ranking = np.lexsort((agreement, self.status == UNKNOWN, counted, groups))
        best = self.take(ranking[np.cumsum(np.bincount(groups)) - 1])
        probabilities[~best.ok] = activations[~best.ok] = np.nan
        frames = total(self.frames).astype(np.int64)
        return replace(best, activations=activations, frames=frames, probabilities=probabilities)

    def to_pandas(self) -> "pandas.DataFrame":
        """The columns of `predictions`, with times and probabilities as numbers. It needs pandas."""
        table = self.predictions()
        numbers = {name: table.numbers(name) for name in ("start", "end") if self.spans}
        numbers["confidence"] = self.probabilities.max(axis=1)
        numbers |= {f"p_{label}": self.probabilities[:, n] for n, label in enumerate(self.labels)}
        return table.to_pandas().assign(**numbers)

    def predictions(self) -> Utterances:
        """The table as text, as it is printed."""
        columns = {"id": self.utterances.ids, "status": self.status, "predicted": self.predicted}
        if self.spans:
            columns |= {name: self.utterances[name] for name in ("start", "end")}
        elif any(self.reference):
            columns["reference"] = self.reference
        names = ["confidence", *(f"p_{label}" for label in self.labels)]
        numbers = np.vstack([self.probabilities.max(axis=1), self.probabilities.T])
        for name, values in zip(names, numbers.tolist(), strict=True):
            columns[name] = np.where(self.ok, np.array([f"{value:.6f}" for value in values], object), "")
        for name, cells in self.utterances.labels.items():
            if (name,) != self.by or name != "reference":
                taken = name in columns or name == "reference" or name.startswith("p_")
                columns[f"input_{name}" if taken else name] = cells
        if self.spans and "path" in self.utterances:  # which makes a timeline a manifest too
            columns |= {name: self.utterances.get(name) for name in ("path", "channel")}
        return Utterances(columns, self.utterances.source)
