"""Sounds like speech, which show the conversion how large an encoder's activations are."""

from functools import cache

import numpy as np

from emotk.features.encoder.spectrogram import RATE

_VOICES, _SECONDS = 4, 2.5
_PAUSE, _FADE = 0.15, 0.05  # s at either end
_HARMONICS, _HIGHEST = 50, 7600  # Hz
_FORMANTS = (250, 850), (900, 2300), (2300, 3100), (3300, 4300)  # the range of each, in Hz
_BANDWIDTH = 130  # Hz
_TILT = 0.7  # the source falls as this power of frequency
_PHONE = 0.085  # s


@cache
def babble() -> list[np.ndarray]:
    """A few clips that are always the same, each at another pitch and level."""
    # This generator's numbers are the same in every release of numpy.
    return [_clip(np.random.RandomState(seed)) for seed in range(_VOICES)]


def _clip(random: np.random.RandomState) -> np.ndarray:
    times = np.arange(int(_SECONDS * RATE)) / RATE

    def wander(low: float, high: float, seconds: float) -> np.ndarray:
        """Straight lines between random values that are so many seconds apart."""
        corners = np.arange(0, _SECONDS + seconds, seconds)
        return np.interp(times, corners, random.uniform(low, high, len(corners)))

    intonation, jitter = wander(0.8, 1.25, 0.2), wander(0.99, 1.01, 0.006)
    pitch = random.uniform(90, 280) * intonation * jitter
    vowels = _vowels(pitch, [wander(low, high, _PHONE) for low, high in _FORMANTS])
    hiss = 0.3 * np.diff(random.normal(size=len(times)), prepend=0) * wander(-1, 1, _PHONE).clip(0)
    voicing = wander(-0.6, 1, _PHONE)
    speech = vowels * voicing.clip(0) + hiss * (-voicing).clip(0)
    speech *= np.clip((np.minimum(times, _SECONDS - times) - _PAUSE) / _FADE, 0, 1)

    rumble = np.convolve(random.normal(size=len(times)), 0.9 ** np.arange(60), "same")
    noise_level, level = 10 ** random.uniform(-3.2, -2), 10 ** random.uniform(-1.4, -0.5)
    return (level * (speech + noise_level * rumble)).astype(np.float32)


def _vowels(pitch: np.ndarray, formants: list[np.ndarray]) -> np.ndarray:
    """The harmonics of a pitch track through resonances that move, at unit power."""
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    total = np.zeros(len(pitch))
    for harmonic in range(1, _HARMONICS):
        hertz = harmonic * pitch
        amplitude = (hertz < _HIGHEST) / harmonic**_TILT
        for formant in formants:
            amplitude /= np.sqrt((1 - (hertz / formant) ** 2) ** 2 + (hertz * _BANDWIDTH / formant**2) ** 2)
        total += amplitude * np.sin(harmonic * phase)
    return total / total.std()
