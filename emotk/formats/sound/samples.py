"""A recording's samples, their limits, and gathering them from a decoder in flat memory."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from emotk import defaults
from emotk.compute.spool import Spool
from emotk.errors import DataError

BLOCK = 1 << 16  # samples of each channel that are handled at a time
_IN_MEMORY = 1 << 22  # decoded values; any more go to a temporary file


class Unreadable(DataError):
    """One recording cannot be used. The message is the cause alone."""


class Sound(NamedTuple):
    rate: int
    length: int
    channels: int
    read: Callable[[int, int], np.ndarray]  # from one sample to another, as int16 or as floats within 1
    decoded: bool = False  # if so, opening it again is costly, and any thread may read it

    def blocks(self) -> Iterator[np.ndarray]:
        for first in range(0, self.length, BLOCK):
            yield self.read(first, min(first + BLOCK, self.length))


class Block(NamedTuple):
    """What a decoder gives."""

    rate: int
    samples: np.ndarray  # (samples, channels) float32


def check_limits(rate: int, seconds: float, channels: int) -> None:
    if (
        not defaults.MIN_RATE <= rate <= defaults.MAX_RATE
        or seconds > 3600 * defaults.MAX_HOURS
        or channels > defaults.MAX_CHANNELS
    ):
        raise Unreadable(
            f"it has {seconds / 3600:.1f} hours of {channels} channels at {rate} Hz; the limits are "
            f"{defaults.MAX_HOURS} hours, {defaults.MAX_CHANNELS} channels and 1 to 384 kHz"
        )


def gather(blocks: Iterable[Block]) -> Sound:
    """The blocks end to end, at the highest rate and with the most channels that any of them has."""
    values, runs, seconds = _Values(), [], 0.0
    for (rate, channels), alike in groupby(blocks, lambda block: (block.rate, block.samples.shape[1])):
        start = values.size
        for _, samples in alike:
            seconds += len(samples) / rate
            check_limits(rate, seconds, channels)
            values.append(samples)
        runs.append((rate, channels, slice(start, values.size)))
    if not values.size:
        raise Unreadable("it holds no samples")
    stored = values.finish()
    sounds = [_over(stored, *run) for run in runs]
    if len(sounds) == 1:
        return sounds[0]
    rate = max(sound.rate for sound in sounds)
    channels = max(sound.channels for sound in sounds)
    return gather(block for sound in sounds for block in _converted(sound, rate, channels))


def copied_to(spool: Spool, sound: Sound) -> Sound:
    """The same decoded sound, read from the end of a spool that others share."""
    start = len(spool)
    for samples in sound.blocks():
        spool.append(samples.ravel())
    return _over(spool, sound.rate, sound.channels, slice(start, len(spool)))


class _Values:
    """A growing run of floats, which moves from memory to a spool once it is long."""

    def __init__(self) -> None:
        self.size = 0
        self._arrays: list[np.ndarray] = []
        self._spool: Spool | None = None

    def append(self, samples: np.ndarray) -> None:
        self.size += samples.size
        if self._spool is not None:
            self._spool.append(samples.ravel())
            return
        self._arrays.append(samples.ravel())
        if self.size > _IN_MEMORY:
            self._spool, self._arrays = Spool(self._arrays), []

    def finish(self) -> np.ndarray | Spool:
        return np.concatenate(self._arrays) if self._spool is None else self._spool


def _over(values: np.ndarray | Spool, rate: int, channels: int, span: slice) -> Sound:
    def read(first: int, stop: int) -> np.ndarray:
        chosen = values[span.start + first * channels : span.start + stop * channels]
        if isinstance(values, np.ndarray):
            chosen = chosen.copy()  # a view would keep the whole recording alive
        return chosen.reshape(-1, channels)

    return Sound(rate, (span.stop - span.start) // channels, channels, read, decoded=True)


def _converted(sound: Sound, rate: int, channels: int) -> Iterator[Block]:
    """Mono goes to every channel. Otherwise the added channels are silent."""
    import soxr

    resampler = soxr.ResampleStream(sound.rate, rate, sound.channels)
    remaining = sound.length
    for samples in sound.blocks():
        remaining -= len(samples)
        if sound.rate != rate:
            samples = resampler.resample_chunk(samples, last=not remaining)
        if sound.channels == 1:
            yield Block(rate, samples.repeat(channels, axis=1))
        else:
            yield Block(rate, np.pad(samples, [(0, 0), (0, channels - sound.channels)]))
