"""What the speaker network hears: the shape of the spectrum in the telephone band, whatever its level."""

from collections.abc import Iterable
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
_LOUD = 0.03  # of the power of the loudest frame nearby
_MIDDLE, _SPREAD = -6.0, 2.5  # roughly the mean and the deviation of a filter's log share of the power


def front_end(rate: int) -> FrontEnd:
    """With the speech detector's band and frame shift."""
    return replace(detector.front_end(rate), window=_WINDOW, filters=FILTERS)


def log_powers(samples: np.ndarray, rate: int) -> np.ndarray:
    """(T, FILTERS) of samples on the int16 scale. Less than a window gives one frame."""
    settings = front_end(rate)
    padded = np.pad(np.float32(_BOOST) * samples, (0, max(0, settings.samples(_WINDOW) - len(samples))))
    return mel.statics([padded], settings, "FBANK", "").values


def network_inputs(powers: np.ndarray) -> np.ndarray:
    """(..., T, INPUTS) each filter's share of its frame's power, and that power relative to the nearby peak."""
    totals = powers @ np.ones(FILTERS, np.float32)
    padded = np.pad(totals, [(0, 0)] * (totals.ndim - 1) + [(PEAK_REACH, PEAK_REACH)])
    peaks = np.lib.stride_tricks.sliding_window_view(padded, 2 * PEAK_REACH + 1, axis=-1).max(axis=-1)
    ratios = np.concatenate([powers / totals[..., None], (totals / peaks)[..., None]], axis=-1)
    return (np.log(ratios + _FLOOR) - _MIDDLE) / _SPREAD


def inputs_of(samples: np.ndarray, rate: int) -> np.ndarray:
    return network_inputs(np.exp(log_powers(samples, rate)))


def mean_shape(excerpts: Iterable[np.ndarray], rate: int) -> np.ndarray:
    """(FILTERS,) the mean inputs in the loud frames of some speech, which show its microphone and line."""
    inputs = np.concatenate([inputs_of(samples, rate) for samples in excerpts])
    return inputs[inputs[:, FILTERS] > (np.log(_LOUD) - _MIDDLE) / _SPREAD, :FILTERS].mean(axis=0)
