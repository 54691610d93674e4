"""Finding the recordings in a folder."""

import os
from pathlib import Path

from emotk.errors import DataError
from emotk.formats.files import PathLike

_AUDIO = "wav flac mp3 ogg oga opus m4a mp4 webm sph aif aiff au caf w64 rf64"
AUDIO_SUFFIXES = tuple(f".{name}" for name in _AUDIO.split())


def audio_files(folder: PathLike) -> list[Path]:
    """The recordings in and below a folder, in order, hidden ones aside."""
    found, visited = [], set()
    for parent, folders, names in os.walk(os.path.abspath(folder), followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in visited else sorted(name for name in folders if not name.startswith("."))
        if real not in visited:
            found += [Path(parent, name) for name in sorted(names) if _is_audio(name)]
        visited.add(real)
    if not found:
        cause = "holds no audio files" if Path(folder).is_dir() else "is not a folder"
        raise DataError(f"{folder} {cause}.")
    return found


def _is_audio(name: str) -> bool:
    return not name.startswith(".") and os.path.splitext(name)[1].lower() in AUDIO_SUFFIXES
