"""Files that take time to make, kept for later runs. Any of them may be deleted at any time."""

import fcntl
import logging
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from emotk.compute import watchdog
from emotk.compute.locks import locked

log = logging.getLogger(__name__)

_CHUNK = 1 << 20


def root() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("EMOTK_CACHE") or Path(home, "emotk"), "encoders").absolute()


def lookup(folder: Path, name: str) -> Path | None:
    """The entry, if it is whole. Its file is called CHECKSUM-NAME, so that damage shows."""
    with suppress(OSError):
        for path in folder.glob(f"????????-{name}"):
            checksum = 0
            with path.open("rb") as file:
                while chunk := file.read(_CHUNK):
                    checksum = zlib.crc32(chunk, checksum)
            if path.name == _file_name(checksum, name):
                return path
    return None


def obtain(folder: Path, name: str, make: Callable[[], bytes]) -> Path | bytes:
    """The entry's file, made now if it is missing or damaged; or its contents, if they cannot be stored."""
    if path := lookup(folder, name):
        return path
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    # Of several processes, one does the work. Where there are no locks each does it, with the same result.
    with locked(folder, fcntl.LOCK_EX):
        if path := lookup(folder, name):
            return path
        contents = make()
        try:
            return _store(folder / _file_name(zlib.crc32(contents), name), contents)
        except OSError as error:
            _warn_once(root(), error.strerror)
            return contents


def _file_name(checksum: int, name: str) -> str:
    return f"{checksum:08x}-{name}"


def _store(path: Path, contents: bytes) -> Path:
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    watchdog.remove_if_stopped(partial)
    try:
        partial.write_bytes(contents)
        return partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@cache
def _warn_once(folder: Path, reason: str) -> None:
    log.warning(
        "cannot write in %s (%s), so each run prepares the encoder again. EMOTK_CACHE names another folder",
        folder,
        reason,
    )
