"""Loading and saving anything, by what it is. Each kind's module is imported only when it is needed."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from emotk.errors import DataError
from emotk.formats import container
from emotk.formats.files import PathLike, Source, opened
from emotk.formats.folders import AUDIO_SUFFIXES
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
TABLE_SUFFIXES = ".csv", ".tsv", ".txt"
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


def save(thing: Any, path: PathLike, *, history: Sequence[str] = ("emotk.save",), kind: str = "") -> None:
    """Writes what `load` reads. Scores become CSV if the name ends in .csv."""
    if not kind and kind_of(thing) == "scores" and str(path).lower().endswith(".csv"):
        thing = thing.predictions()
    kind = kind or kind_of(thing)
    if kind == "textgrid":
        return import_module("emotk.formats.textgrid").write_timeline(thing, path)
    if kind not in _TITLES:
        raise TypeError(f"emotk has no file format for {type(thing).__name__}")
    if kind == "manifest":
        write_manifest(thing, path)
    elif kind == "predictions":
        write_table(thing, path)
    else:
        with container.create(path, kind, history) as file:
            import_module(_LAYOUTS[kind]).write(file, thing)
