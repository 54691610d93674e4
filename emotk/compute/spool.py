"""Arrays that may outgrow memory: rows in a temporary file."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from typing import IO, Any

import numpy as np

from emotk.compute.cluster import current, scratch_file
from emotk.errors import DataError


@contextmanager
def temporary_room() -> Iterator[None]:
    """Blames a failure to write on the folder for temporary files, not on whatever was being read."""
    try:
        yield
    except OSError as error:
        cause = str(error.strerror or error).lower()
        if cluster := current():
            raise DataError(f"Cannot write a temporary file in {cluster.scratch}: {cause}.") from None
        folder = tempfile.tempdir or "TMPDIR"
        raise DataError(
            f"Cannot write a temporary file in {folder}: {cause}.\nSet TMPDIR to a folder with more room."
        ) from None


def discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # a full disk has been reported, and a cluster's folder may have gone
        file.close()


class _File:
    """A worker opens it by name."""

    def __init__(self, name: str | None = None) -> None:
        if name:
            self.file: IO[bytes] = open(name, "rb")  # noqa: SIM115
        else:
            with temporary_room():
                self.file = scratch_file()
        weakref.finalize(self, discard, self.file)

    def __reduce__(self) -> Any:
        if isinstance(self.file.name, str):
            return _File, (self.file.name,)
        raise DataError("These features were read before the cluster was joined. Load them inside its block.")


class Spool:
    """float32 rows, which are appended and then read by slices from any thread."""

    def __init__(self, blocks: Iterable[np.ndarray] = ()) -> None:
        self._file, self._first = _File(), 0
        self.shape: tuple[int, ...] = (0,)
        for block in blocks:
            self.append(block)

    def append(self, block: np.ndarray) -> None:
        if len(block):
            with temporary_room():
                self._file.file.write(np.ascontiguousarray(block, np.float32).data)
                self._file.file.flush()
            self.shape = len(self) + len(block), *block.shape[1:]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, span: slice) -> np.ndarray:
        part = self.part(span)
        rows = np.empty(part.shape, np.float32)
        unread = rows.reshape(-1).view(np.uint8)
        place = 4 * part._first * int(np.prod(self.shape[1:]))
        while len(unread):  # one call gives at most 2 GB
            if not (size := os.preadv(self._file.file.fileno(), [unread.data], place)):
                raise OSError("A temporary file was cut short.")
            unread, place = unread[size:], place + size
        return rows

    def part(self, span: slice) -> "Spool":
        """The same rows as a slice, not yet read."""
        rows, part = range(len(self))[span], copy(self)
        part._first, part.shape = self._first + rows.start, (len(rows), *self.shape[1:])
        return part
