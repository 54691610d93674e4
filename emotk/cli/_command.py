"""What every command does around its work: logging, errors, exit status, and starting and stopping quickly."""

import gc
import logging
import os
import shlex
import signal
import sys
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from typing import Any

import click

import emotk
from emotk.errors import DataError, UsageError

log = logging.getLogger("emotk")

_FILES = "FILE", "FEATS", "INPUT", "SCORES", "CSV"


class _Process(click.Command):
    def __call__(self, *args: Any, **kwargs: Any) -> None:
        """Runs as a whole process. `main` does the same work inside another program."""
        # Imports make a million long-lived objects. Sweeping them takes longer than most commands' work.
        gc.set_threshold(1_000_000)
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the threads are emotk's own
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that partial files go
        try:
            self.main(*args, **{"prog_name": self.name, **kwargs})
        except SystemExit as stop:
            with suppress(OSError):  # which has been reported
                sys.stdout.flush()
            os._exit(int(stop.code or 0))  # every file is closed; unloading the modules would only take time


class _FileName(click.types.StringParamType):
    """Any text, which the shell completes as a file's name."""

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        return [CompletionItem(incomplete, type="file")]


class Group(_Process, click.Group):
    pass


class Command(_Process):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        context.meta["command"] = f"{self.name} {shlex.join(args)}"
        return super().parse_args(context, args)

    def invoke(self, context: click.Context) -> None:
        logging.basicConfig(format=f"{self.name}: %(message)s", force=True)
        log.setLevel(logging.WARNING if context.params.pop("quiet") else logging.INFO)
        try:
            address = context.params.pop("scheduler", None)
            with emotk.cluster(address) if address else nullcontext(), closing(context):
                super().invoke(context)
        except UsageError as error:
            raise click.UsageError(str(error), context) from None
        except KeyboardInterrupt:
            context.exit(128 + signal.SIGINT)
        except MemoryError:
            log.error("There is not enough memory for this.")
            context.exit(1)
        except BrokenPipeError:
            raise  # click leaves quietly
        except (DataError, OSError) as error:
            name = getattr(error, "filename", None)
            log.error("%s", f"{name}: {error.strerror}." if name and isinstance(error, OSError) else error)
            context.exit(1)


def command(name: str, *examples: str) -> Callable[[Callable[..., None]], click.Command]:
    def decorate(function: Callable[..., None]) -> click.Command:
        made = click.command(name, cls=Command, **_manners(examples))(function)
        for own in made.params:
            if own.type is click.STRING and (isinstance(own, click.Argument) or own.metavar in _FILES):
                own.type = _FileName()
        click.option("-q", "--quiet", is_flag=True, help="Log only warnings and errors.")(made)
        return _version(made)

    return decorate


def group(name: str, summary: str, commands: list[click.Command], *examples: str) -> click.Command:
    """Of commands that are named like "spk-cascade train"."""
    members = {str(own.name).removeprefix(f"{name} "): own for own in commands}
    return _version(Group(name, members, help=summary, **_manners(examples)))


def _manners(examples: tuple[str, ...]) -> dict[str, Any]:
    return {
        "epilog": "\b\nExamples:\n" + "\n".join(f"  {example}" for example in examples),
        "no_args_is_help": True,
        "context_settings": {
            "help_option_names": ["-h", "--help"],
            "show_default": True,
            "max_content_width": 100,
        },
    }


def _version(made: click.Command) -> click.Command:
    return click.version_option(emotk.__version__, message="%(prog)s (emotk) %(version)s")(made)
