"""Loading and saving anything, by what it is. A system's code is imported only when one of its files is read."""

import os
import pkgutil
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import h5py

from emotk.errors import DataError, UsageError, file_errors
from emotk.evaluation import layout as score_files
from emotk.evaluation.ratings import Ratings
from emotk.evaluation.scores import Scores
from emotk.features.alignment import Alignment
from emotk.features.table import Features
from emotk.formats import alignment as alignment_files
from emotk.formats import container
from emotk.formats import features as feature_files
from emotk.formats.files import PathLike, Source, opened
from emotk.formats.forms import TABLE_SUFFIXES, foreign_form
from emotk.formats.kinds import CSV, KINDS, check_output, check_stored_kind, suffix_of, table_kind, titles
from emotk.formats.manifest import read_manifest, with_full_paths, with_ids, write_manifest
from emotk.formats.tables import has_predictions, read_table, write_table
from emotk.utterances import Utterances

_DATA_LAYOUTS: dict[str, Any] = {
    "features": feature_files,
    "alignment": alignment_files,
    "scores": score_files,
}
_DATA_KINDS = {Features: "features", Alignment: "alignment", Scores: "scores", Ratings: "scores"}
HDF5_KINDS = *_DATA_LAYOUTS, "model", "dbn", "cascade"  # the last three write themselves


@file_errors()
def load(path: PathLike) -> Any:
    """Read any of emotk's files, or one of HTK's, Kaldi's or Praat's.

    Parameters
    ----------
    path
        A file, a Kaldi data folder, ``"-"`` for standard input, or ``"ready"`` or ``"ready-lite"`` for those models.

    Returns
    -------
    Features, Model, Dbn, Cascade, Alignment, Scores, Ratings or Utterances
        The last is a manifest or predictions. The frames of features stay on disk until they are needed.
    """
    with opened(path, may_be_model=True) as source:
        return read(source)


@file_errors()
def load_as(argument: object, *kinds: str) -> Any:
    """An argument that may be an object or its file. It must be of one of the kinds, if any are given."""
    if isinstance(argument, str | os.PathLike):
        with opened(argument, may_be_model="model" in kinds or not kinds) as source:
            return read(source, *kinds)
    kind = kind_of(argument)
    if isinstance(argument, Utterances) and {"manifest", "predictions"} & set(kinds):
        return argument  # whoever reads a table says which columns it lacks
    if kind not in (kinds or KINDS):
        raise UsageError(
            f"Pass {titles(kinds) or 'something that emotk made'}, or its file; not {type(argument).__name__}."
        )
    return argument


@file_errors()
def save(thing: Any, path: PathLike, *, history: Sequence[str] = ("emotk.save",), kind: str = "") -> None:
    """Write what `load` reads. The file appears whole or not at all.

    Parameters
    ----------
    thing
        Anything that `load` returns.
    path
        An existing file is replaced only by one of its own kind. Scores become CSV if the name ends in .csv, and a
        timeline may be a .TextGrid. Speakers' turns may be .rttm. A suffix that names any other format is refused.
    history
        The commands that made it, which emo-info lists.
    kind
        The kind of file, in place of the one that the thing and the name imply. With ``"features"``, the thing may
        be what `extract_batches` yields.
    """
    kind = kind or output_kind(thing, path)
    check_output(path, kind)
    if kind == "textgrid":
        from emotk.formats.textgrid import write_timeline

        if not thing.spans:
            raise UsageError(f"Cannot write {path}: only a timeline's scores make a TextGrid.")
        write_timeline(thing.predictions().assign(predicted=thing.captions), ",".join(thing.by), path)
    elif kind == "rttm":
        from emotk.data.turns import spoken_turns
        from emotk.formats import rttm

        rttm.write(spoken_turns(thing if isinstance(thing, Utterances) else thing.predictions()), path)
    elif kind in ("manifest", "predictions", "summary"):
        table = thing if isinstance(thing, Utterances) else thing.predictions()
        write = write_manifest if "path" in table else write_table
        write(table, path)
    else:
        with container.create(path, kind, history) as file:
            if kind in _DATA_LAYOUTS:
                _DATA_LAYOUTS[kind].write(file, thing)
            else:
                thing.write(file)


def kind_of(thing: object) -> str:
    """Blank for something that emotk does not store."""
    if isinstance(thing, Utterances):
        return "predictions" if has_predictions(thing.columns) and "path" not in thing else "manifest"
    kind = _DATA_KINDS.get(type(thing)) or getattr(type(thing), "kind", "")
    return kind if kind in HDF5_KINDS else ""


def output_kind(thing: object, path: PathLike) -> str:
    """The kind of file that `save` makes of this thing under this name."""
    if isinstance(thing, Utterances | Scores) and suffix_of(path) == ".rttm":
        return "rttm"
    if isinstance(thing, Utterances):
        return table_kind(thing.columns)
    if not (kind := kind_of(thing)):
        raise UsageError(f"emotk has no file format for {type(thing).__name__}.")
    if kind == "scores" and suffix_of(path) in CSV.suffixes:
        return "predictions"
    if kind == "scores" and suffix_of(path) == ".textgrid":
        return "textgrid"
    return kind


def read(source: Source, *kinds: str) -> Any:
    """What the source holds, which must be one of the kinds if any are given."""
    if source.is_hdf5:
        return _read_hdf5(source, kinds or HDF5_KINDS)
    if form := foreign_form(source):
        return _read_foreign(source, form, kinds)
    binary = b"\0" in source.head() and source.path.suffix.lower() not in TABLE_SUFFIXES
    if binary or (kinds and set(kinds) <= set(HDF5_KINDS)):
        advice = " Make them with emo-featx." if kinds == ("features",) else ""
        raise DataError(
            f"{source.name} does not hold {titles(kinds) or 'anything that emotk wrote'}.{advice}"
        )
    written_by_emotk = source.head().startswith((b"id,status,predicted,", b"id,status,predicted_"))
    if "predictions" in kinds or (written_by_emotk and not kinds):
        table = read_table(source, ["predicted"])
        return with_full_paths(table, source) if written_by_emotk else table
    return read_manifest(source)


def _read_hdf5(source: Source, kinds: Sequence[str]) -> Any:
    file = container.open_stamped(source)
    kind = container.text_attribute(file, "kind")
    check_stored_kind(source.name, kind, kinds)
    with container.blamed_on(source.name):
        layout = _DATA_LAYOUTS.get(kind) or import_module(f"emotk.systems.{_system_of(file, kind)}.layout")
        return layout.read(file, source.name)


def _system_of(file: h5py.File, kind: str) -> str:
    """The folder of `systems` that reads this file."""
    if kind != "model":
        return {"dbn": "hybrid", "cascade": "cascade"}[kind]
    if "recogniser" in file.attrs:
        folders = pkgutil.iter_modules([str(Path(__file__).with_name("systems"))])
        return container.text_attribute(
            file, "recogniser", [folder.name for folder in folders if folder.ispkg]
        )
    branch = file["branches/0"]  # release 0.1.0 did not name the system
    return "pooled" if "pooled" in branch else "hybrid" if "hmms/network" in branch else "gmm_hmm"


def _read_foreign(source: Source, form: str, kinds: Sequence[str]) -> Any:
    if source.path.is_dir() and "model" in kinds:
        raise DataError(f"{source.name} is a folder. Name the model's file in it.")
    if form == "mmf":
        thing = import_module("emotk.systems.gmm_hmm.htk").read_model(source)
    else:
        from emotk.data import foreign

        thing = foreign.read(source, form, tuple(kinds) == ("features",))
    if kinds:
        check_stored_kind(source.name, kind_of(thing), kinds)
    return with_ids(thing) if isinstance(thing, Utterances) else thing
