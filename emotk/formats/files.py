"""Getting bytes in: whatever is named becomes a file that can be sought in."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from emotk import defaults, ready
from emotk.compute import watchdog
from emotk.compute.cluster import scratch_file
from emotk.compute.spool import discard, temporary_room
from emotk.errors import DataError

PIPE = "-"
PathLike = str | os.PathLike[str]
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Source:
    path: Path  # something seekable
    name: str  # what messages call it
    folder: Path  # what paths inside it are relative to

    def head(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(512)

    @property
    def is_hdf5(self) -> bool:
        return self.path.is_file() and self.head().startswith(b"\x89HDF\r\n\x1a\n")

    def check_size(self) -> None:
        if (size := self.path.stat().st_size) > defaults.MAX_TEXT_BYTES:
            raise DataError(
                f"{self.name} has {size >> 20:,} MB, and the limit for text is {defaults.MAX_TEXT_BYTES >> 20}."
            )

    def text(self) -> str:
        self.check_size()
        try:
            return self.path.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise DataError(
                f"{self.name} is not UTF-8 text (byte {error.start}). Save it as UTF-8."
            ) from None


@contextmanager
def opened(name: PathLike, *, may_be_model: bool = False) -> Iterator[Source]:
    """A file or folder as it is; standard input or another pipe after spooling it; or a shipped model."""
    if may_be_model and (shipped := ready.file_of(name)):
        yield Source(shipped, str(name), shipped.parent)
        return
    path = Path(name)
    if name != PIPE and (path.is_file() or path.is_dir() or not path.exists()):
        yield Source(path, str(name), path.absolute().parent)
        return
    title = "standard input" if name == PIPE else str(name)
    if name == PIPE and sys.stdin is None:
        raise DataError("standard input is closed. Pipe a file in, or name one.")
    with ExitStack() as stack:
        pipe = sys.stdin.buffer if name == PIPE else stack.enter_context(path.open("rb"))
        if pipe.isatty():
            raise DataError(f"{title} is a terminal. Pipe a file in, or name one.")
        with temporary_room():
            spool = scratch_file(named=True)
            stack.callback(discard, spool)
            watchdog.remove_if_stopped(spool.name)
            _spool(pipe, spool, title)
        if not spool.tell():
            raise DataError(f"{title} is empty. Did an earlier command in the pipe fail?")
        yield Source(Path(spool.name), title, Path.cwd())


def _spool(pipe: IO[bytes], spool: IO[bytes], title: str) -> None:
    """Copies a pipe. Text is refused as soon as it passes its limit, as the pipe may never end."""
    is_text = True
    while chunk := pipe.read(_CHUNK):
        is_text = is_text and b"\0" not in chunk
        spool.write(chunk)
        if is_text and spool.tell() > defaults.MAX_TEXT_BYTES:
            raise DataError(f"{title} passes the limit for text, {defaults.MAX_TEXT_BYTES >> 20} MB.")
    spool.flush()


def read_text(name: PathLike) -> str:
    with opened(name) as source:
        return source.text()
