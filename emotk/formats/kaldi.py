"""Kaldi's archives and data folders."""

import re
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import numpy as np

from emotk.errors import DataError, some
from emotk.features.table import Stream
from emotk.formats.files import opened, read_text
from emotk.formats.manifest import checked_recordings
from emotk.formats.scripts import read_entries
from emotk.utterances import Utterances

_COLUMNS = {"utt2spk": "speaker", "utt2emo": "emotion", "text": "text"}  # any other utt2x is the column x
_NOT_LABELS = {"utt2dur", "utt2num_frames", "utt2uniq"}
_GENDERS = {"m": "male", "f": "female"}


def read_matrix(file: BinaryIO) -> np.ndarray:
    """kaldiio's general reader would also unpickle whatever an archive holds, so this calls its parts."""
    from kaldiio import matio

    binary = file.read(2) == b"\0B"
    file.seek(-2, 1)
    try:
        with warnings.catch_warnings(action="ignore"):
            matrix = matio.read_matrix_or_vector(file) if binary else matio.read_ascii_mat(file)
    except (AssertionError, ValueError, RuntimeError, IndexError, MemoryError, OverflowError, struct.error):
        raise DataError(f"{file.name} is truncated, or is not a Kaldi archive of matrices.") from None
    return np.atleast_2d(matrix)


def read_archive(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    with path.open("rb") as file:
        while (head := file.read(4096)).strip():
            if not (key := re.match(rb"\s*(\S+) (?=..)", head, re.DOTALL)):
                raise DataError(f"{path} is truncated, or is not a Kaldi archive of matrices.")
            file.seek(key.end() - len(head), 1)
            yield key[1].decode(errors="replace"), read_matrix(file)


def _pairs(path: Path) -> dict[str, str]:
    lines = [[*line.split(None, 1), ""] for line in read_text(path).splitlines() if line.strip()]
    if len(pairs := {words[0]: words[1].strip() for words in lines}) < len(lines):
        raise DataError(f"{path} has a key more than once.")
    return pairs


def with_labels(table: Utterances, folder: Path) -> Utterances:
    """With the columns that a data folder holds for these ids."""
    for path in [*sorted(folder.glob("utt2*"), key=lambda own: own.name != "utt2spk"), folder / "text"]:
        if path.is_file() and path.name not in _NOT_LABELS and not path.suffix:
            pairs, column = _pairs(path), _COLUMNS.get(path.name, path.name[4:].lower())
            if column not in table and column not in ("", "path", "start", "end", "channel"):
                table = table.assign(**{column: [pairs.get(name, "") for name in table.ids]})
    if (folder / "spk2gender").is_file() and "gender" not in table:
        genders = _pairs(folder / "spk2gender")
        table = table.assign(gender=[_GENDERS.get(genders.get(own, ""), "") for own in table.get("speaker")])
    return table


def read_recordings(folder: Path) -> Utterances:
    """The manifest of wav.scp and segments."""
    with opened(folder / "wav.scp") as source:
        entries = read_entries(source, keyed=True)
    rows = [{"id": entry.name, "path": entry.path} for entry in entries]
    if (folder / "segments").is_file():
        paths, rows = {entry.name: entry.path for entry in entries}, []
        for name, rest in _pairs(folder / "segments").items():
            if not 3 <= len(words := rest.split()) <= 4 or words[0] not in paths:
                raise DataError(
                    f"{folder / 'segments'}: {name} needs a recording of wav.scp, a start and an end."
                )
            rows.append(
                {"id": name, "path": paths[words[0]], "start": words[1], "end": words[2] * (words[2] != "-1")}
            )
            if words[3:]:
                rows[-1]["channel"] = (
                    str(int(words[3]) + 1) if words[3].isdecimal() and len(words[3]) < 9 else words[3]
                )
        if not rows:
            raise DataError(f"{folder / 'segments'} lists nothing.")
    return with_labels(checked_recordings(Utterances.of_rows(rows, str(folder))), folder)


def key_of(text: str) -> str:
    return re.sub(r"\s", lambda found: quote(found[0]), text)


def _write(path: Path, keys: list[str], values: list[str] | np.ndarray) -> None:
    """Sorted, as Kaldi's scripts require."""
    lines = (
        f"{key} {' '.join(value.splitlines())}\n" for key, value in zip(keys, values, strict=True) if value
    )
    path.write_bytes(b"".join(sorted(line.encode() for line in lines)))


def write_labels(table: Utterances, folder: Path) -> None:
    keys = list(map(key_of, table.ids))
    speakers = [key_of(own) or key for own, key in zip(table.get("speaker"), keys, strict=True)]
    _write(folder / "utt2spk", keys, speakers)
    spoken: dict[str, list[str]] = {}
    for key, speaker in sorted(zip(keys, speakers, strict=True)):
        spoken.setdefault(speaker, []).append(key)
    _write(folder / "spk2utt", list(spoken), [" ".join(own) for own in spoken.values()])
    for column, cells in table.labels.items():
        if column != "speaker":
            _write(
                folder / ("text" if column == "text" else "utt2" + re.sub(r"\W", "_", column)), keys, cells
            )


def write_recordings(table: Utterances, folder: Path) -> None:
    keys = list(map(key_of, table.ids))
    if odd := [path for path in table["path"] if path.endswith("|") or len(path.splitlines()) > 1]:
        raise DataError(f"Kaldi would take these paths for commands: {some(odd)}.")
    if not any(any(table.get(column)) for column in ("start", "end", "channel")):
        return _write(folder / "wav.scp", keys, table["path"])
    recordings = {
        path: f"{key_of(Path(path).stem)}-{n}" for n, path in enumerate(dict.fromkeys(table["path"]))
    }
    _write(folder / "wav.scp", list(recordings.values()), list(recordings))
    places = zip(*map(table.get, ("path", "start", "end", "channel")), strict=True)
    lines = [
        f"{recordings[p]} {start or 0} {end or -1} {int(c) - 1 if c else ''}".strip()
        for p, start, end, c in places
    ]
    return _write(folder / "segments", keys, lines)


def write_features(table: Utterances, stream: Stream, folder: Path, final: Path) -> None:
    """`final` is where the folder will be, which the script has to name."""
    from kaldiio import matio

    keys, places = list(map(key_of, table.ids)), []
    with (folder / "feats.ark").open("wb") as file:
        for key, frames in zip(keys, stream, strict=True):
            file.write(f"{key} ".encode())
            places.append(f"{final / 'feats.ark'}:{file.tell()}")
            matio.write_array(file, frames)
    _write(folder / "feats.scp", keys, places)
