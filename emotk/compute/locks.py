"""Locks between processes."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def locked(path: str | os.PathLike[str], mode: int) -> Iterator[bool]:
    """Whether the file or folder could be locked. Some file systems have no locks, and the work goes on there."""
    with ExitStack() as stack:
        try:
            stack.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
            fcntl.flock(descriptor, mode)
            held = True
        except OSError:
            held = False
        yield held
