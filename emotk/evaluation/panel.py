"""Several raters' judgements of each utterance: where a table holds them, and what they add up to."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from emotk.errors import DataError, some
from emotk.evaluation.numbers import as_cells, read_numbers
from emotk.label_map import LabelMap
from emotk.spelling import check_case, missing_marks, plain_number
from emotk.utterances import Utterances

# In predictions, votes_<class> counts a class's votes, and ratings_<target> lists the raters' numbers.
VOTES, RATINGS = "votes_", "ratings_"


@dataclass(frozen=True)
class Panel:
    """The columns that hold the judgements. One of the two kinds is named."""

    raters: tuple[str, ...] = ()  # a column for each rater, with the class or the number that they gave
    votes: tuple[str, ...] = ()  # a column for each class, named for it, with how many raters chose it
    label_map: LabelMap = field(default_factory=LabelMap)  # a vote for a class that it drops is not counted

    @property
    def columns(self) -> tuple[str, ...]:
        return self.raters or self.votes

    def is_in(self, table: Utterances) -> bool:
        return all(name in table for name in self.columns)

    def within(self, table: Utterances) -> "Panel | None":
        """Those of its columns that the table has, if they are two or more. A test set may lack a rater."""
        raters, votes = (
            tuple(name for name in names if name in table) for names in (self.raters, self.votes)
        )
        return Panel(raters, votes, self.label_map) if len(raters + votes) > 1 else None

    def counts(self, table: Utterances) -> tuple[tuple[str, ...], np.ndarray]:
        """The classes in sorted order, and each row's (N, L) votes for them."""
        labels, counts = self._stated_counts(table) if self.votes else self._raters_counts(table)
        if not self.label_map:
            return labels, counts
        label_map = self.label_map
        if self.votes:  # the names of columns have no capitals
            label_map = LabelMap({old.lower(): new for old, new in label_map.new_names.items()})
        names = np.array([label_map.renamed(label) for label in labels], object)
        kept = tuple(sorted(set(names) - {""}))
        return kept, counts @ (names[:, None] == np.array(kept, object))

    def check_map(self, table: Utterances) -> None:
        """Refuses a name in the map that nobody could vote for."""
        labels, _ = Panel(self.raters, self.votes).counts(table)
        capitalised = [old for old in self.label_map.new_names if self.votes and old.lower() in labels]
        self.label_map.check_matches(
            [*labels, *capitalised], f"{table.source} (columns {some(self.columns)})"
        )

    def _raters_counts(self, table: Utterances) -> tuple[tuple[str, ...], np.ndarray]:
        choices = self._choices(table)
        labels = tuple(sorted(set(choices.flat) - {""}))
        counts = np.zeros((len(table), len(labels)))
        for number, label in enumerate(labels):
            counts[:, number] = (choices == label).sum(axis=1)
        return labels, counts

    def _choices(self, table: Utterances) -> np.ndarray:
        """(N, raters) the class that each rater chose; blank where they chose none.

        A column with blanks is often saved with 1.0 for 1, so numbers get one spelling.
        """
        cells = np.column_stack([table[name] for name in self.raters])
        written = set(cells.flat)
        blanks = missing_marks(written)
        spellings = {cell: "" if cell in blanks else plain_number(cell.strip()) for cell in written}
        check_case(sorted(set(spellings.values())), f"{table.source}, columns {some(self.raters)}")
        return np.array([spellings[cell] for cell in cells.flat], object).reshape(cells.shape)

    def tally(self, table: Utterances) -> Counter[str]:
        """All the votes for each class that has any."""
        labels, counts = self.counts(table)
        totals = np.ceil(counts.sum(axis=0)).astype(int)
        return +Counter(dict(zip(labels, totals.tolist(), strict=True)))

    def ratings(self, table: Utterances) -> np.ndarray:
        """(N, raters) the number that each rater gave; NaN where they gave none."""
        return np.column_stack([read_numbers(table, name) for name in self.raters])

    def mean_ratings(self, table: Utterances) -> np.ndarray:
        ratings = self.ratings(table)
        raters = np.sum(~np.isnan(ratings), axis=1)
        return np.where(raters > 0, np.nansum(ratings, axis=1) / np.maximum(raters, 1), np.nan)

    def with_majority(self, table: Utterances, column: str) -> Utterances:
        """With the most chosen class in `column`, blank where there is a tie, and with the columns votes_<class>."""
        labels, counts = self.counts(table)
        tallies = {VOTES + label: as_cells(counts[:, n], ".15g") for n, label in enumerate(labels)}
        rest = table.without([*self.votes, *printed_votes(table)]).preceded_by(
            {column: majority(labels, counts)}
        )
        return rest.assign(**tallies)

    def with_mean(self, table: Utterances, column: str) -> Utterances:
        """With the raters' mean in `column`, and all their numbers in ratings_<column>."""
        listed = [" ".join(filter(None, as_cells(row, ".15g"))) for row in self.ratings(table)]
        means = as_cells(self.mean_ratings(table), ".15g")
        return table.preceded_by({column: means}).assign(**{RATINGS + column: listed})

    def _stated_counts(self, table: Utterances) -> tuple[tuple[str, ...], np.ndarray]:
        names = sorted(self.votes, key=lambda name: name.removeprefix(VOTES))
        counts = np.nan_to_num(np.column_stack([read_numbers(table, name) for name in names]))
        if (counts < 0).any():
            row, column = np.argwhere(counts < 0)[0]
            raise DataError(
                f"{table.source}, column {names[column]}: {table.get('id')[row] or f'row {row + 1}'} has "
                f"{counts[row, column]:g} votes. Write 0 where a class has none."
            )
        return tuple(name.removeprefix(VOTES) for name in names), counts


def printed_votes(table: Utterances) -> tuple[str, ...]:
    """The columns votes_<class>, if there are several."""
    names = tuple(name for name in table.columns if name.startswith(VOTES))
    return names if len(names) > 1 else ()


def recounted(table: Utterances, column: str, label_map: LabelMap) -> Utterances:
    """With its columns votes_<class> renamed, and their majority anew in `column`. Classes may have become one."""
    if not label_map or not (names := printed_votes(table)):
        return table
    return Panel(votes=names, label_map=label_map).with_majority(table.without([column]), column)


def listed_ratings(table: Utterances, target: str) -> np.ndarray:
    """(N, the most raters) the numbers in ratings_<target>, padded with NaN."""
    rows = [cell.split() for cell in table.get(RATINGS + target)]
    ratings = np.full((len(rows), max(map(len, rows), default=0)), np.nan)
    for place in range(ratings.shape[1]):
        cells = [row[place] if place < len(row) else "" for row in rows]
        ratings[:, place] = read_numbers(table.assign(**{RATINGS + target: cells}), RATINGS + target)
    return ratings


def majority(labels: tuple[str, ...], counts: np.ndarray) -> np.ndarray:
    """(N,) the class with the most votes; blank where there is a tie, or no vote."""
    if not labels:
        return np.full(len(counts), "", object)
    most = counts.max(axis=1, keepdims=True)
    clear = (np.sum(counts == most, axis=1) == 1) & (most[:, 0] > 0)
    return np.where(clear, np.array(labels, object)[counts.argmax(axis=1)], "")
