from typing import Any

import click

import emotk
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command, log
from emotk.errors import count


@command(
    "emo-xval",
    "emo-xval labels.csv | emo-results - --html report.html",
    "emo-xval labels.csv --folds session --norm speaker -o scores.csv",
)
@click.argument("manifest")
@click.option(
    "--group", metavar="COLUMN", show_default="speaker, or else the file", help="What stays in one fold."
)
@click.option(
    "--folds",
    metavar="K|COLUMN",
    show_default="one for each of up to 10 groups, else 5",
    help="How many, or the column that names them.",
)
@options.priors
@options.training
@options.scheduler
@options.score_format
@options.output("the predictions")
def main(manifest: str, output: str, score_format: str | None, **settings: Any) -> None:
    """Cross-validate emo-train: predict each utterance of MANIFEST with a model of the other folds."""
    kind = outputs.check_scores(output, score_format)
    scores = emotk.cross_validate(loading.load_data([manifest]), **settings)
    outputs.save(scores, output, kind)
    log.info("decided %d of %s", scores.ok.sum(), count(len(scores), "utterance"))
