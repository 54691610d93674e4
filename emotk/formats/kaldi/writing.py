"""Writing data folders that Kaldi's validate_data_dir.sh accepts."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np

from emotk.errors import DataError, some
from emotk.formats.kaldi.matrices import matrix_bytes
from emotk.formats.kaldi.reading import NOT_LABELS, ORIGINALS, channel_command, column_of, known_speakers
from emotk.utterances import Utterances

_RESERVED_FILES = {*NOT_LABELS, "utt2spk", "utt2warp"}  # Kaldi gives these a meaning of its own
_RESERVED_WORDS = re.compile(r"</?s>|#0")  # which the file `text` must not hold
_NOT_A_FILE = re.compile(r"[\r\n]|(\||\s|:\d+|\])$")  # Kaldi reads a command, an offset or a range here


def write_recordings(table: Utterances, folder: Path, duration: Callable[[str], float]) -> None:
    """Writes a manifest. `duration` gives a file's seconds, since every segment must state its end."""
    if odd := [path for path in table["path"] if _NOT_A_FILE.search(path)]:
        raise DataError(f"Kaldi would not take these paths for files: {some(odd)}. Rename them.")
    data = _DataFolder(table, folder)
    places = [
        channel_command(path, int(channel)) if channel else path
        for path, channel in zip(table["path"], table.get("channel"), strict=True)
    ]
    if any(table.get("start")) or any(table.get("end")):
        data.write_segments(places, duration)
    else:
        _write_pairs(folder / "wav.scp", data.keys, places)
    data.write_labels()


def write_features(table: Utterances, matrices: Iterable[np.ndarray], folder: Path, final: Path) -> None:
    """Writes a matrix for each row. `final` is where the folder will be, which feats.scp has to name."""
    data, places = _DataFolder(table, folder), []
    with (folder / "feats.ark").open("wb") as file:
        for key, matrix in zip(data.keys, matrices, strict=True):
            file.write(f"{key} ".encode())
            places.append(f"{final / 'feats.ark'}:{file.tell()}")
            file.write(matrix_bytes(matrix))
    _write_pairs(folder / "feats.scp", data.keys, places)
    data.write_labels()


class _DataFolder:
    """Writes a table's files under Kaldi's keys, and notes what it changes so that reading can undo that."""

    def __init__(self, table: Utterances, folder: Path) -> None:
        self.table, self.folder = table, folder
        self.keys, self.speakers = _keys_and_speakers(table)
        self.renamed: dict[str, str] = {}  # the column of each file whose name does not give it
        self.changed: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)  # by column, key and cell

    def write_segments(self, places: list[str], duration: Callable[[str], float]) -> None:
        recordings: dict[str, str] = {}
        lines, written_ends = [], []
        starts = np.nan_to_num(self.table.numbers("start"))
        ends = self.table.numbers("end")
        for place, path, start, end in zip(places, self.table["path"], starts, ends, strict=True):
            recording = recordings.setdefault(place, f"{_token(Path(path).stem)}-{len(recordings)}")
            end = duration(path) if np.isnan(end) else end
            if end <= start:
                raise DataError(f"{self.table.source}: {path} ends at {end:g} s, before its segment starts.")
            written_ends.append(np.format_float_positional(end, trim="-"))
            lines.append(f"{recording} {np.format_float_positional(start, trim='-')} {written_ends[-1]}")
        _write_pairs(self.folder / "wav.scp", list(recordings.values()), list(recordings))
        _write_pairs(self.folder / "segments", self.keys, lines)
        self._note_changes("end", written_ends)

    def write_labels(self) -> None:
        """Writes utt2spk, spk2utt, a file for each label, and last the note of all changes."""
        spoken = defaultdict(list)
        for key, speaker in sorted(zip(self.keys, self.speakers, strict=True)):
            spoken[speaker].append(key)
        _write_pairs(self.folder / "utt2spk", self.keys, self.speakers)
        _write_pairs(self.folder / "spk2utt", list(spoken), [" ".join(keys) for keys in spoken.values()])
        self._note_changes("id", self.keys)
        self._note_changes("speaker", known_speakers(self.speakers, self.keys))
        for column, cells in self.table.labels.items():
            if column != "speaker":
                lines = [_one_line(cell) for cell in cells]
                _write_pairs(self.folder / self._file_for(column, lines), self.keys, lines)
                self._note_changes(column, lines)
        if self.renamed or self.changed:
            note = json.dumps({"columns": self.renamed, "cells": self.changed}, sort_keys=True)
            (self.folder / ORIGINALS).write_text(note + "\n")

    def _file_for(self, column: str, lines: list[str]) -> str:
        if column == "text" and not any(map(_RESERVED_WORDS.search, [*self.keys, *lines])):
            return "text"
        name = "utt2" + re.sub(r"\W", "_", column)
        while name in _RESERVED_FILES or (self.folder / name).exists():
            name += "_"
        if column_of(name) != column:
            self.renamed[name] = column
        return name

    def _note_changes(self, column: str, written: Sequence[str]) -> None:
        originals = self.table.columns.get(column, written)
        for key, cell, original in zip(self.keys, written, originals, strict=True):
            if cell != original:
                self.changed[column][key] = {cell: original}


def _keys_and_speakers(table: Utterances) -> tuple[list[str], list[str]]:
    """Kaldi needs the order of the keys to be that of their speakers. Ids that break it get a prefix."""
    names = [_token(name) for name in table.ids]
    speakers = [_token(speaker) or name for speaker, name in zip(table.speakers(), names, strict=True)]
    # A hyphen is the custom. It fails on speakers such as a and a-b, but "!" sorts before all of a token.
    for template in "{name}", "{speaker}-{name}", "{speaker}!{name}":
        keys = [template.format(speaker=s, name=name) for s, name in zip(speakers, names, strict=True)]
        in_key_order = [speaker for _, speaker in sorted(zip(keys, speakers, strict=True))]
        if len(set(keys)) == len(keys) and all(names) and in_key_order == sorted(speakers):
            return keys, speakers
    raise DataError(f"{table.source} has blank or repeated ids. Each row needs its own id.")


def _token(text: str) -> str:
    """As one printable word, by percent-encoding."""
    return "".join(
        quote(char, errors="surrogateescape") if char in " %!" or not char.isprintable() else char
        for char in text
    )


def _one_line(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def _write_pairs(path: Path, keys: Sequence[str], values: Sequence[str]) -> None:
    """In the order of the keys' bytes, as Kaldi's scripts require."""
    lines = [f"{key} {value}".rstrip(" ") + "\n" for key, value in sorted(zip(keys, values, strict=True))]
    path.write_text("".join(lines), encoding="utf-8", errors="surrogateescape")  # file names keep their bytes
