"""Subsets of a manifest or of features."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TypeVar, cast, overload

import numpy as np

from emotk import defaults, storage
from emotk.data.parts import relabelled
from emotk.errors import DataError, UsageError, check_seed, count, some
from emotk.features.table import Features
from emotk.formats.files import PathLike
from emotk.label_map import LabelMap, MapRequest
from emotk.speakers import name_key
from emotk.spelling import folded, missing_marks, near_twins, plain_number
from emotk.utterances import Utterances, column_names

log = logging.getLogger(__name__)

Table = TypeVar("Table", Utterances, Features)


@overload
def select(
    data: Table,
    where: str | Sequence[str] = ...,
    *,
    fold: tuple[int, int] | None = ...,
    block: tuple[int, int] | None = ...,
    sample_groups: int | None = ...,
    group: str = ...,
    invert: bool = ...,
    by: str | Sequence[str] = ...,
    map: MapRequest = ...,
    seed: int = ...,
) -> Table: ...


@overload
def select(
    data: PathLike,
    where: str | Sequence[str] = ...,
    *,
    fold: tuple[int, int] | None = ...,
    block: tuple[int, int] | None = ...,
    sample_groups: int | None = ...,
    group: str = ...,
    invert: bool = ...,
    by: str | Sequence[str] = ...,
    map: MapRequest = ...,
    seed: int = ...,
) -> Utterances | Features: ...


def select(
    data: Utterances | Features | PathLike,
    where: str | Sequence[str] = (),
    *,
    fold: tuple[int, int] | None = None,
    block: tuple[int, int] | None = None,
    sample_groups: int | None = None,
    group: str = defaults.GROUP,
    invert: bool = False,
    by: str | Sequence[str] = defaults.BY,
    map: MapRequest = None,
    seed: int = defaults.SEED,
) -> Utterances | Features:
    """Keeps the rows that meet every condition, and of those some groups.

    Parameters
    ----------
    data : Utterances, Features or path
        A manifest or features.
    where : str or sequence of str
        Conditions such as "speaker=03,08" or "text!=a01". Case and the spelling of a number make no
        difference, except in ids and paths. "vote!=" drops the rows that have no vote.
    fold : (i, k), optional
        Keeps every k-th group in sorted order from number i, counted from 0.
    block : (i, k), optional
        Keeps the i-th of k runs of neighbouring groups.
    sample_groups : int, optional
        Keeps this many groups at random.
    group : str
        The column whose values are the groups.
    invert : bool
        Keeps the other groups instead, or the other rows if there are only conditions.
    by, map
        The label columns, and labels in them to rename or drop first, as for `train`.
    seed : int
        For `sample_groups`.

    Returns
    -------
    Utterances or Features
        The same kind as `data`. Frames are not copied.

    Raises
    ------
    DataError
        If a value in a condition matches nothing, or if no row is left.
    """
    conditions = [where] if isinstance(where, str) or not isinstance(where, Iterable) else list(where)
    choices = [choice for choice in (fold, block, sample_groups) if choice is not None]
    if len(choices) > 1 or not (conditions or choices or map):
        raise UsageError(
            "Say what to select: --where or --map, and at most one of --fold, --block and --sample-groups."
        )
    _check_choice(fold if block is None else block, sample_groups)
    check_seed(seed)
    whole = storage.load_as(data, "features", "manifest")
    if not isinstance(whole, Utterances | Features):
        raise UsageError(f"Select from a manifest, features or a path, not from {type(whole).__name__}.")
    whole = cast("Utterances | Features", relabelled([whole], LabelMap.of(map), column_names(by))[0])

    table = (
        Utterances.concatenate([whole.utterances, whole.skipped]) if isinstance(whole, Features) else whole
    )
    keep = np.ones(len(table), bool)
    for condition in conditions:
        keep &= _meets(table, condition)
    if not choices:
        keep = ~keep if invert else keep
    elif keep.any():
        chosen = _in_groups(table.take(keep), group, fold, block, sample_groups, seed)
        keep[keep] = ~chosen if invert else chosen
    rows = np.flatnonzero(keep[: len(whole)])
    if not len(rows):
        raise DataError(f"No utterance of {table.source} is selected.")
    if isinstance(whole, Utterances):
        return whole.take(rows)
    as_set = any(stream.normalised and stream.normalised.by == "set" for stream in whole.streams.values())
    if as_set and len(rows) < len(whole):
        raise DataError(
            f"{whole.source} was normalised as a set, so each part of it knows about the others.\n"
            "Select from the plain features, then normalise each part."
        )
    return replace(whole.take(rows), skipped=whole.skipped.take(keep[len(whole) :]))


def _check_choice(part: tuple[int, int] | None, sample_groups: int | None) -> None:
    if sample_groups is not None and not (isinstance(sample_groups, Integral) and sample_groups > 0):
        raise UsageError(f"The number of groups to sample must be 1 or more, not {sample_groups!r}.")
    match part:
        case None:
            return
        case (Integral(), Integral()):
            if part[1] < 2 or not 0 <= part[0] <= part[1]:
                raise UsageError(f"There is no fold {part[0]}/{part[1]}. Folds of five are 0/5 to 4/5.")
        case _:
            raise UsageError(f"Give a fold or block as two whole numbers, such as (0, 5), not {part!r}.")


def _meets(table: Utterances, condition: object) -> np.ndarray:
    parts = re.fullmatch(r"([^=]+?)(!?)=(.*)", condition, re.DOTALL) if isinstance(condition, str) else None
    if not parts:
        raise UsageError(f"Write a condition as speaker=03,08 or text!=a01, not {condition!r}.")
    column, negated, text = parts[1].strip().lower(), bool(parts[2]), parts[3].strip()
    cells, key = table[column], _key_of(table, column)
    counts = Counter(cells)
    keys = {cell: key(cell) for cell in counts}
    present = set(keys.values())
    values = {text} if key(text) in present else {value.strip() for value in text.split(",")}
    absent = sorted(value for value in values if key(value) not in present and (value or not negated))
    if absent:
        raise DataError(
            f"No {column} in {table.source} is {some(map(repr, absent))}. There are: {some(sorted(counts))}."
        )
    wanted = set(map(key, values))
    matched = {cell for cell in counts if keys[cell] in wanted}
    if table.names_speakers(column):
        _report_namesakes(table.take(np.array([cell in matched for cell in cells])), condition)
    if others := sorted(matched - values):
        log.warning("%s also matches %s.", condition, some(map(repr, others)))
    if column not in ("id", "path") and not table.names_speakers(column):
        for rare, common in near_twins(counts):
            if common in matched and rare not in matched:
                log.warning("%s does not match %r (%s).", condition, rare, count(counts[rare], "utterance"))
    return np.array([(cell in matched) != negated for cell in cells], bool)


def _report_namesakes(matched: Utterances, condition: object) -> None:
    people = set(matched.speakers()) - {""}
    if len(people) > len({name_key(name) for name in matched["speaker"]} - {""}):
        log.warning("%s matches people of several corpora: %s.", condition, some(sorted(people)))


def _key_of(table: Utterances, column: str) -> Callable[[str], str]:
    """A function that gives the same text for the spellings of one value in this column."""
    if column in ("id", "path"):
        return str
    missing, of_speakers = missing_marks(table[column]), table.names_speakers(column)

    def key(cell: str) -> str:
        if cell in missing:
            return ""
        return (name_key(cell) or cell) if of_speakers else folded(plain_number(cell))

    return key


def _in_groups(
    table: Utterances,
    group: str,
    fold: tuple[int, int] | None,
    block: tuple[int, int] | None,
    sample_groups: int | None,
    seed: int,
) -> np.ndarray:
    """Whether each row is in one of the groups that the fold, the block or the sample holds."""
    names, index = table.partition(column_names(group), for_split=True)
    number, parts = fold or block or (0, sample_groups or 0)
    if parts > len(names):
        raise DataError(f"{table.source} has {len(names)} values of {group}, fewer than the {parts} needed.")
    if fold:
        return index % parts == number % parts
    if block:
        return index * parts // len(names) == number % parts
    return np.isin(index, np.random.default_rng(seed).permutation(len(names))[:parts])
