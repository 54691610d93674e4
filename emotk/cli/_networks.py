"""Options of the commands that train neural networks."""

import click

from emotk import defaults
from emotk.cli._options import POSITIVE, device, jobs, seed, stream, together


def sizes(text: str) -> tuple[int, ...]:
    """From "512,256", or from "5x1024" for five layers alike."""
    repeats, _, units = text.rpartition("x")
    times = int(repeats) if repeats else 1
    listed = tuple(int(size) for size in units.split(","))
    if not 1 <= times * len(listed) <= defaults.MAX_LAYERS or max(listed) > defaults.MAX_UNITS:
        raise ValueError(f"give 1 to {defaults.MAX_LAYERS:,} sizes, of up to {defaults.MAX_UNITS:,} each")
    return listed * times


LAYERS = ",".join(map(str, defaults.LAYERS))
max_epochs = click.option(
    "--max-epochs",
    type=POSITIVE,
    default=defaults.MAX_EPOCHS,
    metavar="N",
    help="The largest number of epochs of fine-tuning.",
)
epoch_frames = click.option(
    "--epoch-frames",
    type=click.IntRange(0),
    default=defaults.EPOCH_FRAMES,
    metavar="N",
    help="The largest number of frames that an epoch draws at random. With 0, it draws as many as there are.",
)
schedule = together(
    click.option(
        "--layers",
        type=sizes,
        default=LAYERS,
        metavar="N,...|KxN",
        help="The number of units in each hidden layer, as in 512,256. 5x1024 means five layers of 1024.",
    ),
    click.option(
        "--gaussian-epochs",
        type=POSITIVE,
        default=defaults.GAUSSIAN_EPOCHS,
        metavar="N",
        help="The number of epochs of pre-training for the first hidden layer, which is a Gaussian RBM.",
    ),
    click.option(
        "--epochs",
        type=POSITIVE,
        default=defaults.BERNOULLI_EPOCHS,
        metavar="N",
        help="The number of epochs of pre-training for each later hidden layer.",
    ),
)
CONTEXT = f"{defaults.CONTEXT}, or fewer on little data"
descent = together(
    click.option(
        "--batch",
        type=click.IntRange(1, defaults.MAX_BATCH),
        default=defaults.BATCH,
        metavar="N",
        help="The number of training examples in a minibatch.",
    ),
    click.option(
        "--momentum",
        type=click.FloatRange(0, 1, max_open=True),
        default=defaults.MOMENTUM,
        metavar="SHARE",
        help="The share of each update of the weights that carries over to the next.",
    ),
    epoch_frames,
    click.option(
        "--memory",
        type=POSITIVE,
        default=defaults.MEMORY,
        metavar="MB",
        help="The megabytes of frames to hold in memory. Larger data is shuffled in blocks of this size.",
    ),
    stream,
    click.option(
        "--checkpoint",
        metavar="FILE",
        show_default="OUTPUT.checkpoint",
        help="Where progress is saved after each epoch. Run the same command again to resume. The file is "
        "removed at the end.",
    ),
    device,
    click.option(
        "--float32",
        is_flag=True,
        help="Always multiply in float32. Without this option, training uses bfloat16 on processors where that "
        "is quicker.",
    ),
    seed,
    jobs,
)
