"""The log mel spectrogram that Whisper hears."""

from functools import cache

import numpy as np

RATE, _WINDOW, _SHIFT = 16000, 400, 160
_HANN = np.hanning(_WINDOW + 1)[:-1].astype(np.float32)
_FLOOR = 1e-10
_RANGE = 8  # bels below the loudest value
# Slaney's mel scale is linear up to 1 kHz, which is 15 mels, and then grows by a factor of 6.4 in 27 mels.
_KNEE_HZ, _KNEE_MEL, _GROWTH = 1000, 15, np.log(6.4) / 27


def log_mel(samples: np.ndarray, bands: int) -> np.ndarray:
    """(frames, bands), of float32 samples within 1. A frame is centred on the start of each whole shift."""
    padded = np.pad(samples, _WINDOW // 2, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::_SHIFT][:-1]
    spectra = np.fft.rfft(windows * _HANN)
    bels = np.log10(np.maximum((spectra.real**2 + spectra.imag**2) @ _filters(bands), _FLOOR))
    return (np.maximum(bels, bels.max() - _RANGE) + 4) / 4


@cache
def _filters(bands: int) -> np.ndarray:
    """(bins, bands) triangles of unit area. They are librosa's, which takes a second to import."""
    mels = np.linspace(0, _KNEE_MEL + np.log(RATE / 2 / _KNEE_HZ) / _GROWTH, bands + 2)
    edges = _KNEE_HZ * np.where(mels < _KNEE_MEL, mels / _KNEE_MEL, np.exp(_GROWTH * (mels - _KNEE_MEL)))
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(_WINDOW, 1 / RATE)[:, None]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre)).clip(0)
    return (triangles * 2 / (high - low)).astype(np.float32)
