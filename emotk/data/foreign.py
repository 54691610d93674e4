"""Reading other tools' files as manifests and features."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emotk.data.mlf import labelled as labelled
from emotk.errors import DataError, count, some
from emotk.features.frontend import USER, FrontEnd
from emotk.features.table import Features, Stream, spooled
from emotk.formats import container, rttm, textgrid
from emotk.formats.files import PathLike, Source, opened, read_text
from emotk.formats.folders import AUDIO_SUFFIXES
from emotk.formats.htk.config import configured_front_end
from emotk.formats.htk.labels import file_stem
from emotk.formats.htk.parameters import read_parameters
from emotk.formats.kaldi.matrices import begins_with_matrix, read_archive, read_matrix
from emotk.formats.kaldi.reading import read_recordings, with_labels
from emotk.formats.manifest import with_ids
from emotk.formats.scripts import FOLDER_SCRIPTS, Entry, read_entries
from emotk.utterances import Utterances

FEATURES_NOTE = "emotk-features.json"  # beside exported features, it keeps their labels and front end
_BATCH = 256  # utterances
_LARGEST_VALUE = 1e15  # its square is still finite in float32
_KALDI_OVERRUN = 3  # frames by which Kaldi lets a range pass the end of its matrix


class _Matrix(NamedTuple):
    name: str
    frames: np.ndarray
    front_end: FrontEnd = FrontEnd(USER)


def read(source: Source, form: str, features_only: bool = False) -> Utterances | Features:
    """`form` is what `foreign_form` found. Recordings may lack their ids."""
    path = source.path
    if form == "textgrid":
        return textgrid.read(source)
    if form == "rttm":
        return rttm.read(source)
    if form == "mmf":
        raise DataError(f"{source.name} holds a model, not data.")
    if form == "archive":
        return _features((_Matrix(*entry) for entry in read_archive(path)), source.name, source.folder)
    if form == "parameters":
        return read_listed([Entry("", str(path.absolute()))], source.name)
    if form == "folder":
        scripts = [path / name for name in FOLDER_SCRIPTS if (path / name).is_file()]
        path = scripts[1] if features_only and scripts[0].name == "wav.scp" and scripts[1:] else scripts[0]
    if path.name == "wav.scp":
        return read_recordings(path.parent)
    folder = path.absolute().parent
    with opened(path) as script:
        entries = read_entries(script if form == "folder" else replace(source, path=script.path))
    return read_listed(entries, source.name, folder)


def read_listed(entries: list[Entry], name: str, folder: Path | None = None) -> Utterances | Features:
    """Recordings, parameter files or matrices in archives. Their labels may lie in the folder."""
    columns = {"id": [entry.name for entry in entries], "path": [entry.path for entry in entries]}
    table = Utterances.of(columns, name)
    if any(Path(entry.path).suffix.lower() in AUDIO_SUFFIXES for entry in entries):
        if any(entry != Entry(entry.name, entry.path) for entry in entries):
            raise DataError(f"{name} gives parts of audio files. Use a manifest with start and end for that.")
        return table
    matrices = _read_matrices(entries, with_ids(table).ids, name)
    return _features(matrices, name, folder or Path(entries[0].path).parent)


def _read_matrices(entries: list[Entry], ids: np.ndarray, source: str) -> Iterator[_Matrix]:
    faults = []
    for name, entry in zip(ids, entries, strict=True):
        try:
            yield _read_entry(name, entry)
        except OSError as error:
            faults.append(f"{entry.path}: {error.strerror}.")
        except DataError as error:
            faults.append(str(error))
    if faults:
        heading = f"{len(faults)} of {count(len(ids), 'file')} in {source} cannot be used:"
        raise DataError("\n  ".join([heading, *faults]))


def _read_entry(name: str, entry: Entry) -> _Matrix:
    if entry.offset is None and not begins_with_matrix(entry.path):
        frames, kind, shift = read_parameters(entry.path)
        front_end = FrontEnd(USER, shift=shift, origin="" if kind == USER else kind)
        overrun = 0
    else:
        with open(entry.path, "rb") as file:
            file.seek(entry.offset or 0)
            frames = read_matrix(file)
            front_end = FrontEnd(USER)
            overrun = _KALDI_OVERRUN
    rows, dims = frames.shape
    part = frames[entry.frames, entry.dims]
    beyond = (entry.frames.stop or 0) > rows + overrun or (entry.dims.stop or 0) > dims
    if beyond or (frames.size and not part.size):
        raise DataError(
            f"{entry.path} has only {count(rows, 'frame')} of {dims} dims, not the range of {name}."
        )
    return _Matrix(name, part, front_end)


def _features(matrices: Iterable[_Matrix], source: str, folder: Path) -> Features:
    features = spooled(_batches(_checked(matrices, source)))
    keys, stream = replace(features.utterances, source=source), features.stream()
    if repeated := keys.repeated_ids():
        raise DataError(f"{source} has these more than once: {some(repeated)}.")
    table = with_labels(keys, folder)
    return _as_exported(table, stream, folder / FEATURES_NOTE) or Features(table, {USER: stream})


def _checked(matrices: Iterable[_Matrix], source: str) -> Iterator[_Matrix]:
    first = None
    for matrix in matrices:
        first = first or matrix
        if not matrix.frames.shape[1] or not (np.abs(matrix.frames) < _LARGEST_VALUE).all():
            raise DataError(f"{source}: {matrix.name} has no dims, or frames that are not finite.")
        if matrix.frames.shape[1] != first.frames.shape[1] or matrix.front_end != first.front_end:
            raise DataError(f"{source}: {matrix.name} differs from {first.name} in kind, shift or dims.")
        yield matrix
    if first is None:
        raise DataError(f"{source} holds no features.")


def _batches(matrices: Iterator[_Matrix]) -> Iterator[Features]:
    while batch := list(islice(matrices, _BATCH)):
        table = Utterances.of({"id": [matrix.name for matrix in batch]})
        yield Features(table, {USER: Stream.of([matrix.frames for matrix in batch], batch[0].front_end)})


def write_note(table: Utterances, stream: Stream, folder: Path) -> None:
    """Keeps what HTK's and Kaldi's files of features have no room for."""
    facts = {
        "front_end": asdict(stream.front_end),
        "dims": stream.dims,
        "keys": [file_stem(name) for name in table.ids],
        "lengths": stream.lengths.tolist(),
        "utterances": {name: cells.tolist() for name, cells in table.columns.items()},
    }
    (folder / FEATURES_NOTE).write_text(json.dumps(facts) + "\n")


def _as_exported(table: Utterances, stream: Stream, note: Path) -> Features | None:
    """The features with the labels and front end in a note, if there is one and it describes them."""
    if not note.is_file():
        return None
    with container.blamed_on(str(note)):
        facts = json.loads(read_text(note))
        for names in facts["keys"], facts["utterances"]["id"]:
            rows = {name: row for row, name in enumerate(names)}
            if not all(name in rows for name in table.ids):
                continue
            order = np.array([rows[name] for name in table.ids])
            if facts["dims"] == stream.dims and np.array_equal(
                np.array(facts["lengths"])[order], stream.lengths
            ):
                front_end = FrontEnd(**facts["front_end"])
                utterances = Utterances.of(facts["utterances"], table.source).take(order)
                return Features(utterances, {front_end.kind: replace(stream, front_end=front_end)})
    return None


def configured(thing: Any, config: PathLike) -> Any:
    """Features from HTK with the front end that HCopy's configuration describes. All else stays as it is."""
    if not isinstance(thing, Features) or thing.stream().front_end.kind != USER:
        return thing
    stream = thing.stream()
    front_end = configured_front_end(config, thing.source, stream.front_end.origin, stream.front_end.shift)
    return replace(thing, streams={front_end.kind: replace(stream, front_end=front_end)})
