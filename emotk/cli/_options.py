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

jobs = click.option(
    "-j", "--jobs", type=POSITIVE, metavar="N", show_default="all cores", help="The number of threads to use."
)
seed = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=defaults.SEED,
    metavar="N",
    help="The seed of all random choices. The same seed gives the same result.",
)
channel = click.option(
    "--channel",
    metavar="N|mix|each",
    help="What to take from a recording whose channels differ: channel N (from 1), their mix, or each one "
    "apart. Without this option, channels that are alike are mixed and others are an error.",
)
skip_bad = click.option(
    "--skip-bad",
    is_flag=True,
    help="Warn of unreadable recordings and go on. Without this option, they are an error.",
)
rate = click.option(
    "--rate",
    metavar="HZ|native",
    show_default="16000, or a lower rate that all inputs share",
    help="Resample the audio to this sample rate. With native, nothing is resampled.",
)
alpha = click.option(
    "--alpha",
    type=click.FloatRange(0, 1),
    default=defaults.ALPHA,
    metavar="WEIGHT",
    help="The weight of the HMMs of prosody, against the acoustic HMMs. At 0 prosody is ignored, and at 1 "
    "it alone decides.",
)
html = click.option("--html", metavar="FILE", help="Also write the report as one HTML page, with plots.")
export = click.option(
    "--export",
    metavar="DIR",
    help="Also write each table as CSV and LaTeX, and each figure as SVG and PDF, into this folder.",
)
score_format = click.option(
    "--format",
    "score_format",
    type=click.Choice(["csv", "h5"]),
    show_default="h5 if the output ends in .h5, else csv",
    help="Write a table (csv), or HDF5 that also keeps the raw scores (h5).",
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


stream = click.option(
    "--stream",
    metavar="NAME",
    show_default="the first",
    help="Which stream to use, if the features have several. emo-info lists them.",
)
device = click.option(
    "--device",
    type=click.Choice(defaults.DEVICES),
    default="auto",
    help="Where neural networks and encoders run. auto means the CPU, and cuda an NVIDIA GPU.",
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


passes = click.option(
    "--passes",
    type=POSITIVE,
    default=defaults.PASSES,
    metavar="N",
    help="The number of training passes at each number of Gaussians.",
)
priors = click.option(
    "--priors",
    type=_priors,
    default="equal",
    metavar="equal|train|CLASS=W,...",
    help="How common each class is expected to be. train takes the shares in the training data. Or give a "
    "weight for every class, as in anger=1,neutral=4.",
)
by = click.option(
    "--by",
    default=defaults.BY,
    metavar="COLUMN,...",
    help="The column whose labels are the classes. With several columns, each combination of labels is a "
    "class.",
)
label_map = click.option(
    "--map",
    multiple=True,
    metavar="OLD=NEW,...",
    help="Rename labels, as in angry=anger. With nothing after the =, as in boredom=, leave out the "
    "utterances that have the label. You may repeat this option.",
)
labels_to_map = together(
    label_map,
    click.option(
        "--by", default=defaults.BY, metavar="COLUMN,...", help="The columns whose labels --map changes."
    ),
)
classes = click.option(
    "--classes",
    metavar="A,B,...",
    show_default="all",
    help="Choose among only these of the model's classes, as in anger,neutral.",
)
norm = click.option(
    "--norm",
    metavar="COLUMN",
    show_default="none",
    help="Normalise each speaker's utterances together, which usually raises accuracy. It needs a mix of "
    "emotions from each speaker. Give the speakers' column, both to train and to decode; ready and "
    "ready-lite take it too.",
)
encoder = together(
    click.option(
        "--encoder",
        metavar="NAME",
        show_default="none",
        help="Also use a pretrained speech encoder, which is more accurate and slower. Give a folder, or a "
        "Hugging Face name such as openai/whisper-small, which is downloaded once.",
    ),
    click.option(
        "--layer",
        type=_layers,
        metavar="N,...",
        show_default="training finds the best three; emo-featx takes the middle one",
        help="Which of the encoder's layers to use, counted from 1.",
    ),
    device,
)
raters = together(
    click.option(
        "--raters",
        metavar="COLUMN,...",
        help="Take the labels from several raters. Each of these columns holds one rater's labels, as in "
        "r1,r2,r3.",
    ),
    click.option(
        "--votes",
        metavar="COLUMN,...",
        help="Take the labels from counts of votes. Each of these columns is named for a class, and holds the "
        "number of raters who chose it.",
    ),
)
target = click.option(
    "--target",
    metavar="COLUMN,...",
    help="Predict the numbers in these columns, as in arousal,valence, in place of classes.",
)
moved_encoder = click.option(
    "--encoder",
    metavar="NAME",
    help="Where the model's pretrained encoder is now, if it has one and that has moved. Give a folder or "
    "a Hugging Face name.",
)


def augmentation(usual: str) -> Callable[[Any], Any]:
    return together(
        click.option(
            "--augment",
            type=click.IntRange(0, defaults.MAX_COPIES),
            metavar="N",
            show_default=usual,
            help="Add N altered copies of each utterance, as if heard through other microphones, noises, rooms and "
            "telephones. 0 adds none.",
        ),
        click.option(
            "--noises", metavar="DIR", help="A folder of your own noise recordings, for those copies."
        ),
        click.option(
            "--rooms", metavar="DIR", help="A folder of your own rooms' impulse responses, for those copies."
        ),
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
        help="Adapt this model to your data, in place of training afresh. Give ready, ready-lite or a file "
        "from emo-train. A few utterances of each class are enough, and the classes may be new.",
    ),
    encoder,
    norm,
    augmentation("4, or 2 for over 2,500 utterances"),
    rate,
    channel,
    skip_bad,
    seed,
    jobs,
)
scheduler = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on the Dask cluster at this address, such as tcp://HOST:8786. Its workers must see the same "
    "files.",
)


def _keep_for_loading(context: click.Context, option: click.Parameter, value: str | None) -> None:
    context.meta[f"htk {option.name}"] = value


def _htk(*names: str, help: str) -> Decorator:
    """An option of HTK's. It is kept in click's context for `_loading`, and not passed to the command."""
    return click.option(*names, metavar="FILE", expose_value=False, callback=_keep_for_loading, help=help)


lists = together(
    _htk(
        "-S",
        "--script",
        help="An HTK script file that lists the input files, in place of naming them on the command line.",
    ),
    _htk("-I", "--mlf", help="An HTK master label file that holds the inputs' labels."),
)
htk = together(
    lists,
    _htk(
        "-C",
        "--config",
        help="For features or a model that HTK made: the HTK configuration that they were made with.",
    ),
)
