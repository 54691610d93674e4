"""What frames alone tell of an utterance without speech: digital silence, and steady noise."""

import math

import numpy as np

from emotk.compute.jit import kernel
from emotk.compute.shards import Joined, offsets_of
from emotk.features.frontend import USER, FrontEnd

_SILENT_RUN = 50  # ms of equal frames make digital silence
_DISTURBED = 60  # ms on each side of it, whose windows or deltas reach into it
_FIRST_SPECTRAL_COLUMN = {"VOICE": 2, "MFCC": 0, "PLP": 0, "FBANK": 0, "LIBROSA_MEL": 0, "LIBROSA_MFCC": 0}
_SPECTRAL_COLUMNS = 8  # that the test for steady noise looks at
_FEWEST_LAGS = 8  # windows side by side; a shorter utterance is never called steady
_LEAST_CHANGE = 0.003  # added to the mean square change, so that a pure tone is steady too
_CHANCE, _LONG_ENOUGH = 8, 400  # in noise, the ratio stays below 1 + 8 / sqrt(frames), for up to 400 frames
_CLEARLY_MOVING = 3  # a ratio above that limit at any length
_BLOCK = 1 << 16  # frames that are moved at a time


def without_silence(
    utterances: Joined, front_end: FrontEnd, overwrite: bool = True
) -> tuple[Joined, np.ndarray]:
    """The utterances with their digital silence cut out, and which of them had nothing else.

    Those stay whole. To save memory, the given frames are by default overwritten.
    """
    sounding, counts = _sounding(utterances, front_end)
    lengths = np.diff(utterances.offsets)
    silent = (counts == 0) & (lengths > 0)
    if (counts == lengths)[~silent].all():
        return utterances, silent
    kept = sounding | np.repeat(silent, lengths)
    frames = _compact(utterances.values, kept) if overwrite else utterances.values[kept]
    return Joined(frames, offsets_of(np.where(silent, lengths, counts))), silent


def is_steady(utterances: Joined, front_end: FrontEnd) -> np.ndarray:
    """(U,) whether the spectrum stands still, as in hiss or hum. Only spectral kinds can tell.

    In steady noise, frames that do not overlap differ as much as distant ones; speech changes more slowly.
    """
    frames, offsets = utterances
    ratios = np.full(len(offsets) - 1, np.inf)
    base = USER if front_end.kind == USER else front_end.parts[0][0]
    if base in _FIRST_SPECTRAL_COLUMN:
        first = _FIRST_SPECTRAL_COLUMN[base]
        lag = math.ceil(front_end.window / front_end.shift)
        _slowness(frames, offsets, first, min(first + _SPECTRAL_COLUMNS, frames.shape[1]), lag, ratios)
    return ratios < 1 + _CHANCE / np.sqrt(np.clip(np.diff(offsets), 1, _LONG_ENOUGH))


def _sounding(utterances: Joined, front_end: FrontEnd) -> tuple[np.ndarray, np.ndarray]:
    """Which frames are clear of digital silence, and how many of them each utterance has.

    Frames computed elsewhere may repeat for other reasons, so they count as silence only if all are the same.
    """
    frames, offsets = utterances
    run = len(frames) + 1 if front_end.kind == USER else max(2, round(_SILENT_RUN / front_end.period))
    kept, counts = np.ones(len(frames), bool), np.empty(len(offsets) - 1, np.int64)
    _mark(frames, offsets, run, round(_DISTURBED / front_end.period), kept, counts)
    return kept, counts


def _compact(frames: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """frames[kept], in place, since a long recording's frames are the bulk of the memory."""
    end = int(kept.argmin())
    for begin in range(end, len(kept), _BLOCK):
        block = frames[begin : begin + _BLOCK][kept[begin : begin + _BLOCK]]
        frames[end : end + len(block)] = block
        end += len(block)
    return frames[:end]


@kernel
def _mark(
    frames: np.ndarray, offsets: np.ndarray, run: int, margin: int, kept: np.ndarray, counts: np.ndarray
) -> None:
    """Clears `kept` for each run of equal frames, and for a margin around it."""
    for u in range(len(counts)):
        begin, end = offsets[u], offsets[u + 1]
        first = begin
        for t in range(begin + 1, end + 1):
            d = 0
            while t < end and d < frames.shape[1] and frames[t, d] == frames[first, d]:
                d += 1
            if d < frames.shape[1]:
                whole = t - first == end - begin and end - begin > 1
                if t - first >= run or whole:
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
        utterance = frames[offsets[u] : offsets[u + 1]]
        if len(utterance) < _FEWEST_LAGS * lag:
            continue
        ratios[u], size = 0.0, len(utterance) - lag
        for d in range(first, stop):
            total = squares = changes = 0.0
            for t in range(size):
                x, change = utterance[t, d] - utterance[0, d], utterance[t + lag, d] - utterance[t, d]
                total, squares, changes = total + x, squares + x * x, changes + change * change
            ratios[u] = max(
                ratios[u], (squares - total * total / size) / (changes / 2 + _LEAST_CHANGE * size)
            )
            if ratios[u] > _CLEARLY_MOVING:
                break
