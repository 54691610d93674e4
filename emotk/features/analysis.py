"""From samples to the frames that a front end describes."""

import numpy as np

from emotk.compute.jit import inline, kernel
from emotk.features import mel
from emotk.features.frontend import LIBROSA_GRID, FrontEnd


def analyse(samples: np.ndarray, front_end: FrontEnd) -> np.ndarray:
    """(T, D) frames of float32 samples on the int16 scale, at the front end's rate and a window or more long."""
    parts = [_part(samples, front_end, base, qualifiers) for base, qualifiers in front_end.parts]
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def _part(samples: np.ndarray, front_end: FrontEnd, base: str, qualifiers: str) -> np.ndarray:
    if base in LIBROSA_GRID:
        from emotk.features import librosa_kinds

        statics = librosa_kinds.statics(samples, front_end, base)
    elif base == "PITCH":
        from emotk.features import pitch

        statics = pitch.track(samples, front_end)
    else:
        statics = mel.statics(samples, front_end, base, qualifiers)
    if "Z" in qualifiers:
        spectral = statics[:, :-1] if "E" in qualifiers else statics
        spectral -= spectral.mean(axis=0, dtype=np.float64)
    orders = 1 + ("D" in qualifiers) + ("A" in qualifiers)
    frames = np.empty((len(statics), orders * statics.shape[1]), np.float32)
    statics = np.ascontiguousarray(statics, np.float32)
    _add_derivatives(statics, front_end.delta_window, front_end.acceleration_window, frames)
    return frames


@inline
def _regress(frames: np.ndarray, source: int, width: int, window: int) -> None:
    """d_t = sum of k (c_t+k - c_t-k) / (2 sum of k^2), repeating the end frames, into the next columns."""
    last, scale = len(frames) - 1, 3 / (window * (window + 1) * (2 * window + 1))
    for t in range(len(frames)):
        slope = frames[t, source + width :]
        for d in range(width):
            slope[d] = 0
        for k in range(1, window + 1):
            after, before = frames[min(t + k, last), source:], frames[max(t - k, 0), source:]
            for d in range(width):
                slope[d] += np.float32(k * scale) * (after[d] - before[d])


@kernel
def _add_derivatives(
    statics: np.ndarray, delta_window: int, acceleration_window: int, frames: np.ndarray
) -> None:
    width = statics.shape[1]
    for t in range(len(frames)):
        for d in range(width):
            frames[t, d] = statics[t, d]
    for order in range(frames.shape[1] // width - 1):
        _regress(frames, order * width, width, acceleration_window if order else delta_window)
