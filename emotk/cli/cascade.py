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
    "spk-cascade train train.csv --system paper -o paper.h5",
)
@click.argument("manifest")
@click.option(
    "--system", type=click.Choice(defaults.SYSTEMS), default=defaults.SYSTEMS[0], help="The method to use."
)
@click.option(
    "--stages",
    type=click.Choice(defaults.STAGES),
    metavar="STAGES",
    show_default="gender,emotion,speaker",
    help="What the model decides on its way to the speaker.",
)
@click.option(
    "--kind",
    metavar="KIND",
    show_default="the system's usual kind",
    help="The kind of acoustic features, as for emo-featx.",
)
@click.option(
    "--mixtures",
    type=options.MIXTURES,
    show_default=f"{defaults.SPEAKER_MIXTURES}, or {defaults.PAPER_MIXTURES} with --system paper",
    metavar="N",
    help="The number of Gaussians in each mixture.",
)
@click.option(
    "--passes",
    type=options.POSITIVE,
    default=defaults.CASCADE_PASSES,
    metavar="N",
    help="The number of training passes after each doubling of the Gaussians.",
)
@click.option(
    "--states",
    type=options.STATES,
    default=defaults.PAPER_STATES,
    metavar="N",
    help="With --system paper, the number of states in each HMM.",
)
@options.alpha
@options.augmentation(f"{defaults.SPEAKER_COPIES}, or 0 with --system paper")
@options.rate
@options.channel
@options.skip_bad
@options.seed
@options.jobs
@options.scheduler
@options.output("the model")
def train(manifest: str, output: str, **settings: Any) -> None:
    """Train a model that recognises the speakers in your recordings.

    You get one file, called a cascade, for spk-cascade identify and enrol. MANIFEST is a CSV or .xlsx table with
    the columns path and speaker, or features from emo-featx. If it has the columns gender and emotion, the model
    learns those too.

    \b
    --system chooses the method:
      default  The more accurate one, which also copes with noise and
               telephones. It weighs every gender and emotion at once.
      paper    The HMMs of Shahin's paper. Each stage makes a decision, which
               chooses the HMMs of the next stage.

    \b
    --stages takes one of these, shown with the paper's name for it:
      gender,emotion,speaker  Approach 2
      emotion+speaker         Approach 1, which decides both at once
      gender,speaker          Experiment 1
      emotion,speaker         Experiment 2
      speaker                 Experiment 3
    """
    outputs.check(output, "cascade")
    cascade = emotk.train_cascade(loading.load_data([manifest]), **settings)
    outputs.save(cascade, output)
    log.info("%s", ", ".join(count(len(names), column) for column, names in cascade.names.items()))


@command(
    "spk-cascade identify",
    "spk-cascade identify speakers.h5 clip.wav --false-accept 0.05",
    "spk-cascade identify speakers.h5 call.wav --timeline --html call.html",
    "spk-cascade identify speakers.h5 test.csv | emo-results -",
    "spk-cascade identify paper.h5 test.csv --alpha sweep -o sweep.csv",
)
@click.argument("model")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "--false-accept",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    show_default="never unknown",
    help="Answer unknown when no speaker matches well. Give the share of strangers' utterances that may "
    "still be taken for a known speaker's, such as 0.05.",
)
@click.option(
    "--alpha",
    type=_alphas,
    metavar="WEIGHT,...|sweep",
    show_default="as trained",
    help="For a model of --system paper: the weight of prosody, from 0 to 1. Each weight gives a row for "
    "every utterance. sweep means 0 to 1 in steps of 0.1.",
)
@click.option(
    "--force",
    type=_forced,
    metavar="COLUMN=right|wrong,...",
    help="For experiments: make a stage's decision always right or always wrong, as in "
    "gender=right,emotion=wrong. INPUT must have those labels.",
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
    """Say which of a model's speakers is talking in each recording.

    You get a table with a row for each utterance, which is one audio file or one row of a manifest. The row names
    the most probable speaker, and also the gender and emotion if the model learnt them. Somebody is always named,
    unless you give --false-accept. For a call or a meeting, add --timeline.

    MODEL is a file from spk-cascade train or enrol. INPUT is audio files, folders of them, manifests (CSV or .xlsx
    tables with a column named path), or features from emo-featx. If you have no model of the speakers, use
    spk-cascade diarise.
    """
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
    "--speaker",
    metavar="NAME",
    show_default="INPUT's speaker column",
    help="The name of the one person who speaks in all of INPUT.",
)
@options.moved_encoder
@options.channel
@options.skip_bad
@options.jobs
@options.scheduler
@options.output("the model with the new speakers")
def enrol(model: str, inputs: tuple[str, ...], output: str, **settings: Any) -> None:
    """Add new speakers to a model, without training it again.

    You get a model that knows the new speakers as well as the old ones, who stay as they were. The output may be
    MODEL itself.

    MODEL is a file from spk-cascade train or enrol. INPUT is the new speakers' audio files or folders, or a
    manifest with the columns path and speaker. It needs no labels of gender or emotion.
    """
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
    help="The number of people in each recording. Give it if you know it, since auto can miscount.",
)
@options.channel
@options.skip_bad
@options.jobs
@options.scheduler
@options.output("the turns: a manifest, or RTTM if the name ends in .rttm")
def diarise(inputs: tuple[str, ...], output: str, **settings: Any) -> None:
    """Find who speaks when, among people whom no model knows.

    You get a manifest with a row for each turn: its recording, its start and end in seconds, and its speaker. Other
    commands read each turn as an utterance. The speakers of call.wav are named call_s1, call_s2 and so on, in the
    order in which they first speak.

    INPUT is audio files, folders of them, or manifests. To get emotions and speakers in one step, use emo-decode
    --timeline --speakers.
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
    """Recognise speakers, even when they speak with emotion.

    To name people, train a model on their recordings and then identify them. To tell apart people whom no model
    knows, use diarise. Each command has its own --help.
    """,
    [train, identify, enrol, diarise],
    "spk-cascade train train.csv -o speakers.h5",
    "spk-cascade identify speakers.h5 clip.wav",
    "spk-cascade diarise call.wav --speakers 2",
)
