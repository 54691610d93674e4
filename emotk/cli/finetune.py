from collections.abc import Mapping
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

_INPUTS = {"dbn": "dbn", "alignment": "alignment", "valid": "features", "follow": "model"}  # and their kinds


def _by_procedure(values: Mapping[str, float]) -> str:
    return f"{values['default']:g}, or {values['paper']:g} with --procedure paper"


@command(
    "emo-finetune",
    "emo-finetune hmm.h5 train.h5 --dbn dbn.h5 --valid valid.h5 -o hybrid.h5",
    "emo-finetune hmm.h5 both.h5 --dbn dbn.h5 --follow hybrid.h5 -o final.h5",
)
@click.argument("model")
@click.argument("features", metavar="FEATS")
@click.option(
    "--valid",
    metavar="FEATS",
    help="Features of other speakers, which decide when the learning rate falls and when training stops.",
)
@click.option(
    "--follow",
    metavar="FILE",
    help="Repeat the learning rates of this earlier hybrid, epoch by epoch, in place of using --valid.",
)
@click.option(
    "--dbn",
    metavar="FILE",
    help="A pre-trained network from emo-rbmtrain. Without one, the weights start at random.",
)
@click.option(
    "--alignment",
    metavar="FILE",
    show_default="MODEL aligns FEATS",
    help="The state of each frame, from emo-align.",
)
@click.option(
    "--context",
    type=options.POSITIVE,
    show_default=networks.CONTEXT,
    metavar="N",
    help="Without --dbn, the number of neighbouring frames that the network sees at once. It must be odd.",
)
@click.option(
    "--layers",
    type=networks.sizes,
    metavar="N,...|KxN",
    show_default=networks.LAYERS,
    help="Without --dbn, the number of units in each hidden layer, as in 512,256. 5x1024 means five layers "
    "of 1024.",
)
@click.option(
    "--procedure",
    type=click.Choice(defaults.PROCEDURES),
    default="default",
    help="How to train. paper follows Le and Mower Provost's paper, and is less accurate unless there is "
    "much data.",
)
@click.option(
    "--rate",
    type=options.ABOVE_ZERO,
    show_default=_by_procedure(defaults.TUNING_RATE),
    metavar="RATE",
    help="The learning rate at the start.",
)
@click.option(
    "--final-rate",
    type=options.ABOVE_ZERO,
    show_default="{default:.0%} of --rate, or {paper:.0%} of it with --procedure paper".format_map(
        defaults.FINAL_SHARE
    ),
    metavar="RATE",
    help="Stop when the learning rate falls below this.",
)
@click.option(
    "--average",
    type=options.POSITIVE,
    show_default=_by_procedure(defaults.AVERAGE),
    metavar="N",
    help="End each epoch with the mean of the weights at N points in its second half, which steadies them.",
)
@networks.max_epochs
@click.option(
    "--weight-cost",
    type=click.FloatRange(0),
    show_default=_by_procedure(defaults.TUNING_COST),
    metavar="NUMBER",
    help="The strength of the L2 penalty, which keeps the weights small.",
)
@networks.descent
@options.output("the hybrid model")
def main(model: str, features: str, output: str, checkpoint: str | None, **settings: Any) -> None:
    """Turn a GMM-HMM into a hybrid, in which a neural network takes the place of the Gaussians.

    The network learns the HMM state of each frame. You get a model for emo-decode. MODEL is a file from emo-herest,
    and FEATS is labelled features from emo-featx.

    Give either --valid or --follow. With --valid, the learning rate is halved whenever the unweighted average
    recall (UAR) on those speakers stops rising. If you cannot spare them, train once more on all the speakers with
    --follow.
    """
    with outputs.checkpointed(output, "model", checkpoint) as state:
        for option, kind in _INPUTS.items():
            settings[option] = settings[option] and loading.load(settings[option], kind)
        hybrid = emotk.finetune(
            loading.load(model, "model"), loading.load(features, "features"), checkpoint=state, **settings
        )
        outputs.save(hybrid, output)
    if "valid_uar" in hybrid.facts:
        epochs = count(len(hybrid.facts["valid_uars"]), "epoch")
        log.info("validation UAR %.2f%% after %s", 100 * hybrid.facts["valid_uar"], epochs)
    else:
        log.info("trained for %s", count(len(hybrid.facts["rates"]), "epoch"))
