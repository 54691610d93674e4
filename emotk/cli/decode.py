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
    "emo-decode",
    "emo-decode model.h5 call.mp3",
    "emo-select all.h5 --where speaker=03 | emo-decode hmm.h5 - | emo-results -",
    "emo-decode model.h5 meeting.m4a --timeline --html meeting.html -o meeting.TextGrid",
)
@click.argument("model")
@click.argument("inputs", metavar="INPUT...", nargs=-1)
@click.option(
    "--valid", metavar="INPUT", help="Held-out data, which calibrates the probabilities; h5 keeps its scores."
)
@options.priors
@options.norm
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1),
    show_default="as trained",
    help="The weight of prosody in an SPHMM.",
)
@click.option("--timeline", is_flag=True, help="Label spans of each recording, not the whole of it.")
@click.option("--window", default=defaults.WINDOW, help="Seconds that a timeline hears at a time.")
@click.option("--hop", default=defaults.HOP, help="Seconds between its windows.")
@click.option("--html", metavar="FILE", help="Also write the timeline as a page, with the audio in it.")
@options.htk
@options.channel
@options.skip_bad
@options.device
@options.jobs
@options.scheduler
@click.option(
    "--format",
    "score_format",
    type=click.Choice(["csv", "h5", "textgrid"], case_sensitive=False),
    show_default="by the output's suffix, else csv",
    help="h5 keeps the full score table; textgrid is for timelines.",
)
@options.output("the predictions")
def main(
    model: str,
    inputs: tuple[str, ...],
    valid: str | None,
    timeline: bool,
    html: str | None,
    output: str,
    score_format: str | None,
    **settings: Any,
) -> None:
    """Classify each utterance of INPUT: features, manifests, audio files or folders.

    p = softmax(scale x activation). An HMM's activation is the log-likelihood per frame of its best path.
    """
    if score_format is None and output.lower().endswith(".textgrid"):
        score_format = "textgrid"
    if (score_format == "textgrid" or html) and not timeline:
        raise click.UsageError("A TextGrid or a page needs --timeline.")
    kind = outputs.check_scores(output, score_format, html=html)
    if kind == "textgrid":
        outputs.check_not_an_input(output, [*inputs, valid] if valid else inputs)
    windows = {name: settings.pop(name) for name in ("window", "hop")}
    recogniser = loading.load(model, "model")
    settings["valid"] = loading.load_data([valid], alone=True)[0] if valid else None
    data = loading.load_data(inputs, recogniser.by[-1])
    if (by := recogniser.branches[0].standardiser.by) not in ("", "utterance", "set", settings["norm"]):
        log.info("%s was trained on features normalised by %s; give plain input --norm %s", model, by, by)
    if html:
        from emotk.report.timeline_page import check_page

        check_page(data, settings["channel"])
    if timeline:
        scores = emotk.timeline(recogniser, data, **windows, **settings)
    else:
        scores = emotk.decode(recogniser, data, **settings)
    if html:
        outputs.save_text(emotk.timeline_page(scores), html, "page")
    outputs.save(scores, output, kind)
    log.info("decided %d of %s", scores.ok.sum(), count(len(scores), "span" if timeline else "utterance"))
