"""Copies of a clip as other microphones, noises, rooms and telephone lines would have left it.

A copy depends on the seed, the clip's samples and the copy's number alone, so it is the same in any shard or
process. It has the length of its source and the level of its source's speech.
"""

import io
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import soundfile
import soxr
from scipy import fft

from emotk.data import acoustics
from emotk.defaults import TELEPHONE_RATE

MICROPHONE, NOISE, ROOM, PHONE = CONDITIONS = "microphone", "noise", "room", "phone"

_SNR = 5.0, 25.0  # dB, in the condition NOISE
_BACKGROUND_SNR = 20.0, 45.0  # dB, in the other conditions
_BACKGROUND_SHARE = 0.3  # of copies in the other conditions that get any noise
_USER_SHARE = 0.5  # of noises and rooms that are the user's, if there are any
_LEAST_NOISE_LEVEL = 0.5  # of a recording's RMS: a lull is not turned up to the level of its events
_SILENCE = 1e-4  # of a noise's peak
_ONSET = 0.1  # of an impulse response's peak, which marks the direct sound
_LONGEST_ROOM = 2  # s
_WAVEFORM_CODECS = "ULAW", "ALAW", "MS_ADPCM", "IMA_ADPCM"
_LOW_RATE_SHARE = 0.5  # of telephone copies that get the noise of a low-rate codec instead
_CODING_SNR = 6.0, 20.0  # dB
_CODEC_FRAME = 128  # samples
_LEVEL_FRAME = 0.02  # s
_ACTIVE_RANGE = 10 ** (-15.9 / 10)  # the margin of ITU-T P.56
_TINY = 1e-9
_BLOCK = 1 << 18  # samples that are convolved at a time


class Copy(NamedTuple):
    samples: np.ndarray
    condition: str


@dataclass(frozen=True, eq=False)
class Augmenter:
    """`noises` and `rooms` are the user's, from `as_noise` and `as_room`, at the rate of the clips."""

    seed: int = 0
    noises: Sequence[Any] = ()  # arrays, or anything that can be sliced like one
    rooms: Sequence[Any] = ()

    def copies(self, samples: np.ndarray, rate: int, count: int) -> Iterator[Copy]:
        """The conditions take turns, from one that the clip chooses, so any four copies in a row have all four."""
        samples = np.ascontiguousarray(samples, np.float32)
        clip = zlib.crc32(samples.data)
        first = np.random.default_rng([self.seed, clip]).integers(len(CONDITIONS))
        samples = _without_offset(samples)
        level = active_level(samples, rate)
        for number in range(count):
            condition = CONDITIONS[(first + number) % len(CONDITIONS)]
            if level == 0:
                yield Copy(samples, condition)
                continue
            rng = np.random.default_rng([self.seed, clip, number + 1])
            altered = self._altered(samples, rate, condition, rng)
            yield Copy(_at_level(altered, rate, level), condition)

    def _altered(
        self, samples: np.ndarray, rate: int, condition: str, rng: np.random.Generator
    ) -> np.ndarray:
        samples = convolve(samples, self._response(rate, condition, rng))
        if condition == NOISE:
            samples = self._with_noise(samples, rate, rng.uniform(*_SNR), rng)
        elif rng.random() < _BACKGROUND_SHARE:
            samples = self._with_noise(samples, rate, rng.uniform(*_BACKGROUND_SNR), rng)
        return _through_line(samples, rate, rng) if condition == PHONE else samples

    def _response(self, rate: int, condition: str, rng: np.random.Generator) -> np.ndarray:
        number = int(rng.integers(acoustics.VARIANTS))
        if condition == ROOM and self.rooms and rng.random() < _USER_SHARE:
            return self.rooms[int(rng.integers(len(self.rooms)))][:]
        if condition == ROOM:
            return acoustics.room(number, rate)
        if condition == PHONE:
            return acoustics.handset(number, rate)
        return acoustics.microphone(number, rate, mild=condition == NOISE)

    def _with_noise(self, samples: np.ndarray, rate: int, snr: float, rng: np.random.Generator) -> np.ndarray:
        if self.noises and rng.random() < _USER_SHARE:
            recording = self.noises[int(rng.integers(len(self.noises)))]
        else:
            recording = acoustics.noise(int(rng.integers(acoustics.NOISES)), rate)
        noise = _looped(recording, int(rng.integers(len(recording))), len(samples))
        noise_level = max(_rms(noise), _LEAST_NOISE_LEVEL)
        return samples + noise * np.float32(active_level(samples, rate) / noise_level * 10 ** (-snr / 20))


def as_noise(samples: np.ndarray) -> np.ndarray:
    """With an RMS of 1, and without DC or the digital silence that pads it. It must not be constant."""
    (audible,) = np.nonzero(np.abs(samples) > _SILENCE * np.abs(samples).max())
    samples = _without_offset(samples[audible[0] : audible[-1] + 1])
    return samples / np.float32(max(_rms(samples), _TINY))


def as_room(samples: np.ndarray, rate: int) -> np.ndarray:
    """From the direct sound on, so that a copy keeps its source's timing, and with a peak of 1."""
    response = samples / np.abs(samples).max()
    onset = np.argmax(np.abs(response) >= _ONSET)
    return response[onset : onset + _LONGEST_ROOM * rate]


def active_level(samples: np.ndarray, rate: int) -> float:
    """The RMS of the frames that are within P.56's margin of that RMS, so that pauses do not count."""
    size = max(1, min(round(_LEVEL_FRAME * rate), len(samples)))
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    powers = np.sort(np.einsum("tn,tn->t", frames, frames).astype(float))[::-1] / size
    if not len(powers):
        return 0.0
    means = np.cumsum(powers) / np.arange(1, len(powers) + 1)
    return float(np.sqrt(means[powers >= _ACTIVE_RANGE * means][-1]))


def convolve(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Overlap and add, cut to the length of the samples."""
    size = fft.next_fast_len(min(len(samples), _BLOCK) + len(response), real=True)
    transfer = fft.rfft(response, size)
    result = np.zeros(len(samples), np.float32)
    for begin in range(0, len(samples), _BLOCK):
        target = result[begin : begin + size]
        target += fft.irfft(fft.rfft(samples[begin : begin + _BLOCK], size) * transfer, size)[: len(target)]
    return result


def _without_offset(samples: np.ndarray) -> np.ndarray:
    return samples - np.float32(samples.mean(dtype=float)) if len(samples) else samples


def _looped(recording: Any, start: int, length: int) -> np.ndarray:
    first = recording[start : start + length]
    missing = length - len(first)
    return np.concatenate([first, np.resize(recording[:missing], missing)])


def _rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.einsum("n,n->", samples, samples) / len(samples)))


def _at_level(samples: np.ndarray, rate: int, level: float) -> np.ndarray:
    return samples * np.float32(level / max(active_level(samples, rate), _TINY))


def _through_line(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Down to 8 kHz, through a codec, and up again."""
    padded = np.pad(samples, (0, rate // 100))  # resampling rounds the length
    narrow = soxr.resample(padded, rate, TELEPHONE_RATE)
    if rng.random() < _LOW_RATE_SHARE:
        narrow = _with_coding_noise(narrow, rng.uniform(*_CODING_SNR), rng)
    peak = rng.uniform(0.1, 0.9)  # of full scale
    narrow *= np.float32(peak / max(np.abs(narrow).max(), _TINY))
    coded = io.BytesIO()
    soundfile.write(coded, narrow, TELEPHONE_RATE, rng.choice(_WAVEFORM_CODECS), format="WAV")
    coded.seek(0)
    decoded, _ = soundfile.read(coded, dtype="float32")
    return soxr.resample(decoded, TELEPHONE_RATE, rate)[: len(samples)]


def _with_coding_noise(samples: np.ndarray, snr: float, rng: np.random.Generator) -> np.ndarray:
    """Noise that follows the short-time spectrum, as predictive and transform codecs leave at low bit rates.

    Running such a codec would take several times as long as all the rest of a copy.
    """
    hop = _CODEC_FRAME // 2
    window = np.sin(np.pi * (np.arange(_CODEC_FRAME, dtype=np.float32) + 0.5) / _CODEC_FRAME)
    hops = np.pad(samples, (hop, hop + -len(samples) % hop)).reshape(-1, hop)
    magnitudes = np.abs(fft.rfft(np.hstack([hops[:-1], hops[1:]]) * window))
    draws = rng.random((*magnitudes.shape, 2), np.float32) - np.float32(0.5)
    frames = fft.irfft(magnitudes * draws.view(np.complex64)[..., 0]) * window
    noise = (frames[:-1, hop:] + frames[1:, :hop]).ravel()[: len(samples)]
    return samples + noise * np.float32(_rms(samples) / max(_rms(noise), _TINY) * 10 ** (-snr / 20))
