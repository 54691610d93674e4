"""The utterance table: one row for each utterance, with an id and any columns of text."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from emotk.errors import DataError, count, some

LOCATION = ("path", "start", "end", "channel")
STATUS, CAUSE = "skip_status", "skip_cause"  # the columns that a table of skipped utterances adds


@dataclass(frozen=True, eq=False)
class Utterances:
    """Columns are equally long arrays of str. With a `path` column, the table is a manifest."""

    columns: Mapping[str, np.ndarray]
    source: str = "the data"  # what messages call the table

    @classmethod
    def of(cls, columns: Mapping[str, Iterable[object]], source: str = "the data") -> "Utterances":
        texts = {name: np.array([str(cell) for cell in cells], object) for name, cells in columns.items()}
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
        columns = {name: np.concatenate([table.get(name) for table in tables]) for name in names}
        return cls(columns, some(dict.fromkeys(table.source for table in tables if len(table)), 3))

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.columns:
            raise DataError(f"{self.source} has no column {name!r}. It has: {some(self.columns)}.")
        return self.columns[name]

    def get(self, name: str) -> np.ndarray:
        return self.columns[name] if name in self.columns else np.full(len(self), "", object)

    def numbers(self, name: str) -> np.ndarray:
        """A column as floats, with NaN for whatever is not a number. A decimal comma is a point."""
        return np.array([_number(cell) for cell in self.get(name)], float)

    @property
    def ids(self) -> np.ndarray:
        return self["id"]

    @property
    def labels(self) -> dict[str, np.ndarray]:
        others = "id", *LOCATION, STATUS, CAUSE
        return {name: cells for name, cells in self.columns.items() if name not in others}

    def take(self, rows: np.ndarray) -> "Utterances":
        return replace(self, columns={name: cells[rows] for name, cells in self.columns.items()})

    def assign(self, **columns: Iterable[object]) -> "Utterances":
        return replace(self, columns={**self.columns, **Utterances.of(columns).columns})

    def preceded_by(self, columns: Mapping[str, np.ndarray]) -> "Utterances":
        """With these columns first. One of its own whose name is taken becomes input_<name>."""
        own = {f"input_{name}" if name in columns else name: cells for name, cells in self.columns.items()}
        return replace(self, columns={**columns, **own})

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
                f"{self.source} and {other.source} must have the same utterances. Only one has {some(unpaired, 5)}."
            )
        return np.array([rows[name] for name in other.ids])

    def row_of(self, utterance: str) -> int:
        if not len(rows := np.flatnonzero(self.ids == utterance)):
            raise KeyError(utterance)
        return int(rows[0])

    def repeated_ids(self) -> list[str]:
        return [name for name, number in Counter(self.ids).items() if number > 1]

    def check_apart(self, held_out: "Utterances") -> None:
        """Refuses validation data that has some of these utterances."""
        ours = set(zip(self.ids, self.get("path"), strict=True))
        if both := [
            name
            for name, path in zip(held_out.ids, held_out.get("path"), strict=True)
            if (name, path) in ours
        ]:
            raise DataError(
                f"{held_out.source} is for validation, but shares {count(len(both), 'utterance')} with "
                f"{self.source} ({some(both, 3)}).\nSet some speakers apart with emo-select --sample-groups."
            )

    def keys(self, by: Sequence[str]) -> np.ndarray:
        """Each row's values in the columns `by`, joined by slashes; blank if any of them is."""
        rows = zip(*(self[name] for name in by), strict=True)
        return np.array(["/".join(cells) if all(cells) else "" for cells in rows], object)

    def groups(self, by: Sequence[str]) -> tuple[tuple[str, ...], np.ndarray]:
        """The distinct keys in sorted order, and each row's index among them."""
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


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def check_case(names: Iterable[str], where: str) -> None:
    """Refuses labels that differ only in case, which may or may not mean one thing."""
    seen: dict[str, str] = {}
    for name in names:
        if (twin := seen.setdefault(unicodedata.normalize("NFD", name).casefold(), name)) != name:
            how = "case" if twin.casefold() == name.casefold() else "how accents are stored"
            raise DataError(f"{where}: {twin!r} and {name!r} differ only in {how}. Spell them alike.")


def column_names(names: str | Sequence[str]) -> tuple[str, ...]:
    """Column names from a sequence or from "gender,emotion"."""
    return tuple(name.strip().lower() for name in (names.split(",") if isinstance(names, str) else names))


NOBODY = Utterances.of({"id": []})
