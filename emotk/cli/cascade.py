from typing import Any

import click

import emotk
from emotk import defaults
from emotk.cli import _decoding as decoding
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command, group, log
from emotk.errors import count


def _alphas(text: str) -> list[float]:
    return [step / 10 for step in range(11)] if text == "sweep" else [float(item) for item in text.split(",")]


def _forced(text: str) -> dict[str, str]:
    return {
        column.strip(): way.strip() for column, _, way in (item.partition("=") for item in text.split(","))
    }


@command(
    "spk-cascade train",
    "spk-cascade train train.csv -o speakers.h5",
    "spk-cascade train train.csv --system paper --stages emotion,speaker -o two-stage.h5",
)
@click.argument("manifest")
@click.option("--system", type=click.Choice(defaults.SYSTEMS), default=defaults.SYSTEMS[0], help="See above.")
@click.option(
    "--stages",
    type=click.Choice(defaults.STAGES),
    metavar="STAGES",
    show_default="all three",
    help="See above.",
)
@click.option(
    "--kind", metavar="KIND", show_default="the system's", help="Acoustic features, as for emo-featx."
)
@click.option(
    "--mixtures",
    type=options.MIXTURES,
    show_default=f"{defaults.SPEAKER_MIXTURES}; paper: {defaults.PAPER_MIXTURES}",
    help="Gaussians in a mixture.",
)
@click.option(
    "--passes", type=options.POSITIVE, default=defaults.CASCADE_PASSES, help="At each number of them."
)
@click.option("--states", type=options.STATES, default=defaults.PAPER_STATES, help="In the paper's HMMs.")
@options.alpha
@options.augmentation("chosen by the system")
@options.rate
@options.channel
@options.skip_bad
@options.seed
@options.jobs
@options.scheduler
@options.output("the cascade")
def train(manifest: str, output: str, **settings: Any) -> None:
    """Train on MANIFEST's speakers, and on their gender and emotion if it has those columns.

    \b
    default  one universal mixture adapted to each speaker and emotion; it sums over the stages
    paper    Shahin's ergodic HMMs and SPHMMs; each stage decides for the next

    \b
    STAGES                  in the paper
    gender,emotion,speaker  approach 2
    emotion+speaker         approach 1, which decides both at once
    gender,speaker          experiment 1
    emotion,speaker         experiment 2
    speaker                 experiment 3
    """
    outputs.check(output, "cascade")
    cascade = emotk.train_cascade(loading.load_data([manifest]), **settings)
    outputs.save(cascade, output)
    log.info("%s", ", ".join(count(len(names), column) for column, names in cascade.names.items()))


@command(
    "spk-cascade identify",
    "spk-cascade identify speakers.h5 call.mp3 --false-accept 0.05",
    "spk-cascade identify speakers.h5 meeting.wav --timeline --html meeting.html",
    "spk-cascade identify speakers.h5 test.csv | emo-results -",
    "spk-cascade identify paper.h5 test.csv --alpha sweep | emo-results - --by alpha",
)
@click.argument("model")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "--false-accept",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="RATE",
    show_default="never unknown",
    help="Answer unknown, letting this share of strangers through.",
)
@click.option(
    "--alpha",
    type=_alphas,
    metavar="A,...|sweep",
    show_default="as trained",
    help="A row for each; sweep is 0, 0.1, ... 1.",
)
@click.option(
    "--force", type=_forced, metavar="COLUMN=right|wrong,...", help="Route by INPUT's own gender or emotion."
)
@decoding.timeline_options
@options.moved_encoder
@options.channel
@options.skip_bad
@options.jobs
@options.scheduler
@decoding.output_options
def identify(
    model: str,
    inputs: tuple[str, ...],
    false_accept: float | None,
    alpha: list[float] | None,
    force: dict[str, str] | None,
    **settings: Any,
) -> None:
    """Name the speaker, gender and emotion of each utterance of INPUT: audio, folders, manifests or features."""
    from emotk.systems.cascade.identify import configure

    request = decoding.Decoding.checked(settings, list(inputs))
    if request.timeline and alpha and len(alpha) > 1:
        raise click.UsageError("A timeline takes one value of --alpha.")
    cascade = configure(loading.load(model, "cascade"), false_accept, alpha or (), force)
    scores = request.run(cascade, loading.load_data(inputs), settings)
    log.info(
        "named a speaker in %d of %s", scores.ok.sum(), count(len(scores), "span" if scores.spans else "row")
    )


@command("spk-cascade enrol", "spk-cascade enrol speakers.h5 ada/ --speaker Ada -o speakers.h5")
@click.argument("model")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "--speaker", metavar="NAME", show_default="INPUT's speaker column", help="Whose all of INPUT is."
)
@options.moved_encoder
@options.channel
@options.skip_bad
@options.jobs
@options.scheduler
@options.output("the larger cascade")
def enrol(model: str, inputs: tuple[str, ...], output: str, **settings: Any) -> None:
    """Add speakers to MODEL, leaving the others as they are. INPUT needs no gender or emotion labels."""
    outputs.check(output, "cascade")
    with outputs.taking_turns(output, model):
        before = loading.load(model, "cascade")
        after = emotk.enrol(before, loading.load_data(inputs), **settings)
        outputs.save(after, output)
    old, new = (len(cascade.names["speaker"]) for cascade in (before, after))
    log.info("added %s, making %d", count(new - old, "speaker"), new)


@command(
    "spk-cascade diarise",
    "spk-cascade diarise call.wav --speakers 2",
    "spk-cascade diarise call.wav | emo-decode ready -",
    "spk-cascade diarise meetings/ -o turns.rttm",
)
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "--speakers",
    default="auto",
    metavar="N|auto",
    help="How many people speak in each recording. State it if you know it, since auto can miscount.",
)
@options.channel
@options.skip_bad
@options.jobs
@options.scheduler
@options.output("the turns: a manifest, or RTTM if the name ends in .rttm")
def diarise(inputs: tuple[str, ...], output: str, **settings: Any) -> None:
    """Find who speaks when in INPUT: audio files, folders or manifests. It needs no model and no enrolment.

    You get a manifest with a row for each turn, which other commands read as they would a set of clips. The
    speakers of call.wav are named call_s1, call_s2 and so on, in the order in which they first speak.
    """
    kind = "rttm" if output.lower().endswith(".rttm") else "manifest"
    outputs.check(output, kind)
    outputs.check_not_an_input(output, inputs)
    turns = emotk.diarise(loading.load_data(inputs), **settings)
    turns = turns.assign(path=["" if path in loading.piped_paths() else path for path in turns["path"]])
    outputs.save(turns, output, kind)
    log.info("found %s in %s", count(len(set(turns["speaker"])), "speaker"), count(len(turns), "turn"))


main = group(
    "spk-cascade",
    "Identify speakers in emotional speech, or find who speaks when.",
    [train, identify, enrol, diarise],
    "spk-cascade train train.csv -o speakers.h5",
    "spk-cascade identify speakers.h5 call.mp3",
)
