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
    "emo-xval",
    "emo-xval labels.csv | emo-results - --html report.html",
    "emo-xval few.csv --from ready | emo-results -",
    "emo-xval rated.csv --target arousal,valence | emo-results -",
    "emo-xval labels.csv --system gmm-hmm | emo-results -",
    "emo-xval labels.csv --folds session --norm speaker -o scores.csv",
    "emo-xval emodb.csv emovo.csv --folds corpus | emo-results - --by corpus",
)
@click.argument("manifests", metavar="MANIFEST...", nargs=-1, required=True)
@click.option(
    "--system",
    type=click.Choice(defaults.CROSS_VALIDATED),
    default=defaults.CROSS_VALIDATED[0],
    help="See above.",
)
@click.option(
    "--kind", metavar="KIND", show_default="the system's", help="The features of HMMs or of speakers."
)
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
def main(manifests: tuple[str, ...], output: str, score_format: str | None, **settings: Any) -> None:
    """Measure a system on speakers that it has not heard: each fold of MANIFEST is predicted from the others.

    Several manifests are several corpora. --folds corpus tests on each of them, and trains on the rest.
    With --from, it also says whether adapting beats the model as it is, and training afresh.

    \b
    pooled    what emo-train makes
    gmm-hmm   emo-hinit, and emo-herest to 16 Gaussians
    hybrid    those, then emo-rbmtrain and emo-finetune
    speakers  spk-cascade's default system; its folds are of texts, not of speakers
    """
    output_kind = outputs.check_scores(output, score_format)
    settings["from_model"] = loading.load_start(settings["from_model"])
    scores = emotk.cross_validate(loading.load_data(manifests, as_corpora=True), **settings)
    outputs.save(scores, output, output_kind)
    log.info("decided %d of %s", scores.ok.sum(), count(len(scores), "utterance"))
