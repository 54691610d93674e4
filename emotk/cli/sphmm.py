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
    "emo-hinit train.h5 --states 9 --topology ergodic | emo-herest - train.h5 --mixtures 4 -o hmm.h5",
    "emo-sphmm hmm.h5 train.h5 | emo-decode - call.wav",
)
@click.argument("model")
@click.argument("features", metavar="FEATS")
@options.alpha
@click.option(
    "--states", type=options.STATES, default=defaults.PROSODIC_STATES, help="Suprasegmental states."
)
@click.option("--mixtures", type=options.MIXTURES, default=defaults.PAPER_MIXTURES, help="Gaussians in each.")
@click.option("--passes", type=options.POSITIVE, default=defaults.PASSES, help="At each number of Gaussians.")
@options.jobs
@options.output("the model")
def main(model: str, features: str, output: str, **settings: Any) -> None:
    """Train suprasegmental HMMs on the PROSODY stream of FEATS, on top of MODEL's acoustic ones.

    A class's activation becomes (1 - alpha) x acoustic + alpha x prosodic, each per observation.
    """
    outputs.check(output, "model")
    trained = emotk.add_prosody(loading.load(model, "model"), loading.load(features, "features"), **settings)
    outputs.save(trained, output)
    log.info("%s", count(len(trained.labels), "SPHMM"))
