"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from emotk import defaults

POSITIVE = click.IntRange(min=1)
ABOVE_ZERO = click.FloatRange(min=0, min_open=True)

jobs = click.option("-j", "--jobs", type=POSITIVE, metavar="N", show_default="all cores", help="Threads.")
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=defaults.SEED, metavar="N", help="Random seed."
)
channel = click.option(
    "--channel", metavar="N|mix|each", help="What to take from audio whose channels differ."
)
skip_bad = click.option("--skip-bad", is_flag=True, help="Go on past unreadable files, and record them.")
score_format = click.option(
    "--format",
    "score_format",
    type=click.Choice(["csv", "h5"]),
    show_default="h5 if the output ends in .h5, else csv",
    help="h5 keeps the full score table.",
)


def output(what: str) -> Callable[[Any], Any]:
    return click.option(
        "-o",
        "--output",
        default="-",
        metavar="FILE",
        show_default="standard output",
        help=f"Where to write {what}.",
    )
