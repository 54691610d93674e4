"""The utterance table: one row for each utterance, with an id and any columns of text."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from emotk.errors import DataError, UsageError, count, some
from emotk.speakers import (
    CORPUS_COLUMNS,
    LISTED_IN,
    SPEAKER,
    SPEAKERS_OF,
    check_people,
    identify,
    name_key,
    speaker_columns,
)
from emotk.spelling import (
    MISSING,
    check_case,
    check_missing,
    check_numbers,
    plain_number,
    report_near_twins,
    respelt,
    text_of,
)

if TYPE_CHECKING:
    import pandas

log = logging.getLogger(__name__)

LOCATION = ("path", "start", "end", "channel")
COPY_OF, CONDITION = "copy_of", "copy_condition"  # the columns of an augmented copy; blank for its source
# The columns in which preparation records what it measured.
SPEECH_SECONDS = "speech_seconds"
SPEECH_LEVEL = "speech_level"
SPEECH_SNR = "speech_snr"
NARROW_BAND = "narrow_band"
NOVELTY = "speech_novelty"  # how unlike its training data a recogniser finds an utterance
MEASURES = SPEECH_SECONDS, SPEECH_LEVEL, SPEECH_SNR, NARROW_BAND, NOVELTY
STATUS, CAUSE = "skip_status", "skip_cause"  # the columns that a table of skipped utterances adds
TESTED_MODEL, TESTED_DATA = "tested_model", "tested_data"  # the columns in which scores name their origin
_MEASURES = re.compile(r"start|end|alpha|match|confidence(_.+)?|p_.+")


@dataclass(frozen=True, eq=False)
class Utterances:
    """A table with a row for each utterance. With a `path` column, it is a manifest.

    `table["emotion"]` is a column, as an array of str. `table["speaker"]` also finds a column with another
    usual name, such as `speaker_id`. Make a table with `Utterances.of` or `emotk.load`.
    """

    columns: Mapping[str, np.ndarray]
    source: str = "the data"  # what messages call the table

    @classmethod
    def of(cls, columns: Mapping[str, Iterable[object]], source: str = "the data") -> "Utterances":
        """A table of these columns, as text.

        Parameters
        ----------
        columns : mapping of str to sequence, or pandas.DataFrame
            The values in each column. None and NaN become blank cells.
        source : str
            What messages call the table.

        Returns
        -------
        Utterances
        """
        if not hasattr(columns, "items"):
            raise UsageError(f"Give the columns of {source} by name, not as {type(columns).__name__}.")
        texts = {}
        for name, cells in columns.items():
            if not isinstance(cells, Iterable):
                raise UsageError(f"The column {name} of {source} needs a value for each row, not {cells!r}.")
            texts[str(name)] = np.array([text_of(cell) for cell in cells], object)
        if len({len(cells) for cells in texts.values()}) > 1:
            sizes = some(f"{name} has {len(cells)}" for name, cells in texts.items())
            raise DataError(f"The columns of {source} differ in length: {sizes}.")
        return cls(texts, source)

    @classmethod
    def of_rows(cls, rows: Sequence[Mapping[str, str]], source: str = "the data") -> "Utterances":
        names = dict.fromkeys(name for row in rows for name in row) or ["id"]
        return cls.of({name: [row.get(name, "") for row in rows] for name in names}, source)

    @classmethod
    def concatenate(cls, tables: Sequence["Utterances"]) -> "Utterances":
        """All the rows. A column that one table lacks is blank there."""
        names = dict.fromkeys(name for table in tables for name in table.columns)
        if len({table.speaker_column for table in tables} - {""}) > 1:
            names[SPEAKER] = None
        columns = {name: np.concatenate([table.get(name) for table in tables]) for name in names}
        return cls(columns, some(dict.fromkeys(table.source for table in tables if len(table)), 3))

    @classmethod
    def pool(cls, tables: Sequence["Utterances"]) -> "Utterances":
        """All the rows of tables that a user passed together, which may be corpora or parts of one.

        If tables that name no corpus share a speaker's name, the column `listed_in` tells them apart.
        """
        pooled = cls.concatenate(tables)
        if len(tables) < 2 or not pooled.speaker_column:
            return pooled
        origins = [origin or table.source for table in tables for origin in table.get(LISTED_IN)]
        marked = pooled.assign(**{LISTED_IN: origins})
        if len(set(marked.speakers())) == len(set(marked.speakers(for_split=True))):
            return pooled
        namesakes = marked[SPEAKER][marked.speakers() != marked.speakers(for_split=True)]
        log.warning(
            "Several of %s have a speaker called %s. They count as different people, but stay on one side "
            "of any split. Add a column `corpus` to say which tables have the same people.",
            pooled.source,
            some(sorted(set(namesakes)), 5),
        )
        return marked

    def __repr__(self) -> str:
        return f"<Utterances: {count(len(self), 'row')} of {self.source}; {some(self.columns, 8)}>"

    def to_pandas(self) -> "pandas.DataFrame":
        """The table as a data frame, which needs pandas.

        Returns
        -------
        pandas.DataFrame
            Times, confidences and probabilities are floats, with NaN where they are blank. The other
            columns are text, so that speaker 03 stays 03.
        """
        columns = dict(self.columns)
        for name, cells in self.columns.items():
            if is_measure(name):
                values = self.numbers(name)
                if not np.isnan(values[cells != ""]).any():
                    columns[name] = values
        return data_frame(columns)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __contains__(self, name: str) -> bool:
        return self.stored_as(name) in self.columns

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise DataError(f"{self.source} has no column {name!r}. It has: {some(self.columns)}.")
        return self.columns[self.stored_as(name)]

    def get(self, name: str) -> np.ndarray:
        """A column, which is blank if the table lacks it."""
        return self[name] if name in self else np.full(len(self), "", object)

    def stored_as(self, name: str) -> str:
        """A column's name in this table: "speaker" may be `speaker_id`."""
        return (self.speaker_column or name) if name == SPEAKER else name

    @cached_property
    def speaker_column(self) -> str:
        """The column that "speaker" stands for, such as `speaker_id` or `actor`; blank if there is none."""
        candidates = speaker_columns(self.columns)
        filled = [name for name in candidates if any(map(name_key, self.columns[name]))]
        return next(iter(filled or candidates), "")

    def numbers(self, name: str) -> np.ndarray:
        """A column as floats, with NaN for whatever is not a number. It reads 0,5 and 50% as 0.5."""
        return numbers_in(self.get(name))

    @property
    def ids(self) -> np.ndarray:
        return self["id"]

    @property
    def is_copy(self) -> np.ndarray:
        """Whether each row is an augmented copy of another. Copies are trained on, and never tested on."""
        return self.get(COPY_OF) != ""

    @property
    def source_ids(self) -> np.ndarray:
        """Each row's id, or for a copy its source's."""
        return np.where(self.is_copy, self.get(COPY_OF), self.ids)

    def without(self, names: Iterable[str]) -> "Utterances":
        """Without these columns."""
        dropped = set(names)
        return replace(
            self, columns={name: cells for name, cells in self.columns.items() if name not in dropped}
        )

    @property
    def labels(self) -> dict[str, np.ndarray]:
        """The columns that printed predictions pass on. Only those of a cross-validation name their origin."""
        others = ["id", *LOCATION, STATUS, CAUSE]
        if "fold" not in self:
            others += [TESTED_MODEL, TESTED_DATA]
        return {name: cells for name, cells in self.columns.items() if name not in others}

    def take(self, rows: np.ndarray) -> "Utterances":
        return replace(self, columns={name: cells[rows] for name, cells in self.columns.items()})

    def assign(self, **columns: Iterable[object]) -> "Utterances":
        return replace(self, columns={**self.columns, **Utterances.of(columns).columns})

    def preceded_by(self, columns: Mapping[str, np.ndarray]) -> "Utterances":
        """With these columns first. An existing column whose name is taken becomes input_<name>."""
        rest = {f"input_{name}" if name in columns else name: cells for name, cells in self.columns.items()}
        return replace(self, columns={**columns, **rest})

    def skipped(self, statuses: Iterable[object], causes: Iterable[object]) -> "Utterances":
        """These rows, as a record of why each was left out."""
        return self.assign(**{STATUS: statuses, CAUSE: causes})

    def rows_matching(self, other: "Utterances") -> np.ndarray:
        """The row of each of the other table's ids. Both must have the same ones, once each."""
        for table in self, other:
            if repeated := table.repeated_ids():
                raise DataError(f"{table.source} has these ids more than once: {some(repeated, 5)}.")
        rows = {name: row for row, name in enumerate(self.ids)}
        if unpaired := sorted(rows.keys() ^ set(other.ids)):
            raise DataError(
                f"{self.source} and {other.source} must have the same utterances. "
                f"Only one has {some(unpaired, 5)}."
            )
        return np.array([rows[name] for name in other.ids], int)

    def row_of(self, utterance: str) -> int:
        if not len(rows := np.flatnonzero(self.ids == utterance)):
            raise KeyError(utterance)
        return int(rows[0])

    def repeated_ids(self) -> list[str]:
        return [name for name, number in Counter(self.ids).items() if number > 1]

    def check_apart(self, held_out: "Utterances") -> None:
        """Refuses validation data that has some of these utterances."""
        ours = set(zip(self.ids, self.get("path"), strict=True))
        theirs = zip(held_out.ids, held_out.get("path"), strict=True)
        both = [name for name, path in theirs if (name, path) in ours]
        if both:
            raise DataError(
                f"{held_out.source} is for validation, but shares {count(len(both), 'utterance')} with "
                f"{self.source} ({some(both, 3)}).\nSet some speakers apart with emo-select --sample-groups."
            )

    def speakers(self, *, for_split: bool = False) -> np.ndarray:
        """Who is speaking in each row; blank where that is not known.

        Spellings such as 03 and 3 are one person. A name that several corpora have becomes "corpus/name".
        A row's corpus is in a column such as `corpus` or `dataset`, or else is the table that listed it.

        Parameters
        ----------
        for_split : bool
            Whether the answer decides what is held out together. Two tables may be halves of one corpus,
            so only a column of corpora then tells namesakes apart.
        """
        corpora = np.where(self.get(SPEAKERS_OF) != "", self.get(SPEAKERS_OF), self.corpora())
        if not for_split:
            corpora = np.where(corpora != "", corpora, self.get(LISTED_IN))
        return np.array(identify(self.get(SPEAKER).tolist(), corpora.tolist(), cautious=for_split), object)

    def speakers_spelt_as(self, names: Collection[str]) -> np.ndarray:
        """The column of speakers, with these spellings where they are the same name, and with NA as a blank."""
        cells = ["" if cell in MISSING and cell not in names else cell for cell in self.get(SPEAKER)]
        spellings = respelt(cells, names, lambda name: name_key(name) or name)
        return np.array([spellings[cell] for cell in cells], object)

    def corpora(self) -> np.ndarray:
        """Each row's value in a column such as `corpus` or `dataset`; blank if it has none."""
        corpora = self.get("")
        for column in CORPUS_COLUMNS:
            if column in self:
                corpora = np.where(corpora != "", corpora, self[column])
        return corpora

    def keys(self, by: Sequence[str]) -> np.ndarray:
        """Each row's values in the columns `by`, joined by slashes; blank if any of them is."""
        rows = zip(*(self[name] for name in by), strict=True)
        return np.array(["/".join(cells) if all(cells) else "" for cells in rows], object)

    def groups(self, by: Sequence[str]) -> tuple[tuple[str, ...], np.ndarray]:
        """The distinct keys as they are written, in sorted order, and each row's index among them."""
        keys, column = self.keys(by), ",".join(by)
        if (blank := keys == "").any():
            raise DataError(
                f"{self.source}: {column} is blank for {count(blank.sum(), 'utterance')} "
                f"({some(self.get('id')[blank], 5)}).\n"
                f"Fill it in, or leave them out: emo-select --where '{by[-1]}!='"
            )
        names, index = np.unique(keys, return_inverse=True)
        check_case(names, f"{self.source}, column {column}")
        return tuple(names), index

    def merged(self, column: str, *, for_split: bool = False) -> np.ndarray:
        """A column with one spelling for each number, or as `speakers` gives it if it holds the speakers."""
        if self.names_speakers(column):
            people = self.speakers(for_split=for_split)
            return np.where(people != "", people, self[column])
        if column in ("id", "path"):
            return self[column]
        spellings = respelt(sorted(set(self[column])), (), plain_number)
        return np.array([spellings[cell] for cell in self[column]], object)

    def partition(self, by: Sequence[str], *, for_split: bool = False) -> tuple[tuple[str, ...], np.ndarray]:
        """Like `groups`, but of the `merged` columns. It is for rows that are held out or normalised together."""
        columns = {name: self.merged(name, for_split=for_split) for name in by}
        return replace(self, columns={"id": self.get("id"), **columns}).groups(by)

    def names_speakers(self, column: str) -> bool:
        """Whether this is the table's column of speakers."""
        return column in self and self.stored_as(column) == self.speaker_column

    def check_classes(self, by: Sequence[str]) -> None:
        """Refuses labels that a new model must not learn, and warns of those that look misspelt."""
        self.groups(by)
        for column in by:
            counts, where = Counter(self[column]), f"{self.source}, column {column}"
            check_numbers(counts, where)
            check_missing(counts, column, where)
            if self.names_speakers(column):
                check_people(self[column].tolist(), self.speakers(for_split=True).tolist(), where)
            else:
                report_near_twins(counts, where)


def is_measure(column: str) -> bool:
    """Whether emotk writes numbers in a column of this name."""
    return bool(_MEASURES.fullmatch(column))


def numbers_in(cells: np.ndarray) -> np.ndarray:
    """As `Utterances.numbers` reads a column."""
    try:
        return np.where(cells == "", "nan", cells).astype(float)
    except ValueError:
        return np.array([number_in(cell) for cell in cells], float)


def number_in(cell: str) -> float:
    """NaN if it holds none."""
    try:
        value = float(cell.replace(",", ".").removesuffix("%"))
    except ValueError:
        return np.nan
    return value / 100 if cell.endswith("%") else value


def data_frame(columns: Mapping[str, Any]) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError:
        raise UsageError("A data frame needs pandas: pip install pandas") from None
    return pandas.DataFrame(columns)


def column_names(names: str | Sequence[str]) -> tuple[str, ...]:
    """Column names from a sequence or from "gender,emotion"."""
    listed = names.split(",") if isinstance(names, str) else names
    if not isinstance(listed, Iterable) or not all(isinstance(name, str) for name in listed):
        raise UsageError(f"Name columns as text, such as 'speaker' or ['gender', 'emotion'], not {names!r}.")
    return tuple(name.strip().lower() for name in listed)


NO_UTTERANCES = Utterances.of({"id": []})
