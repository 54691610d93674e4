"""To and from other tools' formats."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from emotk import defaults, storage
from emotk.errors import DataError, UsageError, file_errors, some
from emotk.evaluation.answers import Answers
from emotk.evaluation.ratings import Ratings, targets_in
from emotk.features.table import Features
from emotk.formats.files import PathLike
from emotk.formats.kinds import check_output
from emotk.formats.output import is_pipe, same_file, write_text
from emotk.formats.scripts import read_script
from emotk.formats.textgrid import write_timeline
from emotk.tasks import export
from emotk.utterances import Utterances


@file_errors()
def convert(
    thing: object,
    to: str,
    output: PathLike,
    *,
    by: str = defaults.BY,
    stream: str | None = None,
    history: Sequence[str] = ("emotk.convert",),
    inputs: Sequence[PathLike] = (),
) -> None:
    """Write features, a model, a manifest, an alignment or predictions in another tool's format, or in emotk's.

    Parameters
    ----------
    thing : object or path
        Anything that `load` returns, or a file or folder for `load` to read.
    to : {"htk", "kaldi", "textgrid", "rttm", "h5", "csv"}
        The format. The first three are folders of files.
    output : path
        The folder or file to write. A name that ends in ``.TextGrid`` is a single TextGrid. In a folder, this
        export takes the place of earlier ones that it outdates, and changes no other file.
    by : str
        The column that an MLF gets, and the name of the tier for a table of predictions.
    stream : str, optional
        The stream of features to export. By default it is the first, or for "h5" all of them.
    history : sequence of str
        The commands that an HDF5 file records as having made it.
    inputs : sequence of path
        The files and folders that `thing` was read from, which an export must not change.

    Raises
    ------
    DataError
        If the format cannot hold `thing`, a file cannot be read or written, or a file of the user's is in the way.
    UsageError
        If there is no such format, or `output` does not suit it.
    """
    if to not in defaults.FORMATS:
        raise UsageError(f"There is no format {to!r}. The choices are: {some(defaults.FORMATS)}.")
    if isinstance(thing, str | os.PathLike):
        inputs, thing = [*inputs, thing], storage.load(thing)
    elif not isinstance(thing, Utterances) and storage.kind_of(thing) not in storage.HDF5_KINDS:
        raise UsageError(
            f"emotk has no file format for {type(thing).__name__}. Pass a path, or what load returns."
        )
    inputs = _with_listed_files([*inputs, getattr(thing, "source", "")])
    by = by.lower()
    if isinstance(thing, Features) and (stream or to != "h5"):
        name = (stream or next(iter(thing.streams))).upper()
        thing = Features(thing.utterances, {name: thing.stream(stream)})
    if isinstance(thing, Answers) and to != "h5":
        by, thing = ",".join(thing.by), thing.predictions()
    if isinstance(thing, Utterances) and targets_in(thing.columns) and to in ("htk", "textgrid"):
        ratings = Ratings.of_predictions(thing)
        by, thing = ",".join(ratings.targets), thing.assign(predicted=ratings.captions)
    if to in ("h5", "csv"):
        storage.save(_native(thing, to, output), output, history=history)
    elif to == "rttm":
        _write_rttm(thing, output, inputs)
    elif to == "textgrid" and str(output).lower().endswith(".textgrid"):
        _write_one_textgrid(thing, output, by, inputs)
    elif is_pipe(output) and not Path(output).is_dir():
        raise UsageError(f"The format {to} is a folder of files. Name one with -o.")
    elif to == "htk":
        export.to_htk(thing, output, by, inputs)
    elif to == "kaldi":
        export.to_kaldi(thing, output, inputs)
    else:
        export.to_textgrids(thing, output, by, inputs)


def _with_listed_files(names: Sequence[PathLike]) -> list[PathLike]:
    """Those of the names that exist, and the files that scripts among them list."""
    inputs = [name for name in names if os.path.exists(name)]
    scripts = {Path(name) for name in inputs if Path(name).suffix.lower() == ".scp" and os.path.isfile(name)}
    return [
        *inputs,
        *(path for script in scripts if script.name != "wav.scp" for path in read_script(script)),
    ]


def _native(thing: Any, to: str, output: PathLike) -> object:
    """What to save as one of emotk's own files."""
    if to == "csv" and isinstance(thing, Features) and "path" in thing.utterances:
        return thing.utterances
    wants_table = to == "csv" or str(output).lower().endswith(".csv")
    source = getattr(thing, "source", "The input")
    if isinstance(thing, Utterances) and not wants_table:
        raise DataError(f"{source} holds a table. Pass --to csv, and for features emo-featx.")
    if wants_table and not isinstance(thing, Utterances):
        raise DataError(f"{source} holds no table. Pass --to h5, and name an HDF5 file.")
    return thing


def _check_not_an_input(output: PathLike, inputs: Sequence[PathLike]) -> None:
    if not is_pipe(output) and any(same_file(output, name) for name in inputs):
        raise UsageError(f"{output} is an input, and would be overwritten. Name another file.")


def _write_rttm(thing: object, output: PathLike, inputs: Sequence[PathLike]) -> None:
    _check_not_an_input(output, inputs)
    if not isinstance(thing, Utterances):
        raise DataError("RTTM holds speakers' turns, which come from a manifest or a timeline.")
    storage.save(thing, output, kind="rttm")


def _write_one_textgrid(thing: object, output: PathLike, by: str, inputs: Sequence[PathLike]) -> None:
    check_output(output, "textgrid")
    _check_not_an_input(output, inputs)
    if isinstance(thing, Utterances) and export.is_predictions(thing):
        write_timeline(thing, by, output)
        return
    texts = [text for _, text in islice(export.textgrids(thing, by), 2)]
    if len(texts) != 1:
        raise DataError("A TextGrid is for one recording. For several, name a folder with -o.")
    write_text(texts[0], output)
