import json

import click

import emotk
from emotk.cli import _files as files
from emotk.cli import _options as options
from emotk.cli._command import command


@command(
    "emo-results",
    "emo-decode hmm.h5 test.h5 | emo-results -",
    "emo-results fold*.csv --by speaker --html report.html",
)
@click.argument("scores", nargs=-1, required=True)
@click.option(
    "--by", multiple=True, metavar="COLUMN", help="Break the results down by this; it may be repeated."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with rates as fractions.")
@click.option("--html", metavar="FILE", help="Also write a self-contained page with plots.")
@click.option("--title", default="Results", help="The page's title.")
@options.seed
@options.output("the text or JSON")
def main(
    scores: tuple[str, ...],
    by: tuple[str, ...],
    as_json: bool,
    html: str | None,
    title: str,
    seed: int,
    output: str,
) -> None:
    """Measure the pooled predictions in SCORES: emo-decode's output, or any CSV with `predicted` and `reference`.

    UAR is the mean of the classes' recalls. An utterance without a decision is an error.
    """
    from emotk.store.files import write_text

    for target in filter(None, [output, html]):
        files.check_output(target, binary=False)
    tables = [files.load(name, "scores", "predictions") for name in scores]
    results = emotk.evaluate(tables, by=[name for names in by for name in names.split(",")], seed=seed)
    if html:
        write_text(emotk.as_html(results, title), html)
    write_text(json.dumps(results.as_dict(), indent=2) + "\n" if as_json else emotk.as_text(results), output)
