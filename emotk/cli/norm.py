import click

import emotk
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command, log
from emotk.errors import count


@command(
    "emo-norm",
    "emo-norm all.h5 --by speaker -o normalised.h5",
    "emo-select all.h5 --fold 0/5 | emo-norm - --by set -o test.h5",
)
@click.argument("features", metavar="FEATS")
@click.option(
    "--by",
    required=True,
    metavar="speaker|utterance|set",
    help="Which utterances are normalised together. set means the whole file. The name of any other column "
    "serves too.",
)
@options.jobs
@options.output("the features")
def main(features: str, output: str, by: str, jobs: int | None) -> None:
    """Normalise features to zero mean and unit variance, for each speaker, for each utterance or over the whole
    file.

    Use it to take differences between speakers or recordings out of FEATS, a file from emo-featx. Training does not
    need it, because every model stores the mean and variance of its training data.

    Divide the data into training and test sets before you normalise by set, so that neither learns anything of the
    other.
    """
    outputs.check(output, "features")
    normalised = emotk.normalise(loading.load(features, "features"), by, jobs=jobs)
    outputs.save(normalised, output)
    log.info("%s normalised by %s", count(len(normalised), "utterance"), by)
