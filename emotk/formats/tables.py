"""CSV, as people and spreadsheets save it, and safe for spreadsheets to open."""

import csv
import io
import re
from collections.abc import Sequence

from emotk.errors import DataError, some
from emotk.formats.files import PathLike, Source
from emotk.formats.output import write_text
from emotk.utterances import Utterances

_HEADER_WITHIN = 20  # lines
# A spreadsheet would run such a cell. Plain numbers are safe, and leading apostrophes nest.
_FORMULA = re.compile(r"'*(?![+-]?\d*\.?\d+([eE][+-]?\d+)?$)[=+\-@\t\r].", re.DOTALL)


def read_table(source: Source, required: Sequence[str]) -> Utterances:
    """The table under the first line that names the required columns.

    Column names become lower case, except p_<label>.
    """
    lines = io.StringIO(source.text(), newline="").readlines()
    try:
        top, delimiter = _find_header(lines, required, source.name)
        reader = csv.reader(lines[top:], delimiter=delimiter, skipinitialspace=True)
        rows = [(top + reader.line_num, [_unescape(cell.strip()) for cell in row]) for row in reader]
    except csv.Error as error:
        raise DataError(f"{source.name} is not CSV: {error}.") from None
    header = [name if name.startswith("p_") else name.lower() for name in rows[0][1]]
    named = [name for name in header if name]
    if repeated := {name for name in named if named.count(name) > 1}:
        raise DataError(f"{source.name} has more than one column called {some(sorted(repeated))}.")
    _check_quotes(lines[top:], rows[-1][1], source.name)
    body = [(line, row) for line, row in rows[1:] if any(row)]
    for line, row in body:
        if any(row[len(header) :]):
            raise DataError(
                f"{source.name}, line {line}: {len(row)} cells under {len(header)} column names. "
                f"Put quotes around any cell that holds {delimiter!r}."
            )
    if not body:
        raise DataError(f"{source.name} has no rows under its header.")
    columns = {
        name: [row[n] if n < len(row) else "" for _, row in body] for n, name in enumerate(header) if name
    }
    return Utterances.of(columns, source.name)


def _find_header(lines: list[str], required: Sequence[str], name: str) -> tuple[int, str]:
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in sorted(",;\t", key=line.count, reverse=True):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if set(required) <= {cell.strip().lower() for cell in cells}:
                return number, delimiter
    first = next((line.strip()[:80] for line in lines if line.strip()), "")
    found = f"It begins: {first!r}" if first else "It is empty."
    raise DataError(
        f"{name} needs a header with the column{'s' * (len(required) > 1)} {some(required)}. {found}"
    )


def _check_quotes(lines: list[str], last_row: list[str], name: str) -> None:
    """A quote that is never closed would swallow all the rows after it into the last cell."""
    if last_row and "\n" in last_row[-1] and sum(line.count('"') for line in lines) % 2:
        raise DataError(f"{name}: a quote is never closed, before {last_row[-1][:40]!r}.")


def write_table(table: Utterances, target: PathLike) -> None:
    text = io.StringIO()
    columns = [[_escape(cell) for cell in (name, *cells)] for name, cells in table.columns.items()]
    delimiter = "\t" if str(target).lower().endswith(".tsv") else ","
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(zip(*columns, strict=True))
    write_text(text.getvalue(), target)


def _escape(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
