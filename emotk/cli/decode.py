from typing import Any

import click

import emotk
from emotk.cli import _files as files
from emotk.cli import _options as options
from emotk.cli._command import command, log
from emotk.errors import count


@command(
    "emo-decode",
    "emo-decode hmm.h5 call.mp3",
    "emo-select all.h5 --where speaker=03 | emo-decode hmm.h5 - | emo-results -",
)
@click.argument("model")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "--valid", metavar="INPUT", help="Held-out data, which calibrates the probabilities; h5 keeps its scores."
)
@options.priors
@options.norm
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1),
    show_default="as trained",
    help="The weight of prosody in an SPHMM.",
)
@options.channel
@options.skip_bad
@options.device
@options.jobs
@options.scheduler
@options.score_format
@options.output("the predictions")
def main(
    model: str,
    inputs: tuple[str, ...],
    valid: str | None,
    output: str,
    score_format: str | None,
    **settings: Any,
) -> None:
    """Classify each utterance of INPUT: features, manifests, audio files or folders.

    A class's activation is the log-likelihood per frame of its best path, and p = softmax(scale x activation).
    """
    whole = files.wants_table(output, score_format)
    recogniser = files.load(model, "model")
    held_out = files.load_data([valid])[0] if valid else None
    scores = emotk.decode(recogniser, files.load_data(inputs), valid=held_out, **settings)
    files.save(scores if whole else scores.predictions(), output)
    log.info("decided %d of %s", scores.ok.sum(), count(len(scores), "utterance"))
