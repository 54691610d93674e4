"""Writing emotk's objects as HTK's, Kaldi's or Praat's files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from emotk.data.audio import duration
from emotk.data.foreign import write_note
from emotk.data.turns import with_ends
from emotk.errors import DataError, some
from emotk.features.alignment import Alignment
from emotk.features.frontend import USER, FrontEnd
from emotk.features.table import Features, Stream
from emotk.formats import export_folder as exports
from emotk.formats.export_folder import Export, export_folder
from emotk.formats.files import PathLike
from emotk.formats.htk.config import write_config
from emotk.formats.htk.labels import Label, file_stem, mlf_text
from emotk.formats.htk.parameters import htk_kind, parameter_bytes
from emotk.formats.kaldi import writing as kaldi
from emotk.formats.kinds import table_kind
from emotk.formats.scripts import script_text
from emotk.formats.textgrid import textgrid_text, timeline_text
from emotk.systems.gmm_hmm.htk import write_model
from emotk.systems.gmm_hmm.model import hmm_model
from emotk.systems.model import Model
from emotk.utterances import Utterances

_LONGEST_STEM = 240  # of a file name's 255 bytes, which leaves room for a suffix


def to_htk(thing: object, target: PathLike, column: str, inputs: Sequence[PathLike]) -> None:
    if isinstance(thing, Model):
        with export_folder(target, Export(exports.HTK_MODEL), inputs) as folder:
            write_model(hmm_model(thing), folder)
    elif isinstance(thing, Features):
        with export_folder(
            target, Export.of_data(exports.HTK_FEATURES, thing.utterances.ids), inputs
        ) as folder:
            _write_htk_features(thing, folder, Path(target).absolute(), column)
    elif isinstance(thing, Utterances) and not is_predictions(thing):
        with export_folder(target, Export.of_data(exports.HTK_MANIFEST, thing.ids), inputs) as folder:
            _write(folder / "files.scp", script_text(dict.fromkeys(thing["path"])))
            table = with_ends(thing) if any(thing.get("start")) else thing
            recordings = _by_recording(table)
            _write_mlf(folder, {stem: _labels(rows, column) for stem, rows in recordings})
    elif isinstance(thing, Utterances | Alignment):
        if isinstance(thing, Alignment):
            entries = dict(_state_labels(thing))
        else:
            entries = {stem: _labels(rows, "predicted") for stem, rows in _by_recording(thing)}
        with export_folder(target, Export(exports.HTK_LABELS), inputs) as folder:
            _write(folder / "labels.mlf", mlf_text(entries))
    else:
        raise DataError("HTK's files hold features, a GMM-HMM, a manifest, an alignment or predictions.")


def to_kaldi(thing: object, target: PathLike, inputs: Sequence[PathLike]) -> None:
    if isinstance(thing, Features):
        table = thing.utterances
        with export_folder(target, Export.of_data(exports.KALDI_FEATURES, table.ids), inputs) as folder:
            kaldi.write_features(table, thing.stream(), folder, Path(target).absolute())
            write_note(table, _plain(thing.stream()), folder)
    elif isinstance(thing, Utterances) and "path" in thing:
        with export_folder(target, Export.of_data(exports.KALDI_MANIFEST, thing.ids), inputs) as folder:
            kaldi.write_recordings(thing, folder, duration)
    else:
        raise DataError("A Kaldi data folder holds a manifest or features.")


def to_textgrids(thing: object, target: PathLike, column: str, inputs: Sequence[PathLike]) -> None:
    with export_folder(target, Export(exports.TEXTGRIDS), inputs) as folder:
        for stem, text in textgrids(thing, column):
            _write(folder / f"{stem}.TextGrid", text)


def textgrids(thing: object, column: str) -> Iterator[tuple[str, str]]:
    """Each recording's file stem and TextGrid. `column` names the tier of a timeline."""
    if isinstance(thing, Alignment):
        for stem, labels in _state_labels(thing):
            yield stem, textgrid_text({"state": labels})
    elif not isinstance(thing, Utterances):
        raise DataError("Labels come from a manifest, an alignment or predictions.")
    elif is_predictions(thing):
        lasting = thing.take(np.flatnonzero(thing.numbers("end") != thing.numbers("start")))
        for stem, rows in _by_recording(lasting if len(lasting) else thing):
            yield stem, timeline_text(rows, column)
    else:
        for stem, rows in _by_recording(with_ends(thing)):
            yield stem, textgrid_text({name: _labels(rows, name) for name in thing.labels or ["id"]})


def is_predictions(table: Utterances) -> bool:
    return table_kind(table.columns) == "predictions"


def _write_htk_features(features: Features, folder: Path, final: Path, column: str) -> None:
    """`final` is where the folder will be, which the script has to name."""
    table, stream = features.utterances, _plain(features.stream())
    stems, kind = _stems(table.ids), htk_kind(stream.front_end)
    for stem, frames in zip(stems, stream, strict=True):
        (folder / f"{stem}.htk").write_bytes(parameter_bytes(frames, kind, stream.front_end.period))
    _write(folder / "files.scp", script_text(final / f"{stem}.htk" for stem in stems))
    _write_mlf(folder, {stem: [Label(name)] for stem, name in zip(stems, table.get(column), strict=True)})
    write_config(stream.front_end, folder / "hcopy.cfg")
    write_note(table, stream, folder)


def _write_mlf(folder: Path, entries: dict[str, list[Label]]) -> None:
    if any(label.name for labels in entries.values() for label in labels):
        _write(folder / "labels.mlf", mlf_text(entries))


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="surrogateescape")  # file names keep their bytes


def _state_labels(alignment: Alignment) -> Iterator[tuple[str, list[Label]]]:
    """Each utterance's file stem, with a label for each run of one state."""
    seconds = alignment.shift / 1000
    paths = np.split(alignment.states, alignment.offsets[1:-1])
    for stem, states in zip(_stems(alignment.utterances.ids), paths, strict=True):
        borders = np.flatnonzero(np.diff(states, prepend=-1, append=-1)).tolist()
        labels = [
            Label(alignment.names[states[first]], round(first * seconds, 6), round(stop * seconds, 6))
            for first, stop in pairwise(borders)
        ]
        yield stem, labels


def _by_recording(table: Utterances) -> Iterator[tuple[str, Utterances]]:
    """The stem of each recording's label file, and its rows. Predictions go by id, and a manifest by path."""
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(table.ids if is_predictions(table) else table["path"]):
        rows.setdefault(name, []).append(row)
    stems = _stems(list(rows)) if is_predictions(table) else [Path(path).stem for path in rows]
    if len(set(stems)) < len(stems):
        raise DataError(
            f"{table.source} has files of one name in several folders, and label files go by name."
        )
    for stem, indices in zip(stems, rows.values(), strict=True):
        yield stem, table.take(np.array(indices))


def _labels(rows: Utterances, column: str) -> list[Label]:
    """One recording's cells in the order of time. Those with no end get no times."""
    starts = np.nan_to_num(rows.numbers("start"))
    ends = rows.numbers("end")
    cells = rows.get(column)
    return [
        Label(cells[row], float(starts[row]), float(ends[row]))
        if np.isfinite(ends[row])
        else Label(cells[row])
        for row in np.argsort(starts, kind="stable")
    ]


def _stems(ids: Sequence[str] | np.ndarray) -> list[str]:
    stems = [file_stem(name) for name in ids]
    if long := [name for name, stem in zip(ids, stems, strict=True) if len(stem) > _LONGEST_STEM]:
        raise DataError(f"These ids are too long to name files: {some(long, 3)}.")
    return stems


def _plain(stream: Stream) -> Stream:
    """Normalised frames are no longer of their kind."""
    if stream.normalised:
        return replace(stream, front_end=FrontEnd(USER, shift=stream.front_end.period))
    return stream
