"""Preparation: the same samples whatever a clip's gain, DC offset and pauses. (Energy-based stand-in.)"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

FRAME_RATE = 100
LEVEL = 1642.0  # RMS of active speech after preparation: 26 dB under full scale
LEVEL_DB = -26.0
MARGIN = 3  # frames kept on each side of speech
SHORTEST_SPEECH = 0.2  # seconds


@dataclass(frozen=True)
class Prepared:
    samples: np.ndarray  # float32, at the input's rate; empty unless the status is ok
    status: str  # ok, no-speech or too-short
    gain_db: float  # what was applied
    speech_seconds: float
    snr_db: float  # active speech over the noise floor, 0 to 60
    narrow_band: bool  # nothing above about 4 kHz, whatever the rate


def _frames(samples: np.ndarray, rate: int) -> np.ndarray:
    hop = rate // FRAME_RATE
    return samples[: len(samples) // hop * hop].reshape(-1, hop)


def _widen(mask: np.ndarray, frames: int) -> np.ndarray:
    return np.convolve(mask, np.ones(2 * frames + 1))[frames:-frames] > 0


def speech_frames(samples: np.ndarray, rate: int) -> np.ndarray:
    """Whether each 10 ms is speech."""
    power = _frames(samples, rate).var(axis=1)
    if len(power) < 5 or not power.any():
        return np.zeros(len(power), bool)
    power = np.convolve(power, np.ones(3) / 3, "same")
    peak = np.sort(power)[-5]
    floor = np.percentile(power[power > peak * 10**-4.5], 10)
    loud = power > np.clip(floor * 2.5, peak * 10**-3.8, peak * 0.05)
    return ~_widen(~_widen(np.pad(loud, 20), 10), 10)[20:-20]


def prepare(samples: np.ndarray, rate: int) -> Prepared:
    """Remove DC, cut pauses down to a margin, and bring the active speech to one level."""
    speech = speech_frames(samples, rate)
    seconds = speech.sum() / FRAME_RATE
    if seconds < SHORTEST_SPEECH:
        return Prepared(samples[:0], "too-short" if seconds else "no-speech", 0.0, seconds, 0.0, False)
    frames = _frames(samples, rate)
    power = frames.var(axis=1)
    active = power[speech & (power > power[speech].mean() / 40)].mean()
    kept = speech | (_widen(speech, MARGIN) & (power > active * 1e-4))
    cut = frames[kept].ravel()
    gain = LEVEL / np.sqrt(active)
    cut = ((cut - cut.mean()) * gain).astype(np.float32)
    snr = np.clip(10 * np.log10(active / (np.percentile(power[_widen(speech, 30)], 5) + 1e-9)), 0, 60)
    spectrum = (
        np.abs(np.fft.rfft(cut[: len(cut) // 512 * 512].reshape(-1, 512) * np.hanning(512))) ** 2
    ).mean(0)
    hertz = np.fft.rfftfreq(512, 1 / rate)
    narrow = (
        rate < 10000
        or spectrum[hertz > 4400].mean() < 1e-3 * spectrum[(hertz > 2000) & (hertz < 3400)].mean()
    )
    return Prepared(cut, "ok", float(20 * np.log10(gain)), float(seconds), float(snr), bool(narrow))


def prepare_all(signals: Sequence[Any], rate: int) -> list[Prepared]:
    return [prepare(np.asarray(signal[:], np.float32), rate) for signal in signals]
