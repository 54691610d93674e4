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
    "emo-sphmm",
    "emo-featx train.csv --kind MFCC_D --kind PROSODY -o train.h5",
    "emo-hinit train.h5 --states 9 --topology ergodic -o first.h5",
    "emo-herest first.h5 train.h5 --mixtures 4 -o hmm.h5",
    "emo-sphmm hmm.h5 train.h5 -o sphmm.h5",
)
@click.argument("model")
@click.argument("features", metavar="FEATS")
@options.alpha
@click.option(
    "--states",
    type=options.STATES,
    default=defaults.PROSODIC_STATES,
    metavar="N",
    help="The number of states in each HMM of prosody.",
)
@click.option(
    "--mixtures",
    type=options.MIXTURES,
    default=defaults.PAPER_MIXTURES,
    metavar="N",
    help="The number of Gaussians in each of those states.",
)
@options.passes
@options.jobs
@options.output("the model")
def main(model: str, features: str, output: str, **settings: Any) -> None:
    """Add a model of prosody to trained HMMs, which makes them suprasegmental HMMs (SPHMMs).

    Each class gets a second HMM, of pitch, energy and voiced time in segments of about 200 ms. You get one model
    for emo-decode, which weighs both HMMs of each class.

    MODEL is a file from emo-herest. FEATS is labelled features from emo-featx, with both MODEL's kind and the kind
    PROSODY.
    """
    outputs.check(output, "model")
    trained = emotk.add_prosody(loading.load(model, "model"), loading.load(features, "features"), **settings)
    outputs.save(trained, output)
    log.info("%s", count(len(trained.labels), "SPHMM"))
