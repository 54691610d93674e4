from typing import Any

import click

import emotk
from emotk import defaults
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command, log
from emotk.errors import count


def _fold(text: str) -> tuple[int, int]:
    index, _, total = text.partition("/")
    if not (index.isdecimal() and total.isdecimal()):
        raise ValueError("write it like 0/5")
    return int(index), int(total)


@command(
    "emo-select",
    "emo-select all.h5 --where speaker=03,08 --where 'text!=a01' -o some.h5",
    "emo-select all.h5 --fold 0/5 --invert | emo-hinit - -o init.h5",
)
@click.argument("data", metavar="FEATS")
@click.option(
    "--where", multiple=True, metavar="COLUMN[!]=A,B", help="Keep rows with, or without, these values."
)
@click.option(
    "--fold", type=_fold, metavar="I/K", help="Keep groups I, I + K, ... in sorted order, counting from 0."
)
@click.option(
    "--block", type=_fold, metavar="I/K", help="Keep the I-th of K runs of groups; 0/2 is the first half."
)
@click.option("--sample-groups", type=options.POSITIVE, metavar="N", help="Keep N groups at random.")
@click.option("--group", default=defaults.GROUP, metavar="COLUMN", help="What makes a group.")
@click.option("--invert", is_flag=True, help="Keep the other groups; with --where alone, the other rows.")
@options.labels_to_map
@options.seed
@options.output("the subset")
def main(data: str, output: str, **settings: Any) -> None:
    """Keep some utterances of a feature file or a manifest. A value that matches nothing is an error."""
    from emotk.storage import output_kind

    whole = loading.load(data, "features", "manifest")
    outputs.check(output, output_kind(whole, output))
    subset = emotk.select(whole, **settings)
    outputs.save(subset, output)
    log.info("kept %d of %s", len(subset), count(len(whole), "utterance"))
