from typing import Any

import click

import emotk
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command, log
from emotk.errors import count


@command(
    "emo-train",
    "emo-train labels.csv -o model.h5 && emo-decode model.h5 call.mp3",
    "emo-train few.csv --from ready -o adapted.h5",
    "emo-train rated.csv --target arousal,valence -o model.h5",
    "emo-train labels.csv --encoder openai/whisper-small -o model.h5",
    "emo-train emodb.csv emovo.csv --map surprised=surprise,boredom= -o model.h5",
)
@click.argument("manifests", metavar="MANIFEST...", nargs=-1, required=True)
@options.training
@options.output("the model")
def main(manifests: tuple[str, ...], output: str, **settings: Any) -> None:
    """Train the most accurate recogniser on MANIFEST, or on features. Give several to learn from several corpora.

    It also learns from copies of the recordings in noise, in rooms and on the telephone. All classes weigh the
    same, and the probabilities are calibrated on held-out speakers. emo-xval says how well it does.

    With --target it predicts numbers, each with a 90% interval. With --raters or --votes it learns how far several
    raters agreed on each recording, and not only their majority.
    """
    outputs.check(output, "model")
    settings["from_model"] = loading.load_start(settings["from_model"])
    model = emotk.train(loading.load_data(manifests, as_corpora=True), **settings)
    outputs.save(model, output)
    if settings["target"] is None:
        log.info("%s from %s", count(len(model.labels), "class"), count(model.counts.sum(), "utterance"))
    else:
        for name, rated in zip(model.targets, model.counts, strict=True):
            log.info("%s from %s", name, count(rated, "utterance"))
