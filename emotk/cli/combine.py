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
    "emo-combine one.h5 other.h5 --method stack -o both.csv",
)
@click.argument("scores", nargs=-1, required=True)
@click.option(
    "--method",
    type=click.Choice(defaults.METHODS),
    default=defaults.METHODS[0],
    help="How to combine the models.",
)
@options.score_format
@options.output("the predictions")
def main(scores: tuple[str, ...], method: str, output: str, score_format: str | None) -> None:
    """Combine several models' predictions of the same utterances. The result is often more accurate than any one of
    them.

    SCORES is two or more files from emo-decode or emo-xval. Their rows are matched by id. You get predictions of
    the same form, which emo-results can measure.

    \b
    --method chooses how:
      mean   Average the probabilities, or the numbers and their intervals.
      paper  Weigh each model by its recall on validation data, as Le and
             Mower Provost's paper on hybrid DBN-HMMs does.
      stack  Learn how to weigh them, by logistic regression on validation
             data.

    For paper and stack, make each file with emo-decode --valid valid.csv -o scores.h5, which keeps the raw scores.
    """
    kind = outputs.check_scores(output, score_format)
    combined = emotk.combine([loading.load(name, "scores", "predictions") for name in scores], method=method)
    outputs.save(combined, output, kind)
    log.info("%s combined on %s", count(len(scores), "system"), count(len(combined), "utterance"))
