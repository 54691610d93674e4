"""Getting bytes out: outputs appear whole or not at all."""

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
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from emotk.compute import watchdog
from emotk.compute.locks import locked
from emotk.errors import DataError
from emotk.formats.file_names import escape_bytes
from emotk.formats.files import PIPE, PathLike

_CHUNK = 1 << 20
_NAME_KEPT = 50  # characters of the target's name in a hidden one, which must fit in 255 bytes
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class _Version(NamedTuple):
    path: Path
    inode: int
    modified: int  # ns


_being_updated: ContextVar[_Version | None] = ContextVar("being updated", default=None)


def is_standard_output(target: PathLike) -> bool:
    return target == PIPE or str(target) in ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


def is_pipe(target: PathLike) -> bool:
    """Whether the target is a stream or device, which must be written to and never replaced."""
    return is_standard_output(target) or (os.path.exists(target) and not os.path.isfile(target))


def same_file(one: PathLike, other: PathLike) -> bool:
    """Whether two outputs would go to one place, through any links and redirections."""
    return _identity(one) == _identity(other)


def _identity(target: PathLike) -> tuple[int, int] | str:
    try:
        status = os.fstat(sys.stdout.fileno()) if is_standard_output(target) else os.stat(target)
    except OSError:  # the file does not exist yet, or standard output is being captured in memory
        return PIPE if is_standard_output(target) else os.path.realpath(target)
    return status.st_dev, status.st_ino


def check_writable(target: PathLike) -> None:
    if is_standard_output(target):
        if sys.stdout is None:
            raise DataError("Cannot write standard output: it is closed.")
    elif Path(target).is_dir() or str(target).endswith(os.sep):
        raise DataError(f"Cannot write {target}: it is a folder.")
    elif not is_pipe(target):
        final = _resolved(target)
        if final.is_symlink():
            raise DataError(f"Cannot write {target}: it is a link that leads round in a loop.")
        if not final.parent.is_dir():
            raise DataError(f"Cannot write {target}: the folder {final.parent} does not exist.")
        if not os.access(final.parent, os.W_OK):
            raise DataError(f"Cannot write {target}: the folder {final.parent} is read-only.")


def write_text(text: str, target: PathLike) -> None:
    with atomic(target) as path:
        path.write_bytes(escape_bytes(text).encode())


@contextmanager
def atomic(target: PathLike) -> Iterator[Path]:
    """A temporary path to write, which becomes the target only if the block succeeds."""
    check_writable(target)
    if is_pipe(target):
        with tempfile.NamedTemporaryFile(prefix="emotk-") as spool:
            watchdog.remove_if_stopped(spool.name)
            with _room_for(f"a temporary file in {tempfile.gettempdir()}"):
                yield Path(spool.name)
            _send(Path(spool.name), target)
        return
    final = _resolved(target)
    with _room_for(target), _partial(final, Path.touch) as partial:
        yield partial
        if final.exists():
            shutil.copymode(final, partial)
        with _still_as_read(final):
            partial.replace(final)


def _send(spool: Path, target: PathLike) -> None:
    title = "standard output" if target == PIPE else target
    with _room_for(title), spool.open("rb") as file, ExitStack() as stack:
        pipe = sys.stdout.buffer if target == PIPE else stack.enter_context(open(target, "ab"))
        while rest := memoryview(file.read(_CHUNK)):
            while rest:  # an unbuffered stream may take only part
                rest = rest[pipe.write(rest) :]
        pipe.flush()


@contextmanager
def updating(target: PathLike) -> Iterator[None]:
    """For a block that reads the target and then replaces it. Such blocks in other processes wait their turn.

    Where the file system has no locks they cannot wait, so the later one fails and loses nobody's work.
    """
    final = _resolved(target)
    with locked(final.parent, fcntl.LOCK_EX):  # a lock on the file itself would go with the old file
        token = _being_updated.set(_version(final))
        try:
            yield
        finally:
            _being_updated.reset(token)


def _version(final: Path) -> _Version:
    status = final.stat()
    return _Version(final, status.st_ino, status.st_mtime_ns)


@contextmanager
def _still_as_read(final: Path) -> Iterator[None]:
    """Within `updating`, lets the block replace the file only if nobody else has."""
    read = _being_updated.get()
    if read is None or read.path != final:
        yield
        return
    conflict = DataError(f"Another command changed {final} while this one ran. Run this one again.")
    # Only one process can make a folder, even without locks, so only one replaces this version.
    claim = final.with_name(f".{final.name[:_NAME_KEPT]}.{read.inode}-{read.modified}.replacing")
    try:
        claim.mkdir()
    except FileExistsError:
        raise conflict from None
    try:
        if _version(final) != read:
            raise conflict
        yield
    finally:
        claim.rmdir()


@contextmanager
def atomic_folder(target: PathLike) -> Iterator[Path]:
    """A temporary folder, whose files join the target's only if the block succeeds."""
    final = _resolved(target)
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
    stem = f".{final.name[:_NAME_KEPT]}."
    for stale in final.parent.glob(f"{glob.escape(stem)}{'?' * 8}.partial"):
        with suppress(OSError), locked(stale, fcntl.LOCK_EX | fcntl.LOCK_NB) as held:
            if held:
                _remove(stale)
    partial = final.with_name(f"{stem}{os.urandom(4).hex()}.new")
    for name in partial, partial.with_suffix(".partial"):
        watchdog.remove_if_stopped(name)
    try:
        create(partial)
        with locked(partial, fcntl.LOCK_SH):
            partial = partial.rename(partial.with_suffix(".partial"))  # only now may others find it
            yield partial
    finally:
        _remove(partial)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _resolved(target: PathLike) -> Path:
    return Path(os.path.realpath(target))  # Path.resolve raises RuntimeError at a loop of links


@contextmanager
def _room_for(target: PathLike) -> Iterator[None]:
    """HDF5 reports a full disk in a paragraph, under several kinds of error."""
    try:
        yield
    except (OSError, RuntimeError, ValueError) as error:
        found = re.search(r"errno = (\d+)", f"{error} {error.__context__}")
        number = int(found[1]) if found else getattr(error, "errno", 0)
        if number in _NO_ROOM:
            raise DataError(f"Cannot write {target}: {os.strerror(number).lower()}.") from None
        raise
