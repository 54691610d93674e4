from typing import Any

import click

import emotk
from emotk import defaults
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command, log
from emotk.errors import count


@command(
    "emo-hinit", "emo-hinit train.h5 --by emotion --states 3 | emo-herest - train.h5 --mixtures 16 -o hmm.h5"
)
@click.argument("features", metavar="FEATS", required=False)
@options.by
@click.option("--states", type=options.STATES, default=defaults.STATES, help="Emitting states.")
@click.option(
    "--topology",
    type=click.Choice(defaults.TOPOLOGIES),
    default=defaults.TOPOLOGIES[0],
    help="Which arcs exist.",
)
@click.option(
    "--background",
    type=click.Choice(defaults.BACKGROUNDS),
    default=defaults.BACKGROUNDS[0],
    help="One state that all classes share, before and after the speech.",
)
@click.option(
    "--variance-floor",
    type=options.ABOVE_ZERO,
    default=defaults.VARIANCE_FLOOR,
    help="As a share of the data's variance.",
)
@options.stream
@options.seed
@options.htk
@options.jobs
@options.output("the model")
def main(features: str | None, output: str, **settings: Any) -> None:
    """Make a first HMM for each class, with one Gaussian in each state.

    Left-to-right states start from equal stretches of each utterance, and ergodic ones from k-means.
    """
    outputs.check(output, "model")
    model = emotk.initialise(loading.load_features(features, settings["by"]), **settings)
    outputs.save(model, output)
    log.info("%s from %s", count(len(model.labels), "HMM"), count(model.counts.sum(), "utterance"))
