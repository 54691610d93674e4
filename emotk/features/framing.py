"""From a signal to frames: sixteen side by side, so that each lane of a kernel works on one."""

from collections.abc import Iterable, Iterator

import numpy as np

from emotk.compute.jit import inline
from emotk.compute.lanes import LANES, load, prefetch, store, transpose

LONG = 1 << 24  # samples, about 17 minutes; longer signals are handled in pieces


def resample(signal: np.ndarray, rate: float, target: float, quality: str = "HQ") -> np.ndarray:
    if rate == target:
        return signal
    import soxr

    return soxr.resample(np.asarray(signal, np.float32), rate, target, quality)


def resample_blocks(blocks: Iterable[np.ndarray], rate: int, target: int) -> Iterator[np.ndarray]:
    if rate == target:
        yield from blocks
        return
    import soxr

    stream = soxr.ResampleStream(rate, target, 1)
    yield from (stream.resample_chunk(np.asarray(block, np.float32)) for block in blocks)
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def frame_count(samples: int, window: int, shift: int) -> int:
    """Whole windows only, as in HTK."""
    return max(0, (samples - window) // shift + 1)


def phase_buffer(window: int, shift: int) -> np.ndarray:
    """Working memory for `gather`."""
    return np.empty((shift, LANES + (window - 1) // shift), np.float32)


@inline
def gather(samples: np.ndarray, first: int, phases: np.ndarray, frames: np.ndarray) -> None:
    """frames[n, lane] = samples[(first + lane) shift + n], and zero past the end.

    Overlapping frames share samples, so only one shift per frame has to be transposed.
    """
    shift, columns = phases.shape
    done = 0
    if shift >= LANES and (first + LANES) * shift <= len(samples):
        hops, done = samples[first * shift : (first + LANES) * shift].reshape((LANES, shift)), LANES
        for step in range(0, shift, LANES):
            transpose(hops, 0, min(step, shift - LANES), phases, min(step, shift - LANES), 0)
            for lane in range(LANES):
                prefetch(hops, LANES + lane, step)  # for the next frames
    for column in range(done, columns):
        hop = samples[(first + column) * shift :]
        present = min(shift, len(hop))
        for phase in range(present):
            phases[phase, column] = hop[phase]
        for phase in range(present, shift):
            phases[phase, column] = 0
    for column in range(columns - LANES + 1):
        for phase in range(min(shift, len(frames) - column * shift)):
            store(frames, column * shift + phase, 0, load(phases, phase, column))
