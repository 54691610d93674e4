"""Reading Kaldi's data folders."""

import json
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from emotk.errors import DataError
from emotk.formats import container
from emotk.formats.files import opened, read_text
from emotk.formats.manifest import checked_recordings
from emotk.formats.scripts import find_file
from emotk.utterances import LOCATION, Utterances

# Beside an export, this keeps the names and cells that Kaldi's rules made emotk change.
ORIGINALS = "emotk-originals.json"
_COLUMNS = {"utt2spk": "speaker", "utt2emo": "emotion", "text": "text"}  # any other utt2x is the column x
NOT_LABELS = {"utt2dur", "utt2num_frames", "utt2uniq"}
_GENDERS = {"m": "male", "f": "female"}
_CHANNEL_COMMAND = re.compile(r"ffmpeg -nostdin -v error -i (.+) -af 'pan=mono\|c0=c(\d{1,4})' -f wav - \|")


def channel_command(path: str, channel: int) -> str:
    """How wav.scp names one channel of a file, counted from 1. Kaldi runs it, and emotk only recognises it."""
    return f"ffmpeg -nostdin -v error -i {shlex.quote(path)} -af 'pan=mono|c0=c{channel - 1}' -f wav - |"


def column_of(file_name: str) -> str:
    return _COLUMNS.get(file_name, file_name.removeprefix("utt2").lower())


def known_speakers(speakers: Iterable[str], keys: Iterable[str]) -> list[str]:
    """Where the speaker is not known, Kaldi makes each utterance its own speaker. Those become blank."""
    return ["" if speaker == key else speaker for speaker, key in zip(speakers, keys, strict=True)]


def read_recordings(folder: Path) -> Utterances:
    """The manifest of a data folder."""
    recordings = _read_wav_scp(folder / "wav.scp")
    if (folder / "segments").is_file():
        rows = _read_segments(folder / "segments", recordings)
    else:
        rows = [{"id": key, **place} for key, place in recordings.items()]
    if not rows:
        raise DataError(f"{folder} lists nothing in its wav.scp or segments.")
    return checked_recordings(with_labels(Utterances.of_rows(rows, str(folder)), folder))


def with_labels(table: Utterances, folder: Path) -> Utterances:
    """A table whose ids are Kaldi's keys, with the columns that a data folder holds for them."""
    note, keys = folder / ORIGINALS, table.ids
    with container.blamed_on(str(note)):
        originals = json.loads(read_text(note)) if note.is_file() else {"columns": {}, "cells": {}}
        renamed = {name: str(column) for name, column in originals["columns"].items()}
    columns = {name: list(cells) for name, cells in table.columns.items()}
    columns |= _read_labels(folder, list(keys), renamed)
    with container.blamed_on(str(note)):
        for column in columns.keys() & originals["cells"].keys():
            changes = originals["cells"][column]
            cells = zip(keys, columns[column], strict=True)
            columns[column] = [changes.get(key, {}).get(cell, cell) for key, cell in cells]
    if not any(columns.get("speaker", ())):
        columns.pop("speaker", None)
    return Utterances.of(columns, table.source)


def _read_labels(folder: Path, keys: list[str], renamed: dict[str, str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    others = sorted(path.name for path in folder.glob("utt2*") if re.fullmatch(r"\w+", path.name))
    for name in "utt2spk", *others, "text":
        column = renamed.get(name, column_of(name))
        is_label = name not in NOT_LABELS and column not in ("", "id", *LOCATION)
        if is_label and column not in columns and (folder / name).is_file():
            cells = _read_pairs(folder / name)
            columns[column] = [cells.get(key, "") for key in keys]
    if "speaker" not in columns:
        return columns
    if (folder / "spk2gender").is_file() and "gender" not in columns:
        genders = _read_pairs(folder / "spk2gender")
        letters = [genders.get(speaker, "").lower() for speaker in columns["speaker"]]
        columns["gender"] = [_GENDERS.get(letter, letter) for letter in letters]
    return columns | {"speaker": known_speakers(columns["speaker"], keys)}


def _read_pairs(path: Path) -> dict[str, str]:
    """Each line's first word, with the rest of the line."""
    pairs: dict[str, str] = {}
    for key, rest in re.findall(r"^[ \t]*(\S+)(.*)", read_text(path), re.MULTILINE | re.ASCII):
        if key in pairs:
            raise DataError(f"{path} has the key {key} more than once.")
        pairs[key] = rest.strip()
    return pairs


def _read_wav_scp(path: Path) -> dict[str, dict[str, str]]:
    """Each recording's path, and its channel if the line chooses one."""
    recordings = {}
    with opened(path) as source:
        for key, place in _read_pairs(path).items():
            if chosen := _chosen_channel(place):
                recordings[key] = {"path": find_file(chosen[0], source), "channel": str(chosen[1])}
            elif place.endswith("|"):
                raise DataError(f"{path}: {key} is a command, and emotk runs none. List files instead.")
            elif not place or "\0" in place or re.search(r"\.ark:\d+$", place):
                raise DataError(f"{path}: {key} needs the name of an audio file.")
            else:
                recordings[key] = {"path": find_file(place, source)}
    return recordings


def _chosen_channel(place: str) -> tuple[str, int] | None:
    """The arguments from which `channel_command` gives this text, if there are any."""
    if not (found := _CHANNEL_COMMAND.fullmatch(place)) or "\0" in place:
        return None
    try:
        (path,) = shlex.split(found[1])
    except ValueError:
        return None
    return path, int(found[2]) + 1


def _read_segments(path: Path, recordings: dict[str, dict[str, str]]) -> list[dict[str, str]]:
    """Lines are `key recording start end [channel]`. An end of -1 is the recording's, and channels count from 0."""
    rows = []
    for key, rest in _read_pairs(path).items():
        fields = re.fullmatch(r"(\S+)\s+(\S+)\s+(\S+)(?:\s+(\d{1,8}))?", rest, re.ASCII)
        if not fields or fields[1] not in recordings:
            raise DataError(f"{path}: {key} needs a recording of wav.scp, a start and an end.")
        recording, start, end, channel = fields.groups()
        if re.fullmatch(r"-1(\.0*)?", end):
            end = ""
        row = {"id": key, **recordings[recording], "start": start, "end": end}
        if channel:
            row.setdefault("channel", str(int(channel) + 1))
        rows.append(row)
    return rows
