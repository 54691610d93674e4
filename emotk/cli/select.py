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
    "emo-select all.csv --where speaker=03,08 --where 'text!=a01' -o some.csv",
    "emo-select all.h5 --fold 0/5 -o test.h5",
    "emo-select all.h5 --fold 0/5 --invert -o train.h5",
)
@click.argument("data", metavar="INPUT")
@click.option(
    "--where",
    multiple=True,
    metavar="COLUMN[!]=A,B",
    help="Keep the utterances that have one of these values in the column, or with != none of them. A "
    "value that no utterance has is an error. If you repeat this option, every condition must hold.",
)
@click.option(
    "--fold",
    type=_fold,
    metavar="I/K",
    help="Deal the sorted groups into K folds in turn, and keep fold I, counted from 0.",
)
@click.option(
    "--block",
    type=_fold,
    metavar="I/K",
    help="Cut the sorted groups into K blocks of neighbours, and keep block I, counted from 0. 0/2 is the "
    "first half.",
)
@click.option("--sample-groups", type=options.POSITIVE, metavar="N", help="Keep N groups, chosen at random.")
@click.option(
    "--group", default=defaults.GROUP, metavar="COLUMN", help="The column whose values are the groups."
)
@click.option(
    "--invert", is_flag=True, help="Keep the other groups. With --where alone, keep the other utterances."
)
@options.labels_to_map
@options.seed
@options.output("the subset")
def main(data: str, output: str, **settings: Any) -> None:
    """Keep some of the utterances in a manifest or a file of features. Use it to make training, validation and test
    sets.

    You get a file of the same kind as INPUT. Give - to read a pipe. --where chooses utterances by their
    labels. --fold, --block and --sample-groups then choose whole groups among those, and a group is one speaker
    unless you give --group.
    """
    from emotk.storage import output_kind

    whole = loading.load(data, "features", "manifest")
    outputs.check(output, output_kind(whole, output))
    subset = emotk.select(whole, **settings)
    outputs.save(subset, output)
    log.info("kept %d of %s", len(subset), count(len(whole), "utterance"))
