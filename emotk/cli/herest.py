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
    "emo-herest",
    "emo-hinit train.h5 | emo-herest - train.h5 --mixtures 16 -o hmm.h5",
    "emo-herest hmm.h5 new-room.h5 --map 16 -o adapted.h5",
)
@click.argument("model")
@click.argument("features", metavar="FEATS", required=False)
@click.option(
    "--mixtures",
    type=options.MIXTURES,
    show_default="as many as MODEL has",
    metavar="N",
    help="The number of Gaussians that each state should end with. A state with few frames gets fewer.",
)
@options.passes
@click.option(
    "--map",
    "relevance",
    type=options.ABOVE_ZERO,
    metavar="FRAMES",
    help="Adapt only the means, by maximum a posteriori (MAP) estimation. Each old mean counts as much as "
    "this many frames of new data, so a larger number changes the model less.",
)
@click.option(
    "--weight-floor",
    type=options.ABOVE_ZERO,
    default=defaults.WEIGHT_FLOOR,
    metavar="WEIGHT",
    help="The smallest weight that a Gaussian may have in its mixture.",
)
@options.htk
@options.jobs
@options.scheduler
@options.output("the model")
def main(model: str, features: str | None, output: str, **settings: Any) -> None:
    """Train HMMs by Baum-Welch re-estimation, as HTK's HERest does.

    You get a GMM-HMM for emo-decode. With --mixtures, the Gaussians in each state are doubled and trained again
    until there are that many. With --map, a trained model is adapted to new data.

    MODEL is a file from emo-hinit or emo-herest, and FEATS is labelled features from emo-featx. Either may be - to
    read a pipe.
    """
    outputs.check(output, "model")
    hmms = loading.load(model, "model")
    trained = emotk.reestimate(hmms, loading.load_features(features, hmms.by[-1]), **settings)
    outputs.save(trained, output)
    passes = count(len(trained.facts["log_likelihoods"]), "pass")
    log.info("%s after %s", count(len(trained.labels), "HMM"), passes)
