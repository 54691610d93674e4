"""Recordings, from files or arrays, as samples on the int16 scale."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from emotk import defaults
from emotk.compute.spool import Spool
from emotk.errors import DataError, UsageError
from emotk.features.framing import LONG, resample, resample_blocks
from emotk.formats.sound import Sound, Unreadable, open_sound
from emotk.utterances import Utterances

_SAME_SOUND = 0.8  # channels that correlate this well are one recording
_LOUDEST = 64  # floats beyond this are not overshoot but on another scale
_DEAD_CHANNEL = 1e-5  # of the loudest channel's energy
_COMPARED = 1 << 13  # samples of a block are enough to compare channels
_BLOCK = 1 << 20  # values of a long recording at a time
_ROUNDING = 0.05  # s by which a row's end may pass the recording's, since times are often rounded up


@dataclass(frozen=True, eq=False)
class Signals:
    """Recordings in memory: (samples,) or (samples, channels) arrays of integers, or of floats within 1."""

    utterances: Utterances
    arrays: Sequence[Any]
    rate: int

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray], rate: int, **labels: Sequence[object]) -> "Signals":
        """Recordings that are in memory.

        Parameters
        ----------
        arrays
            Each recording's samples, by its id: int16, int32 or floats within 1, as (samples,) or (samples, channels).
        rate
            In Hz.
        **labels
            Columns of labels, such as ``emotion=["anger", "neutral"]``.
        """
        if not isinstance(arrays, Mapping):
            raise UsageError('Give the arrays by id, as in Signals.of({"clip": samples}, 16000).')
        utterances = Utterances.of({"id": arrays, **labels}, "the signals")
        return cls(utterances, [np.asarray(array) for array in arrays.values()], checked_rate(rate))


def checked_rate(rate: int) -> int:
    """A rate that the user gave."""
    if not isinstance(rate, Real) or not defaults.MIN_RATE <= rate <= defaults.MAX_RATE or rate != int(rate):
        raise UsageError(
            f"The rate is whole Hz from {defaults.MIN_RATE} to {defaults.MAX_RATE}, not {rate!r}."
        )
    return int(rate)


@dataclass(frozen=True)
class Long:
    """Part of a file that is too long to hold. It is read again for each pass."""

    sound: Sound
    first: int
    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    def blocks(self) -> Iterator[np.ndarray]:
        stop = self.first + len(self)
        step = max(1, _BLOCK // self.sound.channels)
        for begin in range(self.first, stop, step):
            yield _scaled(self.sound.read(begin, min(begin + step, stop)))


Samples = np.ndarray | Long  # (samples, channels)


def from_array(array: np.ndarray | Spool) -> np.ndarray:
    if isinstance(array, Spool):  # made by emotk, and so already on this scale
        return array[:][:, None]
    if array.dtype.kind not in "if" or array.dtype == np.int64 or array.ndim not in (1, 2):
        raise Unreadable(f"{array.ndim}-dimensional {array.dtype} is not audio; pass int16, int32 or floats")
    if array.ndim == 2 and not 0 < array.shape[1] <= defaults.MAX_CHANNELS:
        raise Unreadable(f"its shape is {array.shape}; pass (samples, channels)")
    return _scaled(array)


def _scaled(array: np.ndarray) -> np.ndarray:
    samples = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind == "f":
        peak = max(array.max(initial=0), -array.min(initial=0))
        if not np.isfinite(peak):
            raise Unreadable("it holds NaN or infinite samples")
        if peak > _LOUDEST:
            raise Unreadable(f"it holds samples of {peak:g}, where full scale is 1")
    if array.dtype == np.int16:
        return samples
    full_scale = 1 if array.dtype.kind == "f" else np.iinfo(array.dtype).max + 1
    return np.multiply(samples, 32768 / full_scale, dtype=np.float32)


def segment(sound: Sound, start: str = "", end: str = "") -> Samples:
    """The samples between two times in seconds. Blank is the recording's own start or end."""
    first = round(float(start or 0) * sound.rate)
    stop = round(float(end) * sound.rate) if end else sound.length
    if first > sound.length or stop > sound.length + _ROUNDING * sound.rate:
        seconds = sound.length / sound.rate
        raise Unreadable(f"it lasts {seconds:.2f} s, which is less than the row's {end or start} s")
    stop = min(stop, sound.length)
    if (stop - first) * sound.channels > LONG:
        return Long(sound, first, (stop - first, sound.channels))
    return _scaled(sound.read(first, stop))


def duration(path: str) -> float:
    try:
        sound = open_sound(path)
    except Unreadable as error:
        raise DataError(f"{path}: {error}.") from None
    return sound.length / sound.rate


def pick_channels(samples: Samples, choice: str) -> dict[str, np.ndarray]:
    """Which channels to mix into each signal, by channel number, or under "" if there is just one signal.

    The choice is a number, "mix", "each", or blank to mix only channels that carry the same sound.
    """
    channels = np.arange(samples.shape[1])
    if choice.isdecimal():
        if int(choice) > len(channels):
            raise Unreadable(f"it has no channel {choice}, only {len(channels)}")
        return {"": channels[[int(choice) - 1]]}
    if len(channels) == 1 or choice == "mix" or not len(samples):
        return {"": channels}
    if choice == "each":
        return {str(channel + 1): channels[[channel]] for channel in channels}
    return {"": _same_sound(samples)}


def mono(samples: Samples, channels: np.ndarray, rate: int, target: int) -> np.ndarray | Spool:
    """The mean of some channels at the target rate."""

    def mix(block: np.ndarray) -> np.ndarray:
        if len(channels) == 1:
            return np.ascontiguousarray(block[:, channels[0]])
        total = block[:, channels[0]].astype(np.float32)
        for channel in channels[1:]:
            total += block[:, channel]
        return np.multiply(total, np.float32(1 / len(channels)), out=total)

    if isinstance(samples, Long):
        return Spool(resample_blocks(map(mix, samples.blocks()), rate, target))
    return resample(mix(samples), rate, target)


def _same_sound(samples: Samples) -> np.ndarray:
    """The channels that are live, given that those agree."""
    covariance = np.zeros((samples.shape[1],) * 2)
    for block in samples.blocks() if isinstance(samples, Long) else [samples]:
        stride = len(block) // _COMPARED | 1  # odd, so that it seldom falls in step with a tone
        rows = block[::stride].T.astype(np.float32, order="C")
        rows -= rows.mean(axis=1, keepdims=True)
        covariance += [[row @ other for other in rows] for row in rows]
    energy = covariance.diagonal()
    live = np.flatnonzero(energy >= _DEAD_CHANNEL * energy.max())
    if (covariance < _SAME_SOUND * np.sqrt(np.outer(energy, energy)))[np.ix_(live, live)].any():
        raise Unreadable(f"its {len(energy)} channels differ; choose with --channel N, mix or each")
    return live
