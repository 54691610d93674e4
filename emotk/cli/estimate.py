from typing import Any

import click

import emotk
from emotk import defaults
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli import _outputs as outputs
from emotk.cli._command import command
from emotk.errors import count


def _duration(seconds: float) -> str:
    for unit, size in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s"


@command(
    "emo-estimate",
    "emo-estimate train.csv --contexts 11,37 --layers 5x1024 --gaussian-epochs 225 --epochs 75",
)
@click.argument("manifest")
@click.option("--kind", default=defaults.KIND, help="The networks' features.")
@click.option(
    "--contexts",
    type=options.sizes,
    default=str(defaults.CONTEXT),
    metavar="N,...",
    help="One pre-training each.",
)
@click.option("--systems", type=options.POSITIVE, default=1, help="Fine-tunings of each context.")
@options.schedule
@options.max_epochs
@options.epoch_frames
@options.device
@options.jobs
def main(manifest: str, **settings: Any) -> None:
    """Estimate how long emo-rbmtrain and emo-finetune will take on MANIFEST, by timing a few steps here."""
    frames, pretraining, (least, most) = emotk.estimate(loading.load(manifest, "manifest"), **settings)
    outputs.show(
        f"Time estimate: {_duration(pretraining + least)} to {_duration(pretraining + most)} for all the networks, "
        f"of which {_duration(pretraining)} is pre-training, on about {count(frames, 'frame')}.\n"
    )
