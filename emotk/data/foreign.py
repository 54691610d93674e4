"""Reading other tools' files as emotk's own objects."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from emotk.errors import DataError, count, some
from emotk.features.frontend import USER, FrontEnd
from emotk.features.table import Features, Stream, spooled
from emotk.formats import container, kaldi, textgrid
from emotk.formats.files import PathLike, Source, opened, read_text
from emotk.formats.folders import AUDIO_SUFFIXES
from emotk.formats.htk.config import configured_front_end
from emotk.formats.htk.labels import BACKGROUNDS, read_mlf
from emotk.formats.htk.parameters import read_parameters
from emotk.formats.manifest import checked_recordings, with_ids
from emotk.formats.scripts import FOLDER_SCRIPTS, Entry, read_entries
from emotk.utterances import Utterances

# Beside exported files, this keeps what the other format has no room for.
FEATURES_NOTE = "emotk-features.json"
_BATCH = 256  # utterances


def read(source: Source, form: str, features_only: bool = False) -> Utterances | Features:
    """`form` is what `formats.foreign_form` found. Recordings may lack their ids."""
    path = source.path
    if form == "textgrid":
        return textgrid.read(source)
    if form == "mmf":
        raise DataError(f"{source.name} holds a model, not data.")
    if form == "archive":
        return _features(
            ((name, frames, None) for name, frames in kaldi.read_archive(path)), source.name, source.folder
        )
    if form == "parameters":
        return read_listed([Entry("", str(path.absolute()))], source.name)
    if form == "folder":
        names = [*FOLDER_SCRIPTS[features_only:], *FOLDER_SCRIPTS]
        path = next(path / name for name in names if (path / name).is_file())
    if path.name == "wav.scp":
        return kaldi.read_recordings(path.parent)
    with opened(path) as script:
        entries = read_entries(
            replace(script, folder=path.absolute().parent if form == "folder" else source.folder)
        )
    return read_listed(entries, source.name, path.absolute().parent)


def read_listed(entries: list[Entry], name: str, folder: Path | None = None) -> Utterances | Features:
    """Recordings, parameter files or matrices in archives."""
    table = Utterances.of({"id": (own.name for own in entries), "path": (own.path for own in entries)}, name)
    if any(Path(entry.path).suffix.lower() in AUDIO_SUFFIXES for entry in entries):
        if any(entry.frames != slice(None) or entry.offset is not None for entry in entries):
            raise DataError(f"{name} gives parts of audio files. Use a manifest with start and end for that.")
        return table
    return _features(
        _matrices(entries, with_ids(table).ids, name), name, folder or Path(entries[0].path).parent
    )


def _matrices(entries: list[Entry], ids: np.ndarray, source: str) -> Iterator[tuple[str, np.ndarray, Any]]:
    faults = []
    for name, entry in zip(ids, entries, strict=True):
        try:
            if entry.offset is None:
                frames, kind, shift = read_parameters(entry.path)
                front_end = FrontEnd(USER, shift=shift, origin=kind * (kind != USER))
            else:
                with open(entry.path, "rb") as file:
                    file.seek(entry.offset)
                    frames, front_end = kaldi.read_matrix(file), None
            if (entry.frames.stop or 0) > len(frames):
                raise DataError(f"{entry.path} has only {count(len(frames), 'frame')}.")
            yield name, frames[entry.frames], front_end
        except (OSError, DataError) as error:
            faults.append(f"{entry.path}: {error.strerror}." if isinstance(error, OSError) else str(error))
    if faults:
        raise DataError(
            f"{len(faults)} of {count(len(ids), 'file')} in {source} cannot be used:\n  "
            + "\n  ".join(faults)
        )


def _features(matrices: Iterable[tuple[str, np.ndarray, Any]], source: str, folder: Path) -> Features:
    def batches() -> Iterator[Features]:
        arrays, names, first = list[np.ndarray](), list[str](), None
        for name, frames, front_end in matrices:
            first = first or (name, frames.shape[1], front_end)
            if (frames.shape[1], front_end) != first[1:]:
                raise DataError(f"{source}: {name} differs from {first[0]} in kind, shift or dims.")
            if not frames.shape[1] or not (np.abs(frames) < 1e15).all():
                raise DataError(f"{source}: {name} has no dims, or frames that are not finite.")
            arrays.append(frames)
            names.append(name)
            if len(names) == _BATCH:
                yield Features(
                    Utterances.of({"id": names}), {USER: Stream.of(arrays, front_end or FrontEnd(USER))}
                )
                arrays, names = [], []
        if not first:
            raise DataError(f"{source} holds no features.")
        yield Features(Utterances.of({"id": names}), {USER: Stream.of(arrays, first[2] or FrontEnd(USER))})

    features = spooled(batches())
    table, stream = replace(features.utterances, source=source), features.stream()
    if repeated := table.repeated_ids():
        raise DataError(f"{source} has these more than once: {some(repeated)}.")
    if (note := folder / FEATURES_NOTE).is_file():
        with container.blamed_on(str(note)):
            facts = json.loads(read_text(note))
            rows = {key: row for row, key in enumerate(facts["keys"])}
            if all(name in rows for name in table.ids):
                order = np.array([rows[name] for name in table.ids])
                if (
                    np.array_equal(np.array(facts["lengths"])[order], stream.lengths)
                    and facts["dims"] == stream.dims
                ):
                    front_end = FrontEnd(**facts["front_end"])
                    table = Utterances.of(facts["utterances"], source).take(order)
                    return Features(table, {front_end.kind: replace(stream, front_end=front_end)})
    return Features(kaldi.with_labels(table, folder), {USER: stream})


def configured(thing: Any, config: PathLike) -> Any:
    """Features from HTK with the front end that HCopy's configuration describes. All else stays as it is."""
    if not isinstance(thing, Features) or thing.stream().front_end.kind != USER:
        return thing
    stream = thing.stream()
    front_end = configured_front_end(config, thing.source, stream.front_end.origin, stream.front_end.shift)
    return replace(thing, streams={front_end.kind: replace(stream, front_end=front_end)})


def labelled(thing: Utterances | Features, mlf: PathLike, column: str) -> Utterances | Features:
    """With a column from a master label file. A recording with several timed labels becomes a row for each."""
    table, entries = thing.utterances if isinstance(thing, Features) else thing, read_mlf(mlf)
    stems = [
        own if own in entries else Path(path or own).stem
        for own, path in zip(table.ids, table.get("path"), strict=True)
    ]
    if lacking := [stem for stem in stems if stem not in entries]:
        raise DataError(f"{mlf} has no labels for {some(lacking)}.")
    if isinstance(thing, Features) and len(set(stems)) < len(stems):
        raise DataError(
            f"{thing.source} has files of one name in several folders, which {mlf} cannot tell apart."
        )
    rows, cells = [], list[tuple[Any, ...]]()
    for row, (stem, start, end) in enumerate(zip(stems, table.get("start"), table.get("end"), strict=True)):
        labels = [label for label in entries[stem] if label.name not in BACKGROUNDS]
        if len({label.name for label in labels}) <= 1:
            own: list[tuple[Any, ...]] = [(table.ids[row], labels[0].name if labels else "", start, end)]
        elif isinstance(thing, Features) or start or end or any(label.end is None for label in labels):
            raise DataError(
                f"{mlf} gives {stem} several labels: {some(label.name for label in labels)}. It takes one."
            )
        else:
            own = [("", *label[:3]) for label in labels]
        rows += [row] * len(own)
        cells += own
    ids, names, starts, ends = zip(*cells, strict=True)
    if isinstance(thing, Features):
        return replace(thing, utterances=table.assign(**{column: names}))
    times = {"start": starts, "end": ends} if any(ends) else {}
    return with_ids(checked_recordings(table.take(np.array(rows)).assign(id=ids, **times, **{column: names})))
