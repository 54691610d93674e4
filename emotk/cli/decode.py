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
    "emo-decode model.h5 call.mp3",
    "emo-select all.h5 --where speaker=03 | emo-decode hmm.h5 - | emo-results -",
    "emo-decode model.h5 call.wav --timeline --speakers 2 -o call.csv",
    "emo-decode model.h5 meeting.m4a --timeline --html meeting.html -o meeting.TextGrid",
)
@click.argument("model")
@click.argument("inputs", metavar="INPUT...", nargs=-1)
@click.option(
    "--valid", metavar="INPUT", help="Held-out data, which calibrates the probabilities; h5 keeps its scores."
)
@options.classes
@options.label_map
@options.priors
@options.norm
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1),
    show_default="as trained",
    help="The weight of prosody in an SPHMM.",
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
    """Label each utterance of INPUT, which is audio files, folders, manifests or features.

    MODEL is any recogniser. Each row has the most probable label, and every label's probability.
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
