"""From samples to the frames that a front end describes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emotk.compute.jit import inline, kernel
from emotk.compute.lanes import LANES, load_some, splat, store_some
from emotk.compute.shards import Joined, join
from emotk.features import mel, pitch, plp, prosody, voice
from emotk.features.framing import LONG, frame_count
from emotk.features.frontend import HTK_GRID, LIBROSA_GRID, FrontEnd

_PIECE = 1 << 21  # samples of a long signal that are analysed at a time
_OVERLAP = 100  # frames that a piece shares with each neighbour


def analyse(signals: Sequence[Any], front_end: FrontEnd, device: str = "auto") -> Joined:
    """The frames of signals on the int16 scale, at the front end's rate and a window or more long.

    A signal is an array, or anything that gives arrays when sliced.
    Many signals go through each kernel in one call, so that threads seldom wait for the GIL.
    """
    if front_end.encoder:
        from emotk.features.encoder.frames import encode

        return encode(signals, front_end, device)
    parts = [_part(signals, front_end, base, qualifiers) for base, qualifiers in front_end.parts]
    return (
        parts[0] if len(parts) == 1 else Joined(np.hstack([part.values for part in parts]), parts[0].offsets)
    )


def _statics(signals: Sequence[np.ndarray], front_end: FrontEnd, base: str, qualifiers: str) -> Joined:
    if base in LIBROSA_GRID:
        from emotk.features import librosa_kinds

        return join([librosa_kinds.statics(signal, front_end, base) for signal in signals])
    if base == "PITCH":
        return pitch.track(signals, front_end)
    if base == "VOICE":
        return voice.descriptors(signals, front_end)
    if base == "PROSODY":
        return prosody.segments(signals, front_end)
    if base == "PLP":
        return plp.statics(signals, front_end, qualifiers)
    return mel.statics(signals, front_end, base, qualifiers)


def _in_pieces(signal: Any, front_end: FrontEnd, base: str, qualifiers: str) -> np.ndarray:
    """The statics of a signal of any length. Pieces overlap, since the pitch tracker looks around."""
    window = front_end.samples(front_end.window)
    shift = front_end.samples(front_end.shift)
    count = frame_count(len(signal), window, shift)
    step = (_PIECE if len(signal) > LONG else LONG) // shift + 1
    pieces = []
    for first in range(0, count, step):
        begin = max(0, first - _OVERLAP)
        samples = signal[begin * shift : (first + step + _OVERLAP) * shift + window]
        pieces.append(_statics([samples], front_end, base, qualifiers).values[first - begin :][:step])
    return np.concatenate(pieces)


def _part(signals: Sequence[Any], front_end: FrontEnd, base: str, qualifiers: str) -> Joined:
    if base in HTK_GRID and max(map(len, signals)) > LONG:
        statics = join([_in_pieces(signal, front_end, base, qualifiers) for signal in signals])
    else:
        statics = _statics([signal[:] for signal in signals], front_end, base, qualifiers)
    if "E" in qualifiers:
        mel.normalise_energy(statics, front_end)
    if "Z" in qualifiers:
        for utterance in statics.pieces():
            spectral = utterance[:, :-1] if "E" in qualifiers else utterance
            spectral -= spectral.mean(axis=0, dtype=np.float64)
    if "D" not in qualifiers:
        return statics
    windows = [front_end.delta_window]
    if "A" in qualifiers:
        windows.append(front_end.acceleration_window)
    values = np.ascontiguousarray(statics.values, np.float32)
    frames = np.empty((len(values), (1 + len(windows)) * values.shape[1]), np.float32)
    _add_derivatives(values, statics.offsets, np.array(windows), frames)
    return Joined(frames, statics.offsets)


@inline
def _regress(frames: np.ndarray, source: int, width: int, window: int) -> None:
    """d_t = sum of k (c_t+k - c_t-k) / (2 sum of k^2), repeating the end frames, into the next columns."""
    last, scale = len(frames) - 1, 3 / (window * (window + 1) * (2 * window + 1))
    for t in range(len(frames)):
        for d in range(0, width, LANES):
            slope = splat(0)
            for k in range(1, window + 1):
                after = load_some(frames, min(t + k, last), source + d, width - d)
                before = load_some(frames, max(t - k, 0), source + d, width - d)
                slope += (after - before) * (k * scale)
            store_some(frames, t, source + width + d, width - d, slope)


@kernel
def _add_derivatives(
    statics: np.ndarray, offsets: np.ndarray, windows: np.ndarray, frames: np.ndarray
) -> None:
    width = statics.shape[1]
    for u in range(len(offsets) - 1):
        utterance, given = frames[offsets[u] : offsets[u + 1]], statics[offsets[u] : offsets[u + 1]]
        for t in range(len(utterance)):
            for d in range(0, width, LANES):
                store_some(utterance, t, d, width - d, load_some(given, t, d, width - d))
        for order in range(len(windows)):
            _regress(utterance, order * width, width, windows[order])
