from typing import Any

import click

import emotk
from emotk.cli import _files as files
from emotk.cli import _options as options
from emotk.cli._command import command, log
from emotk.errors import count


@command("emo-align", "emo-align hmm.h5 train.h5 -o states.h5", "emo-align hmm.h5 train.h5 | emo-info -")
@click.argument("model")
@click.argument("features", metavar="FEATS")
@options.device
@options.jobs
@options.scheduler
@options.output("the alignment")
def main(model: str, features: str, output: str, **settings: Any) -> None:
    """Find the state of every frame, on the best path through the HMM of the utterance's own class."""
    files.check_output(output)
    alignment = emotk.align(files.load(model, "model"), files.load(features, "features"), **settings)
    files.save(alignment, output)
    average = alignment.log_likelihoods.sum() / len(alignment.states)
    log.info("%s aligned, log-likelihood per frame %.4f", count(len(alignment), "utterance"), average)
