"""Getting bytes in and out: pipes become files, and outputs appear whole or not at all."""

import errno
import fcntl
import glob
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from emotk import defaults
from emotk.compute.cluster import scratch_file
from emotk.compute.locks import locked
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
        spool = stack.enter_context(scratch_file(named=True))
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
        with tempfile.NamedTemporaryFile(prefix="emotk-") as spool:
            with _room_for(f"a temporary file in {tempfile.gettempdir()}"):
                yield Path(spool.name)
            with _room_for("standard output" if target == PIPE else target), ExitStack() as stack:
                pipe = sys.stdout.buffer if target == PIPE else stack.enter_context(open(target, "ab"))
                while rest := memoryview(spool.read(_CHUNK)):
                    while rest:  # an unbuffered stream may take only part
                        rest = rest[pipe.write(rest) :]
                pipe.flush()
        return
    final = Path(target).resolve()
    with _room_for(target), _partial(final, Path.touch) as partial:
        yield partial
        if final.exists():
            shutil.copymode(final, partial)
        partial.replace(final)


@contextmanager
def atomic_folder(target: PathLike) -> Iterator[Path]:
    """A temporary folder, whose files join the target's only if the block succeeds."""
    final = Path(target).resolve()
    if final.exists() and not final.is_dir():
        raise DataError(f"Cannot write into {target}: it is not a folder.")
    place = final / "new" if final.exists() else final
    check_writable(place.with_name(".partial"))
    with _room_for(target), _partial(place, Path.mkdir) as partial:
        yield partial
        if place == final:
            partial.rename(final)
        else:
            for path in list(partial.iterdir()):
                path.replace(final / path.name)


@contextmanager
def _partial(final: Path, create: Callable[[Path], None]) -> Iterator[Path]:
    """A hidden name beside the target, locked while in use. What a killed run left there is removed first."""
    stem = f".{final.name[:50]}."
    for stale in final.parent.glob(f"{glob.escape(stem)}{'?' * 8}.partial"):
        with suppress(OSError), locked(stale, fcntl.LOCK_EX | fcntl.LOCK_NB) as held:
            if held:
                _remove(stale)
    partial = final.with_name(f"{stem}{os.urandom(4).hex()}.new")
    try:
        create(partial)
        with locked(partial, fcntl.LOCK_SH):
            partial = partial.rename(partial.with_suffix(".partial"))  # only now may others find it
            yield partial
    finally:
        _remove(partial)


def _remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


@contextmanager
def _room_for(target: PathLike) -> Iterator[None]:
    """HDF5 reports a full disk in a paragraph, under several kinds of error."""
    try:
        yield
    except (OSError, RuntimeError, ValueError) as error:
        found = re.search(r"errno = (\d+)", f"{error} {error.__context__}")
        number = int(found[1]) if found else getattr(error, "errno", 0)
        if number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise DataError(f"Cannot write {target}: {os.strerror(number).lower()}.") from None
        raise


def write_text(text: str, target: PathLike) -> None:
    with atomic(target) as path:
        path.write_bytes(text.encode())
