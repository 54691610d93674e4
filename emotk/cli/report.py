import click

import emotk
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command


@command(
    "emo-report",
    "emo-report aibo exp/aibo/emotion/{set,speaker}/*.h5 --html report.html",
    "emo-report csd exp/csd/scores/* --html report.html",
)
@click.argument("recipe", type=click.Choice(["aibo", "csd"]))
@click.argument("scores", nargs=-1, required=True)
@options.html
@options.export
@options.output("the text")
def main(recipe: str, scores: tuple[str, ...], html: str | None, export: str | None, output: str) -> None:
    """Lay out a recipe's results as the tables and figures of its paper, beside the paper's own numbers.

    The recipes run this as their last step. For any other predictions, use emo-results. SCORES is the files of
    scores that the recipe wrote.

    \b
    The first argument names the recipe:
      aibo  Le and Mower Provost's hybrid DBN-HMMs for emotion.
      csd   Shahin's identification of speakers in emotional speech.
    """
    from emotk.report import document
    from emotk.report.export import export_parts

    outputs.check(output, "report", html=html)
    if recipe == "aibo":
        title = "Hybrid DBN-HMMs"
        parts = emotk.report_grid({name: loading.load(name, "scores") for name in scores})
    else:
        tables = {name: loading.load(name, "scores", "predictions") for name in scores}
        title, parts = "Speakers in emotional speech", emotk.report_speakers(tables)
    if export:
        export_parts(parts, export)
    if html:
        outputs.save_text(document.page(title, parts), html, "page")
    outputs.save_text(document.text(parts), output, "report")
