"""What emo-decode and spk-cascade identify share: labelling whole utterances or timelines, and saving the result."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import click

import emotk
from emotk import defaults
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli import _pages as pages

if TYPE_CHECKING:
    from emotk.evaluation.scores import Scores
    from emotk.recogniser import Recogniser

window_options = options.together(
    click.option(
        "--window",
        default=defaults.WINDOW,
        metavar="SECONDS",
        help="Long, unbroken speech is judged in windows of this length. A shorter window follows changes "
        "sooner, and is less sure.",
    ),
    click.option(
        "--hop",
        type=float,
        show_default=f"{defaults.HOP}, or half a window for a model with an encoder",
        metavar="SECONDS",
        help="The time from the start of one window to the start of the next.",
    ),
)
timeline_options = options.together(
    click.option(
        "--timeline",
        is_flag=True,
        help="Label each recording over time, with a row for each span of speech and each pause. Use it for "
        "calls and meetings.",
    ),
    click.option(
        "--speakers",
        metavar="N|auto",
        help="With --timeline, also find who speaks in each span. Give the number of people, or auto if you do "
        "not know it. If each person has a channel, use --channel each; for a mix of "
        "stereo and mono calls, give both options.",
    ),
    window_options,
    pages.html,
    pages.alert,
)
output_options = options.together(
    click.option(
        "--format",
        "score_format",
        type=click.Choice(["csv", "h5", "textgrid"], case_sensitive=False),
        show_default="by the output's suffix, else csv",
        help="Write a table (csv), HDF5 that also keeps the raw scores (h5), or a timeline for Praat "
        "(textgrid).",
    ),
    options.output("the predictions"),
)


@dataclass(frozen=True)
class Decoding:
    timeline: bool
    speakers: str | None
    window: float
    hop: float | None
    html: str | None
    output: str
    kind: str  # of the output
    alerts: tuple[str, ...]

    @classmethod
    def checked(cls, settings: dict[str, Any], inputs: list[str]) -> "Decoding":
        """Takes its options out of the command's, and checks the outputs before any work."""
        timeline, window, hop, html, output, score_format = (
            settings.pop(name) for name in ("timeline", "window", "hop", "html", "output", "score_format")
        )
        if (speakers := settings.pop("speakers")) is not None and not timeline:
            raise click.UsageError("--speakers needs --timeline.")
        if score_format is None and output.lower().endswith(".textgrid"):
            score_format = "textgrid"
        if (score_format == "textgrid" or html) and not timeline:
            raise click.UsageError("A TextGrid or a page needs --timeline.")
        if (alerts := settings.pop("alerts")) and not html:
            raise click.UsageError(
                "--alert marks a page, so it needs --html. For a table, use emo-summary --alert."
            )
        kind = outputs.check_scores(output, score_format)
        if html:
            pages.check(html, output, alerts)
        if kind == "textgrid":
            outputs.check_not_an_input(output, inputs)
        return cls(timeline, speakers, window, hop, html, output, kind, alerts)

    def run(self, recogniser: "Recogniser", data: list[Any], settings: dict[str, Any]) -> "Scores":
        """`settings` are keywords that `decode` and `timeline` share."""
        if self.html:
            pages.check_alerts(self.alerts, recogniser, settings.get("classes"), settings.get("map"))
            pages.check_room(self.html, data)
        if self.timeline:
            scores = emotk.timeline(
                recogniser, data, speakers=self.speakers, window=self.window, hop=self.hop, **settings
            )
        else:
            scores = emotk.decode(recogniser, data, **settings)
        if self.html:
            pages.save(scores, self.html, self.alerts, settings["jobs"])
        outputs.save(_without_piped_paths(scores), self.output, self.kind)
        return scores


def _without_piped_paths(scores: "Scores") -> "Scores":
    if not scores.spans or not (piped := loading.piped_paths()):
        return scores
    paths = ["" if path in piped else path for path in scores.utterances.get("path")]
    return replace(scores, utterances=scores.utterances.assign(path=paths))
