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
    show_default="the model's",
    help="Gaussians in each state.",
)
@click.option("--passes", type=options.POSITIVE, default=defaults.PASSES, help="At each number of Gaussians.")
@click.option(
    "--map",
    "relevance",
    type=options.ABOVE_ZERO,
    metavar="R",
    help="Adapt only the means: (sum of frames + R x old mean) / (frames + R).",
)
@click.option(
    "--weight-floor", type=options.ABOVE_ZERO, default=defaults.WEIGHT_FLOOR, help="The least mixture weight."
)
@options.htk
@options.jobs
@options.scheduler
@options.output("the model")
def main(model: str, features: str | None, output: str, **settings: Any) -> None:
    """Train HMMs by Baum-Welch, doubling their Gaussians until there are enough."""
    outputs.check(output, "model")
    hmms = loading.load(model, "model")
    trained = emotk.reestimate(hmms, loading.load_features(features, hmms.by[-1]), **settings)
    outputs.save(trained, output)
    passes = count(len(trained.facts["log_likelihoods"]), "pass")
    log.info("%s after %s", count(len(trained.labels), "HMM"), passes)
