"""Audio files, opened: libsndfile reads most, and PyAV the rest."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from emotk.compute.spool import Spool
from emotk.errors import DataError

# libsndfile reads a file that ends early without complaint, but notes the sizes in its log.
_SHORTFALL = re.compile(
    r"^\s*(?:data|SSND|Data Size|Riff size|riff)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE
)
_STREAMED = range(0x7F000000, 1 << 32)  # programs that write to a pipe declare so many bytes
_UNKNOWN_LENGTH = 1 << 62
# PyAV is told the format, so that no file can be a playlist that leads elsewhere.
_CONTAINERS = {
    rb"....ftyp": "mp4",
    rb"NIST_1A": "nistsphere",
    rb"\x1aE\xdf\xa3": "matroska",
    rb"fLaC": "flac",
}


class Unreadable(DataError):
    """One recording cannot be used. The message is the cause alone."""


class Sound(NamedTuple):
    rate: int
    length: int
    channels: int
    read: Callable[[int, int], np.ndarray]  # from one sample to another, as int16 or as floats within 1


@contextmanager
def open_sound(path: str) -> Iterator[Sound]:
    import soundfile  # not before it is needed: a machine that only trains may lack it

    try:
        file = soundfile.SoundFile(path)
    except (soundfile.SoundFileError, TypeError, ValueError) as error:  # a name ending in .raw is a TypeError
        yield _other(path, error)
        return

    def read(first: int, stop: int) -> np.ndarray:
        try:
            if first and first != file.tell():
                file.seek(first)
            samples = file.read(stop - first, "int16" if file.subtype == "PCM_16" else "float32")
        except soundfile.SoundFileError as error:
            raise Unreadable(f"it is truncated or damaged ({_reason(error)})") from None
        if len(samples) < stop - first:
            raise Unreadable(f"it is truncated: {first + len(samples)} of {file.frames} samples are there")
        return samples

    with file:
        _check_whole(file, path)
        if file.format == "MP3" and not _declares_length(path):
            yield _decode(path, "mp3")
        elif file.frames >= _UNKNOWN_LENGTH:
            yield _other(path, "it has no end")
        else:
            yield Sound(file.samplerate, file.frames, file.channels, read)


def _head(path: str, skip: int = 0) -> bytes:
    try:
        with open(path, "rb") as file:
            file.seek(skip)
            return file.read(4096)
    except (OSError, ValueError) as problem:
        raise Unreadable(str(getattr(problem, "strerror", problem)).lower()) from None


def _declares_length(path: str) -> bool:
    """Without this tag in an MP3's first frame, libsndfile guesses the length, and stops reading there."""
    head = _head(path)
    if head.startswith(b"ID3"):  # its size is in digits of seven bits
        head = _head(path, 10 + sum(digit << 7 * place for place, digit in enumerate(head[9:5:-1])))
    return bool(re.search(rb"Xing|Info", head[:64]))


def _check_whole(file: Any, path: str) -> None:
    notes = file.extra_info
    for declared, found in _SHORTFALL.findall(notes)[-1:]:
        if int(found) + 1 < int(declared) and int(declared) not in _STREAMED:
            raise Unreadable(f"it is truncated: {found} of {declared} bytes are there")
    if file.format == "OGG" and re.search(r"lacks an end-of-stream|ended unexpectedly", notes, re.IGNORECASE):
        raise Unreadable("it is truncated: its stream has no end")
    if file.format == "NIST":
        _check_count(path, file.frames)


def _check_count(path: str, length: int) -> None:
    if (declared := re.search(rb"sample_count -i (\d{1,18})", _head(path))) and length < int(declared[1]):
        raise Unreadable(f"it is truncated: {length} of {int(declared[1])} samples are there")


def _reason(error: object) -> str:
    return str(getattr(error, "error_string", getattr(error, "strerror", error))).rstrip(".")


def _other(path: str, refusal: object) -> Sound:
    if not (head := _head(path)):
        raise Unreadable("it is empty")
    for magic, container in _CONTAINERS.items():
        if re.match(magic, head, re.DOTALL):
            return _decode(path, container)
    raise Unreadable(f"it cannot be read as audio ({_reason(refusal)})")


def _decode(path: str, container: str) -> Sound:
    status = os.stat(path)
    return _decoded(path, container, (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(2)  # for a manifest's many segments of one file
def _decoded(path: str, container: str, version: tuple[int, ...]) -> Sound:
    import av

    try:
        with open(path, "rb") as file, av.open(file, "r", container) as media:
            if not media.streams.audio:
                raise Unreadable("it has no audio track")
            track = media.streams.audio[0]
            floats = av.AudioResampler("flt", frame_size=1 << 16)
            samples, rate = Spool(), 0
            for frame in _frames(media.decode(track), floats):
                samples.append(frame.to_ndarray().reshape(frame.samples, -1))
                rate = frame.sample_rate
            declared = round((track.duration or 0) * (track.time_base or 0) * rate)
            if not declared and len(media.streams) == 1:
                declared = round((media.duration or 0) / av.time_base * rate)
    except (av.FFmpegError, ValueError, OSError) as error:
        if isinstance(error, Unreadable):
            raise
        raise Unreadable(f"it is truncated or damaged ({_reason(error)})") from None
    declared *= container != "mp3"  # there it is a guess
    if not len(samples) or len(samples) < declared - rate // 8:
        raise Unreadable(f"it is truncated: {len(samples)} of {declared} samples are there")
    length = min(len(samples), declared or len(samples))  # AAC pads its last frame
    return Sound(rate, length, samples.shape[1], lambda first, stop: samples[first:stop])


def _frames(decoded: Iterator[Any], resampler: Any) -> Iterator[Any]:
    for frame in decoded:
        yield from resampler.resample(frame)
    yield from resampler.resample(None)
