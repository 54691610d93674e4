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
    "emo-rbmtrain",
    "emo-rbmtrain train.h5 --context 37 --layers 512,512 -o dbn.h5",
    "emo-rbmtrain train.h5 | emo-finetune hmm.h5 train.h5 --dbn - --valid valid.h5 -o hybrid.h5",
)
@click.argument("features", metavar="FEATS")
@click.option(
    "--context",
    type=options.POSITIVE,
    show_default=options.CONTEXT,
    help="Frames in a window; an odd number.",
)
@options.schedule
@click.option(
    "--gaussian-rate",
    type=options.ABOVE_ZERO,
    default=defaults.GAUSSIAN_RATE,
    help="The first layer's learning rate.",
)
@click.option("--rate", type=options.ABOVE_ZERO, default=defaults.BERNOULLI_RATE, help="The other layers'.")
@click.option(
    "--initial-deviation",
    type=options.ABOVE_ZERO,
    default=defaults.INITIAL_DEVIATION,
    help="Of the random weights.",
)
@click.option(
    "--weight-cost", type=click.FloatRange(0), default=defaults.WEIGHT_COST, help="L2 penalty on weights."
)
@options.descent
@options.output("the DBN")
def main(features: str, output: str, checkpoint: str | None, **settings: Any) -> None:
    """Pre-train a deep belief network on windows of frames, a layer at a time. It needs no labels.

    Each RBM follows CD-1: the gradient is <h v> on the data less <h v> on its reconstruction.
    """
    with outputs.checkpointed(output, "dbn", checkpoint) as state:
        dbn = emotk.pretrain(loading.load(features, "features"), checkpoint=state, **settings)
        outputs.save(dbn, output)
    log.info("%s pre-trained", count(len(dbn.rbms), "layer"))
