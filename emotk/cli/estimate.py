from typing import Any

import click

import emotk
from emotk import defaults
from emotk.cli import _loading as loading
from emotk.cli import _networks as networks
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command
from emotk.errors import count


def _duration(seconds: float) -> str:
    for unit, size in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s"


@command("emo-estimate", "emo-estimate train.csv --contexts 11,37 --layers 5x1024 --epochs 75")
@click.argument("manifest")
@click.option(
    "--kind",
    default=defaults.KIND,
    metavar="KIND",
    help="The kind of features that the networks will read, as for emo-featx.",
)
@click.option(
    "--contexts",
    type=networks.sizes,
    default=str(defaults.CONTEXT),
    metavar="N,...",
    help="The number of neighbouring frames that each network will see at once. Each number is one network "
    "to pre-train.",
)
@click.option(
    "--systems",
    type=options.POSITIVE,
    default=1,
    metavar="N",
    help="How many times each pre-trained network will be fine-tuned.",
)
@networks.schedule
@networks.max_epochs
@networks.epoch_frames
@options.device
@options.jobs
def main(manifest: str, **settings: Any) -> None:
    """Estimate how long emo-rbmtrain and emo-finetune will take on this computer.

    Use it before a long run. It times a few steps of training, and prints a range of times for all the networks
    together. MANIFEST is the table of the training recordings.
    """
    frames, pretraining, (least, most) = emotk.estimate(loading.load(manifest, "manifest"), **settings)
    outputs.show(
        f"Time estimate: {_duration(pretraining + least)} to {_duration(pretraining + most)} for all the networks, "
        f"of which {_duration(pretraining)} is pre-training, on about {count(frames, 'frame')}.\n"
    )
