"""Context windows: spliced for each minibatch, never stored, and never across utterances."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from emotk.dbn.device import Array, Device


class Windows(NamedTuple):
    frames: Array  # (T, D) on the device
    offsets: np.ndarray  # (U + 1,)
    context: int  # frames in a window; an utterance's first and last ones repeat to fill it

    @property
    def size(self) -> int:
        return len(self.frames)

    @property
    def width(self) -> int:
        return self.context * self.frames.shape[1]

    def places(self, centres: np.ndarray, tags: np.ndarray | int = 0) -> np.ndarray:
        """(N, 4) each centre, the first and last frame of its utterance, and its tag."""
        utterance = np.searchsorted(self.offsets, centres, "right")
        columns = centres, self.offsets[utterance - 1], self.offsets[utterance] - 1, tags
        return np.stack(np.broadcast_arrays(*columns), axis=1, dtype=np.int64, casting="unsafe")


def spans(count: int, size: int) -> Iterator[slice]:
    return (slice(begin, min(begin + size, count)) for begin in range(0, count, size))


def mean_scales(device: Device, count: int, batch: int, signs: tuple[int, ...]) -> dict[int, Array]:
    """For each size of minibatch, scales that average over its examples, in a block of columns for each sign."""
    columns = np.arange(device.columns(batch))
    return {
        size: device.put(np.outer(signs, (columns < size) / size).astype(np.float32).ravel())
        for size in (batch, count % batch or batch)
    }
