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
    "emo-xval few.xlsx --from ready | emo-results -",
    "emo-xval rated.csv --target arousal,valence | emo-results -",
    "emo-xval labels.csv --system gmm-hmm -o predictions.csv",
    "emo-xval emodb.csv emovo.csv --folds corpus | emo-results - --by corpus",
)
@click.argument("manifests", metavar="MANIFEST...", nargs=-1, required=True)
@click.option(
    "--system",
    type=click.Choice(defaults.CROSS_VALIDATED),
    default=defaults.CROSS_VALIDATED[0],
    help="The kind of model to train and test.",
)
@click.option(
    "--kind",
    metavar="KIND",
    show_default="the system's usual kind",
    help="The kind of features, as for emo-featx. The pooled system chooses its own.",
)
@click.option(
    "--group",
    metavar="COLUMN",
    show_default="speaker, or else the file",
    help="Utterances with the same value in this column stay in one fold.",
)
@click.option(
    "--folds",
    metavar="N|COLUMN",
    show_default="one for each group, or 5 if there are over 10 groups",
    help="The number of folds, or a column that has a value for each fold, such as session or corpus.",
)
@options.priors
@options.training
@options.scheduler
@options.score_format
@options.output("the predictions")
def main(manifests: tuple[str, ...], output: str, score_format: str | None, **settings: Any) -> None:
    """Find out how well a model trained on your data will do on new speakers.

    The speakers are divided into folds, and each fold is predicted by a model that was trained on the others. You
    get a prediction for every utterance, which emo-results turns into a report. No model is kept; emo-train makes
    one.

    MANIFEST is a CSV or .xlsx table with the columns path, emotion and speaker, or features from emo-featx. Several
    manifests are several corpora, and --folds corpus then tests on each corpus after training on the rest. With
    --from, the log also says whether adapting beats both the model as it is and training afresh.

    \b
    --system chooses what is trained:
      pooled    The model that emo-train makes.
      gmm-hmm   HMMs with 16 Gaussians a state, as from emo-herest.
      hybrid    Those HMMs with a neural network, as from emo-finetune.
      speakers  The speaker model of spk-cascade train. Its folds divide
                the sentences (the column text), and not the speakers.
    """
    output_kind = outputs.check_scores(output, score_format)
    settings["from_model"] = loading.load_start(settings["from_model"])
    scores = emotk.cross_validate(loading.load_data(manifests, as_corpora=True), **settings)
    outputs.save(scores, output, output_kind)
    log.info("decided %d of %s", scores.ok.sum(), count(len(scores), "utterance"))
