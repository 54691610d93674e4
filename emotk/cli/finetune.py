from collections.abc import Mapping
from typing import Any

import click

import emotk
from emotk import defaults
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command, log
from emotk.errors import count

_INPUTS = {"dbn": "dbn", "alignment": "alignment", "valid": "features", "follow": "model"}  # and their kinds


def _by_procedure(values: Mapping[str, float]) -> str:
    return f"{values['default']:g}; paper: {values['paper']:g}"


@command(
    "emo-finetune",
    "emo-finetune hmm.h5 train.h5 --dbn dbn.h5 --alignment states.h5 --valid valid.h5 -o hybrid.h5",
    "emo-finetune hmm.h5 train.h5 --layers 256,256 --valid valid.h5 | emo-decode - test.h5",
    "emo-finetune hmm.h5 train-and-valid.h5 --dbn dbn.h5 --follow hybrid.h5 -o final.h5",
)
@click.argument("model")
@click.argument("features", metavar="FEATS")
@click.option("--valid", metavar="FEATS", help="Held-out speakers, whose UAR steers the rate.")
@click.option(
    "--follow",
    metavar="FILE",
    help="In place of --valid: repeat this hybrid's rates, so that all the speakers can be trained on.",
)
@click.option("--dbn", metavar="FILE", help="From emo-rbmtrain. Without it, the weights start at random.")
@click.option("--alignment", metavar="FILE", show_default="MODEL's own", help="From emo-align.")
@click.option(
    "--context",
    type=options.POSITIVE,
    show_default=options.CONTEXT,
    help="Frames in a window, without --dbn.",
)
@click.option(
    "--layers",
    type=options.sizes,
    metavar="N,...|KxN",
    show_default=options.LAYERS,
    help="Hidden units, without --dbn.",
)
@click.option(
    "--procedure",
    type=click.Choice(defaults.PROCEDURES),
    default="default",
    help="emotk's way of training, or the paper's.",
)
@click.option(
    "--rate",
    type=options.ABOVE_ZERO,
    show_default=_by_procedure(defaults.TUNING_RATE),
    help="The first learning rate.",
)
@click.option(
    "--final-rate",
    type=options.ABOVE_ZERO,
    show_default=f"--rate times {_by_procedure(defaults.FINAL_SHARE)}",
    help="Stop once the rate is below this.",
)
@click.option(
    "--average",
    type=options.POSITIVE,
    show_default=_by_procedure(defaults.AVERAGE),
    metavar="N",
    help="End an epoch with the mean weights of N moments in its second half.",
)
@options.max_epochs
@click.option(
    "--weight-cost",
    type=click.FloatRange(0),
    show_default=_by_procedure(defaults.TUNING_COST),
    help="L2 penalty on weights.",
)
@options.descent
@options.output("the hybrid model")
def main(model: str, features: str, output: str, checkpoint: str | None, **settings: Any) -> None:
    """Train a network on the states of MODEL's HMMs, and put it in place of their Gaussians.

    The emissions become P(state | window) / P(state); the transitions stay. The rate is halved
    whenever the validation UAR stalls.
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
