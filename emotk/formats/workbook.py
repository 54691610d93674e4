"""Excel workbooks, read as rows of the text that their cells show."""

import datetime
import re
import warnings
import zipfile
from typing import Any

from emotk import defaults
from emotk.errors import DataError
from emotk.formats.files import Source

SUFFIXES: tuple[str, ...] = ".xlsx", ".xlsm"
OTHER_SUFFIXES: tuple[str, ...] = ".xls", ".xlsb", ".ods", ".numbers"  # to be saved in another form

Rows = list[tuple[int, list[str]]]  # each row's number, from 1, and its cells


def read_sheets(source: Source) -> dict[str, Rows]:
    """The rows of each visible sheet, by its title. A formula gives the value that was last computed."""
    import openpyxl

    try:
        _check_size(source)
        with source.path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which do not matter here
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return {sheet.title: _rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    except (DataError, FileNotFoundError, PermissionError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise DataError(
            f"{source.name} is damaged, has a password, or is not an Excel workbook: {error}."
        ) from error


def _check_size(source: Source) -> None:
    with zipfile.ZipFile(source.path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > defaults.MAX_TEXT_BYTES:
        raise DataError(
            f"{source.name} unpacks to {size >> 20:,} MB, and the limit is {defaults.MAX_TEXT_BYTES >> 20}."
        )


def _rows(sheet: Any) -> Rows:
    sheet.reset_dimensions()  # some writers state too small a range, which would cut rows off
    rows = []
    for number, cells in enumerate(sheet.iter_rows(), 1):
        texts = ["" if cell.value is None else _text(cell.value, cell.number_format) for cell in cells]
        while texts and not texts[-1]:
            texts.pop()
        if texts:
            rows.append((number, texts))
    return rows


def _text(value: object, number_format: str) -> str:
    match value:
        case bool():
            return str(value).upper()
        case int() | float() if float(value).is_integer():
            width = len(number_format) if re.fullmatch("0+", number_format) else 1  # "00" shows 3 as 03
            return f"{int(value):0{width}d}"
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case datetime.time():
            since_midnight = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
            return _clock(since_midnight, number_format)
        case datetime.timedelta():
            return _clock(value, number_format)
    return str(value)


def _clock(time: datetime.timedelta, number_format: str) -> str:
    """Excel stores a typed 1:05 as hours and minutes. It is given back as it was typed."""
    minutes, seconds = divmod(time.total_seconds(), 60)
    hours_and_minutes = f"{int(minutes // 60)}:{int(minutes % 60):02d}"
    if not seconds and "s" not in number_format.lower():
        return hours_and_minutes
    return f"{hours_and_minutes}:{seconds:06.3f}".rstrip("0").rstrip(".")
