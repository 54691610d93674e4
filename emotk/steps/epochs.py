"""What the two network trainers share: frames in memory, and the order of an epoch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from emotk import defaults
from emotk.compute.device import Pace
from emotk.compute.progress import progress
from emotk.compute.shards import offsets_of
from emotk.dbn.windows import spans
from emotk.errors import UsageError
from emotk.features.moments import Standardiser
from emotk.features.table import Stream
from emotk.steps.material import read_batch


@dataclass(frozen=True)
class Descent:
    """The settings of minibatch descent with momentum, the learning rate aside."""

    batch: int = defaults.BATCH
    momentum: float = defaults.MOMENTUM
    weight_cost: float = defaults.WEIGHT_COST
    epoch_frames: int = defaults.EPOCH_FRAMES  # an epoch draws at most this many; 0 is no limit
    seed: int = defaults.SEED

    def __post_init__(self) -> None:
        if not (
            1 <= self.batch <= 8192 and 0 <= self.momentum < 1 and self.weight_cost >= 0 <= self.epoch_frames
        ):
            raise UsageError("The batch is 1 to 8192, momentum is 0 to below 1, and no setting is negative.")

    def pace(self, rate: float) -> Pace:
        return Pace(rate, self.momentum, self.weight_cost)

    def generator(self, *stage: int) -> np.random.Generator:
        """Each stage has its own, so that a resumed run draws what an unbroken one would."""
        return np.random.default_rng([self.seed, *stage])

    def draw(self, frames: int, rng: np.random.Generator, title: str) -> tuple[np.ndarray, Iterable[slice]]:
        """An epoch's frames in random order, and its minibatches among them."""
        centres = rng.permutation(frames)[: self.epoch_frames or None]
        return centres, progress(spans(len(centres), self.batch), -(-len(centres) // self.batch), title)


def check_shape(context: int, dims: int, layers: Sequence[int]) -> None:
    if context < 1 or context % 2 == 0:
        raise UsageError(f"The context is a frame and as many on each side, so it is odd; not {context}.")
    if not layers or min(layers) < 1 or max(layers) > 65536:
        raise UsageError("A network needs a hidden layer or more, of 1 to 65536 units each.")
    weights = sum(
        inputs * outputs for inputs, outputs in zip([context * dims, *layers], layers, strict=False)
    )
    if weights > defaults.MAX_WEIGHTS:
        raise UsageError(f"That network has {weights:,} weights, and the limit is {defaults.MAX_WEIGHTS:,}.")


def load_frames(stream: Stream, standardiser: Standardiser) -> tuple[np.ndarray, np.ndarray]:
    """All the frames, standardised, and the utterances' offsets."""
    offsets = offsets_of(stream.lengths)
    frames = np.empty((offsets[-1], stream.dims), np.float32)
    for rows in stream.shards():
        frames[offsets[rows[0]] : offsets[rows[-1] + 1]] = read_batch(
            stream, standardiser, rows, whole=True
        ).frames
    return frames, offsets
