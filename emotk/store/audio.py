"""Recordings, from files or arrays, as samples on the int16 scale."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from emotk.errors import DataError
from emotk.utterances import Utterances

_SAME_SOUND = 0.8  # channels that correlate this well are one recording
_LOUDEST = 64  # floats beyond this are not overshoot but on another scale
_DEAD_CHANNEL = 1e-5  # of the loudest channel's energy
# libsndfile reads a file that ends early without complaint, but notes the sizes in its log.
_SHORTFALL = re.compile(r"^\s*(?:data|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_STREAMED = 0x7FFF0000  # programs that write to a pipe declare this many bytes or more


class Unreadable(DataError):
    """One recording cannot be used. The message is the cause alone."""


@dataclass(frozen=True, eq=False)
class Signals:
    """Recordings in memory: (samples,) or (samples, channels) arrays of integers, or of floats within 1."""

    utterances: Utterances
    arrays: Sequence[np.ndarray]
    rate: int

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray], rate: int, **labels: Sequence[object]) -> "Signals":
        utterances = Utterances.of({"id": arrays, **labels}, "the signals")
        return cls(utterances, [np.asarray(array) for array in arrays.values()], rate)


def from_array(array: np.ndarray) -> np.ndarray:
    """(samples, channels)."""
    if array.dtype.kind not in "if" or array.dtype == np.int64 or array.ndim not in (1, 2):
        raise Unreadable(f"{array.ndim}-dimensional {array.dtype} is not audio; pass int16, int32 or floats")
    samples = array[:, None] if array.ndim == 1 else array
    if 0 < len(samples) < samples.shape[1]:
        raise Unreadable(f"its shape is {array.shape}; pass (samples, channels)")
    if array.dtype.kind == "f" and not (peak := max(array.max(initial=0), -array.min(initial=0))) <= _LOUDEST:
        cause = (
            f"samples of {peak:g}, where full scale is 1" if np.isfinite(peak) else "NaN or infinite samples"
        )
        raise Unreadable(f"it holds {cause}")
    if array.dtype == np.int16:
        return samples
    full_scale = 1 if array.dtype.kind == "f" else np.iinfo(array.dtype).max + 1
    return np.multiply(samples, 32768 / full_scale, dtype=np.float32)


def read_audio(path: str, start: str = "", end: str = "") -> tuple[np.ndarray, int]:
    """(samples, channels) between two times in seconds, and the rate."""
    import soundfile  # not before it is needed: a machine that only trains may lack it

    try:
        with soundfile.SoundFile(path) as file:
            shortfall = _SHORTFALL.search(file.extra_info)
            if shortfall and int(shortfall[2]) + 1 < int(shortfall[1]) < _STREAMED:
                raise Unreadable(
                    f"it is truncated: {shortfall[2]} of {shortfall[1]} bytes of audio are there"
                )
            first, stop = _span(file.frames, file.samplerate, start, end)
            if first:
                file.seek(first)
            samples = file.read(stop - first, "int16" if file.subtype == "PCM_16" else "float32")
            return from_array(samples), file.samplerate
    except (soundfile.SoundFileError, TypeError) as error:  # a name ending in .raw is a TypeError
        raise Unreadable(_cause(path, error)) from None


def _span(frames: int, rate: int, start: str, end: str) -> tuple[int, int]:
    first = round(float(start or 0) * rate)
    stop = round(float(end) * rate) if end else frames
    if max(first, stop - rate // 20) > frames:  # times are often rounded up a little
        length = frames / rate
        raise Unreadable(f"it lasts {length:.2f} s, which is less than the row's {end or start} s")
    return min(first, frames), min(stop, frames)


def _cause(path: str, error: Exception) -> str:
    try:
        with open(path, "rb") as file:
            if not os.fstat(file.fileno()).st_size:
                return "it is empty"
    except OSError as problem:
        return str(problem.strerror).lower()
    return f"it cannot be read as audio ({str(getattr(error, 'error_string', error)).rstrip('.')})"


def pick_channels(samples: np.ndarray, choice: str) -> dict[str, np.ndarray]:
    """Mono signals by channel number, or under "" if there is just one.

    The choice is a number, "mix", "each", or blank to mix only channels that carry the same sound.
    """
    channels = samples.shape[1]
    if choice.isdecimal():
        if int(choice) > channels:
            raise Unreadable(f"it has no channel {choice}, only {channels}")
        return {"": np.ascontiguousarray(samples[:, int(choice) - 1])}
    if channels == 1:
        return {"": samples[:, 0]}
    if choice == "each":
        return {str(number): np.ascontiguousarray(signal) for number, signal in enumerate(samples.T, 1)}
    used = np.ones(channels, bool) if choice == "mix" or not len(samples) else _same_sound(samples)
    return {"": samples @ (used / used.sum()).astype(np.float32)}


def _same_sound(samples: np.ndarray) -> np.ndarray:
    """Which channels are live, given that those agree."""
    covariance = np.cov(samples.T, bias=True)
    energy = covariance.diagonal()
    live = energy >= _DEAD_CHANNEL * energy.max()
    if (covariance < _SAME_SOUND * np.sqrt(np.outer(energy, energy)))[np.ix_(live, live)].any():
        raise Unreadable(f"its {len(energy)} channels differ; choose with --channel N, mix or each")
    return live
