from typing import Any

import click

import emotk
from emotk import defaults
from emotk.cli import _loading as loading
from emotk.cli import _networks as networks
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command, log
from emotk.errors import count


@command(
    "emo-rbmtrain",
    "emo-rbmtrain train.h5 --context 11 --layers 512,512 -o dbn.h5",
    "emo-finetune hmm.h5 train.h5 --dbn dbn.h5 --valid valid.h5 -o hybrid.h5",
)
@click.argument("features", metavar="FEATS")
@click.option(
    "--context",
    type=options.POSITIVE,
    show_default=networks.CONTEXT,
    metavar="N",
    help="The number of neighbouring frames that the network sees at once. It must be odd.",
)
@networks.schedule
@click.option(
    "--gaussian-rate",
    type=options.ABOVE_ZERO,
    default=defaults.GAUSSIAN_RATE,
    metavar="RATE",
    help="The learning rate of the first hidden layer.",
)
@click.option(
    "--rate",
    type=options.ABOVE_ZERO,
    default=defaults.BERNOULLI_RATE,
    metavar="RATE",
    help="The learning rate of each later hidden layer.",
)
@click.option(
    "--initial-deviation",
    type=options.ABOVE_ZERO,
    default=defaults.INITIAL_DEVIATION,
    metavar="NUMBER",
    help="The standard deviation of the random weights that training starts from.",
)
@click.option(
    "--weight-cost",
    type=click.FloatRange(0),
    default=defaults.WEIGHT_COST,
    metavar="NUMBER",
    help="The strength of the L2 penalty, which keeps the weights small.",
)
@networks.descent
@options.output("the DBN")
def main(features: str, output: str, checkpoint: str | None, **settings: Any) -> None:
    """Pre-train a deep belief network (DBN), as a start for emo-finetune.

    Each hidden layer is trained in turn as a restricted Boltzmann machine (RBM), by contrastive divergence. You get
    a file for emo-finetune's --dbn.

    FEATS is features from emo-featx. They need no labels, so you can include unlabelled recordings.
    """
    with outputs.checkpointed(output, "dbn", checkpoint) as state:
        dbn = emotk.pretrain(loading.load(features, "features"), checkpoint=state, **settings)
        outputs.save(dbn, output)
    log.info("%s pre-trained", count(len(dbn.rbms), "layer"))
