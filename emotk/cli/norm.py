import click

import emotk
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command, log
from emotk.errors import count


@command("emo-norm", "emo-select all.h5 --where split=train | emo-norm - --by speaker -o train.h5")
@click.argument("features", metavar="FEATS")
@click.option("--by", required=True, metavar="speaker|utterance|set", help="Or any other label column.")
@options.jobs
@options.output("the features")
def main(features: str, output: str, by: str, jobs: int | None) -> None:
    """Give each dimension zero mean and unit variance within each group: (x - mean) / deviation.

    Training does not need it, as a model stores its training set's statistics. Split before normalising by set.
    """
    outputs.check(output, "features")
    normalised = emotk.normalise(loading.load(features, "features"), by, jobs=jobs)
    outputs.save(normalised, output)
    log.info("%s normalised by %s", count(len(normalised), "utterance"), by)
