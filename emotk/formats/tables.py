"""CSV and workbooks as people and spreadsheets save them, and CSV that is safe for spreadsheets to open."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from emotk.errors import DataError, some
from emotk.formats import workbook
from emotk.formats.file_names import restore_bytes
from emotk.formats.files import PathLike, Source
from emotk.formats.output import write_text
from emotk.formats.workbook import Rows
from emotk.utterances import Utterances

_HEADER_WITHIN = 20  # lines
_DELIMITERS = ",;\t"
_NEXT_CELL = re.compile(rf"[{_DELIMITERS}][^\s{_DELIMITERS}]")  # in prose, a space follows a comma
_BREAK = re.compile(r"[\r\n]")
_INVISIBLE = "\ufeff\u200b\u2060\0"  # byte-order marks inside joined files, and padding without width
_FILE_NAME = re.compile(r"\S\.[A-Za-z]\w{1,3}$")
# A spreadsheet would run such a cell. Plain numbers are safe, and leading apostrophes nest.
_FORMULA = re.compile(r"'*(?![+-]?\d*\.?\d+([eE][+-]?\d+)?$)[=+\-@\t\r].", re.DOTALL)
_FORMULA_STARTS = "'=+-@\t\r"  # looking for these first spares most cells the pattern


class NoHeader(DataError):
    """No row names the columns that are required."""


def read_table(source: Source, required: Sequence[str]) -> Utterances:
    """The table under the first row that names the required columns, in CSV or in a workbook.

    Column names become lower case, except p_<label>. A later header starts another table, whose rows join
    the first's by column name, so files that were joined end to end read as one.
    """
    suffix = source.path.suffix.lower()
    if suffix in workbook.OTHER_SUFFIXES:
        raise DataError(f"{source.name}: emotk does not read {suffix} files. Save it as .xlsx or as CSV.")
    rows = _sheet_rows(source, required) if suffix in workbook.SUFFIXES else _csv_rows(source, required)
    tops = [0, *_later_headers(rows, required), len(rows)]
    parts = [_under_header(rows[top:bottom], source.name) for top, bottom in pairwise(tops)]
    table = parts[0] if len(parts) == 1 else Utterances.concatenate(parts)
    if not len(table):
        raise DataError(f"{source.name} has no rows under its header.")
    return table


def write_table(table: Utterances, target: PathLike) -> None:
    write_rows(zip(*([name, *cells] for name, cells in table.columns.items()), strict=True), target)


def write_rows(rows: Iterable[Sequence[str]], target: PathLike) -> None:
    text = io.StringIO()
    delimiter = "\t" if str(target).lower().endswith(".tsv") else ","
    plain = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    quoted = csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for cells in rows:
        row = _escaped(cells)
        # Quoting every cell shows a reader that a line break is meant, and is not from a stray quote.
        writer = quoted if _BREAK.search("".join(row)) else plain
        writer.writerow(row)
    write_text(text.getvalue(), target)


def has_predictions(columns: Iterable[str]) -> bool:
    """Whether there is a column `predicted`, or one of numbers such as `predicted_valence`."""
    return "predicted" in _roles(columns)


def _roles(columns: Iterable[str]) -> list[str]:
    """The columns' names, by which a header is known. Any `predicted_<name>` stands for `predicted`."""
    return ["predicted" if name.startswith("predicted_") else name for name in columns]


def _sheet_rows(source: Source, required: Sequence[str]) -> Rows:
    """The header and the rows under it, from the one sheet that has such a header."""
    sheets, tables = workbook.read_sheets(source), {}
    for title, rows in sheets.items():
        for top, (_, cells) in enumerate(rows[:_HEADER_WITHIN]):
            if _names_all(cells, required):
                tables[title] = [(number, _cleaned(row)) for number, row in rows[top:]]
                break
    if len(tables) > 1:
        raise DataError(f"{source.name} has a table on each of the sheets {some(tables)}. Keep one of them.")
    if not tables:
        lines = [",".join(cells) for rows in sheets.values() for _, cells in rows[:_HEADER_WITHIN]]
        raise _no_header(source.name, required, lines)
    return next(iter(tables.values()))


def _csv_rows(source: Source, required: Sequence[str]) -> Rows:
    """The header and the rows under it, each with the number of its first line."""
    lines = io.StringIO(source.text(), newline="").readlines()
    rows: Rows = []
    done = 0  # lines
    try:
        top, delimiter = _find_header(lines, required, source.name)
        reader = csv.reader(lines[top:], delimiter=delimiter, skipinitialspace=True)
        done = top
        for cells in reader:
            first, done = done, top + reader.line_num
            if rows and done - first > 1 and _swallows_rows(lines[first:done], lines[top], delimiter):
                raise DataError(
                    f'{source.name}, line {first + 1}: a quote (") opens a cell that takes in the rows down '
                    f'to line {done}. Remove the quote, or put the cell in quotes and write it as "".'
                )
            if any(row := _cleaned(cells)):
                rows.append((first + 1, row))
    except csv.Error as error:
        raise DataError(
            f"{source.name}, line {done + 1}: this is not CSV, or a quote is never closed ({error})."
        ) from None
    if done - first > 1 and _BREAK.search(cells[-1]) and "".join(lines[first:]).count('"') % 2:
        raise DataError(f"{source.name}, line {first + 1}: a quote is never closed.")
    return rows


def _find_header(lines: list[str], required: Sequence[str], name: str) -> tuple[int, str]:
    """The header's index among the lines, and its delimiter."""
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            if _names_all(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)), required):
                return number, delimiter
    raise _no_header(name, required, lines)


def _no_header(name: str, required: Sequence[str], lines: list[str]) -> DataError:
    # A title above the header has fewer cells than it.
    top = [line.strip() for line in lines[:_HEADER_WITHIN] if line.strip()]
    header = max(top, key=lambda line: len(_NEXT_CELL.findall(line)), default="")
    found = f"Its header seems to be: {header[:80]!r}" if header else "It is empty."
    noun = "columns" if len(required) > 1 else "column"
    return NoHeader(f"{name} needs a header with the {noun} {some(required)}. {found}")


def _swallows_rows(record: list[str], header: str, delimiter: str) -> bool:
    """Whether the later lines of a record are really rows, which a stray quote has drawn into one cell.

    A row has as many delimiters as the header, or a file's name under `path`. In a note that runs over
    several lines, a comma has a space after it.
    """
    if re.fullmatch(f'"(?:[^"]|"")*"(?:{delimiter}"(?:[^"]|"")*")+\\s*', "".join(record)):
        return False  # every cell is in quotes
    names = _column_names(_cleaned(next(csv.reader([header], delimiter=delimiter, skipinitialspace=True))))
    needed = max(index for index, name in enumerate(names) if name)
    for line in record[1:]:
        in_prose = 0 if f"{delimiter} " in header else line.count(f"{delimiter} ")
        path = dict(zip(names, line.split(delimiter), strict=False)).get("path", "")
        if line.count(delimiter) - in_prose >= needed or _FILE_NAME.search(path.strip()):
            return True
    return False


def _cleaned(cells: list[str]) -> list[str]:
    """Without space around them. Equal cells share one string, since most columns repeat a few values."""
    joined = "".join(cells)
    if joined.isprintable() and " " not in joined and "'" not in joined and "\\" not in joined:
        return list(map(sys.intern, cells))  # a row as programs write it
    return [sys.intern(restore_bytes(_unescape(cell.strip().strip(_INVISIBLE).strip()))) for cell in cells]


def _column_names(cells: list[str]) -> list[str]:
    # A byte-order mark before the first name hides that name's quotes from the CSV reader.
    names = [cell.strip('"') for cell in cells]
    return [name if name.startswith("p_") else name.lower() for name in names]


def _names_all(cells: list[str], required: Sequence[str]) -> bool:
    return set(required) <= set(_roles(_column_names(_cleaned(cells))))


def _later_headers(rows: Rows, required: Sequence[str]) -> list[int]:
    """The rows that name the required columns again: in the same places, or among mostly the same names."""
    header = _column_names(rows[0][1])
    places = {name: _roles(header).index(name) for name in required}
    found = []
    for index, (_, cells) in enumerate(rows[1:], 1):
        if required[0] in "".join(cells).lower() and _names_all(cells, required):
            names = _column_names(cells)
            plain = {name for name in names if name and not name.startswith("p_")}
            in_place = all(_roles(names).index(name) == place for name, place in places.items())
            if in_place or 2 * len(plain.intersection(header)) > len(plain):
                found.append(index)
    return found


def _under_header(rows: Rows, name: str) -> Utterances:
    header = _column_names(rows[0][1])
    if repeated := sorted(column for column, times in Counter(header).items() if column and times > 1):
        raise DataError(f"{name} has more than one column called {some(repeated)}.")
    grid = np.full((len(rows) - 1, len(header)), "", object)
    for index, (line, cells) in enumerate(rows[1:]):
        if any(cells[len(header) :]):
            raise DataError(
                f"{name}, line {line}: {len(cells)} cells under {len(header)} column names. "
                "Name every column, and put quotes around any cell that holds the delimiter."
            )
        grid[index, : len(cells)] = cells[: len(header)]
    return Utterances({column: grid[:, index] for index, column in enumerate(header) if column}, name)


def _escaped(cells: Sequence[str]) -> list[str]:
    return [f"'{cell}" if cell[:1] in _FORMULA_STARTS and _FORMULA.match(cell) else cell for cell in cells]


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
