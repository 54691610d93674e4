"""Where a file's recordings lie, by the sizes in their headers.

Neither decoder tells of a file that is cut off, or of a second one joined to it as by `cat`.
"""

import os
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from emotk.formats.sound.samples import Unreadable

HEAD = 1024  # bytes that hold the fixed fields of any header
_SEARCHED = 1 << 20  # bytes at a time
_PLACEHOLDERS = range(0x7E000000, 1 << 32)  # programs that write to a pipe declare so many bytes
_LONGEST_OGG_PAGE = 65307
_FLV_TAG_HEADER = 11
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


@dataclass
class Part:
    """A stretch of an open file, which decoders read as a file of its own."""

    descriptor: int
    start: int
    size: int
    name: str  # FFmpeg knows headerless formats by their suffix
    position: int = 0

    def at(self, offset: int, size: int) -> bytes:
        size = min(size, self.size - offset)
        return os.pread(self.descriptor, size, self.start + offset) if size > 0 else b""

    def read(self, size: int) -> bytes:
        data = self.at(self.position, size)
        self.position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self.position, os.SEEK_END: self.size}[whence]
        self.position = max(0, origin + offset)
        return self.position

    def tell(self) -> int:
        return self.position


class Container(NamedTuple):
    header: re.Pattern[bytes]  # how it begins
    end: Callable[[Part, bytes], int | None] | None  # given its head, where its audio ends, if it says
    plain: bool = False  # whether it usually holds what soundfile reads in place


def container_of(head: bytes) -> Container | None:
    return next((container for container in _CONTAINERS if container.header.match(head)), None)


def split(file: Part) -> Iterator[Part]:
    """The files that were joined to make this one. Most often that is itself alone."""
    while True:
        head = file.at(0, HEAD)
        container = container_of(head)
        following = _next_header(file, head, container) if container else None
        part = replace(file, size=following) if following else file
        if head.startswith(b"OggS"):
            _check_last_page(part)
        elif head.startswith(b"FLV"):
            _check_last_tag(part)
        yield part
        if not following:
            return
        file = replace(file, start=file.start + following, size=file.size - following)


def wav_samples(part: Part, head: bytes) -> tuple[int, int] | None:
    """The start and the declared size of a WAV's samples, in bytes."""
    return _chunk(part, head, b"data", ">4sI" if head.startswith(b"RIFX") else "<4sI")


def outruns_header(part: Part) -> bool:
    """Whether this is a WAV whose samples go on past a length that was never filled in, or that overflowed."""
    head = part.at(0, HEAD)
    if not head.startswith((b"RIFF", b"RF64")) or not (data := wav_samples(part, head)):
        return False
    start, size = data
    if head.startswith(b"RF64"):
        return _rf64_end(part, head) is None
    surplus = part.size - start - size
    return surplus >= 1 << 32 or (surplus > HEAD and is_placeholder(size))


def is_placeholder(size: int) -> bool:
    """Whether a WAV's stated length is one that programs write when they do not know it yet."""
    return size == 0 or size in _PLACEHOLDERS


def _next_header(file: Part, head: bytes, container: Container) -> int | None:
    try:
        end = container.end(file, head) if container.end else None
    except struct.error:
        raise Unreadable("it is truncated within its header") from None
    if end is not None and end > file.size + 1:  # some programs count a byte of padding that they omit
        raise Unreadable(f"it is truncated: {file.size} of {end} bytes are there")
    if container.end is _mp3_end:
        return _next_mp3(file, end) if end else None
    return next(_search(file, container.header, end or 1), None)


def _search(file: Part, pattern: re.Pattern[bytes], start: int) -> Iterator[int]:
    for offset in range(start, file.size, _SEARCHED):
        for match in pattern.finditer(file.at(offset, _SEARCHED + HEAD)):
            yield offset + match.start()


def _chunk(
    part: Part, head: bytes, name: bytes, layout: str, offset: int = 12, alignment: int = 2
) -> tuple[int, int] | None:
    """The start and size of a chunk's content. `layout` is that of a chunk's name and size."""
    width = struct.calcsize(layout)
    while (
        len(fields := head[offset : offset + width]) == width
        or len(fields := part.at(offset, width)) == width
    ):
        found, size = struct.unpack(layout, fields)
        if found == name:
            return offset + width, size
        if not found.isascii() or not found.strip(b"\0"):
            break
        offset += width + size + -size % alignment
    return None


def _end_of(chunk: tuple[int, int] | None, part: Part) -> int | None:
    if chunk is None or chunk[1] == 0 or (chunk[1] in _PLACEHOLDERS and sum(chunk) > part.size):
        return None
    return sum(chunk)


def _wav_end(part: Part, head: bytes) -> int | None:
    return _end_of(wav_samples(part, head), part)


def _rf64_end(part: Part, head: bytes) -> int | None:
    data = wav_samples(part, head)
    (size,) = struct.unpack_from("<q", head, 28)
    return data[0] + size if data and size > 0 else None


def _w64_end(part: Part, head: bytes) -> int | None:
    (size,) = struct.unpack_from("<q", head, 16)
    return size - size % 8 if 0 < size < 1 << 62 else None


def _aiff_end(part: Part, head: bytes) -> int | None:
    return _end_of(_chunk(part, head, b"SSND", ">4sI"), part)


def _caf_end(part: Part, head: bytes) -> int | None:
    data = _chunk(part, head, b"data", ">4sQ", offset=8, alignment=1)
    return sum(data) if data and data[1] < 1 << 62 else None


def _au_end(part: Part, head: bytes) -> int | None:
    return _end_of(struct.unpack_from(">II", head, 4), part)


def _avi_end(part: Part, head: bytes) -> int | None:
    (size,) = struct.unpack_from("<I", head, 4)
    return _end_of((8, size), part)


def _sphere_end(part: Part, head: bytes) -> int | None:
    if re.search(rb"law,embedded-shorten", head):
        raise Unreadable("it is mu-law or A-law shorten; convert it with sph2pipe -p -f wav")
    size = 1
    for name in b"sample_count", b"channel_count", b"sample_n_bytes":
        field = re.search(name + rb" -\w+ (\d{1,18})", head)
        if not field or b"embedded-" in head:
            return None
        size *= int(field[1])
    return HEAD + size


def _asf_end(part: Part, head: bytes) -> int | None:
    if (properties := head.find(_ASF_PROPERTIES, 0, HEAD - 92)) < 0:
        return None
    size, flags = struct.unpack_from("<Q40xI", head, properties + 40)
    is_broadcast = flags & 1
    return None if is_broadcast else size


def _mp4_end(part: Part, head: bytes) -> int:
    offset = 0
    while len(fields := part.at(offset, 16)) == 16:
        size, name, long_size = struct.unpack(">I4sQ", fields)
        size = long_size if size == 1 else size
        if offset and name == b"ftyp":
            return offset
        if size < 8 or (offset + size > part.size and name not in (b"mdat", b"moov", b"moof")):
            break  # the last box, or stray bytes after it
        offset += size
    return max(offset, part.size)


def _matroska_end(part: Part, head: bytes) -> int | None:
    segment = re.search(rb"(?s)\x18\x53\x80\x67([^\0].{7})", head)
    if not segment:
        return None
    width = 9 - segment[1][0].bit_length()  # leading zeros give the number's width in bytes
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(segment[1][:width]) & unknown
    return None if size in (0, unknown) else segment.start(1) + width + size


def _mp3_end(part: Part, head: bytes) -> int | None:
    """By the Xing tag in the first frame. Encoders count a little differently, so it proves no truncation."""
    start = 0
    if head.startswith(b"ID3"):  # its size is in digits of seven bits
        start = 10 + sum(digit << 7 * place for place, digit in enumerate(head[9:5:-1]))
    tag = re.search(rb"(?s)(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", part.at(start, 64))
    return min(start + int.from_bytes(tag[1]), part.size) if tag else None


def _next_mp3(file: Part, end: int) -> int | None:
    """FFmpeg reads on by itself, but only a fresh start drops the padding that a part's own tag declares."""
    for offset in _search(replace(file, size=min(file.size, end + HEAD)), _MP3, end):
        rest = replace(file, start=file.start + offset, size=file.size - offset)
        if _mp3_end(rest, rest.at(0, HEAD)):
            return offset
    return None


def _ogg_start(part: Part, head: bytes) -> int:
    """Past the opening pages, of which each track has one."""
    offset = 0
    while _OGG.match(page := part.at(offset, HEAD)):
        offset += _page_size(page)
    return offset


def _page_size(page: bytes) -> int:
    segments = page[26] if len(page) > 26 else 0
    return 27 + segments + sum(page[27 : 27 + segments])


def _check_last_page(part: Part) -> None:
    """The flag that ends an Ogg stream proves nothing: many voice notes lack it."""
    tail = part.at(max(0, part.size - _LONGEST_OGG_PAGE), _LONGEST_OGG_PAGE)
    last = tail.rfind(b"OggS\0")
    if last >= 0 and _page_size(tail[last:]) > len(tail) - last:
        raise Unreadable("it is truncated within its last page")


def _check_last_tag(part: Part) -> None:
    """Each tag of an FLV file is followed by its size."""
    size = int.from_bytes(part.at(part.size - 4, 4))
    if size > part.size - 4 or int.from_bytes(part.at(part.size - 4 - size, 4)[1:]) + _FLV_TAG_HEADER != size:
        raise Unreadable("it is truncated within its last tag")


def _header(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern, re.DOTALL)


_OGG = _header(rb"OggS\0\x02\0{8}")
_MP3 = _header(rb"ID3[\x02-\x04]\0|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")
_CONTAINERS = (
    Container(_header(rb"RIF[FX]....WAVE"), _wav_end, plain=True),
    Container(_header(rb"fLaC[\0\x80]\0\0\x22"), None, plain=True),
    Container(_header(rb"NIST_1A\n"), _sphere_end, plain=True),
    Container(_header(rb"RF64....WAVEds64"), _rf64_end, plain=True),
    Container(_header(rb"riff\x2e\x91\xcf\x11"), _w64_end, plain=True),
    Container(_header(rb"FORM....AIF[FC]"), _aiff_end, plain=True),
    Container(_header(rb"caff\0\x01\0\0"), _caf_end, plain=True),
    Container(_header(rb"\.snd\0\0......\0\0\0"), _au_end, plain=True),
    Container(_OGG, _ogg_start),
    Container(_MP3, _mp3_end),
    Container(_header(rb"\0\0\0.ftyp(?!hei|mif1|avi)"), _mp4_end),  # those brands are pictures
    Container(_header(rb"\x1aE\xdf\xa3.{1,8}B\x86\x81\x01"), _matroska_end),  # and WebM
    Container(_header(rb"RIFF....AVI "), _avi_end),
    Container(_header(rb"0&\xb2\x75\x8e\x66\xcf\x11"), _asf_end),
    Container(_header(rb"FLV\x01.\0\0\0\x09"), None),
    Container(_header(rb"#!AMR(?:-WB)?\n"), None),
)
