"""Script files: HTK's lists of files, and Kaldi's lists of keys and places."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from emotk.errors import DataError
from emotk.formats.files import PathLike, Source, opened
from emotk.formats.folders import AUDIO_SUFFIXES
from emotk.formats.htk.labels import WORD, unquote

FOLDER_SCRIPTS = "wav.scp", "feats.scp", "files.scp"  # of audio first, and then of features
_PLACE = re.compile(r"(.*?)(?::(\d{1,18}))?(?:\[(\d{1,18})[,:](\d{1,18})\])?")


class Entry(NamedTuple):
    name: str  # blank if the file's stem is to serve
    path: str
    offset: int | None = None  # bytes into a Kaldi archive
    frames: slice = slice(None)


def read_entries(source: Source, keyed: bool = False) -> list[Entry]:
    """Lines like `a.mfc`, `name=a.mfc[10,99]` and HCopy's `a.wav a.mfc`; or, `keyed`, `name a.ark:17` and `name a.wav`.

    A relative path is taken from the working directory, as both toolkits do, or else from the script's folder.
    """
    entries = []
    for number, line in enumerate(map(str.strip, source.text().splitlines()), 1):
        if line.endswith("|") or "\0" in line:
            raise DataError(
                f"{source.name}, line {number}: this is a command, and emotk runs none. List files instead."
            )
        if line:
            name, place = _split(line, source, keyed)
            path, offset, first, last = _PLACE.fullmatch(place).groups()  # type: ignore[union-attr]
            frames = slice(int(first), int(last) + 1) if first else slice(None)
            entries.append(Entry(name, _find(path, source), int(offset) if offset else None, frames))
    if not entries:
        raise DataError(f"{source.name} lists nothing.")
    return entries


def _split(line: str, source: Source, keyed: bool) -> tuple[str, str]:
    words = WORD.findall(line)
    first, rest = unquote(words[0]), line[len(words[0]) :].strip()
    if rest and not keyed and os.path.isfile(_find(line, source)):
        return "", line
    if rest and (keyed or Path(first).suffix.lower() not in AUDIO_SUFFIXES):
        return first, rest
    if "=" in first and not os.path.isfile(_find(first, source)):
        return Path(first.partition("=")[0]).stem, first.partition("=")[2]
    return "", first


def _find(path: str, source: Source) -> str:
    path = path.replace("\\", "/")
    return os.path.abspath(path if os.path.exists(path) else os.path.join(source.folder, path))


def read_script(path: PathLike) -> list[Path]:
    """The files that a script file lists."""
    with opened(path) as source:
        return [Path(entry.path) for entry in read_entries(source)]
