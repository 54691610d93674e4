"""Context windows: spliced for each minibatch, never stored, and never across utterances."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from emotk.compute.device import Array, Device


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

    def places(self, centres: np.ndarray) -> np.ndarray:
        """(N, 3) each centre, and the first and last frame of its utterance."""
        utterance = np.searchsorted(self.offsets, centres, "right")
        return np.column_stack([centres, self.offsets[utterance - 1], self.offsets[utterance] - 1])


def spans(count: int, size: int) -> Iterator[slice]:
    return (slice(begin, min(begin + size, count)) for begin in range(0, count, size))


def mean_scales(device: Device, examples: int, columns: int, signs: tuple[int, ...]) -> Array:
    """Scales that average over the examples, in one block of columns for each sign."""
    return device.put(np.outer(signs, (np.arange(columns) < examples) / examples).astype(np.float32).ravel())
