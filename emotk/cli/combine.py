import click

import emotk
from emotk import defaults
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command, log
from emotk.errors import count


@command(
    "emo-combine",
    "emo-combine one.csv other.csv | emo-results -",
    "emo-combine context*.h5 --method paper -o all.h5",
)
@click.argument("scores", nargs=-1, required=True)
@click.option("--method", type=click.Choice(defaults.METHODS), default=defaults.METHODS[0], help="See above.")
@options.score_format
@options.output("the predictions")
def main(scores: tuple[str, ...], method: str, output: str, score_format: str | None) -> None:
    """Combine systems that have scored the same utterances, joining them by id and label.

    \b
    mean   the average of their probabilities, or of their numbers and intervals
    paper  the sum of validation UAR x P(i), where P(i) = 1 / sum_j (a_i / a_j) of activations a
    stack  a logistic regression fitted on their validation scores (emo-decode --valid)
    The last two need full score tables: emo-decode -o scores.h5.
    """
    kind = outputs.check_scores(output, score_format)
    combined = emotk.combine([loading.load(name, "scores", "predictions") for name in scores], method=method)
    outputs.save(combined, output, kind)
    log.info("%s combined on %s", count(len(scores), "system"), count(len(combined), "utterance"))
