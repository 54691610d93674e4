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
    "emo-hinit",
    "emo-hinit train.h5 --states 3 -o first.h5",
    "emo-hinit train.h5 | emo-herest - train.h5 --mixtures 16 -o hmm.h5",
)
@click.argument("features", metavar="FEATS", required=False)
@options.by
@click.option(
    "--states",
    type=options.STATES,
    default=defaults.STATES,
    metavar="N",
    help="The number of emitting states in each HMM.",
)
@click.option(
    "--topology",
    type=click.Choice(defaults.TOPOLOGIES),
    default=defaults.TOPOLOGIES[0],
    help="A left-to-right HMM passes through its states in order. An ergodic one can move from any state "
    "to any other.",
)
@click.option(
    "--background",
    type=click.Choice(defaults.BACKGROUNDS),
    default=defaults.BACKGROUNDS[0],
    help="Whether a state that all classes share may, must or cannot come before and after the speech. It "
    "models silence and noise.",
)
@click.option(
    "--variance-floor",
    type=options.ABOVE_ZERO,
    default=defaults.VARIANCE_FLOOR,
    metavar="SHARE",
    help="The smallest variance that a Gaussian may have, as a share of the data's variance.",
)
@options.stream
@options.seed
@options.htk
@options.jobs
@options.output("the model")
def main(features: str | None, output: str, **settings: Any) -> None:
    """Make a first hidden Markov model (HMM) for each class, as HTK's HInit does.

    This is the first step in building a GMM-HMM. You get one model file, whose HMMs have one Gaussian in each
    state. Train it further with emo-herest.

    FEATS is labelled features from emo-featx, or - to read a pipe. HTK's own feature files serve too, with -S and
    -I.
    """
    outputs.check(output, "model")
    model = emotk.initialise(loading.load_features(features, settings["by"]), **settings)
    outputs.save(model, output)
    log.info("%s from %s", count(len(model.labels), "HMM"), count(model.counts.sum(), "utterance"))
