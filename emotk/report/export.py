"""A report's tables and figures as files for a paper: CSV and LaTeX, SVG and PDF."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from emotk.formats.export_folder import Export, export_folder
from emotk.formats.files import PathLike
from emotk.formats.output import write_text
from emotk.formats.tables import write_rows
from emotk.report import canvas, latex
from emotk.report.document import ExportOnly, Figure, Heading, Part, Table

_LONGEST_NAME = 50  # characters


def export_parts(parts: list[Part], folder: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """The files replace those of an earlier report in the folder, and never any other file."""
    with export_folder(folder, Export("report"), inputs) as partial:
        for name, item in _named(parts):
            _write(item, partial, name)


def _write(item: Table | Figure, folder: Path, name: str) -> None:
    if isinstance(item, Table):
        write_rows(item.rows, folder / f"{name}.csv")
        write_text(latex.tabular(item.rows, item.left, item.caption), folder / f"{name}.tex")
    else:
        for form in "svg", "pdf":
            (folder / f"{name}.{form}").write_bytes(canvas.rendered(item.draw, form))


def _named(parts: list[Part]) -> Iterator[tuple[str, Table | Figure]]:
    """Each table and figure with a file name. One that has no name takes its heading's."""
    heading = "summary"
    taken = set()
    for part in _flattened(parts):
        if isinstance(part, Heading):
            heading = part.text
        elif isinstance(part, Table | Figure):
            stem = re.sub(r"[\W_]+", "-", (part.name or heading).lower())[:_LONGEST_NAME].strip("-") or "part"
            name, number = stem, 1
            while (name, type(part)) in taken:
                number += 1
                name = f"{stem}-{number}"
            taken.add((name, type(part)))
            yield name, part


def _flattened(parts: list[Part]) -> Iterator[Part]:
    for part in parts:
        if isinstance(part, list):
            yield from _flattened(part)
        else:
            yield part.table if isinstance(part, ExportOnly) else part
