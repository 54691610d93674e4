"""Getting bytes in and out: pipes become files, and outputs appear whole or not at all."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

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

    def text(self) -> str:
        try:
            return self.path.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise DataError(
                f"{self.name} is not UTF-8 text (byte {error.start}). Save it as UTF-8."
            ) from None


@contextmanager
def opened(name: PathLike) -> Iterator[Source]:
    """A file or folder as it is; standard input or another pipe after spooling it."""
    path = Path(name)
    if name != PIPE and (path.is_file() or path.is_dir() or not path.exists()):
        yield Source(path, str(name), path.absolute().parent)
        return
    title = "standard input" if name == PIPE else str(name)
    with ExitStack() as stack:
        pipe = sys.stdin.buffer if name == PIPE else stack.enter_context(path.open("rb"))
        if pipe.isatty():
            raise DataError(f"{title} is a terminal. Pipe a file in, or name one.")
        spool = stack.enter_context(tempfile.NamedTemporaryFile(prefix="emotk-"))
        shutil.copyfileobj(pipe, spool, _CHUNK)
        spool.flush()
        if not spool.tell():
            raise DataError(f"{title} is empty. Did an earlier command in the pipe fail?")
        yield Source(Path(spool.name), title, Path.cwd())


def read_text(name: PathLike) -> str:
    with opened(name) as source:
        return source.text()


def is_pipe(target: PathLike) -> bool:
    """Whether the target is a stream or device, which must be written to and never replaced."""
    return (
        target == PIPE
        or str(target) == "/dev/stdout"
        or (Path(target).exists() and not Path(target).is_file())
    )


def check_writable(target: PathLike) -> None:
    if target != PIPE and Path(target).is_dir():
        raise DataError(f"Cannot write {target}: it is a folder.")
    if not is_pipe(target):
        folder = Path(target).resolve().parent
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            cause = "is read-only" if folder.is_dir() else "does not exist"
            raise DataError(f"Cannot write {target}: the folder {folder} {cause}.")


@contextmanager
def atomic(target: PathLike) -> Iterator[Path]:
    """A temporary path to write, which becomes the target only if the block succeeds."""
    check_writable(target)
    if is_pipe(target):
        with tempfile.NamedTemporaryFile(prefix="emotk-") as spool, ExitStack() as stack:
            yield Path(spool.name)
            pipe = sys.stdout.buffer if target == PIPE else stack.enter_context(open(target, "ab"))
            shutil.copyfileobj(spool, pipe, _CHUNK)
            pipe.flush()
        return
    final = Path(target).resolve()
    partial = final.with_name(f".{final.name[:50]}.{os.urandom(4).hex()}.partial")
    try:
        yield partial
        if final.exists():
            shutil.copymode(final, partial)
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


def write_text(text: str, target: PathLike) -> None:
    with atomic(target) as path:
        path.write_bytes(text.encode())
