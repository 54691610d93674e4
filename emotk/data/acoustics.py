"""Synthetic microphones, handsets, rooms and noises. Each is a fixed function of its number, built on first use."""

from functools import lru_cache

import numpy as np
from scipy import fft

VARIANTS = 256  # of each kind of impulse response
NOISES = 96

_FILTER_SECONDS = 0.032
_NOISE_SECONDS = 3
_RT60 = 0.15, 0.9  # s
_DIRECT_TO_REVERBERANT = -12.0, 8.0  # dB
_MICROPHONE, _HANDSET, _ROOM, _NOISE = range(4)  # streams of random numbers


@lru_cache(2 * VARIANTS)
def microphone(number: int, rate: int, mild: bool = False) -> np.ndarray:
    """The impulse response of a bass roll-off, a tilt, a few resonances and perhaps a treble roll-off."""
    rng = np.random.default_rng([_MICROPHONE, number])
    hertz = _frequencies(rate)
    if mild:
        return _minimum_phase(0.4 * _colour(hertz, rng))
    gains = _colour(hertz, rng) + _roll_off(_log_uniform(rng, 50, 400) / hertz, int(rng.integers(1, 5)))
    if rng.random() < 0.3:
        gains += _roll_off(hertz / rng.uniform(4000, 8000), int(rng.integers(2, 9)))
    return _minimum_phase(gains)


@lru_cache(VARIANTS)
def handset(number: int, rate: int) -> np.ndarray:
    """The impulse response of a telephone band: from nearly all of 0 to 4 kHz down to less than 300 to 3400 Hz."""
    rng = np.random.default_rng([_HANDSET, number])
    hertz = _frequencies(rate)
    gains = 0.4 * _colour(hertz, rng) + _roll_off(hertz / rng.uniform(3100, 4000), int(rng.integers(4, 17)))
    if rng.random() < 0.8:
        gains += _roll_off(rng.uniform(150, 400) / hertz, int(rng.integers(2, 9)))
    return _minimum_phase(gains)


@lru_cache(VARIANTS)
def room(number: int, rate: int) -> np.ndarray:
    """Polack's model: the direct sound, then echoes that grow denser and die away, the treble soonest."""
    rng = np.random.default_rng([_ROOM, number])
    rt60 = rng.uniform(*_RT60)
    times = np.arange(round(0.8 * rt60 * rate)) / rate
    mixing_time = rng.uniform(0.01, 0.06)
    density = np.minimum(0.01 + (times / mixing_time) ** 2, 1)
    echoes = rng.standard_normal(len(times)) * (rng.random(len(times)) < density) / np.sqrt(density)
    echoes[times < rng.uniform(0.001, 0.008)] = 0
    size = fft.next_fast_len(len(times), real=True)
    bass_share = 1 / (1 + (fft.rfftfreq(size, 1 / rate) / rng.uniform(1000, 4000)) ** 2)
    bass = fft.irfft(fft.rfft(echoes, size) * bass_share, size)[: len(times)]
    decay = 3 * np.log(10) / rt60
    response = bass * np.exp(-decay * times) + (echoes - bass) * np.exp(-decay * rng.uniform(1, 1.8) * times)
    response *= 10 ** (-rng.uniform(*_DIRECT_TO_REVERBERANT) / 20) / np.sqrt(np.sum(response**2))
    response[0] = 1
    return response.astype(np.float32)


@lru_cache(NOISES)
def noise(number: int, rate: int) -> np.ndarray:
    """A few seconds of one of six kinds of noise, with an RMS of 1."""
    rng = np.random.default_rng([_NOISE, number])
    kinds = _steady, _babble, _surging, _machine, _knocks, _calls
    samples = kinds[number % len(kinds)](_NOISE_SECONDS * rate, rate, rng)
    return (samples / np.sqrt(np.mean(samples**2))).astype(np.float32)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _frequencies(rate: int) -> np.ndarray:
    """Of the bins on which filters are designed. The first is kept off zero, for logarithms."""
    return np.maximum(fft.rfftfreq(2 * round(_FILTER_SECONDS * rate), 1 / rate), 5)


def _roll_off(ratio: np.ndarray, order: float) -> np.ndarray:
    """A Butterworth filter's gain in dB."""
    return -10 * np.log10(1 + ratio ** (2.0 * order))


def _colour(hertz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gains in dB: a tilt, and three peaks or dips."""
    octaves = np.log2(np.maximum(hertz, 50) / 1000)
    gains = rng.uniform(-2, 2) * octaves
    for _ in range(3):
        centre, width = rng.uniform(-3, 3), rng.uniform(0.2, 1)
        gains += rng.uniform(-9, 9) * np.exp(-0.5 * ((octaves - centre) / width) ** 2)
    return gains


def _minimum_phase(gains: np.ndarray) -> np.ndarray:
    """The causal impulse response with these gains in dB, by folding the cepstrum."""
    cepstrum = fft.irfft(np.maximum(gains, -70) * np.log(10) / 20)
    half = len(cepstrum) // 2
    cepstrum[1:half] *= 2
    cepstrum[half + 1 :] = 0
    return fft.irfft(np.exp(fft.rfft(cepstrum)))[:half].astype(np.float32)


def _filtered(samples: np.ndarray, rate: int, gains: np.ndarray) -> np.ndarray:
    """Circularly, with gains in dB at `_frequencies`."""
    amplitudes = np.interp(fft.rfftfreq(len(samples), 1 / rate), _frequencies(rate), 10 ** (gains / 20))
    amplitudes[0] = 0
    return fft.irfft(fft.rfft(samples) * amplitudes, len(samples))


def _coloured(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """With a spectrum from white to brown, and some resonances."""
    hertz = _frequencies(rate)
    slope = rng.uniform(-6, 0) * np.log2(np.maximum(hertz, _log_uniform(rng, 60, 1000)))
    return _filtered(samples, rate, slope + _colour(hertz, rng))


def _wander(size: int, rate: int, pace: float, rng: np.random.Generator) -> np.ndarray:
    """A curve through `pace` standard normal values a second."""
    knots = rng.standard_normal(int(size / rate * pace) + 2)
    return np.interp(np.arange(size) * (pace / rate), np.arange(len(knots)), knots)


def _pulses(f0: np.ndarray, rate: int) -> np.ndarray:
    """A pulse for each period, shared between the two nearest samples."""
    cycles = np.cumsum(f0 / rate)
    onsets = np.flatnonzero(np.diff(np.floor(cycles))) + 1
    early = cycles[onsets] % 1 * rate / f0[onsets]
    pulses = np.zeros(len(f0))
    pulses[onsets - 1] = early
    pulses[onsets] += 1 - early
    return pulses * np.sqrt(rate / f0)


def _steady(size: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    return _coloured(rng.standard_normal(size), rate, rng)


def _surging(size: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Wind, traffic or water."""
    return _steady(size, rate, rng) * np.exp(0.6 * _wander(size, rate, _log_uniform(rng, 0.7, 10), rng))


def _machine(size: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Hum, a fan or an engine."""
    f0 = _log_uniform(rng, 15, 250) * np.exp(rng.uniform(0, 0.1) * _wander(size, rate, 2, rng))
    return _coloured(_pulses(f0, rate) + rng.uniform(0.1, 1) * rng.standard_normal(size), rate, rng)


def _knocks(size: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Steps, keys or crockery, over a faint background."""
    envelope = np.full(size, _log_uniform(rng, 0.005, 0.1))
    ring = np.exp(-np.arange(rate // 4) / (rate * _log_uniform(rng, 0.002, 0.06)))
    for onset in rng.integers(size - len(ring), size=round(_log_uniform(rng, 4, 60))):
        envelope[onset : onset + len(ring)] += rng.uniform(0.1, 1) * ring
    return _coloured(envelope * rng.standard_normal(size), rate, rng)


def _calls(size: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Alarms, animals or instruments: high tones that come and go."""
    f0 = _log_uniform(rng, 250, 1000) * np.exp(0.12 * _wander(size, rate, 4, rng))
    swell = _wander(size, rate, rng.uniform(2, 6), rng)
    envelope = np.clip(2 * (swell - np.median(swell)), 0.01, 1)
    source = envelope * (_pulses(f0, rate) + rng.uniform(0, 0.5) * rng.standard_normal(size))
    hertz = _frequencies(rate)
    return _filtered(source, rate, _colour(hertz, rng) + _roll_off(hertz / rng.uniform(1000, 3000), 2))


def _babble(size: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Several synthetic talkers. Real ones could bring a test speaker's voice into training."""
    samples = np.zeros(size)
    for _ in range(rng.integers(3, 8)):
        f0 = _log_uniform(rng, 95, 260) * np.exp(0.12 * _wander(size, rate, 5, rng))
        source = _pulses(f0, rate)
        begin = rng.integers(rate // 10)
        while (end := begin + fft.next_fast_len(int(rate * rng.uniform(0.12, 0.35)), real=True)) <= size:
            samples[begin:end] += rng.uniform(0.2, 1) * _syllable(source[begin:end], rate, rng)
            begin = end - rate // 25
    return samples


def _syllable(pulses: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """A vowel with four formants or, now and then, a fricative."""
    hertz = _frequencies(rate)
    taper = np.sin(np.linspace(0, np.pi, len(pulses)))
    if rng.random() < 0.2:
        hiss = _filtered(
            rng.standard_normal(len(pulses)), rate, _roll_off(rng.uniform(2000, 5000) / hertz, 2)
        )
        return 0.05 * hiss * taper
    gains = _roll_off(hertz / 300, 1)
    for low, high, peak in (300, 800, 14), (900, 2200, 12), (2300, 3000, 9), (3300, 4200, 6):
        gains += peak / (1 + ((hertz - rng.uniform(low, high)) / 150) ** 2)
    gains += _roll_off(hertz / 1500, 1)
    return _filtered(pulses + 0.1 * rng.standard_normal(len(pulses)), rate, gains) * taper
