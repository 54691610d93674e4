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
from pathlib import Path

from emotk.compute.locks import locked
from emotk.errors import DataError
from emotk.formats.files import PIPE, PathLike

_CHUNK = 1 << 20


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
