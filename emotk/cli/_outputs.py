"""Checking a command's outputs before the work, and saving them after it."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

import click

from emotk.cli._loading import history

_SCORE_FORMATS = {"csv": "predictions", "h5": "scores", "textgrid": "textgrid"}


def check(target: str, kind: str, *, html: str | None = None) -> None:
    """Refuses an output, or the page beside it, that cannot be written or would destroy something."""
    from emotk.formats.files import PIPE
    from emotk.formats.kinds import HDF5, KINDS, check_output

    check_output(target, kind)
    if KINDS[kind].format == HDF5 and target == PIPE and sys.stdout.isatty():
        raise click.UsageError("The output is HDF5. Name a file with -o, or pipe it to another command.")
    if html:
        check_output(html, "page")
        check_apart(target, html, "The page")


def check_one_of(target: str, kinds: Sequence[str]) -> None:
    """For an output whose kind is known only once the input has been read. Saving checks it exactly."""
    from emotk.formats.kinds import stored_kind
    from emotk.formats.output import is_pipe

    found = stored_kind(target) if not is_pipe(target) and os.path.isfile(target) else None
    check(target, found if found and found in kinds else kinds[0])


def check_apart(target: str, other: str, title: str) -> None:
    """Refuses a second output that goes to the same place as the first, under whatever name."""
    from emotk.formats.output import same_file

    if same_file(target, other) and not same_file(target, os.devnull):
        raise click.UsageError(f"{title} needs a file of its own, and {other} is where the output goes.")


def check_not_an_input(target: str, inputs: Sequence[str]) -> None:
    """For TextGrids. One that is read as labels has tiers and boundaries that the output would not keep."""
    from emotk.formats.output import is_pipe, same_file

    if not is_pipe(target) and any(same_file(target, name) for name in inputs if not is_pipe(name)):
        raise click.UsageError(f"{target} is an input, and would be overwritten. Name another file.")


def check_scores(target: str, score_format: str | None) -> str:
    """Checks where scores go, and returns the kind of file that --format or else the suffix asks for."""
    from emotk.formats.kinds import HDF5, suffix_of

    if score_format is None:
        score_format = "h5" if suffix_of(target) in HDF5.suffixes else "csv"
    kind = _SCORE_FORMATS[score_format]
    check(target, kind)
    return kind


def commands() -> list[str]:
    """The output's history: the commands that made the inputs, and then this one."""
    return [*history(), click.get_current_context().meta["command"]]


def save(thing: Any, target: str, kind: str = "") -> None:
    from emotk import storage

    storage.save(thing, target, history=commands(), kind=kind)


def save_text(text: str, target: str, kind: str) -> None:
    from emotk.formats.kinds import check_output
    from emotk.formats.output import write_text

    check_output(target, kind)  # again, as the work may have taken hours
    write_text(text, target)


def show(text: str) -> None:
    """Writes to standard output. Unlike click.echo, it fails if that is closed."""
    from emotk.formats.files import PIPE
    from emotk.formats.output import write_text

    write_text(text, PIPE)


def taking_turns(target: str, model: str) -> AbstractContextManager[None]:
    """For a block that adds to a model. If the target is that model, commands that do so take turns."""
    from emotk.formats.output import is_pipe, same_file, updating

    in_place = not is_pipe(target) and os.path.isfile(model) and same_file(target, model)
    return updating(target) if in_place else nullcontext()


@contextmanager
def checkpointed(target: str, kind: str, checkpoint: str | None) -> Iterator[str | None]:
    """Checks the output and gives its checkpoint's name. That file is removed once the block has succeeded."""
    from emotk.formats.kinds import check_output
    from emotk.formats.output import is_pipe

    check(target, kind)
    if not checkpoint and is_pipe(target):
        yield None
        return
    checkpoint = checkpoint or f"{target}.checkpoint"
    if is_pipe(checkpoint):
        raise click.UsageError("The checkpoint needs a file of its own.")
    check_apart(target, checkpoint, "The checkpoint")
    check_output(checkpoint, "checkpoint")
    yield checkpoint
    with suppress(FileNotFoundError):  # a run beside this one may have removed it
        os.remove(checkpoint)
