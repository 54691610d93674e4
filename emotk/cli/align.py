from typing import Any

import click

import emotk
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command, log
from emotk.errors import count


@command("emo-align", "emo-align hmm.h5 train.h5 -o states.h5", "emo-align hmm.h5 train.h5 | emo-info -")
@click.argument("model")
@click.argument("features", metavar="FEATS", required=False)
@options.device
@options.htk
@options.jobs
@options.scheduler
@options.output("the alignment")
def main(model: str, features: str | None, output: str, **settings: Any) -> None:
    """Find the HMM state of every frame, by forced alignment with the HMM of the utterance's true class.

    You get an alignment file. emo-finetune can train a network on it, and emo-convert can write it for HTK or
    Praat.

    MODEL is a file from emo-herest or emo-finetune, and FEATS is labelled features from emo-featx. Either may be -
    to read a pipe.
    """
    outputs.check(output, "alignment")
    hmms = loading.load(model, "model")
    alignment = emotk.align(hmms, loading.load_features(features, hmms.by[-1]), **settings)
    outputs.save(alignment, output)
    average = alignment.log_likelihoods.sum() / len(alignment.states)
    log.info("%s aligned, log-likelihood per frame %.4f", count(len(alignment), "utterance"), average)
