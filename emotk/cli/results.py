from typing import Any

import click

import emotk
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command


@command(
    "emo-results",
    "emo-results predictions.csv --by gender --html report.html --export paper/",
    "emo-decode ready test.csv | emo-results - --thresholds",
    "emo-results predictions.csv --doubts 30 --html check.html --audio all.csv",
    "emo-results hybrid.csv --against gmm.csv",
    "emo-results timeline.csv --reference truth.rttm",
)
@click.argument("scores", nargs=-1, required=True)
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Also give the results for each value of this column, such as gender, and test the gap between "
    "them. You may repeat this option.",
)
@click.option(
    "--against",
    multiple=True,
    metavar="SCORES",
    help="Test the difference from another model's predictions of the same utterances. Repeat this option "
    "if they are in several files.",
)
@click.option(
    "--thresholds",
    is_flag=True,
    help="Print each class's precision and recall at several thresholds of probability. Use them to choose "
    "emo-summary's --alert.",
)
@click.option("--confidence", is_flag=True, help="Print how the results vary with the model's confidence.")
@click.option(
    "--doubts",
    metavar="N|P%",
    help="List the labels that are most likely to be wrong. Give a number of utterances, or a share such "
    "as 5%.",
)
@click.option(
    "--label",
    metavar="COLUMN",
    help="What to measure, if the predictions have several answers: a speaker model's gender or emotion, "
    "or one of several predicted numbers.",
)
@click.option(
    "--reference",
    multiple=True,
    metavar="FILE",
    help="Measure timelines or speakers' turns by time, against these true segments. Give a manifest, "
    "RTTM, a TextGrid or a folder of them. You may repeat this option.",
)
@click.option(
    "--collar",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    show_default="0",
    help="With --reference, leave out this much time on each side of every true boundary. Papers often use "
    "0.25.",
)
@options.label_map
@options.raters
@options.html
@click.option(
    "--audio",
    multiple=True,
    metavar="INPUT",
    help="Add a player to the page for each label in doubt. The page then contains that audio. Give the "
    "manifest, folder or h5 scores that have the recordings.",
)
@options.channel
@click.option("--title", default="Results", help="The page's title.")
@click.option(
    "--model-name",
    metavar="TEXT",
    show_default="what the predictions say",
    help="What the report calls the model.",
)
@click.option(
    "--data-name",
    metavar="TEXT",
    show_default="what the predictions say",
    help="What the report calls the data.",
)
@options.export
@click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Write JSON in place of text, as an output that ends in .json does. It has fractions where the "
    "text has percentages.",
)
@options.seed
@options.output("the text or JSON")
def main(
    scores: tuple[str, ...],
    by: tuple[str, ...],
    against: tuple[str, ...],
    thresholds: bool,
    confidence: bool,
    reference: tuple[str, ...],
    collar: float | None,
    html: str | None,
    audio: tuple[str, ...],
    channel: str | None,
    title: str,
    export: str | None,
    as_json: bool,
    output: str,
    **settings: Any,
) -> None:
    """Measure how good some predictions are, and write a report.

    You get the unweighted average recall (UAR), which is the mean of the classes' recalls, with a 95% interval.
    Accuracy, each class's precision and F1, and the confusion matrix follow. An utterance that got no prediction
    counts as wrong. The page, the export and the JSON have more sections than the printed report.

    SCORES is the output of emo-xval or emo-decode, or any table with the columns predicted and reference (the true
    label). Give - to read a pipe. Several files are measured as one.

    Predicted numbers get the concordance correlation (CCC), Pearson's r and the root mean square error (RMSE).
    Their columns are named like predicted_valence and reference_valence. If several raters gave the labels, the
    report also compares the model with a single rater.
    """
    from emotk.evaluation.doubts import SHOWN
    from emotk.report import results as report

    if (audio and not html) or (channel and not audio):
        raise click.UsageError("--audio is for the page of --html, and --channel is for --audio.")
    kind = "json" if as_json or output.lower().endswith(".json") else "report"
    outputs.check(output, kind, html=html)
    results: Any
    if reference:
        if by or against or thresholds or confidence or audio or settings["doubts"]:
            raise click.UsageError(
                "--by, --against, --thresholds, --confidence, --doubts and --audio are for utterances, "
                "and --reference scores by time."
            )
        found = [loading.load(name) for name in scores]
        results = emotk.evaluate_by_time(
            found, reference, label=settings["label"], map=settings["map"], collar=collar or 0
        )
    elif collar is not None:
        raise click.UsageError("--collar is for --reference.")
    else:
        ours, theirs = (
            [loading.load(name, "scores", "predictions") for name in names] for names in (scores, against)
        )
        columns = [name for names in by for name in names.split(",")]
        results = emotk.evaluate(ours, against=theirs or None, by=columns, **settings)
    doubts = 0 if settings["doubts"] is None else report.ALL_DOUBTS
    page = html and report.as_html(
        results, title, doubts=doubts or SHOWN, audio=audio or None, channel=channel
    )
    if export:
        report.export_report(results, export)
    if html and page:
        outputs.save_text(page, html, "page")
    if kind == "json":
        text = report.as_json(results)
    else:
        text = report.as_text(results, confidence=confidence, thresholds=thresholds, doubts=doubts)
    outputs.save_text(text, output, kind)
