"""Read speech, altered to stand in for shouting, whispering, weeping and other voices."""

import numpy as np
import soxr
from scipy import ndimage, signal
from synthetic import RATE, log_uniform


def at_speed(samples: np.ndarray, speed: float) -> np.ndarray:
    return soxr.resample(samples, round(RATE * speed, -2), RATE, "LQ")


def stretched(samples: np.ndarray, factor: float) -> np.ndarray:
    """Longer at the same pitch, by overlap-add of similar waveforms (WSOLA)."""
    hop, search = 128, 56
    padded, window = np.pad(samples, (search, 4 * hop)), np.hanning(2 * hop)
    result, start = np.zeros(int(len(samples) * factor) + 2 * hop, np.float32), search
    for place in range(0, int(len(samples) * factor), hop):
        first = int(place / factor)
        follower = padded[start + hop : start + 2 * hop]
        start = first + int(np.correlate(padded[first : first + hop + 2 * search], follower).argmax())
        result[place : place + 2 * hop] += window * padded[start : start + 2 * hop]
    return result


def envelopes(spectra: np.ndarray) -> np.ndarray:
    """Magnitudes without their harmonics. Frequency is the first axis."""
    smooth = ndimage.uniform_filter1d(np.abs(spectra), 7, axis=0).clip(1e-3)
    return np.exp(ndimage.gaussian_filter1d(np.log(smooth), 2.5, axis=0))


def raised(random: np.random.Generator, samples: np.ndarray) -> np.ndarray:
    """A shout or a child: the pitch rises more than the formants do, and the pace may drop."""
    pitch, formants = log_uniform(random, 1.15, 2.1), log_uniform(random, 1, 1.2)
    spectra = signal.stft(samples, nperseg=256)[2]
    envelope = envelopes(spectra)
    bins = np.rint(np.arange(len(spectra)) * pitch / formants).astype(int).clip(0, len(spectra) - 1)
    lowered = signal.istft(spectra * (envelope[bins] / envelope).clip(0, 30))[1]
    return at_speed(stretched(lowered, pitch * log_uniform(random, 0.9, 1.6)), pitch)


def excited(samples: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Another source under the speech's spectral envelope, at the speech's level."""
    envelope = envelopes(signal.stft(samples, nperseg=256)[2])
    result = signal.istft(envelope * signal.stft(source, nperseg=256)[2])[1][: len(samples)]
    return result * samples.std() / result.std()


def whispered(random: np.random.Generator, samples: np.ndarray) -> np.ndarray:
    """Breath, with some or none of the voice."""
    high_pass = signal.butter(random.integers(1, 4), log_uniform(random, 300, 1200), "highpass", fs=RATE)
    breath = signal.lfilter(*high_pass, excited(samples, random.normal(size=len(samples))))
    return breath * samples.std() / breath.std() + random.choice([0, 0, 0.3, 1]) * samples


def wailed(random: np.random.Generator, samples: np.ndarray) -> np.ndarray:
    """Words on a high, level and trembling pitch, as in weeping or calling out."""
    time, log_pitch = np.arange(len(samples)) / RATE, np.log(log_uniform(random, 180, 480))
    for knots_per_second, depth in (1.5, 0.12), (6, 0.05), (20, 0.02):
        knots = random.normal(0, random.uniform(0.2, 1) * depth, int(time[-1] * knots_per_second) + 2)
        log_pitch = log_pitch + np.interp(time * knots_per_second, np.arange(len(knots)), knots)
    pitch = np.exp(log_pitch)
    phase = (2 * np.pi * (np.cumsum(pitch / RATE) % 1)).astype(np.float32)
    harmonics = range(1, int(RATE / 2 / pitch.min()) + 1)
    source = sum(np.cos(harmonic * phase) * (harmonic * pitch < RATE / 2) for harmonic in harmonics)
    return excited(samples, source + random.normal(0, log_uniform(random, 0.05, 0.7), len(samples)))


def at_random_speed(random: np.random.Generator, samples: np.ndarray, drawl_chance: float) -> np.ndarray:
    if random.random() < drawl_chance:
        samples = stretched(samples, log_uniform(random, 1.2, 2.2))
    return at_speed(samples, log_uniform(random, 0.75, 1.25))
