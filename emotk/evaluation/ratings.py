"""The table of ratings: utterances by numeric targets, each number with its interval."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from emotk.errors import DataError, some
from emotk.evaluation.answers import BLANK, OK, Answers, group_sums
from emotk.evaluation.numbers import as_cells, read_numbers
from emotk.evaluation.predictions import statuses_of
from emotk.utterances import Utterances

COVERAGE = 0.9  # the share of true values that the intervals are meant to hold
PREDICTED, LOW, HIGH, REFERENCE = "predicted_", "low_", "high_", "reference_"  # each before a target's name
_SAME_REFERENCE = 0.005  # of the references' range: a spreadsheet may have rounded one copy


@dataclass(frozen=True, eq=False, repr=False)
class Ratings(Answers):
    """A model's numbers, such as arousal and valence, for each utterance or for each span of a timeline."""

    row_arrays: ClassVar[tuple[str, ...]] = "status", "predicted", "low", "high"

    predicted: np.ndarray  # (N, T) a column for each target
    low: np.ndarray  # (N, T) the ends of the 90% interval
    high: np.ndarray  # (N, T)

    @classmethod
    def of_predictions(cls, table: Utterances) -> "Ratings":
        """From what `predictions` gives. Only the columns predicted_<name> are needed."""
        if not (targets := targets_in(table.columns)):
            raise DataError(f"{table.source} has no columns of predicted numbers, such as predicted_valence.")

        def numbers(prefix: str) -> np.ndarray:
            return np.column_stack([_numbers_or_blanks(table, prefix + name) for name in targets])

        predicted, low, high = numbers(PREDICTED), numbers(LOW), numbers(HIGH)
        unanswered = np.where(np.isnan(predicted).all(axis=1), BLANK, OK)
        stated = np.array(statuses_of(table, unanswered == OK), object)
        status = np.where(np.isin(stated, ["", OK]), unanswered, stated)
        predicted[status != OK] = low[status != OK] = high[status != OK] = np.nan
        references = {name: table[REFERENCE + name] for name in targets if REFERENCE + name in table}
        answers = [prefix + name for name in targets for prefix in (PREDICTED, LOW, HIGH, REFERENCE)]
        utterances = table.without(["status", *answers]).assign(**references)
        spans = "start" in table and "end" in table and not references
        return cls(utterances, targets, status.astype(object), predicted, low, high, spans=spans)

    def __repr__(self) -> str:
        return f"<Ratings of {self._summary()}: {some(self.targets, 8)}>"

    @property
    def targets(self) -> tuple[str, ...]:
        return self.by

    @property
    def reference(self) -> np.ndarray:
        """(N, T) the true values; NaN where they are not known."""
        return np.column_stack([_numbers_or_blanks(self.utterances, name) for name in self.targets])

    @property
    def captions(self) -> np.ndarray:
        rows = (zip(self.targets, row, strict=True) for row in self.predicted.tolist())
        texts = [", ".join(f"{name} {_rounded(value)}" for name, value in row) for row in rows]
        return np.where(self.ok, np.array(texts, object), "")

    def with_targets(self, targets: tuple[str, ...]) -> "Ratings":
        """With these targets, in this order. One that the table lacks is NaN."""
        columns = np.array([self.targets.index(name) if name in self.targets else -1 for name in targets])
        arrays = self.predicted, self.low, self.high
        predicted, low, high = (np.where(columns < 0, np.nan, array[:, columns]) for array in arrays)
        return replace(self, by=targets, predicted=predicted, low=low, high=high)

    def check_same_references(self, other: "Ratings") -> None:
        """The other table has the same rows and targets. A blank agrees with anything."""
        ours, theirs = self.reference, other.reference
        ranges = np.fmax.reduce(ours) - np.fmin.reduce(ours)
        if (clash := (np.abs(ours - theirs) > _SAME_REFERENCE * ranges).any(axis=1)).any():
            raise DataError(
                f"{self.utterances.source} and {other.utterances.source} disagree on the reference of "
                f"{some(self.utterances.ids[clash], 5)}."
            )

    def merged(self, groups: np.ndarray, weights: np.ndarray) -> "Ratings":
        """One row for each group of rows, such as the windows of a span. Groups are numbered from 0, with no gaps.

        A group with any decided row has the weighted means of those rows' numbers. Its interval is no narrower for
        that, since a model errs alike on neighbouring windows. Its text columns are those of its heaviest row.
        """
        shares = self._shares_in_groups(groups, weights)
        typical = self._typical_rows(groups, shares, shares)

        def mean(values: np.ndarray) -> np.ndarray:
            sums = group_sums(groups, np.where(shares[:, None] > 0, shares[:, None] * values, 0))
            return np.where(typical.ok[:, None], sums, np.nan)

        return replace(typical, predicted=mean(self.predicted), low=mean(self.low), high=mean(self.high))

    def predictions(self, digits: int = 7) -> Utterances:
        columns = {"id": self.utterances.get("id"), "status": self.status}
        labels = self.utterances.labels
        for number, name in enumerate(self.targets):
            for prefix, array in (PREDICTED, self.predicted), (LOW, self.low), (HIGH, self.high):
                columns[prefix + name] = as_cells(array[:, number], f".{digits}g")
            if name in labels and not self.spans:  # a recording's rating is not that of its spans
                columns[REFERENCE + name] = self._reference_cells(name)
                del labels[name]
        if self.spans:
            columns |= {name: self.utterances[name] for name in ("start", "end")}
        for name, cells in labels.items():
            taken = name in columns or name == "predicted" or name.startswith((PREDICTED, REFERENCE))
            columns[f"input_{name}" if taken or name in self.targets else name] = cells
        return self._as_text(columns)

    def numeric_columns(self) -> dict[str, np.ndarray]:
        arrays = {PREDICTED: self.predicted, LOW: self.low, HIGH: self.high}
        columns = {
            prefix + name: array[:, number]
            for number, name in enumerate(self.targets)
            for prefix, array in arrays.items()
        }
        known = [name for name in self.targets if name in self.utterances and not self.spans]
        return columns | {REFERENCE + name: read_numbers(self.utterances, name) for name in known}

    def _reference_cells(self, name: str) -> np.ndarray:
        """With a decimal point. Cells that are not numbers are no reason to lose the predictions, so they stay."""
        try:
            return as_cells(read_numbers(self.utterances, name), ".15g")
        except DataError:
            return self.utterances[name]


def targets_in(columns: Iterable[str]) -> tuple[str, ...]:
    """The targets of a printed table of ratings. A table of classes, which has `predicted`, has none."""
    names = list(columns)
    if "predicted" in names:
        return ()
    return tuple(name.removeprefix(PREDICTED) for name in names if name.startswith(PREDICTED))


def _numbers_or_blanks(table: Utterances, column: str) -> np.ndarray:
    return read_numbers(table, column) if column in table else np.full(len(table), np.nan)


def _rounded(value: float) -> str:
    """To three digits, without an exponent."""
    return np.format_float_positional(value, 3, fractional=False, trim="-")
