"""Writing emotk's objects as a folder of HTK's, Kaldi's or Praat's files."""

import json
from dataclasses import asdict, replace
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from emotk.data.audio import duration
from emotk.data.foreign import FEATURES_NOTE
from emotk.errors import DataError, some
from emotk.features.alignment import Alignment
from emotk.features.frontend import USER, FrontEnd
from emotk.features.table import Features, Stream
from emotk.formats import kaldi, textgrid
from emotk.formats.htk import labels as htk
from emotk.formats.htk.config import write_config
from emotk.formats.htk.labels import Label
from emotk.formats.htk.parameters import htk_kind, parameter_bytes
from emotk.systems.gmm_hmm.htk import write_model
from emotk.systems.gmm_hmm.model import Model
from emotk.utterances import Utterances

Tiers = dict[str, dict[str, list[Label]]]  # by file stem and then by column


def to_htk(thing: Any, folder: Path, final: Path, column: str) -> None:
    """`final` is where the folder will be, which script files have to name."""
    if isinstance(thing, Model):
        return write_model(thing, folder)
    if isinstance(thing, Features):
        table, stream = thing.utterances, _plain(thing.stream())
        stems, kind = _stems(table.ids), htk_kind(stream.front_end)
        for stem, frames in zip(stems, stream, strict=True):
            (folder / f"{stem}.htk").write_bytes(parameter_bytes(frames, kind, stream.front_end.period))
        _lines(folder / "files.scp", [htk.quote(f"{final / stem}.htk") for stem in stems])
        _note(folder, stems, table, stream)
        write_config(stream.front_end, folder / "hcopy.cfg")
        entries = {
            stem: [Label(name)] * bool(name) for stem, name in zip(stems, table.get(column), strict=True)
        }
    else:
        if isinstance(thing, Utterances) and "path" in thing:
            _lines(folder / "files.scp", list(map(htk.quote, dict.fromkeys(thing["path"]))))
        entries = {stem: own.get(column) or own.get("", []) for stem, own in _tiers(thing).items()}
    if any(entries.values()):
        _lines(folder / "labels.mlf", [htk.mlf_text(entries).rstrip()])


def to_kaldi(thing: Any, folder: Path, final: Path, column: str) -> None:
    if isinstance(thing, Features):
        kaldi.write_features(thing.utterances, thing.stream(), folder, final)
        _note(folder, list(map(kaldi.key_of, thing.utterances.ids)), thing.utterances, _plain(thing.stream()))
    elif isinstance(thing, Utterances) and "path" in thing:
        kaldi.write_recordings(thing, folder)
    else:
        raise DataError("A Kaldi data folder holds a manifest or features.")
    kaldi.write_labels(thing.utterances if isinstance(thing, Features) else thing, folder)


def to_textgrid(thing: Any, folder: Path, final: Path, column: str) -> None:
    if isinstance(thing, Utterances) and "path" in thing:
        ends = [end or f"{duration(path)}" for path, end in zip(thing["path"], thing.get("end"), strict=True)]
        thing = thing.assign(end=ends)
    for stem, tiers in _tiers(thing).items():
        if any(label.end is None for labels in tiers.values() for label in labels):
            raise DataError(
                "These predictions have no times. A TextGrid takes those of emo-decode --timeline."
            )
        own = "state" if isinstance(thing, Alignment) else column
        textgrid.write({name or own: labels for name, labels in tiers.items()}, folder / f"{stem}.TextGrid")


def _tiers(thing: Any) -> Tiers:
    """Of an alignment, predictions or a manifest. The first two have one tier, without a name."""
    if isinstance(thing, Alignment):
        tiers, step = {}, thing.shift / 1000
        for stem, states in zip(
            _stems(thing.utterances.ids), np.split(thing.states, thing.offsets[1:-1]), strict=True
        ):
            borders = np.flatnonzero(np.diff(states, prepend=-1, append=-1)).tolist()
            runs = pairwise(borders)
            tiers[stem] = {
                "": [Label(thing.names[states[a]], round(a * step, 6), round(b * step, 6)) for a, b in runs]
            }
        return tiers
    if not isinstance(thing, Utterances):
        raise DataError("Labels come from a manifest, an alignment or predictions.")
    if "path" in thing:
        stems = {path: Path(path).stem for path in thing["path"]}
        if len(set(stems.values())) < len(stems):
            raise DataError(
                f"{thing.source} has files of one name in several folders, and label files go by name."
            )
        names, columns = [stems[path] for path in thing["path"]], thing.labels or {"id": thing.ids}
    else:
        unique = list(dict.fromkeys(thing.ids))
        stems = dict(zip(unique, _stems(unique), strict=True))
        names, columns = [stems[name] for name in thing.ids], {"": thing["predicted"]}
    tiers = {name: {column: [] for column in columns} for name in names}
    starts, ends = np.nan_to_num(thing.numbers("start")), thing.numbers("end")
    for row in np.argsort(starts, kind="stable"):
        times = (float(starts[row]), float(ends[row])) if np.isfinite(ends[row]) else (None, None)
        for column, cells in columns.items():
            if cells[row] or times[1] is not None:
                tiers[names[row]][column].append(Label(cells[row], *times))
    return tiers


def _stems(ids: Any) -> list[str]:
    """File names that stay inside the folder, and are neither hidden nor patterns."""
    stems = [quote(name, safe="+@").replace(".", "%2E", name.startswith(".")) for name in ids]
    if long := [name for name, stem in zip(ids, stems, strict=True) if len(stem) > 240]:
        raise DataError(f"These ids are too long to name files: {some(long, 3)}.")
    return stems


def _plain(stream: Stream) -> Stream:
    """Normalised frames are no longer of their kind."""
    return (
        replace(stream, front_end=FrontEnd(USER, shift=stream.front_end.period))
        if stream.normalised
        else stream
    )


def _lines(path: Path, lines: list[str]) -> None:
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())


def _note(folder: Path, keys: list[str], table: Utterances, stream: Stream) -> None:
    facts = {
        "front_end": asdict(stream.front_end),
        "dims": stream.dims,
        "keys": keys,
        "lengths": stream.lengths.tolist(),
    }
    columns = {name: cells.tolist() for name, cells in table.columns.items()}
    _lines(folder / FEATURES_NOTE, [json.dumps({**facts, "utterances": columns})])
