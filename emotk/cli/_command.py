"""What every command does around its work: help, logging, errors and exit status."""

import logging
import shlex
import signal
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, nullcontext
from typing import Any

import click

import emotk
from emotk.cli import _process
from emotk.errors import DataError, UsageError

log = logging.getLogger("emotk")

_FILE_METAVARS = "FILE", "FEATS", "INPUT", "SCORES", "CSV"
_UNBREAKABLE_HYPHEN = "\u2011"
_VERSION = click.version_option(emotk.__version__, message="%(prog)s (emotk) %(version)s")


class _HelpFormatter(click.HelpFormatter):
    """Never breaks a line at a hyphen, so that names such as emo-train and --skip-bad stay whole."""

    def write_text(self, text: str) -> None:
        super().write_text(text.replace("-", _UNBREAKABLE_HYPHEN))

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 22, col_spacing: int = 2) -> None:
        whole = [(name, text.replace("-", _UNBREAKABLE_HYPHEN)) for name, text in rows]
        super().write_dl(whole, col_max, col_spacing)

    def getvalue(self) -> str:
        return super().getvalue().replace(_UNBREAKABLE_HYPHEN, "-")


class _Context(click.Context):
    formatter_class = _HelpFormatter


class _Program(click.Command):
    context_class = _Context

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        """Runs as a whole process. `main` does the same work inside another program."""
        kwargs.setdefault("prog_name", self.name)
        _process.run(str(self.name), lambda: self.main(*args, **kwargs))


class Group(_Program, click.Group):
    pass


class Command(_Program):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        context.meta["command"] = f"{self.name} {shlex.join(args)}"  # for the output's history
        return super().parse_args(context, args)

    def invoke(self, context: click.Context) -> None:
        logging.basicConfig(format=f"{self.name}: %(message)s", force=True)
        log.setLevel(logging.WARNING if context.params.pop("quiet") else logging.INFO)
        scheduler = context.params.pop("scheduler", None)
        try:
            # Closing the context removes the spools of piped inputs, which may lie in the cluster's folder.
            with emotk.cluster(scheduler) if scheduler else nullcontext(), closing(context):
                super().invoke(context)
        except UsageError as error:
            raise click.UsageError(str(error), context) from None
        except KeyboardInterrupt:
            context.exit(_process.KILLED_BY + signal.SIGINT)
        except BrokenPipeError:
            raise  # click leaves quietly
        except (DataError, OSError, MemoryError) as error:
            log.error("%s", _message(error))
            context.exit(1)


class _FileName(click.types.StringParamType):
    """Any text, which the shell completes as a file's name."""

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        return [CompletionItem(incomplete, type="file")]


def command(name: str, *examples: str) -> Callable[[Callable[..., None]], click.Command]:
    """Makes a function a command, with --quiet, --version and these examples in its help."""

    def decorate(function: Callable[..., None]) -> click.Command:
        made = click.command(name, cls=Command, **help_settings(examples))(function)
        for parameter in made.params:
            if _names_a_file(parameter):
                parameter.type = _FileName()
        click.option("-q", "--quiet", is_flag=True, help="Show only warnings and errors.")(made)
        return _VERSION(made)

    return decorate


def group(name: str, summary: str, commands: list[click.Command], *examples: str) -> click.Command:
    """Joins commands that are named like "spk-cascade train" under their first word."""
    members = {str(member.name).removeprefix(f"{name} "): member for member in commands}
    for member in commands:  # click would cut the first sentence short
        member.short_help = str(member.help).partition("\n")[0]
    return _VERSION(Group(name, members, help=summary, **help_settings(examples)))


def help_settings(examples: Sequence[str]) -> dict[str, Any]:
    """click's keywords for the help that all commands share."""
    return {
        "epilog": "\b\nExamples:\n" + "\n".join(f"  {example}" for example in examples),
        "no_args_is_help": True,
        "context_settings": {
            "help_option_names": ["-h", "--help"],
            "show_default": True,
            "max_content_width": 100,
        },
    }


def _names_a_file(parameter: click.Parameter) -> bool:
    if parameter.type is not click.STRING:
        return False
    return isinstance(parameter, click.Argument) or parameter.metavar in _FILE_METAVARS


def _message(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)
