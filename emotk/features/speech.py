"""Telling speech from digital silence, from steady noise and from pauses."""

import math

import numpy as np

from emotk.compute.jit import kernel
from emotk.compute.shards import Joined, offsets_of
from emotk.features.frontend import USER, FrontEnd

_RUN, _MARGIN = 50, 60  # ms of equal frames that make digital silence, and that it disturbs on each side
_SPECTRAL = {"VOICE": 2} | dict.fromkeys(
    ["MFCC", "PLP", "FBANK", "LIBROSA_MEL", "LIBROSA_MFCC"], 0
)  # first column
_BLOCK = 1 << 16
_COLUMNS = 8
_DECIBELS = 20 / math.log(10)
_AROUND, _STILL = 401, 17  # frames in which the quietest sound is sought, and for which a pause is steady


def sounding(frames: np.ndarray, offsets: np.ndarray, front_end: FrontEnd) -> tuple[np.ndarray, np.ndarray]:
    """Which frames are clear of digital silence, and how many of them each utterance has.

    Frames computed elsewhere may repeat for other reasons, so they count as silence only if all are the same.
    """
    run = 1 << 62 if front_end.kind == USER else max(2, round(_RUN / front_end.period))
    kept, counts = np.ones(len(frames), bool), np.empty(len(offsets) - 1, np.int64)
    _mark(frames, offsets, run, round(_MARGIN / front_end.period), kept, counts)
    return kept, counts


def without_silence(frames: np.ndarray, offsets: np.ndarray, front_end: FrontEnd) -> Joined:
    """The frames are overwritten."""
    kept, counts = sounding(frames, offsets, front_end)
    return Joined(compact(frames, kept), offsets_of(counts))


def compact(frames: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """frames[kept], in place, since a long recording's frames are the bulk of the memory."""
    end = len(kept) if kept.all() else int(kept.argmin())
    for begin in range(end, len(kept), _BLOCK):
        block = frames[begin : begin + _BLOCK][kept[begin : begin + _BLOCK]]
        frames[end : end + len(block)] = block
        end += len(block)
    return frames[:end]


def steady(frames: np.ndarray, offsets: np.ndarray, front_end: FrontEnd) -> np.ndarray:
    """(U,) whether the spectrum stands still, as in hiss or hum. Only spectral kinds can tell.

    In steady noise, frames that do not overlap differ as much as distant ones; speech changes more slowly.
    """
    ratios, lengths = np.full(len(offsets) - 1, np.inf), np.diff(offsets)
    if (first := None if front_end.kind == USER else _SPECTRAL.get(front_end.parts[0][0])) is not None:
        lag = math.ceil(front_end.window / front_end.shift)
        _slowness(frames, offsets, first, min(first + _COLUMNS, frames.shape[1]), lag, ratios)
    return ratios < 1 + 8 / np.sqrt(np.clip(lengths, 1, 400))  # what chance allows


def speechless(heard: Joined, front_end: FrontEnd) -> np.ndarray:
    """(U,) whether `without_silence` has left nothing, or only steady noise."""
    return (np.diff(heard.offsets) == 0) | steady(*heard, front_end)


def activity(bands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(T,) whether log filter outputs, 10 ms apart, are speech; and their level in dB, which is 0 in digital silence.

    A pause is near the quietest sound around it, or else steady and well below the loudest.
    """
    from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

    excess, ranges = np.zeros((2, len(bands)), np.float32)
    for band in bands.T:
        smooth = uniform_filter1d(_DECIBELS * band, 5)
        excess += 10 ** ((smooth - minimum_filter1d(smooth, _AROUND)) / 10) / bands.shape[1]
        ranges += (maximum_filter1d(smooth, _STILL) - minimum_filter1d(smooth, _STILL)) / bands.shape[1]
    level = _DECIBELS * bands.mean(axis=1)
    still = (ranges < 3.5) & (level < maximum_filter1d(level, _AROUND) - 6)
    return (excess > 10**0.7) & ~maximum_filter1d(still, _STILL + 4) & (level > 0), level


@kernel
def _mark(
    frames: np.ndarray, offsets: np.ndarray, run: int, margin: int, kept: np.ndarray, counts: np.ndarray
) -> None:
    for u in range(len(counts)):
        begin, end = offsets[u], offsets[u + 1]
        first = begin
        for t in range(begin + 1, end + 1):
            d = 0
            while t < end and d < frames.shape[1] and frames[t, d] == frames[first, d]:
                d += 1
            if d < frames.shape[1]:
                if t - first >= run or t - first == end - begin > 1:
                    for near in range(max(begin, first - margin), min(end, t + margin)):
                        kept[near] = False
                first = t
        counts[u] = 0
        for t in range(begin, end):
            counts[u] += kept[t]


@kernel
def _slowness(
    frames: np.ndarray, offsets: np.ndarray, first: int, stop: int, lag: int, ratios: np.ndarray
) -> None:
    """The largest, over some columns, of the variance over half the mean square change in `lag` frames."""
    for u in range(len(ratios)):
        own = frames[offsets[u] : offsets[u + 1]]
        if len(own) < 8 * lag:
            continue
        ratios[u], size = 0.0, len(own) - lag
        for d in range(first, stop):
            total = squares = changes = 0.0
            for t in range(size):
                x, change = own[t, d] - own[0, d], own[t + lag, d] - own[t, d]
                total, squares, changes = total + x, squares + x * x, changes + change * change
            ratios[u] = max(ratios[u], (squares - total * total / size) / (changes / 2 + 0.003 * size))
            if ratios[u] > 3:  # more than any threshold
                break
