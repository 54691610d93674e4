"""A recording's speech in cells of about 0.2 s, each with the speaker network's statistics. Times are in frames."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from emotk.compute.shards import map_shards, offsets_of
from emotk.data.speech import detector
from emotk.systems.diarisation import features
from emotk.systems.diarisation.network import STEP, Network

CELL = 10  # frames
_BLOCK = 3000  # frames whose activations stay in the processor's cache
_EXCERPT, _MOST_EXCERPTS = 150, 200  # frames in each, and how many show a recording's mean spectrum
_PAUSE_WEIGHT = 0.05  # of a frame in which the detector hears no speech


class Cells(NamedTuple):
    times: np.ndarray  # (C, 2) where each starts and stops
    offsets: np.ndarray  # (S + 1,) the cells of each stretch of speech
    weights: np.ndarray  # (C,) how much each tells of the voice
    sums: np.ndarray  # (C, D) its voice vector times that weight


class _Block(NamedTuple):
    samples: detector.Signal
    speech: np.ndarray
    times: np.ndarray  # of its cells, from its own start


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
    window, shift = detector.framing(rate)
    around = STEP * network.context + features.PEAK_REACH
    correction = network.shape - features.mean_shape(_excerpts(samples, shift, stretches), rate)

    def part_of(block: np.ndarray) -> _Block:
        first, stop = max(0, block[0, 0] - around) // STEP * STEP, block[-1, 1] + around
        heard = slice(first * shift, stop * shift + window)
        audio = samples[heard] if isinstance(samples, np.ndarray) else samples.part(heard)
        return _Block(audio, speech[first:stop], block - first)

    def work(block: _Block) -> np.ndarray:
        return _statistics(network, block, rate, correction)

    parts = map(part_of, blocks)
    statistics = np.concatenate(list(map(work, parts) if jobs == 1 else map_shards(work, parts, jobs)))
    return Cells(times, offsets, statistics[:, 0], statistics[:, 1:])


def _excerpts(samples: detector.Signal, shift: int, stretches: np.ndarray) -> Iterator[np.ndarray]:
    """All the speech of a short recording, or samples from all over a long one."""
    parts, _ = divide(stretches, _EXCERPT)
    for start, stop in parts[:: len(parts) // _MOST_EXCERPTS + 1].tolist():
        yield samples[start * shift : stop * shift]


def _statistics(network: Network, block: _Block, rate: int, correction: np.ndarray) -> np.ndarray:
    """(C, 1 + D) each cell's weight and weighted sum."""
    inputs = features.inputs_of(block.samples[:], rate)
    inputs[:, : features.FILTERS] += correction
    length, context = len(block.speech), STEP * network.context
    frames = np.arange(-context, length + -length % STEP + context)
    steps = network.statistics(inputs.take(frames, axis=0, mode="clip"))
    by_frame = steps.repeat(STEP, axis=0)[:length]
    by_frame[~block.speech] *= _PAUSE_WEIGHT
    # Every other sum is of a gap between cells. One more row lets the last cell end with the block.
    return np.add.reduceat(np.pad(by_frame, [(0, 1), (0, 0)]), block.times.ravel())[::2]
