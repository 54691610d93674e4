"""What a model is to learn from a table: classes, raters' votes or numbers."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from emotk import defaults
from emotk.errors import DataError, UsageError, count, some
from emotk.evaluation.numbers import read_numbers
from emotk.evaluation.panel import Panel
from emotk.label_map import LabelMap, MapRequest
from emotk.spelling import MISSING, plain_number
from emotk.utterances import Utterances, column_names

log = logging.getLogger(__name__)

Columns = str | Sequence[str]

_FEWEST_POINTS = 3  # on a scale
_MANY_NUMBERS = 10  # more distinct numbers than this are seldom the codes of classes
_CLASS_COLUMNS = {defaults.BY, "class", "label", "category", "text", "sentence"}  # whose numbers are codes
_RATER = re.compile(r"rater|annotator|coder|judge|listener|label+er|evaluator")
_SHARED_VALUES = 0.5  # of all the values in some columns, which each of them has if they are raters'


@dataclass(frozen=True)
class Labelling:
    by: tuple[str, ...]  # the columns that make the classes, or the names of the numeric targets
    numeric: bool = False
    panel: Panel | None = None  # if several raters judged each utterance, `by` only names what they judged
    map: MapRequest = None  # for the columns `by`. A panel has its own.

    @classmethod
    def of(
        cls,
        by: Columns = defaults.BY,
        target: Columns | None = None,
        raters: Columns | None = None,
        votes: Columns | None = None,
        map: MapRequest = None,
    ) -> "Labelling":
        """From the arguments of `train`."""
        columns, panel = column_names(by), panel_of(raters, votes)
        if target is None:
            if panel and len(columns) > 1:
                raise UsageError("With raters or votes, --by is one name for what they judged.")
            if panel:
                return cls(columns, panel=replace(panel, label_map=LabelMap.of(map)))
            return cls(columns, map=map)
        targets = _distinct(target, "--target")
        if columns != (defaults.BY,) or map:
            raise UsageError("--by and --map are for classes, so they do not go with --target.")
        if panel and (panel.votes or len(targets) > 1):
            raise UsageError(
                "--votes counts classes, and --raters with --target gives one target their mean."
            )
        return cls(targets, numeric=True, panel=panel)


def panel_of(raters: Columns | None, votes: Columns | None) -> Panel | None:
    if raters is not None and votes is not None:
        raise UsageError(
            "Give --raters for a column for each rater, or --votes for one for each class; not both."
        )
    if raters is None and votes is None:
        return None
    panel = Panel(
        raters=() if raters is None else _distinct(raters, "--raters"),
        votes=() if votes is None else _distinct(votes, "--votes"),
    )
    if len(panel.columns) < 2:
        raise UsageError("--raters and --votes take two columns or more. For one column of labels, use --by.")
    return panel


def _distinct(columns: Columns, option: str) -> tuple[str, ...]:
    names = column_names(columns)
    if not names or not all(names) or len(set(names)) < len(names):
        raise UsageError(f"{option} takes the names of columns, each once, with commas between them.")
    return names


def check_meant_as_classes(table: Utterances, by: Sequence[str]) -> None:
    """Points to --raters or --target for columns that look like theirs. It refuses those that plainly are."""
    if len(by) > 1:
        _check_not_raters(table, by)
    elif not table.names_speakers(by[0]):
        values = distinct_numbers(table, by)
        if by[0] not in _CLASS_COLUMNS or len(values) > _MANY_NUMBERS:
            _check_not_ratings(table, by, values, f"--target {by[0]}")


def check_raters_chose_classes(table: Utterances, panel: Panel) -> None:
    """The same for raters who seem to have given numbers on a scale."""
    options = f"--target NAME --raters {','.join(panel.raters)}"
    _check_not_ratings(table, panel.raters, distinct_numbers(table, panel.raters), options)


def _check_not_raters(table: Utterances, by: Sequence[str]) -> None:
    values = [{plain_number(cell).casefold() for cell in set(table[name]) - MISSING - {""}} for name in by]
    everything = set().union(*values)
    if any(len(found) < _SHARED_VALUES * len(everything) for found in values) or not set.intersection(
        *values
    ):
        return
    names = ",".join(by)
    message = (
        f"{table.source}: the columns {names} have the same values, and --by makes a class of each combination.\n"
        f"If each is one rater's, use --raters {names}."
    )
    numbered = len({re.sub(r"\d+", "", name) for name in by}) == 1
    if numbered or all(_RATER.search(name) for name in by):
        raise DataError(message)
    if all(re.fullmatch(r"[-+\d.,]+", value) for value in everything):
        message += f" If each is a number on a scale, use --target {names}."
    log.warning("%s", message)


def distinct_numbers(table: Utterances, columns: Sequence[str]) -> np.ndarray:
    """The distinct numbers. There are none if the columns hold anything else."""
    try:
        numbers = np.concatenate([read_numbers(table, name) for name in columns])
    except DataError:
        return np.empty(0)
    return np.unique(numbers[~np.isnan(numbers)])


def is_continuous(values: np.ndarray) -> bool:
    """Whether these distinct numbers are many, and not all whole, so that they are no codes of classes."""
    return len(values) > _MANY_NUMBERS and bool((values % 1).any())


def _check_not_ratings(table: Utterances, columns: Sequence[str], values: np.ndarray, options: str) -> None:
    if len(values) < _FEWEST_POINTS:
        return
    message = (
        f"{table.source} has {count(len(values), 'different number')} under {','.join(columns)} "
        f"({some((f'{value:g}' for value in values), 5)}), and each would be a class, in no order.\n"
        f"To predict the number, use {options}."
    )
    too_many_for_classes = len(values) > min(defaults.MAX_CLASSES, len(table) // 2)
    if too_many_for_classes or is_continuous(values):
        raise DataError(message)
    log.warning("%s", message)
