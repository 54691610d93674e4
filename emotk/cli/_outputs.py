"""Checking a command's outputs before the work, and saving them after it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from emotk.cli._loading import history


def check_output(target: str, *, binary: bool = True) -> None:
    """Fails before the work, not after it."""
    from emotk.formats.files import PIPE
    from emotk.formats.output import check_writable

    if binary and target == PIPE and sys.stdout.isatty():
        raise click.UsageError("The output is HDF5. Name a file with -o, or pipe it to another command.")
    check_writable(target)


def commands() -> list[str]:
    return [*history(), click.get_current_context().meta["command"]]


def save(thing: Any, target: str, kind: str = "") -> None:
    from emotk import storage as formats

    formats.save(thing, target, history=commands(), kind=kind or formats.kind_of(thing))


def wants_table(target: str, score_format: str | None) -> bool:
    """Whether scores go out whole, as HDF5. It checks the output too."""
    whole = score_format == "h5" if score_format else target.lower().endswith((".h5", ".hdf5"))
    check_output(target, binary=whole)
    return whole


@contextmanager
def checkpointed(target: str, checkpoint: str | None) -> Iterator[str | None]:
    """The checkpoint's name, by default beside the output. The file goes once the block has succeeded."""
    from emotk.formats.output import is_pipe

    check_output(target)
    name = checkpoint or (None if is_pipe(target) else f"{target}.checkpoint")
    if name and (is_pipe(name) or os.path.realpath(name) == os.path.realpath(target)):
        raise click.UsageError("The checkpoint needs a file of its own.")
    yield name
    if name:
        os.remove(name)
