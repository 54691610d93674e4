import click

import emotk
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli import _pages as pages
from emotk.cli._command import command, log
from emotk.errors import count


@command(
    "emo-summary",
    "emo-decode ready call.wav --timeline --speakers 2 | emo-summary - --text",
    "emo-summary timelines.csv --alert anger=0.7 -o summary.csv --html pages/",
    "emo-summary rated-timelines.csv --alert 'valence<2'",
)
@click.argument("timelines", metavar="TIMELINE...", nargs=-1, required=True)
@pages.alert
@click.option("--text", is_flag=True, help="Print the main columns as a table to read, in place of CSV.")
@pages.html
@options.jobs
@options.output("the summary")
def main(
    timelines: tuple[str, ...],
    alerts: tuple[str, ...],
    text: bool,
    html: str | None,
    jobs: int | None,
    output: str,
) -> None:
    """Sum up timelines, with a row for each speaker in each recording. Use it to find the calls that are worth
    hearing.

    A row has the speaker's talk time in seconds, each class's share of that time, and each class's longest and
    strongest stretch. For a model of numbers, it has their mean, range and extremes. Each --alert adds when, and
    for how long, the alert held.

    TIMELINE is a file from emo-decode --timeline or emo-live, a folder of such files, or - to read a pipe. Turns
    from spk-cascade diarise serve too, once emo-decode has labelled them.
    """
    from emotk.tasks.summary.sources import read_recordings

    kind = "summary text" if text else "summary"
    outputs.check(output, kind)
    pages.check(html, output, alerts)
    recordings = read_recordings(timelines)
    summary = emotk.summarise(recordings, alerts=alerts)
    if html:
        pages.save(recordings, html, alerts, jobs)
    if text:
        outputs.save_text(emotk.summary_text(summary), output, kind)
    else:
        outputs.save(summary, output, kind)
    log.info("summed up %s", count(len(recordings), "recording"))
