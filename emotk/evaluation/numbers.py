"""Columns of numbers as people and spreadsheets save them."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from emotk.errors import DataError, count, some
from emotk.spelling import MISSING
from emotk.utterances import Utterances

LARGEST = 1e12  # in size; squares of squares then stay finite

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)? ?%?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")  # the comma may be a decimal one, or may mark thousands
_HUNDREDS_OR_POINT = re.compile(r"[+-]?(\d{3}|\d*\.\d+)")  # what stands beside thousands
_PLAIN_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{NO-BREAK SPACE}": " "})
_BLANKS = MISSING | {"", "."}  # a lone point is the blank of SPSS, Stata and SAS


def read_numbers(table: Utterances, column: str) -> np.ndarray:
    """(N,) floats, with NaN for blanks and for marks such as NA. A cell that is neither is a DataError."""
    cells = table[column].tolist()
    plain = {cell: cell.translate(_PLAIN_SIGNS).strip() for cell in dict.fromkeys(cells)}
    filled = {cell: text for cell, text in plain.items() if text not in _BLANKS}
    where = f"{table.source}, column {column}"
    values = {cell: _value(text) for cell, text in filled.items() if _NUMBER.fullmatch(text)}
    if strange := [cell for cell in filled if not abs(values.get(cell, np.inf)) <= LARGEST]:
        row = cells.index(strange[0])
        place = table.get("id")[row] or f"row {row + 1}"
        times = Counter(cells)
        raise DataError(
            f"{where}: {count(sum(times[cell] for cell in strange), 'cell')} cannot be read as a number, "
            f"such as {strange[0]!r} for {place}.\nWrite plain numbers such as 3.5 or -1, or leave the cells blank."
        )
    _check_one_reading(filled.values(), where)
    return np.array([values.get(cell, np.nan) for cell in cells], float)


def as_cells(values: np.ndarray, form: str) -> np.ndarray:
    """Numbers as text in a form such as ".6g", with blanks for NaN."""
    cells = np.array([format(value, f"z{form}") for value in values.tolist()], object)
    return np.where(np.isnan(values), "", cells)


def _value(text: str) -> float:
    value = float(text.removesuffix("%").replace(",", "."))
    return value / 100 if text.endswith("%") else value


def _check_one_reading(texts: Collection[str], where: str) -> None:
    """Refuses a column whose numbers could be meant in two ways."""
    percentages = [text for text in texts if text.endswith("%")]
    others = [text for text in texts if not text.endswith("%") and _value(text) != 0]
    if percentages and others:
        raise DataError(
            f"{where} has percentages such as {percentages[0]} beside plain numbers such as {others[0]}. "
            "Write them all in one way."
        )
    commas = [text for text in texts if "," in text]
    grouped = commas and all(_GROUPED.fullmatch(text) for text in commas)
    if grouped and any(_HUNDREDS_OR_POINT.fullmatch(text) for text in texts):
        raise DataError(
            f"{where}: in {some(commas, 3)} the comma may mark decimals or thousands. "
            "Write the numbers without separators of thousands, and with a decimal point."
        )
