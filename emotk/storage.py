"""Loading and saving anything, by what it is. Each kind's module is imported only when it is needed."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from emotk.errors import DataError, UsageError
from emotk.formats import container, workbook
from emotk.formats.files import PathLike, Source, opened
from emotk.formats.folders import AUDIO_SUFFIXES
from emotk.formats.kinds import CSV, check_output, suffix_of, table_kind
from emotk.formats.manifest import read_manifest, with_ids, write_manifest
from emotk.formats.scripts import FOLDER_SCRIPTS
from emotk.formats.tables import read_table, write_table
from emotk.utterances import Utterances

# Each HDF5 kind has a module and a class of the same name.
HDF5_KINDS = {
    "features": "features",
    "model": "a model",
    "alignment": "an alignment",
    "scores": "scores",
    "dbn": "a DBN",
    "cascade": "a speaker cascade",
}
_LAYOUTS = {
    "features": "emotk.formats.features",
    "alignment": "emotk.formats.alignment",
    "scores": "emotk.evaluation.layout",
    "model": "emotk.systems.gmm_hmm.layout",
    "dbn": "emotk.systems.hybrid.layout",
    "cascade": "emotk.systems.cascade.layout",
}
_TITLES = HDF5_KINDS | {"manifest": "a manifest", "predictions": "predictions"}
TABLE_SUFFIXES = ".csv", ".tsv", ".txt", *workbook.SUFFIXES, *workbook.OTHER_SUFFIXES
_FOREIGN = {".scp": "script", ".ark": "archive", ".textgrid": "textgrid", ".mmf": "mmf"}
_FOREIGN |= dict.fromkeys(
    [".htk", ".mfc", ".mfcc", ".plp", ".fb", ".fbk", ".fbank", ".fea", ".usr"], "parameters"
)


def kind_of(thing: object) -> str:
    if isinstance(thing, Utterances):
        return "predictions" if "predicted" in thing and "path" not in thing else "manifest"
    return type(thing).__name__.lower()


def foreign_form(source: Source) -> str:
    """Which other tool's format this is, if any."""
    suffix = source.path.suffix.lower()
    if suffix in AUDIO_SUFFIXES or suffix in (".h5", ".csv"):
        return ""
    if source.path.is_dir():
        return "folder" * any((source.path / name).is_file() for name in FOLDER_SCRIPTS)
    return _FOREIGN.get(suffix) or "mmf" * bool(re.match(rb"(\xef\xbb\xbf)?\s*~[ohv]", source.head()))


def read(source: Source, *kinds: str) -> Any:
    """What the source holds, which must be one of the kinds if any are given."""
    needed = " or ".join(_TITLES[kind] for kind in kinds)
    if source.is_hdf5:
        file = container.open_stamped(source)
        kind = container.text_attribute(file, "kind")
        if kind not in HDF5_KINDS or (kinds and kind not in kinds):
            raise DataError(f"{source.name} holds {_TITLES.get(kind, kind)}, not {needed or 'a known kind'}.")
        with container.blamed_on(source.name):
            return import_module(_LAYOUTS[kind]).read(file, source.name)
    if form := foreign_form(source):
        from emotk.data import foreign

        if source.path.is_dir() and "model" in kinds:
            raise DataError(f"{source.name} is a folder. Name the model's file in it.")
        if form == "mmf":
            thing = import_module("emotk.systems.gmm_hmm.htk").read_model(source)
        else:
            thing = foreign.read(source, form, kinds == ("features",))
        if kinds and kind_of(thing) not in kinds:
            raise DataError(f"{source.name} holds {_TITLES[kind_of(thing)]}, not {needed}.")
        return with_ids(thing) if isinstance(thing, Utterances) else thing
    binary = b"\0" in source.head() and source.path.suffix.lower() not in TABLE_SUFFIXES
    if binary or (kinds and set(kinds) <= HDF5_KINDS.keys()):
        advice = " Make them with emo-featx." if kinds == ("features",) else ""
        raise DataError(f"{source.name} does not hold {needed or 'anything that emotk wrote'}.{advice}")
    if "predictions" in kinds or (not kinds and source.head().startswith(b"id,status,predicted,")):
        return read_table(source, ["predicted"])
    return read_manifest(source)


def load(path: PathLike) -> Any:
    """The features, model, DBN, cascade, alignment, scores, manifest or predictions in a file.

    HTK's, Kaldi's and Praat's files give features, a model or a manifest.
    """
    with opened(path) as source:
        return read(source)


def output_kind(thing: object, path: PathLike) -> str:
    """The kind of file that `save` makes of this thing under this name."""
    if isinstance(thing, Utterances):
        return table_kind(thing.columns)
    kind = kind_of(thing)
    if kind not in HDF5_KINDS:
        raise TypeError(f"emotk has no file format for {type(thing).__name__}")
    if kind == "scores" and suffix_of(path) in CSV.suffixes:
        return "predictions"
    if kind == "scores" and suffix_of(path) == ".textgrid":
        return "textgrid"
    return kind


def save(thing: Any, path: PathLike, *, history: Sequence[str] = ("emotk.save",), kind: str = "") -> None:
    """Writes what `load` reads. Scores become CSV if the name ends in .csv, and a timeline may be a .TextGrid.

    An existing file is replaced only by one of its own kind; otherwise this raises DataError. A suffix that names
    another format raises UsageError. `kind` chooses the kind of file in place of the name.
    """
    kind = kind or output_kind(thing, path)
    check_output(path, kind)
    if kind == "textgrid":
        if not thing.spans:
            raise UsageError(f"Cannot write {path}: only a timeline's scores make a TextGrid.")
        import_module("emotk.formats.textgrid").write_timeline(thing.predictions(), ",".join(thing.by), path)
    elif kind in ("manifest", "predictions"):
        table = thing if isinstance(thing, Utterances) else thing.predictions()
        write = write_manifest if "path" in table else write_table
        write(table, path)
    else:
        with container.create(path, kind, history) as file:
            import_module(_LAYOUTS[kind]).write(file, thing)
