from typing import Any

import click

import emotk
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command


@command(
    "emo-results",
    "emo-xval labels.csv | emo-results - --by gender --html report.html --export paper/",
    "emo-decode model.h5 test.csv | emo-results - --thresholds",
    "emo-xval labels.csv | emo-results - --doubts 30 --html check.html --audio labels.csv",
    "emo-results hybrid.csv --against gmm.csv",
    "emo-results timeline.csv --reference truth.rttm",
)
@click.argument("scores", nargs=-1, required=True)
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Give the results of each group in this column, and test the gap between them. It may be repeated.",
)
@click.option(
    "--against",
    multiple=True,
    metavar="SCORES",
    help="Test the difference from another system; repeat it to pool files.",
)
@click.option(
    "--thresholds", is_flag=True, help="Print precision and recall at thresholds, to set an alert by."
)
@click.option("--confidence", is_flag=True, help="Print how the results vary with the model's confidence.")
@click.option(
    "--doubts",
    metavar="N|P%",
    help="List the labels that are most likely to be wrong: so many, or this share.",
)
@click.option(
    "--label",
    metavar="COLUMN",
    help="Measure predicted_COLUMN against COLUMN: gender, emotion or one target.",
)
@click.option(
    "--reference",
    multiple=True,
    metavar="FILE",
    help="Score timelines or turns by time against these true segments: a manifest, RTTM, a TextGrid or a folder.",
)
@click.option(
    "--collar",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="With --reference, do not score so long on each side of its borders; 0.25 is usual.",
)
@options.label_map
@options.raters
@options.html
@click.option(
    "--audio",
    multiple=True,
    metavar="INPUT",
    help="Put the recordings whose labels are in doubt INTO the page, from this manifest, folder or score file.",
)
@options.channel
@click.option("--title", default="Results", help="The page's title.")
@click.option("--model-name", metavar="TEXT", help="What the report calls the model.")
@click.option("--data-name", metavar="TEXT", help="What the report calls the data.")
@options.export
@click.option("--json", "as_json", is_flag=True, help="Print JSON, as -o x.json does; rates are fractions.")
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
    """Say how good some predictions are.

    SCORES is the output of emo-xval or emo-decode, or any table with the columns `predicted` and `reference`.
    Several files are pooled. The main figure is UAR, the mean of the classes' recalls. An utterance without a
    decision is an error. The page, the export and JSON have every section, whichever ones are printed.

    Numbers, in the columns predicted_NAME and reference_NAME, get CCC, Pearson's r and RMSE. With several raters'
    votes, the report also sets the model beside a single rater.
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
