"""What the tables of classes and of numbers share: a row for each utterance, with its status."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from emotk.errors import count
from emotk.utterances import LOCATION, Utterances

if TYPE_CHECKING:
    import pandas

OK, NO_SPEECH, TOO_SHORT, UNREADABLE, UNKNOWN = "ok", "no-speech", "too-short", "unreadable", "unknown"
BLANK = "blank"  # the status of a row that has neither a prediction nor a reason for lacking one


@dataclass(frozen=True, eq=False, repr=False)
class Answers(ABC):
    """A model's answers, with a row for each utterance or for each span of a timeline.

    `Scores` holds classes, and `Ratings` holds numbers.
    """

    row_arrays: ClassVar[tuple[str, ...]]  # the fields that have a row for each utterance

    utterances: Utterances
    by: tuple[str, ...]  # the columns that hold the reference, where it is known
    status: np.ndarray  # (N,) unless it is "ok", the row's numbers are NaN
    spans: bool = field(default=False, kw_only=True)  # whether the rows have a start and an end

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        """All the rows of tables that one model made."""
        first = tables[0]
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(table, name) for table in tables]) for name in first.row_arrays
        }
        return replace(first, utterances=Utterances.concatenate([t.utterances for t in tables]), **arrays)

    def __len__(self) -> int:
        return len(self.utterances)

    def take(self, rows: np.ndarray) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in self.row_arrays}
        return replace(self, utterances=self.utterances.take(rows), **arrays)

    @property
    def ok(self) -> np.ndarray:
        return self.status == OK

    @property
    def sizes(self) -> np.ndarray:
        """(N,) in proportion to how much audio each row is of, as far as the table knows."""
        return np.ones(len(self))

    @property
    @abstractmethod
    def captions(self) -> np.ndarray:
        """(N,) each answer in a few words, as for a TextGrid; blank where there is none."""

    @abstractmethod
    def merged(self, groups: np.ndarray, weights: np.ndarray) -> Self:
        """One row for each group of rows, such as the windows of a span. Groups are numbered from 0, with no gaps."""

    @abstractmethod
    def predictions(self) -> Utterances:
        """The table as text, as it is printed."""

    @abstractmethod
    def numeric_columns(self) -> Mapping[str, np.ndarray]:
        """The columns of `predictions` that hold the answers' numbers, unrounded."""

    def to_pandas(self) -> "pandas.DataFrame":
        """The columns of `predictions`, with times and the answers' numbers as floats. It needs pandas."""
        table = self.predictions()
        times = {name: table.numbers(name) for name in ("start", "end") if self.spans}
        return table.to_pandas().assign(**times, **self.numeric_columns())

    def _as_text(self, columns: Mapping[str, np.ndarray]) -> Utterances:
        """The printed table of these columns. Spans and segments gain those that make them a manifest too."""
        if self.spans and "path" in self.utterances:
            columns = {**columns, **{name: self.utterances.get(name) for name in ("path", "channel")}}
        elif all(name in self.utterances for name in ("path", "start", "end")):
            columns = {
                **columns,
                **{name: self.utterances[name] for name in LOCATION if name in self.utterances},
            }
        return Utterances(columns, self.utterances.source)

    def _summary(self) -> str:
        return f"{count(len(self), 'span' if self.spans else 'utterance')}, {self.ok.sum():,} decided"

    def _shares_in_groups(self, groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(N,) each decided row's share of its group. None has any where strangers outweigh the decided rows."""
        decided = group_sums(groups, weights * self.ok)
        strangers = group_sums(groups, weights * (self.status == UNKNOWN))
        counted = self.ok & (decided >= strangers)[groups]
        # Rows that all weigh nothing share alike.
        weights = np.where(counted, np.where(decided[groups] > 0, weights, 1), 0)
        return np.divide(weights, group_sums(groups, weights)[groups], out=np.zeros(len(self)), where=counted)

    def _typical_rows(self, groups: np.ndarray, shares: np.ndarray, agreement: np.ndarray) -> Self:
        """Of each group, the counted row with the most agreement; or else a stranger's; or else any."""
        ranking = np.lexsort((agreement, self.status == UNKNOWN, shares > 0, groups))
        return self.take(ranking[np.cumsum(np.bincount(groups)) - 1])


Table = TypeVar("Table", bound=Answers)


def concatenate(tables: Sequence[Table]) -> Table:
    """All the rows of some tables of either kind."""
    return tables[0].concatenate(tables)


def group_sums(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(G, ...) the sums of each group's rows."""
    sums = np.zeros((groups.max() + 1, *values.shape[1:]))
    np.add.at(sums, groups, values)
    return sums
