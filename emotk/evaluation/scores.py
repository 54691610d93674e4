"""The score table: utterances by labels, for each branch of a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from emotk.errors import DataError, some
from emotk.utterances import Utterances

OK, NO_SPEECH, TOO_SHORT, UNREADABLE, UNKNOWN = "ok", "no-speech", "too-short", "unreadable", "unknown"


@dataclass(frozen=True, eq=False)
class Scores:
    utterances: Utterances
    by: tuple[str, ...]  # the label columns that hold the reference, where it is known
    labels: tuple[str, ...]
    status: np.ndarray  # (N,) unless it is "ok", the row's numbers are NaN
    activations: np.ndarray  # (N, branches, L) log-likelihood per frame
    frames: np.ndarray  # (N, branches)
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
        activations = np.log(np.maximum(probabilities, 1e-300))[:, None]
        frames = np.ones((len(status), 1), np.int64)
        return cls(
            utterances,
            by,
            labels,
            status.astype(object),
            activations,
            frames,
            np.ones(1),
            np.zeros(1),
            probabilities,
        )

    @classmethod
    def of_predictions(cls, table: Utterances) -> "Scores":
        """From what `predictions` gives."""
        names = [name for name in table.columns if name.startswith("p_")]
        if not names:
            raise DataError(f"{table.source} has no columns of probabilities, such as p_anger.")
        status = np.where(table.get("status") == "", OK, table.get("status"))
        probabilities = np.where(status == OK, [table.numbers(name) for name in names], np.nan).T
        if (
            bad := (status == OK) & ~((probabilities >= 0).all(axis=1) & (probabilities.sum(axis=1) > 0))
        ).any():
            raise DataError(f"{table.source} lacks the probabilities of {some(table.ids[bad], 5)}.")
        own = {"status", "predicted", "confidence", *names}
        utterances = Utterances(
            {name: cells for name, cells in table.columns.items() if name not in own}, table.source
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
    def predicted(self) -> np.ndarray:
        """The most probable label; blank where there is no decision."""
        return np.where(self.ok, np.array(self.labels, object)[self.probabilities.argmax(axis=1)], "")

    @property
    def reference(self) -> np.ndarray:
        """The true label; blank where it is not known."""
        known = all(name in self.utterances for name in self.by)
        return self.utterances.keys(self.by) if known else np.full(len(self), "", object)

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
        return Utterances(columns, self.utterances.source)


_BY_ROW = "status", "activations", "frames", "probabilities"
