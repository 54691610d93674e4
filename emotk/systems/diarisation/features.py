"""What the speaker network hears: the shape of the spectrum in the telephone band, whatever its level."""

from dataclasses import replace

import numpy as np

from emotk.data.speech import detector
from emotk.features import mel
from emotk.features.frontend import FrontEnd

FILTERS = 64  # narrow enough to resolve the lower harmonics
INPUTS = FILTERS + 1
PEAK_REACH = 24  # frames on each side in which the loudest one is sought
_WINDOW = 40  # ms
_BOOST = 1024  # lifts very quiet audio clear of the floor of HTK's filter bank
_FLOOR = 1e-5  # of a frame's power, and of the power of the loudest frame nearby
_MIDDLE, _SPREAD = -6.0, 2.5  # roughly the mean and the deviation of a filter's log share of the power


def front_end(rate: int) -> FrontEnd:
    """With the speech detector's band and frame shift."""
    return replace(detector.front_end(rate), window=_WINDOW, filters=FILTERS)


def log_powers(samples: np.ndarray, rate: int) -> np.ndarray:
    """(T, FILTERS) of samples on the int16 scale."""
    return mel.statics([np.float32(_BOOST) * samples], front_end(rate), "FBANK", "").values


def network_inputs(powers: np.ndarray) -> np.ndarray:
    """(..., T, INPUTS) each filter's share of its frame's power, and that power relative to the nearby peak."""
    totals = powers @ np.ones(FILTERS, np.float32)
    padded = np.pad(totals, [(0, 0)] * (totals.ndim - 1) + [(PEAK_REACH, PEAK_REACH)])
    peaks = np.lib.stride_tricks.sliding_window_view(padded, 2 * PEAK_REACH + 1, axis=-1).max(axis=-1)
    ratios = np.concatenate([powers / totals[..., None], (totals / peaks)[..., None]], axis=-1)
    return (np.log(ratios + _FLOOR) - _MIDDLE) / _SPREAD
