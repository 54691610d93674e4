"""WAV or raw samples from a pipe, decoded as they arrive.

The decoders of whole files wait for more input than live audio can spare, and they trust a header's length.
"""

import io
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from emotk.formats.sound.parts import is_placeholder
from emotk.formats.sound.samples import Unreadable, check_limits

_WAV = b"RIFF", b"RF64"
_RIFF_HEADER, _CHUNK_HEADER = 12, 8  # bytes
_CHUNK_NAME = re.compile(rb"[\w ]{4}")
_LARGEST_CHUNK = 1 << 24  # bytes of anything but samples, such as tags with a picture
_LARGEST_READ = 1 << 16  # bytes
_EXTENSIBLE, _EXTENSIBLE_TAG_AT = 0xFFFE, 24
# soundfile's names, by WAV's format tag and the bytes in a sample.
_SUBTYPES = {
    (1, 1): "PCM_U8",
    (1, 2): "PCM_16",
    (1, 3): "PCM_24",
    (1, 4): "PCM_32",
    (3, 4): "FLOAT",
    (3, 8): "DOUBLE",
    (6, 1): "ALAW",
    (7, 1): "ULAW",
}
_CONVERT = "convert it on the way, as in: ffmpeg -i INPUT -f wav -"


class Pipe(Protocol):
    def read1(self, size: int, /) -> bytes:
        """Waits only until there is something to return. It is empty at the end."""


class Coding(NamedTuple):
    rate: int
    channels: int
    subtype: str
    frame_bytes: int  # of one sample of every channel

    @classmethod
    def of_16_bits(cls, rate: int, channels: int) -> "Coding":
        return cls(rate, channels, "PCM_16", 2 * channels)

    def decode(self, data: bytes) -> np.ndarray:
        """(samples, channels) as int16, or as floats within 1."""
        if self.subtype == "PCM_16":
            return np.frombuffer(data, "<i2").reshape(-1, self.channels)
        import soundfile

        with soundfile.SoundFile(
            io.BytesIO(data), "r", self.rate, self.channels, self.subtype, "LITTLE", "RAW"
        ) as file:
            return file.read(dtype="float32", always_2d=True)


class SampleStream:
    """Reads any header at once. Given `raw_rate`, the pipe holds mono 16-bit little-endian samples alone."""

    def __init__(self, pipe: Pipe, raw_rate: int | None = None) -> None:
        self._pipe, self._unread = pipe, b""
        self._remaining: int | None = None  # bytes of samples, if the header knows
        if not (start := self._peek(_RIFF_HEADER)):
            raise Unreadable("it is empty, as when an earlier command in the pipe fails")
        if raw_rate and _starts_wav(start):
            raise Unreadable("it has a WAV header, so leave out --raw")
        if not raw_rate and not _starts_wav(start):
            raise Unreadable(f"it is not WAV. Give --raw RATE for bare 16-bit samples, or {_CONVERT}")
        self.coding = Coding.of_16_bits(raw_rate, 1) if raw_rate else self._read_header()
        check_limits(self.coding.rate, 0, self.coding.channels)

    def __iter__(self) -> Iterator[bytes]:
        """Whole samples of every channel, as soon as they are there."""
        while True:
            if self._remaining == 0:
                self._pass_trailer()
            self._peek(self.coding.frame_bytes)
            size = len(self._unread) if self._remaining is None else min(len(self._unread), self._remaining)
            if not (size := size - size % self.coding.frame_bytes):
                return  # the writer has stopped, perhaps within a sample
            if self._remaining is not None:
                self._remaining -= size
            yield self._take(size)

    def _pass_trailer(self) -> None:
        """After the samples come tags, or another file, or more samples if the length was only a first guess."""
        self._remaining = None
        while following := self._peek(1 + _RIFF_HEADER):
            padding = 1 if following.startswith(b"\0") else 0
            if _starts_wav(following[padding:]):
                self._take(padding)
                if self._read_header() != self.coding:
                    raise Unreadable("a second WAV file in it has another rate, encoding or channel count")
                return
            if following != b"\0" and not _starts_chunk(following[padding:]):
                return
            self._take(padding)
            self._take(int.from_bytes(self._take(_CHUNK_HEADER)[4:], "little"))

    def _read_header(self) -> Coding:
        self._take(_RIFF_HEADER)
        coding = None
        while len(header := self._peek(_CHUNK_HEADER)) == _CHUNK_HEADER:
            name, size = struct.unpack("<4sI", self._take(_CHUNK_HEADER))
            if name == b"data" and coding:
                self._remaining = None if is_placeholder(size) or size % coding.frame_bytes else size
                return coding
            if name == b"data" or not _starts_chunk(header):
                raise Unreadable("its WAV header is damaged")
            content = self._take(size + size % 2)
            if name == b"fmt ":
                coding = _coding(content)
        raise Unreadable("it ends within its WAV header")

    def _peek(self, size: int) -> bytes:
        """So many bytes, or fewer at the end."""
        pieces, held = [self._unread], len(self._unread)
        while held < size and (piece := self._pipe.read1(_LARGEST_READ)):
            pieces.append(piece)
            held += len(piece)
        self._unread = b"".join(pieces)
        return self._unread[:size]

    def _take(self, size: int) -> bytes:
        data = self._peek(size)
        self._unread = self._unread[size:]
        return data


def _starts_wav(data: bytes) -> bool:
    return data.startswith(_WAV) and data[8:12] == b"WAVE"


def _starts_chunk(data: bytes) -> bool:
    return bool(_CHUNK_NAME.match(data)) and int.from_bytes(data[4:8], "little") < _LARGEST_CHUNK


def _coding(chunk: bytes) -> Coding:
    try:
        tag, channels, rate, _, frame_bytes = struct.unpack_from("<HHIIH", chunk)
        if tag == _EXTENSIBLE:
            (tag,) = struct.unpack_from("<H", chunk, _EXTENSIBLE_TAG_AT)
        sample_bytes, surplus = divmod(frame_bytes, channels)
    except (struct.error, ZeroDivisionError):
        raise Unreadable("its WAV header is damaged") from None
    if surplus or (tag, sample_bytes) not in _SUBTYPES:
        raise Unreadable(f"its WAV encoding is not PCM, floating point, A-law or mu-law; {_CONVERT}")
    return Coding(rate, channels, _SUBTYPES[tag, sample_bytes], frame_bytes)
