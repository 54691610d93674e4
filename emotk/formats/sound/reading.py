"""Opening an audio file with the decoder that suits it."""

import errno
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import numpy as np

from emotk.formats.sound.parts import HEAD, Part, container_of, outruns_header, split
from emotk.formats.sound.samples import BLOCK, Block, Sound, Unreadable, check_limits, gather
from emotk.formats.sound.short_wav import read_short_wav

# Codings in which soundfile can go straight to any sample. FLAC counts as PCM.
_SEEKABLE = {"PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"}
_UNKNOWN_LENGTH = 1 << 62
_NOT_TEXT = re.compile(rb"[\0-\x08\x0e-\x1a]")
_TYPESCRIPT = ".ts", ".mts"  # also suffixes of video
_LARGE = 1 << 20  # bytes
_HDF5 = b"\x89HDF"
_MACHINE_FAULTS = errno.EMFILE, errno.ENFILE, errno.ENOMEM  # no recording is to blame for these

Version = tuple[int, ...]  # changes whenever a file does
_single_files: set[Version] = set()  # large ones, which are not searched again for each segment
_faults: dict[Version, str] = {}  # so that a damaged file is not decoded again for each segment


def open_sound(path: str) -> Sound:
    """The whole recording. Its file stays open for as long as the result is kept."""
    with _opened(path) as (file, version):
        head = file.at(0, HEAD)
        if (sound := read_short_wav(file, head)) is not None:
            return sound
        container = container_of(head)
        if container and container.plain and _is_single(file, version):
            opened = _sound_file(path)
            if opened is not None and _suits_soundfile(opened, file.size):
                if opened.subtype in _SEEKABLE:
                    return _in_place(opened)
                return _decoded(_by_soundfile, path, version)
    return _decoded(_by_ffmpeg, path, version)


def is_audio(path: str | os.PathLike[str]) -> bool:
    """Whether a file's content is audio or video, whatever its name. Usual formats cost one small read."""
    with suppress(Unreadable), _opened(os.fspath(path)) as (file, _):
        head = file.at(0, HEAD)
        if container_of(head):
            return True
        if _NOT_TEXT.search(head) and not head.startswith(_HDF5):
            from emotk.formats.sound import ffmpeg

            return bool(ffmpeg.has_audio(file))
    return False


def lacks_audio(path: str) -> bool:
    """Whether a file is certainly without sound, as a silent video is. A damaged file may have had some."""
    from emotk.formats.sound import ffmpeg

    with suppress(Unreadable), _opened(path) as (file, _):
        if path.lower().endswith(_TYPESCRIPT) and not _NOT_TEXT.search(file.at(0, HEAD)):
            return True
        return ffmpeg.has_audio(file) is False
    return False


@contextmanager
def _opened(path: str) -> Iterator[tuple[Part, Version]]:
    if "\0" in path:
        raise Unreadable("its name holds a null character")
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a pipe would wait for a writer
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise Unreadable("it is a folder" if stat.S_ISDIR(status.st_mode) else "it is not a file")
            if not status.st_size:
                raise Unreadable("it is empty")
            version = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            yield Part(descriptor, 0, status.st_size, f"audio{os.path.splitext(path)[1]}"), version
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno in _MACHINE_FAULTS:
            raise
        raise Unreadable(str(error.strerror).lower()) from None


def _is_single(file: Part, version: Version) -> bool:
    """Whether the file is one recording, and no longer than its header says."""
    if version in _single_files:
        return True
    single = next(split(file)).size == file.size and not outruns_header(file)
    if single and file.size > _LARGE:
        _single_files.add(version)
    return single


def _suits_soundfile(file: Any, size: int) -> bool:
    length_is_known = 0 < file.frames < _UNKNOWN_LENGTH or (file.frames == 0 and size <= HEAD)
    return length_is_known and not file.subtype.startswith("MPEG")


def _in_place(file: Any) -> Sound:
    import soundfile

    rate = file.samplerate
    length = file.frames
    dtype = "int16" if file.subtype == "PCM_16" else "float32"
    check_limits(rate, length / rate, file.channels)

    def read(first: int, stop: int) -> np.ndarray:
        try:
            if first != file.tell():
                file.seek(first)
            samples = file.read(stop - first, dtype)
        except soundfile.SoundFileError as error:
            raise Unreadable(f"it is truncated or damaged ({str(error).rstrip('.')})") from None
        if len(samples) < stop - first:
            raise Unreadable(f"it is truncated: {first + len(samples)} of {length} samples are there")
        return samples

    return Sound(rate, length, file.channels, read)


def _sound_file(path: str) -> Any:
    import soundfile  # not before it is needed: a machine that only trains may lack it

    try:
        return soundfile.SoundFile(os.fsencode(path))
    except (soundfile.SoundFileError, TypeError, ValueError):  # a name ending in .raw is a TypeError
        return None


@lru_cache(1)  # the first recording is opened twice: for its rate, and then for its samples
def _decoded(decode: Callable[[str], Sound], path: str, version: Version) -> Sound:
    if version not in _faults:
        try:
            return decode(path)
        except Unreadable as error:
            _faults[version] = str(error)
    raise Unreadable(_faults[version])


def _by_ffmpeg(path: str) -> Sound:
    from emotk.formats.sound import ffmpeg

    with _opened(path) as (file, _):
        parts = list(split(file))
        try:
            return gather(block for part in parts for block in ffmpeg.decode(part, path))
        except ffmpeg.UnknownFormat:
            # libsndfile has a few old codings that FFmpeg lacks. Its MP3 decoder would only print complaints.
            maybe_mp3 = path.lower().endswith(".mp3") or file.at(0, 3).startswith((b"ID3", b"\xff"))
            if len(parts) > 1 or maybe_mp3 or _sound_file(path) is None:
                raise
    return _by_soundfile(path)


def _by_soundfile(path: str) -> Sound:
    return gather(_blocks_of(_sound_file(path)))


def _blocks_of(file: Any) -> Iterator[Block]:
    import soundfile

    try:
        while len(samples := file.read(BLOCK, "float32", always_2d=True)):
            yield Block(file.samplerate, samples)
    except soundfile.SoundFileError as error:
        raise Unreadable(f"it is truncated or damaged ({str(error).rstrip('.')})") from None
