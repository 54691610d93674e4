"""Finding the recordings in a folder."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from emotk.errors import DataError, count, some
from emotk.formats.files import PathLike
from emotk.formats.sound import is_audio, lacks_audio

log = logging.getLogger(__name__)


def _suffixes(names: str) -> tuple[str, ...]:
    return tuple(f".{name}" for name in names.split())


UNCOMPRESSED_SUFFIXES = _suffixes("wav sph aif aiff aifc au caf w64 rf64 bwf")
_COMPRESSED = _suffixes(
    "flac mp3 ogg oga opus m4a m4b aac amr awb 3ga wma mka weba mp2 ac3 eac3 spx gsm g722 wv ape tta shn qcp dss"
)
_VIDEO = _suffixes("mp4 webm mov mkv avi 3gp 3g2 m4v wmv asf flv ts mts m2ts mpg mpeg vob ogv mxf")
AUDIO_SUFFIXES: tuple[str, ...] = UNCOMPRESSED_SUFFIXES + _COMPRESSED + _VIDEO
_HEADERLESS = _suffixes("raw pcm ul al ulaw alaw sln vox")
_UNSUPPORTED = _suffixes("silk ds2 msv dvf m4p")  # recorders' and messengers' own codings
_PICTURES = _suffixes("jpg jpeg png gif tif tiff bmp webp")  # slow to examine, and often many


def audio_files(folder: PathLike) -> list[Path]:
    """The recordings in and below a folder, in order. A warning names any that are left out."""
    if not Path(folder).is_dir():
        raise DataError(f"{folder} is not a folder.")
    found, left_out = [], defaultdict(list)
    for path in files_below(folder):
        name = os.path.basename(path)
        suffix = os.path.splitext(name)[1].lower()
        if name.startswith("."):
            if suffix in AUDIO_SUFFIXES and not name.startswith("._"):  # macOS's notes on other files
                left_out["hidden"].append(path)
        elif suffix in UNCOMPRESSED_SUFFIXES or suffix in _COMPRESSED:
            found.append(Path(path))
        elif suffix in _VIDEO or (suffix not in _PICTURES and is_audio(path)):
            if lacks_audio(path):
                left_out["no audio track"].append(path)
            else:
                found.append(Path(path))
        elif suffix in _HEADERLESS:
            left_out["no header; convert to WAV with sox"].append(path)
        elif suffix in _UNSUPPORTED:
            left_out["no decoder; export as WAV from the program that made it"].append(path)
    for cause, paths in left_out.items():
        names = some(os.path.relpath(path, folder) for path in paths)
        log.warning("Left out %s in %s (%s): %s", count(len(paths), "file"), folder, cause, names)
    if not found:
        raise DataError(f"{folder} holds no audio files.")
    return found


def files_below(folder: PathLike) -> Iterator[str]:
    """Links are followed, but no folder is entered twice, nor a hidden one."""
    visited = set()
    for parent, folders, names in os.walk(os.path.abspath(folder), onerror=_warn, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (os.path.join(parent, name) for name in sorted(names))


def _warn(error: OSError) -> None:
    log.warning("Left out the folder %s: %s", error.filename, str(error.strerror).lower())
