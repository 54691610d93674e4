"""What the two network trainers share: frames within a memory budget, and the order of an epoch."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from emotk import defaults
from emotk.compute.progress import progress
from emotk.compute.shards import offsets_of, runs
from emotk.dbn.device import Device, SgdSettings, open_device
from emotk.dbn.windows import Windows, spans
from emotk.errors import UsageError
from emotk.features.moments import Standardiser
from emotk.features.normalisation import standardised
from emotk.features.table import Stream
from emotk.systems.hybrid.jitter import Jitter

_ORDER_BYTES = 96  # for each frame, while it is shuffled and placed
_LEAST_ROUND = 32  # minibatches before the jitter is drawn again


@dataclass(frozen=True)
class Descent:
    """The settings of minibatch descent with momentum, the learning rate aside."""

    batch: int = defaults.BATCH
    momentum: float = defaults.MOMENTUM
    weight_cost: float = defaults.WEIGHT_COST
    epoch_frames: int = defaults.EPOCH_FRAMES  # an epoch draws at most this many; 0 is no limit
    memory: float = defaults.MEMORY  # MB for frames and their order
    seed: int = defaults.SEED
    float32: bool = False  # whether products keep to it, where bfloat16 would be quicker

    def __post_init__(self) -> None:
        if not 1 <= self.batch <= defaults.MAX_BATCH:
            raise UsageError(f"A minibatch has 1 to {defaults.MAX_BATCH} windows, not {self.batch}.")
        if not 0 <= self.momentum < 1:
            raise UsageError(f"The momentum is from 0 to below 1, not {self.momentum}.")
        if self.weight_cost < 0 or self.epoch_frames < 0 or self.memory <= 0:
            raise UsageError(
                "The weight cost and an epoch's frames are 0 or more, and the memory is positive."
            )

    def sgd(self, rate: float) -> SgdSettings:
        return SgdSettings(rate, self.momentum, self.weight_cost)

    def open(self, device: str, jobs: int | None) -> Device:
        return open_device(device, jobs, bfloat16=not self.float32)

    def generator(self, *stage: int) -> np.random.Generator:
        """Each stage has its own, so that a resumed run draws what an unbroken one would."""
        return np.random.default_rng([self.seed, *stage])


def default_context(stream: Stream, layers: Sequence[int]) -> int:
    """The widest window, within limits, that gives the hidden layers no more weights than there are frames."""
    above_first = sum(inputs * outputs for inputs, outputs in pairwise(layers))
    supported = (int(stream.lengths.sum()) - above_first) // (stream.dims * max([1, *layers[:1]]))
    odd = supported if supported % 2 else supported - 1
    return min(max(odd, defaults.LEAST_CONTEXT), defaults.CONTEXT)


def check_shape(context: int, dims: int, layers: Sequence[int]) -> None:
    if context < 1 or context % 2 == 0:
        raise UsageError(f"The context is a frame and as many on each side, so it is odd; not {context}.")
    if not layers or min(layers) < 1 or max(layers) > defaults.MAX_UNITS:
        raise UsageError(f"A network needs a hidden layer or more, of 1 to {defaults.MAX_UNITS} units each.")
    weights = sum(
        inputs * outputs for inputs, outputs in zip([context * dims, *layers], layers, strict=False)
    )
    if weights > defaults.MAX_WEIGHTS:
        raise UsageError(f"That network has {weights:,} weights, and the limit is {defaults.MAX_WEIGHTS:,}.")


class Draw(NamedTuple):
    """Frames that are in memory together, in the order in which an epoch takes them."""

    windows: Windows
    centres: np.ndarray
    frames: np.ndarray  # the same, as numbers among all the stream's frames
    minibatches: Iterable[slice]


class FrameSampler:
    """A stream's frames for shuffling. If they exceed the budget, each epoch deals its shards into blocks that fit."""

    def __init__(
        self, stream: Stream, standardiser: Standardiser, context: int, device: Device, descent: Descent
    ) -> None:
        self.stream, self.standardiser, self.context = stream, standardiser, context
        self.device, self.descent = device, descent
        self.offsets, self.shards = offsets_of(stream.lengths), stream.shards()
        self.drawn = min(int(self.offsets[-1]), descent.epoch_frames or sys.maxsize)  # in each epoch
        self._room = max(1, int(1e6 * descent.memory / (4 * stream.dims + _ORDER_BYTES)))
        self._sizes = np.array([stream.lengths[rows].sum() for rows in self.shards])
        self._frames = np.empty(
            (min(self.offsets[-1], self._room + self._sizes.max()), stream.dims), np.float32
        )
        self.whole = self.offsets[-1] <= self._room
        self.windows = self._load(self.shards if self.whole else self.shards[:1])

    def contents(self) -> Iterator[np.ndarray]:
        """What a checkpoint depends on."""
        yield from (self.offsets, self.standardiser.mean, self.standardiser.deviation)
        yield from [self._frames] if self.whole else map(self.stream.read, self.shards)

    def epoch(
        self,
        rng: np.random.Generator,
        title: str,
        weights: np.ndarray | None = None,
        jitter: Jitter | None = None,
    ) -> Iterator[Draw]:
        """Frames are shuffled; or else drawn with replacement by their `weights`, whose mean is 1."""
        rounds = jitter.rounds if jitter else 1
        batch = self.descent.batch
        left, most = self.drawn, batch * max(-(-self.drawn // (rounds * batch)), _LEAST_ROUND)
        for shards in self._blocks(rng) * rounds:
            if self.whole and not jitter:
                windows = self.windows
            else:
                windows = self._load(shards, partial(jitter.apply, rng=rng) if jitter else None)
            starts = self.offsets[np.concatenate(shards)] - windows.offsets[:-1]
            frames = np.arange(windows.size) + np.repeat(starts, np.diff(windows.offsets))
            if weights is None:
                centres = rng.permutation(windows.size)[: min(left, most)]
            else:
                shares = weights[frames].astype(float)
                count = min(left, most, int(shares.sum()) + 1)
                centres = rng.choice(windows.size, count, p=shares / shares.sum())
            minibatches = progress(spans(len(centres), batch), -(-len(centres) // batch), title)
            yield Draw(windows, centres, frames[centres], minibatches)
            left -= len(centres)
            if not left:
                return

    def _blocks(self, rng: np.random.Generator) -> list[list[np.ndarray]]:
        if self.whole:
            return [list(self.shards)]
        order = rng.permutation(len(self.shards))
        blocks = runs(self._sizes[order], self._room)
        return [[self.shards[number] for number in np.sort(order[block])] for block in blocks]

    def _load(
        self, shards: Sequence[np.ndarray], change: Callable[[np.ndarray, np.ndarray], None] | None = None
    ) -> Windows:
        end = 0
        for rows in shards:
            frames, offsets = standardised(self.stream, self.standardiser, rows)
            loaded = self._frames[end : end + len(frames)]
            loaded[:] = frames
            if change:
                change(loaded, offsets)
            end += len(frames)
        offsets = offsets_of(self.stream.lengths[np.concatenate(shards)])
        return Windows(self.device.put(self._frames[:end]), offsets, self.context)
