"""Telling speech from pauses."""

import math

import numpy as np

_DECIBELS = 20 / math.log(10)
_AROUND, _STILL = 401, 17  # frames in which the quietest sound is sought, and for which a pause is steady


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
