"""What every command does around its work: logging, errors, exit status, and starting and stopping quickly."""

import gc
import logging
import os
import shlex
import signal
import sys
from collections.abc import Callable
from typing import Any

import click

from emotk import __version__
from emotk.errors import DataError, UsageError

log = logging.getLogger("emotk")


class Command(click.Command):
    def __call__(self, *args: Any, **kwargs: Any) -> None:
        """Runs as a whole process. `main` does the same work inside another program."""
        # Imports make a million long-lived objects. Sweeping them takes longer than most commands' work.
        gc.set_threshold(1_000_000)
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the threads are emotk's own
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that partial files go
        try:
            self.main(*args, **{"prog_name": self.name, **kwargs})
        except SystemExit as stop:
            sys.stdout.flush()
            os._exit(int(stop.code or 0))  # every file is closed; unloading the modules would only take time

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        context.meta["command"] = shlex.join([str(self.name), *args])
        return super().parse_args(context, args)

    def invoke(self, context: click.Context) -> None:
        logging.basicConfig(format=f"{self.name}: %(message)s", force=True)
        log.setLevel(logging.WARNING if context.params.pop("quiet") else logging.INFO)
        try:
            super().invoke(context)
        except UsageError as error:
            raise click.UsageError(str(error), context) from None
        except BrokenPipeError:
            raise  # click leaves quietly
        except (DataError, OSError) as error:
            name = getattr(error, "filename", None)
            log.error("%s", f"{name}: {error.strerror}." if name and isinstance(error, OSError) else error)
            context.exit(1)


def command(name: str, *examples: str) -> Callable[[Callable[..., None]], click.Command]:
    def decorate(function: Callable[..., None]) -> click.Command:
        made = click.command(
            name,
            cls=Command,
            epilog="\b\nExamples:\n" + "\n".join(f"  {example}" for example in examples),
            no_args_is_help=True,
            context_settings={
                "help_option_names": ["-h", "--help"],
                "show_default": True,
                "max_content_width": 100,
            },
        )(function)
        click.option("-q", "--quiet", is_flag=True, help="Log only warnings and errors.")(made)
        return click.version_option(__version__, message="%(prog)s (emotk) %(version)s")(made)

    return decorate
