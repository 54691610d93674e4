from typing import Any

import click

import emotk
from emotk.cli import _decoding as decoding
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli._command import command, log
from emotk.errors import count


@command(
    "emo-decode",
    "emo-decode ready clip.wav",
    "emo-decode ready-lite clips/ --classes anger,neutral -o predictions.csv",
    "emo-decode ready call.wav --timeline --speakers 2 --html call.html",
    "emo-decode ready calls/ --timeline --channel each --speakers 2 -o all.csv",
    "emo-decode model.h5 test.csv | emo-results -",
)
@click.argument("model")
@click.argument("inputs", metavar="INPUT...", nargs=-1)
@click.option(
    "--valid",
    metavar="INPUT",
    help="Labelled utterances that the model was not trained on. They calibrate its probabilities, or move "
    "its numbers onto their scale. An h5 output keeps their scores for emo-combine.",
)
@options.classes
@options.label_map
@options.priors
@options.norm
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1),
    show_default="as trained",
    metavar="WEIGHT",
    help="For a model from emo-sphmm: the weight of prosody, against the acoustic HMMs.",
)
@decoding.timeline_options
@options.htk
@options.channel
@options.skip_bad
@options.moved_encoder
@options.device
@options.jobs
@options.scheduler
@decoding.output_options
def main(model: str, inputs: tuple[str, ...], valid: str | None, **settings: Any) -> None:
    """Recognise the emotion in recordings.

    You get a table with a row for each utterance, which is one audio file or one row of a manifest. The row has the
    most probable class, and the probability of every class. A model of numbers, such as arousal, gives each number
    with a 90% interval. For a call or a meeting, add --timeline.

    MODEL is ready, ready-lite, or a model file such as emo-train writes. Both ready models know anger, disgust,
    fear, happiness, neutral and sadness. ready is the more accurate, and downloads Whisper's encoder on first use.
    ready-lite is quicker and downloads nothing.

    INPUT is audio files, folders of them, manifests (CSV or .xlsx tables with a column named path), or features
    from emo-featx. Give - to read a pipe. If a manifest has the true labels, emo-results can measure the
    predictions.
    """
    request = decoding.Decoding.checked(settings, [*inputs, valid] if valid else list(inputs))
    recogniser = loading.load(model, "model", "cascade")
    settings["valid"] = loading.load_data([valid], alone=True) if valid else None
    data = loading.load_data(inputs, recogniser.by[-1])
    plain = not all(isinstance(part, emotk.Features) and part.stream().normalised for part in data)
    if plain and (by := recogniser.normalised_by) not in ("", "utterance", "set", settings["norm"]):
        log.info("%s was trained on features normalised by %s; give plain input --norm %s", model, by, by)
    scores = request.run(recogniser, data, settings)
    log.info("decided %d of %s", scores.ok.sum(), count(len(scores), "span" if scores.spans else "utterance"))
