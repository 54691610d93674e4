"""Options that several commands share."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click

from emotk import defaults

POSITIVE = click.IntRange(min=1)
ABOVE_ZERO = click.FloatRange(min=0, min_open=True)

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
    help="Resample to this.",
)
alpha = click.option(
    "--alpha", type=click.FloatRange(0, 1), default=defaults.ALPHA, help="The weight of prosody in an SPHMM."
)
html = click.option("--html", metavar="FILE", help="Also write a self-contained page with plots.")
score_format = click.option(
    "--format",
    "score_format",
    type=click.Choice(["csv", "h5"]),
    show_default="h5 if the output ends in .h5, else csv",
    help="h5 keeps the full score table.",
)


def output(what: str) -> Callable[[Any], Any]:
    return click.option(
        "-o",
        "--output",
        default="-",
        metavar="FILE",
        show_default="standard output",
        help=f"Where to write {what}.",
    )


def together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda function: reduce(lambda decorated, option: option(decorated), reversed(options), function)


def sizes(text: str) -> tuple[int, ...]:
    """From "512,256", or from "5x1024" for five layers alike."""
    repeats, _, units = text.rpartition("x")
    return tuple(map(int, units.split(","))) * min(int(repeats or 1), 1000)


stream = click.option("--stream", metavar="NAME", show_default="the first", help="The stream to model.")
device = click.option(
    "--device",
    type=click.Choice(defaults.DEVICES),
    default="auto",
    help="Where networks run; auto is the CPU.",
)
LAYERS = ",".join(map(str, defaults.LAYERS))
max_epochs = click.option("--max-epochs", type=POSITIVE, default=defaults.MAX_EPOCHS, help="Of fine-tuning.")
epoch_frames = click.option(
    "--epoch-frames",
    type=click.IntRange(0),
    default=defaults.EPOCH_FRAMES,
    help="An epoch draws at most this many; 0 is all.",
)
schedule = together(
    click.option(
        "--layers", type=sizes, default=LAYERS, metavar="N,...|KxN", help="Hidden units in each layer."
    ),
    click.option(
        "--gaussian-epochs", type=POSITIVE, default=defaults.GAUSSIAN_EPOCHS, help="For the first layer."
    ),
    click.option(
        "--epochs", type=POSITIVE, default=defaults.BERNOULLI_EPOCHS, help="For each layer above it."
    ),
)
descent = together(
    click.option("--batch", type=POSITIVE, default=defaults.BATCH, help="Windows in a minibatch."),
    click.option(
        "--momentum",
        type=click.FloatRange(0, 1, max_open=True),
        default=defaults.MOMENTUM,
        help="Of the updates.",
    ),
    click.option(
        "--weight-cost", type=click.FloatRange(0), default=defaults.WEIGHT_COST, help="L2 penalty on weights."
    ),
    epoch_frames,
    click.option(
        "--memory",
        type=POSITIVE,
        default=defaults.MEMORY,
        metavar="MB",
        help="For frames; more are shuffled in blocks.",
    ),
    stream,
    click.option(
        "--checkpoint",
        metavar="FILE",
        show_default="OUTPUT.checkpoint",
        help="Saved each epoch, resumed from, and removed at the end.",
    ),
    device,
    seed,
    jobs,
)


def _priors(text: str) -> str | dict[str, float]:
    pairs = [item.rpartition("=") for item in text.split(",")]
    return {label.strip(): float(weight) for label, _, weight in pairs} if "=" in text else text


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
norm = click.option("--norm", metavar="speaker", help="Normalise within each value of this column.")
encoder = together(
    click.option(
        "--encoder", metavar="NAME", help="Add a pretrained encoder: a Hugging Face name or a folder."
    ),
    click.option(
        "--layer", type=POSITIVE, metavar="N", show_default="the middle one", help="The encoder's layer."
    ),
    device,
)
training = together(by, encoder, norm, rate, channel, skip_bad, seed, jobs)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, which shares the files."
)


def _remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
    context.meta[f"htk {option.name}"] = value


def _htk(*names: str, help: str) -> Callable[[Any], Any]:
    """The functions that load the inputs find these for themselves."""
    return click.option(*names, metavar="FILE", expose_value=False, callback=_remember, help=help)


lists = together(
    _htk("-S", "--script", help="A script file, which lists the inputs."),
    _htk("-I", "--mlf", help="A master label file, which labels them."),
)
htk = together(
    lists, _htk("-C", "--config", help="The configuration that HTK's features or model were made with.")
)
