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
    "emo-train labels.csv -o model.h5 && emo-decode model.h5 clip.wav",
    "emo-train few.xlsx --from ready -o adapted.h5",
    "emo-train rated.csv --target arousal,valence -o model.h5",
    "emo-train labels.csv --encoder openai/whisper-small -o model.h5",
    "emo-train emodb.csv emovo.csv --map boredom=,surprise= -o model.h5",
)
@click.argument("manifests", metavar="MANIFEST...", nargs=-1, required=True)
@options.training
@options.output("the model")
def main(manifests: tuple[str, ...], output: str, **settings: Any) -> None:
    """Train a model on your own labelled recordings, in one step.

    You get emotk's most accurate kind of model, as one file for emo-decode and emo-live. It has also heard your
    recordings in noise, in rooms and on the telephone, and it treats all classes as equally common. To learn how
    accurate it will be, run emo-xval with the same options.

    MANIFEST is a CSV or .xlsx table with a row for each utterance. It needs the columns path and emotion, and
    should have a column speaker. Paths are relative to the table's folder. Give several manifests to train on
    several corpora. Features from emo-featx serve too.

    If you have only a few utterances of each class, add --from ready. To predict numbers such as arousal, use
    --target. If several people rated each utterance, use --raters or --votes, and the model learns how far they
    agreed.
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
