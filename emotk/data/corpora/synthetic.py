"""Synthetic vowel sequences with made-up speakers and emotions. They test plumbing and scale, never accuracy."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter, sosfilt

RATE = 16000
_PAUSE = RATE // 10  # samples, at each end
_PEAK = 0.5
_NOISE = 1e-3  # its standard deviation


class Manner(NamedTuple):
    pitch: float  # times the speaker's own
    swing: float  # of log pitch between syllables
    softness: float  # the pole that tilts the spectrum
    breath: float
    syllable: float  # seconds


EMOTIONS = {
    "anger": Manner(1.45, 0.20, 0.55, 0.02, 0.17),
    "neutral": Manner(1.00, 0.06, 0.88, 0.01, 0.21),
    "sadness": Manner(0.88, 0.03, 0.97, 0.05, 0.30),
    "happiness": Manner(1.35, 0.28, 0.76, 0.01, 0.19),
    "fear": Manner(1.65, 0.08, 0.84, 0.09, 0.14),
    "disgust": Manner(0.92, 0.14, 0.68, 0.05, 0.27),
}
_VOWELS = np.array(
    [[730, 1090, 2440], [270, 2290, 3010], [300, 870, 2240], [530, 1840, 2480], [570, 840, 2410]]
)


def gender(speaker: int) -> str:
    return "female" if speaker % 2 else "male"


def utterance(speaker: int, emotion: int, text: int, take: int, seconds: float, seed: int) -> np.ndarray:
    """Samples within 1: pulses and breath through three formants, between short pauses."""
    person = np.random.default_rng([seed, 0, speaker])
    words = np.random.default_rng([seed, 1, text])
    chance = np.random.default_rng([seed, 2, speaker, emotion, text, take])
    manner = list(EMOTIONS.values())[emotion]
    female = gender(speaker) == "female"
    pitch = (200 if female else 115) * manner.pitch * person.lognormal(0, 0.08)
    tract = (1.14 if female else 1.0) * person.lognormal(0, 0.04, 3)
    length = round(manner.syllable * chance.lognormal(0, 0.08) * RATE)
    syllables = []
    for vowel in words.integers(len(_VOWELS), size=max(2, round((seconds - 0.2) * RATE / length))):
        first, last = chance.normal(0, manner.swing, 2)
        f0 = pitch * np.exp(np.linspace(first, last, length))
        source = np.diff(np.floor(np.cumsum(f0) / RATE), prepend=0) + chance.normal(0, manner.breath, length)
        source = lfilter([1], [1, -min(0.99, chance.normal(manner.softness, 0.03))], source - source.mean())
        angles = 2 * np.pi * _VOWELS[vowel] * tract / RATE
        sound = sosfilt([[1, 0, 0, 1, -2 * 0.98 * np.cos(angle), 0.98**2] for angle in angles], source)
        syllables.append(sound / sound.std() * np.hanning(length) ** 0.5)
    samples = np.pad(np.concatenate(syllables), _PAUSE)
    return _PEAK * samples / np.abs(samples).max() + chance.normal(0, _NOISE, len(samples))


def is_synthetic(samples: np.ndarray) -> bool:
    """Whether `utterance` made these: they have its exact peak, and its faint white noise at each end."""
    if len(samples) <= 2 * _PAUSE:
        return False
    pauses = np.concatenate([samples[:_PAUSE], samples[-_PAUSE:]])
    # Only white noise has neighbouring samples that differ by sqrt(2) of its deviation.
    deviations = [pauses.std(), np.diff(pauses).std() / np.sqrt(2)]
    return np.allclose(deviations, _NOISE, rtol=0.1) and abs(np.abs(samples).max() - _PEAK) < 7 * _NOISE
