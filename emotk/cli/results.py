import click

import emotk
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command


@command(
    "emo-results",
    "emo-decode hmm.h5 test.h5 | emo-results -",
    "emo-results fold*.csv --by speaker --html report.html",
    "emo-results hybrid.csv --against gmm.csv --confidence",
)
@click.argument("scores", nargs=-1, required=True)
@click.option(
    "--by", multiple=True, metavar="COLUMN", help="Break the results down by this; it may be repeated."
)
@click.option(
    "--confidence", is_flag=True, help="Print UAR against confidence too; JSON and the page always have it."
)
@click.option(
    "--against",
    multiple=True,
    metavar="SCORES",
    help="Test the difference from another system; repeat it to pool files.",
)
@click.option("--label", metavar="COLUMN", help="Measure predicted_COLUMN against COLUMN: gender or emotion.")
@options.label_map
@click.option("--json", "as_json", is_flag=True, help="Print JSON, as -o x.json does; rates are fractions.")
@options.html
@options.export
@click.option("--title", default="Results", help="The page's title.")
@options.seed
@options.output("the text or JSON")
def main(
    scores: tuple[str, ...],
    by: tuple[str, ...],
    confidence: bool,
    against: tuple[str, ...],
    label: str | None,
    map: tuple[str, ...],
    as_json: bool,
    html: str | None,
    export: str | None,
    title: str,
    seed: int,
    output: str,
) -> None:
    """Measure the pooled predictions in SCORES: emo-decode's output, or any table with `predicted` and `reference`.

    UAR is the mean of the classes' recalls. An utterance without a decision is an error.
    """
    from emotk.report import results as report

    kind = "json" if as_json or output.lower().endswith(".json") else "report"
    outputs.check(output, kind, html=html)
    ours, theirs = (
        [loading.load(name, "scores", "predictions") for name in names] for names in (scores, against)
    )
    columns = [name for names in by for name in names.split(",")]
    results = emotk.evaluate(ours, against=theirs or None, by=columns, label=label, map=map, seed=seed)
    if export:
        report.export_report(results, export)
    if html:
        outputs.save_text(report.as_html(results, title), html, "page")
    text = report.as_json(results) if kind == "json" else report.as_text(results, confidence=confidence)
    outputs.save_text(text, output, kind)
