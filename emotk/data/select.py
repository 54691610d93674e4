"""Subsets of a manifest or of features."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from emotk import defaults
from emotk.errors import DataError, UsageError, some
from emotk.features.table import Features
from emotk.utterances import Utterances, column_names

Table = TypeVar("Table", Utterances, Features)


def select(
    data: Table,
    where: str | Sequence[str] = (),
    *,
    fold: tuple[int, int] | None = None,
    block: tuple[int, int] | None = None,
    sample_groups: int | None = None,
    group: str = defaults.GROUP,
    invert: bool = False,
    seed: int = defaults.SEED,
) -> Table:
    """The rows that meet every condition, such as "speaker=03,08" or "text!=a01", and of those some groups.

    `fold=(i, k)` takes every k-th group in sorted order from number i, counted from 0, and `block=(i, k)`
    the i-th of k runs of them. `invert` takes the other groups, or the other rows if there are only conditions.
    """
    conditions = [where] if isinstance(where, str) else where
    grouped = sum(map(bool, (fold, block, sample_groups)))
    if grouped > 1 or not (conditions or grouped):
        raise UsageError(
            "Say what to select: --where, and at most one of --fold, --block and --sample-groups."
        )
    table = Utterances.concatenate([data.utterances, data.skipped]) if isinstance(data, Features) else data
    keep = np.ones(len(table), bool)
    for condition in conditions:
        keep &= _meets(table, condition)
    if keep.any() and grouped:
        keep[keep] = (
            _in_groups(table.take(keep), group, fold or block, bool(block), sample_groups or 0, seed) ^ invert
        )
    else:
        keep ^= invert and not grouped
    rows = np.flatnonzero(keep[: len(data)])
    if not len(rows):
        raise DataError(f"No utterance of {table.source} is selected.")
    if isinstance(data, Utterances):
        return data.take(rows)
    if len(rows) < len(data) and any(
        s.normalised and s.normalised.by == "set" for s in data.streams.values()
    ):
        raise DataError(
            f"{data.source} was normalised as a set, so each part of it knows about the others.\n"
            "Select from the plain features, then normalise each part."
        )
    return replace(data.take(rows), skipped=data.skipped.take(keep[len(data) :]))


def _meets(table: Utterances, condition: str) -> np.ndarray:
    parts = re.fullmatch(r"([^=]+?)(!?)=(.*)", condition, re.DOTALL)
    if not parts:
        raise UsageError(f"Write a condition as speaker=03,08 or text!=a01, not {condition!r}.")
    column, text = parts[1].strip().lower(), parts[3].strip()
    cells = table[column]
    present = set(cells)
    values = {text} if text in present else {value.strip() for value in text.split(",")}
    if absent := values - present - ({""} if parts[2] else set()):
        raise DataError(
            f"No {column} in {table.source} is {some(map(repr, sorted(absent)))}. There are: {some(sorted(present))}."
        )
    return np.array([cell in values for cell in cells]) ^ bool(parts[2])


def _in_groups(
    table: Utterances, group: str, fold: tuple[int, int] | None, adjacent: bool, sample: int, seed: int
) -> np.ndarray:
    names, index = table.partition(column_names(group), for_split=True)
    if fold and not (fold[1] >= 2 and 0 <= fold[0] <= fold[1]):
        raise UsageError(f"There is no fold {fold[0]}/{fold[1]}. Folds of five are 0/5 to 4/5.")
    needed = fold[1] if fold else sample
    if needed > len(names):
        raise DataError(f"{table.source} has {len(names)} values of {group}, fewer than the {needed} needed.")
    if fold:
        return (index * fold[1] // len(names) if adjacent else index % fold[1]) == fold[0] % fold[1]
    return np.isin(index, np.random.default_rng(seed).permutation(len(names))[:sample])
