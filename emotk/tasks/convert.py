"""To and from other tools' formats."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emotk import defaults
from emotk import storage as formats
from emotk.errors import DataError, UsageError, some
from emotk.evaluation.scores import Scores
from emotk.features.table import Features
from emotk.formats.files import PathLike
from emotk.formats.kinds import check_output
from emotk.formats.output import atomic_folder, is_pipe, write_text
from emotk.tasks import export
from emotk.utterances import Utterances


def convert(
    thing: Any,
    to: str,
    output: PathLike,
    *,
    by: str = defaults.BY,
    stream: str | None = None,
    history: Sequence[str] = ("emotk.convert",),
) -> None:
    """Writes anything that `load` gives as a folder of "htk", "kaldi" or "textgrid" files, or as "h5" or "csv".

    `by` is the column that an MLF gets, and `stream` the features' stream to export.
    """
    if to not in defaults.FORMATS:
        raise UsageError(f"There is no format {to!r}. The choices are: {some(defaults.FORMATS)}.")
    if isinstance(thing, Features) and (stream or to != "h5"):
        thing = Features(
            thing.utterances, {(stream or next(iter(thing.streams))).upper(): thing.stream(stream)}
        )
    if isinstance(thing, Scores) and to != "h5":
        thing = thing.predictions()
    if to == "textgrid" and str(output).lower().endswith(".textgrid"):
        check_output(output, "textgrid")
        return _one_textgrid(thing, output, by)
    if to in ("h5", "csv"):
        return formats.save(_native(thing, to, output), output, history=history)
    if is_pipe(output) and not Path(output).is_dir():
        raise UsageError(f"The format {to} is a folder of files. Name one with -o.")
    with atomic_folder(output) as folder:
        return getattr(export, f"to_{to}")(thing, folder, Path(output).absolute(), by)


def _native(thing: Any, to: str, output: PathLike) -> Any:
    if to == "csv" and isinstance(thing, Features) and "path" in thing.utterances:
        thing = thing.utterances
    if isinstance(thing, Utterances) != (to == "csv" or str(output).lower().endswith(".csv")):
        advice = (
            "a table. Pass --to csv, and for features emo-featx" if to == "h5" else "no table. Pass --to h5"
        )
        raise DataError(f"{getattr(thing, 'source', 'The input')} holds {advice}.")
    return thing


def _one_textgrid(thing: Any, output: PathLike, by: str) -> None:
    with tempfile.TemporaryDirectory(prefix="emotk-") as folder:
        export.to_textgrid(thing, Path(folder), Path(folder), by)
        made, *more = Path(folder).iterdir()
        if more:
            raise DataError(
                f"There are {1 + len(more)} recordings, and a TextGrid is for one. Name a folder with -o."
            )
        write_text(made.read_bytes().decode(), output)
