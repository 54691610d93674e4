"""Raising a voice's pitch as excitement does, with its formants left in place: pitch-synchronous overlap and add."""

import numba
import numpy as np

from emotk.features import pitch
from emotk.features.frontend import FrontEnd

HIGHEST = 450  # Hz, beyond which pitch is not raised
VOICED = 0.12  # far below the tracker's own limit, which leaves out creak and quick glides
SEARCH = 0.2  # of a period, on each side of where a pulse is expected


class Repitcher:
    def __init__(self, samples: np.ndarray, rate: int) -> None:
        front_end = FrontEnd("PITCH", rate)
        log_f0, voicing = pitch.track([samples], front_end).values.T
        centres = (
            front_end.samples(front_end.shift) * np.arange(len(log_f0))
            + front_end.samples(front_end.window) / 2
        )
        self.samples, self.rate = samples, rate
        self.f0 = np.interp(np.arange(len(samples)), centres, np.exp(log_f0))
        self.voiced = np.interp(np.arange(len(samples)), centres, voicing) > VOICED
        self.median = float(np.exp(np.median(log_f0)))
        polarity = np.float32(1 if samples.max() > -samples.min() else -1)
        self.pulses = _pulses(polarity * samples, rate / self.f0)

    def shifted(self, octaves: float, stretch: float) -> np.ndarray:
        """With the pitch so much higher, and its range times `stretch`."""
        wanted = self.f0 * 2**octaves * (self.f0 / self.median).clip(0.6, 1.6) ** (stretch - 1)
        f0 = np.where(self.voiced, np.minimum(wanted, np.maximum(HIGHEST, self.f0)), self.f0)
        return _overlap_add(self.samples, self.pulses, self.rate / self.f0, self.rate / f0)


@numba.njit
def _pulses(samples: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """The peak of each period."""
    pulses, pulse = [0], 0
    while pulse + 2 * periods[pulse] < len(samples):
        start, stop = pulse + int((1 - SEARCH) * periods[pulse]), pulse + int((1 + SEARCH) * periods[pulse])
        pulse = start + samples[start : stop + 1].argmax()
        pulses.append(pulse)
    return np.array(pulses)


@numba.njit
def _overlap_add(
    samples: np.ndarray, pulses: np.ndarray, periods: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Lays the two periods around the nearest pulse at each of the wanted periods."""
    result, time, nearest = np.zeros_like(samples), 0.0, 0
    while time < pulses[-1]:
        place = int(time)
        while nearest + 1 < len(pulses) and pulses[nearest + 1] - place < place - pulses[nearest]:
            nearest += 1
        pulse = pulses[nearest]
        reach = int(min(periods[pulse], 1.5 * wanted[place]))
        for lag in range(-min(reach, pulse, place), min(reach, len(samples) - max(pulse, place))):
            result[place + lag] += samples[pulse + lag] * (0.5 + 0.5 * np.cos(np.pi * lag / reach))
        time += wanted[place]
    return result
