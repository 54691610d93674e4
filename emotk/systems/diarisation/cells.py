"""A recording's speech in cells of about 0.2 s, each with the speaker network's statistics. Times are in frames."""

from typing import NamedTuple

import numpy as np

from emotk.compute.shards import map_shards, offsets_of
from emotk.data.speech import detector
from emotk.systems.diarisation import features
from emotk.systems.diarisation.network import STEP, Network

CELL = 10  # frames
_BLOCK = 3000  # frames whose activations stay in the processor's cache
_PAUSE_WEIGHT = 0.05  # of a frame in which the detector hears no speech


class Cells(NamedTuple):
    times: np.ndarray  # (C, 2) where each starts and stops
    offsets: np.ndarray  # (S + 1,) the cells of each stretch of speech
    speech: np.ndarray  # (C,) the seconds of speech in each
    weights: np.ndarray  # (C,) how much each tells of the voice
    sums: np.ndarray  # (C, D) its voice vector times that weight


def divide(spans: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """(P, 2) equal parts of about this size, of each of the (S, 2) spans; and (S + 1,) the parts of each span."""
    lengths = spans[:, 1] - spans[:, 0]
    counts = np.maximum(np.rint(lengths / size).astype(int), 1)
    offsets = offsets_of(counts)
    span = np.repeat(np.arange(len(spans)), counts)[:, None]
    places = np.arange(offsets[-1])[:, None] - offsets[span] + [0, 1]
    return spans[span, 0] + lengths[span] * places // counts[span], offsets


def measure(
    network: Network,
    samples: detector.Signal,
    rate: int,
    speech: np.ndarray,
    stretches: np.ndarray,
    jobs: int | None,
) -> Cells:
    """The cells of one or more (S, 2) stretches. `speech` marks the detector's frames of speech."""
    times, offsets = divide(stretches, CELL)
    blocks = np.split(times, np.flatnonzero(np.diff(times[:, 0] // _BLOCK)) + 1)
    _, shift = detector.framing(rate)
    around = STEP * network.context + features.PEAK_REACH

    def part_of(block: np.ndarray) -> _Block:
        first, stop = max(0, block[0, 0] - around), block[-1, 1] + around
        heard = slice(first * shift, stop * shift)
        audio = samples[heard] if isinstance(samples, np.ndarray) else samples.part(heard)
        return _Block(audio, speech[first:stop], block - first)

    def work(block: _Block) -> np.ndarray:
        return _statistics(network, block, rate)

    parts = map(part_of, blocks)
    statistics = np.concatenate(list(map(work, parts) if jobs == 1 else map_shards(work, parts, jobs)))
    return Cells(times, offsets, statistics[:, 0], statistics[:, 1], statistics[:, 2:])


class _Block(NamedTuple):
    samples: detector.Signal
    speech: np.ndarray
    times: np.ndarray  # of its cells, from its own start


def _statistics(network: Network, block: _Block, rate: int) -> np.ndarray:
    """(C, 2 + D) each cell's seconds of speech, weight and weighted sum."""
    inputs = features.network_inputs(np.exp(features.log_powers(block.samples[:], rate)))
    length, context = len(block.speech), STEP * network.context
    frames = np.arange(-context, length + -length % STEP + context)
    steps = network.statistics(inputs.take(frames, axis=0, mode="clip"))
    weights = np.where(block.speech, 1, _PAUSE_WEIGHT) * detector.FRAME
    by_frame = np.zeros((length + 1, 1 + steps.shape[1]), np.float32)  # the last row lets a cell end there
    by_frame[:-1, 0] = block.speech * detector.FRAME
    by_frame[:-1, 1:] = steps.repeat(STEP, axis=0)[:length] * weights[:, None].astype(np.float32)
    return np.add.reduceat(by_frame, block.times.ravel())[::2]
