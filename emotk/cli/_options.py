"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from emotk import defaults

POSITIVE = click.IntRange(min=1)
ABOVE_ZERO = click.FloatRange(min=0, min_open=True)
STATES = click.IntRange(1, defaults.MAX_STATES)
MIXTURES = click.IntRange(1, defaults.MAX_MIXTURES)

Decorator = Callable[[Any], Any]

jobs = click.option("-j", "--jobs", type=POSITIVE, metavar="N", show_default="all cores", help="Threads.")
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=defaults.SEED, metavar="N", help="Random seed."
)
channel = click.option(
    "--channel", metavar="N|mix|each", help="What to take from audio whose channels differ."
)
skip_bad = click.option("--skip-bad", is_flag=True, help="Go on past unreadable files, and record them.")
rate = click.option(
    "--rate",
    metavar="HZ|native",
    show_default="16000, or a lower rate that all inputs share",
    help="Resample the audio to this rate.",
)
alpha = click.option(
    "--alpha", type=click.FloatRange(0, 1), default=defaults.ALPHA, help="The weight of prosody in an SPHMM."
)
html = click.option("--html", metavar="FILE", help="Also write a self-contained page with plots.")
export = click.option(
    "--export", metavar="DIR", help="Also write each table as CSV and LaTeX, and each figure as SVG and PDF."
)
score_format = click.option(
    "--format",
    "score_format",
    type=click.Choice(["csv", "h5"]),
    show_default="h5 if the output ends in .h5, else csv",
    help="h5 keeps the full score table.",
)


def output(what: str) -> Decorator:
    return click.option(
        "-o",
        "--output",
        default="-",
        metavar="FILE",
        show_default="standard output",
        help=f"Where to write {what}.",
    )


def together(*options: Decorator) -> Decorator:
    """Several options as one decorator. Help lists them in this order."""

    def decorate(function: Any) -> Any:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def sizes(text: str) -> tuple[int, ...]:
    """From "512,256", or from "5x1024" for five layers alike."""
    repeats, _, units = text.rpartition("x")
    times = int(repeats) if repeats else 1
    listed = tuple(int(size) for size in units.split(","))
    if not 1 <= times * len(listed) <= defaults.MAX_LAYERS or max(listed) > defaults.MAX_UNITS:
        raise ValueError(f"give 1 to {defaults.MAX_LAYERS:,} sizes, of up to {defaults.MAX_UNITS:,} each")
    return listed * times


stream = click.option("--stream", metavar="NAME", show_default="the first", help="The stream to model.")
device = click.option(
    "--device",
    type=click.Choice(defaults.DEVICES),
    default="auto",
    help="Where networks run; auto is the CPU.",
)
LAYERS = ",".join(map(str, defaults.LAYERS))
max_epochs = click.option(
    "--max-epochs", type=POSITIVE, default=defaults.MAX_EPOCHS, help="The most epochs of fine-tuning."
)
epoch_frames = click.option(
    "--epoch-frames",
    type=click.IntRange(0),
    default=defaults.EPOCH_FRAMES,
    help="The most frames in an epoch; 0 is all.",
)
schedule = together(
    click.option(
        "--layers", type=sizes, default=LAYERS, metavar="N,...|KxN", help="Hidden units in each layer."
    ),
    click.option(
        "--gaussian-epochs",
        type=POSITIVE,
        default=defaults.GAUSSIAN_EPOCHS,
        help="Epochs for the first layer.",
    ),
    click.option(
        "--epochs", type=POSITIVE, default=defaults.BERNOULLI_EPOCHS, help="Epochs for each layer above it."
    ),
)
CONTEXT = f"{defaults.CONTEXT}, or fewer on little data"
descent = together(
    click.option(
        "--batch",
        type=click.IntRange(1, defaults.MAX_BATCH),
        default=defaults.BATCH,
        help="Windows in a minibatch.",
    ),
    click.option(
        "--momentum",
        type=click.FloatRange(0, 1, max_open=True),
        default=defaults.MOMENTUM,
        help="The share of each update that carries over to the next.",
    ),
    epoch_frames,
    click.option(
        "--memory",
        type=POSITIVE,
        default=defaults.MEMORY,
        metavar="MB",
        help="Memory for frames; any more are shuffled in blocks.",
    ),
    stream,
    click.option(
        "--checkpoint",
        metavar="FILE",
        show_default="OUTPUT.checkpoint",
        help="Saved each epoch, resumed from, and removed at the end.",
    ),
    device,
    click.option("--float32", is_flag=True, help="Multiply in float32, even where bfloat16 is quicker."),
    seed,
    jobs,
)


def _priors(text: str) -> str | dict[str, float]:
    """A name such as "equal" as it is, or the weights in "anger=1,neutral=4"."""
    if "=" not in text:
        return text
    pairs = [item.rpartition("=") for item in text.split(",")]
    return {label.strip(): float(weight) for label, _, weight in pairs}


def _layers(text: str) -> list[int]:
    if not all(item.strip().isdecimal() and int(item) > 0 for item in text.split(",")):
        raise ValueError(f"{text!r} is not a layer from 1, or a list such as 4,5,6.")
    return [int(item) for item in text.split(",")]


priors = click.option(
    "--priors",
    type=_priors,
    default="equal",
    metavar="equal|train|A=W,...",
    help="The classes' prior weights.",
)
by = click.option(
    "--by", default=defaults.BY, metavar="COLUMN,...", help="The label columns that make the classes."
)
label_map = click.option(
    "--map",
    multiple=True,
    metavar="OLD=NEW,...",
    help="Rename labels; OLD= leaves out that label's utterances. It may be repeated.",
)
labels_to_map = together(
    label_map,
    click.option(
        "--by", default=defaults.BY, metavar="COLUMN,...", help="The label columns that --map changes."
    ),
)
classes = click.option(
    "--classes", metavar="A,B,...", show_default="all", help="Decide among these of the model's labels only."
)
norm = click.option("--norm", metavar="speaker", help="Normalise within each value of this column.")
encoder = together(
    click.option(
        "--encoder", metavar="NAME", help="Add a pretrained encoder: a Hugging Face name or a folder."
    ),
    click.option(
        "--layer",
        type=_layers,
        metavar="N,...",
        help="The encoder's layers. By default training finds the best three, and emo-featx takes the middle one.",
    ),
    device,
)
raters = together(
    click.option(
        "--raters", metavar="COLUMN,...", help="Several raters' labels, in a column for each rater."
    ),
    click.option(
        "--votes", metavar="COLUMN,...", help="Counts of raters' votes, in a column named for each class."
    ),
)
target = click.option(
    "--target",
    metavar="COLUMN,...",
    help="Predict these columns of numbers, such as arousal, and not classes.",
)
moved_encoder = click.option(
    "--encoder",
    metavar="NAME",
    help="Where the model's encoder is now, if it has moved: a folder or a Hugging Face name.",
)


def augmentation(usual: str) -> Callable[[Any], Any]:
    return together(
        click.option(
            "--augment",
            type=click.IntRange(0, defaults.MAX_COPIES),
            metavar="N",
            show_default=usual,
            help="Add N copies of each recording, as through other microphones, noises, rooms and telephones.",
        ),
        click.option("--noises", metavar="DIR", help="Your own noises, for those copies."),
        click.option("--rooms", metavar="DIR", help="Your own rooms' impulse responses, for those copies."),
    )


training = together(
    by,
    target,
    raters,
    label_map,
    click.option(
        "--from",
        "from_model",
        metavar="MODEL",
        help="Adapt this model: ready, ready-lite or one from emo-train. A few clips of each class are enough.",
    ),
    encoder,
    norm,
    augmentation("4; 2 for over 2,500 recordings"),
    rate,
    channel,
    skip_bad,
    seed,
    jobs,
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, which shares the files."
)


def _keep_for_loading(context: click.Context, option: click.Parameter, value: str | None) -> None:
    context.meta[f"htk {option.name}"] = value


def _htk(*names: str, help: str) -> Decorator:
    """An option of HTK's. It is kept in click's context for `_loading`, and not passed to the command."""
    return click.option(*names, metavar="FILE", expose_value=False, callback=_keep_for_loading, help=help)


lists = together(
    _htk("-S", "--script", help="A script file, which lists the inputs."),
    _htk("-I", "--mlf", help="A master label file, which labels them."),
)
htk = together(
    lists, _htk("-C", "--config", help="The configuration that HTK's features or model were made with.")
)
