"""Every command's --help is whole, fits a terminal, and has examples that the commands accept."""

import re
import shlex

import click
import pytest

from emotk.cli._toolkit import FULL_NAMES, load_command

TOP_LEVEL = [load_command(name) for name in FULL_NAMES]
COMMANDS = {
    member.name: member
    for command in TOP_LEVEL
    for member in getattr(command, "commands", {"": command}).values()
}


def context_of(command):
    return command.context_class(
        command, info_name=command.name, terminal_width=78, **command.context_settings
    )


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_help_fits_80_columns_and_explains_every_option(command):
    text = command.get_help(context_of(command))
    assert text.isascii() and max(map(len, text.splitlines())) <= 80
    assert not re.search(r"\w-\n", text), "a name is broken at its hyphen"
    for option in command.params:
        if isinstance(option, click.Option):
            assert re.fullmatch(r"[A-Z].*\.", option.help), option.name


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_examples_have_options_and_values_that_the_commands_accept(command):
    calls = re.split(r"\n| \| | && ", command.epilog.partition("Examples:\n")[2])
    parsed = []
    for call in map(str.strip, calls):
        for name, called in COMMANDS.items():
            if call.startswith(f"{name} "):
                called.make_context(name, shlex.split(call.removeprefix(name)))
                parsed.append(name)
    assert command.name in parsed
