"""The kinds for which librosa is the reference, with its conventions: centred frames, samples within 1."""

from functools import cache

import librosa
import numpy as np

from emotk.features.frontend import FrontEnd
from emotk.features.pitch import contour


def statics(samples: np.ndarray, front_end: FrontEnd, base: str) -> np.ndarray:
    signal, rate = samples / np.float32(32768), front_end.rate
    window = front_end.samples(front_end.window)
    shift = front_end.samples(front_end.shift)
    if base == "PYIN":
        length = _power_of_two(int(3 * rate / front_end.min_f0))
        f0, voiced, probability = librosa.pyin(
            signal,
            fmin=front_end.min_f0,
            fmax=front_end.max_f0,
            sr=rate,
            frame_length=length,
            hop_length=shift,
        )
        return contour(f0, voiced, probability, np.array([0, len(f0)]), front_end)
    spectrum = librosa.stft(signal, n_fft=_power_of_two(window), win_length=window, hop_length=shift)
    decibels = librosa.power_to_db(_filters(front_end) @ np.abs(spectrum) ** 2)
    return (
        librosa.feature.mfcc(S=decibels, n_mfcc=front_end.cepstra) if base == "LIBROSA_MFCC" else decibels
    ).T


@cache
def _filters(front_end: FrontEnd) -> np.ndarray:
    """`melspectrogram` would design them again for each recording."""
    size = _power_of_two(front_end.samples(front_end.window))
    band = {"fmin": front_end.low, "fmax": front_end.high or None}
    return librosa.filters.mel(sr=front_end.rate, n_fft=size, n_mels=front_end.filters, **band)


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
