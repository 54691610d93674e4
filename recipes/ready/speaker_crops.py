"""Batches for the speaker network. What is cheap to do to filter outputs is done afresh to every crop."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from scipy import fft

from emotk.data import acoustics
from emotk.features import mel
from emotk.systems.diarisation import features

BATCH, CROP = 128, 88  # crops, and the frames in each
RATE = 8000
HERTZ = mel.centres(features.front_end(RATE))
HANDSET_SHARE, NOISE_SHARE, CODEC_SHARE, MASK_SHARE = 0.35, 0.5, 0.5, 0.3  # of the crops
SNR = 10, 40  # dB
WIDEST_MASK = 10  # filters

F1_PER_OCTAVE, F1_JITTER = (
    0.15,
    0.03,
)  # the first formant's mean rise for each octave of pitch, and its deviation
F1_RISES = np.linspace(-0.15, 0.35, 26)
F1_REGION = [900, 1600, 2800], [1, 0.25, 0]  # Hz, and the share of the rise that applies there
ENVELOPE_WIDTH = 140  # Hz
TILT_PER_OCTAVE, TILT_JITTER = 9, 1.5  # dB
SHELF = 400, 1200  # Hz, above which the tilt applies

CODECS = 64
CODEC_WIDTH = 60, 300  # Hz, of the envelope that a codec keeps
CODEC_LOSS = 0.2, 0.9  # the share of the power in the high band that it replaces with noise
CODEC_CORNER = 300, 2000  # Hz, below which it replaces little
CODEC_FLOOR = -50, -25  # dB, of its white noise, relative to the frame
SPECKLE_SECONDS = 60


class Crops:
    def __init__(self, path: Path) -> None:
        with np.load(path) as examples:
            self.frames, self.offsets = torch.from_numpy(examples["frames"]), examples["offsets"]
            self.names, self.voices = np.unique(examples["voices"], return_inverse=True)
            self.octaves = examples["octaves"]
        self.rng = np.random.default_rng(0)
        self.warps = torch.from_numpy(np.array([first_formant_warp(rise) for rise in F1_RISES], np.float32))
        variants = range(acoustics.VARIANTS)
        self.microphones = np.array([gains(acoustics.microphone(n, RATE, mild=True)) for n in variants])
        self.handsets = np.array([gains(acoustics.handset(n, RATE)) for n in variants])
        noises = [
            np.exp(features.log_powers(acoustics.noise(n, RATE), RATE)) for n in range(acoustics.NOISES)
        ]
        self.noises = np.concatenate([noise / noise.mean() for noise in noises])
        white = np.exp(
            features.log_powers(self.rng.standard_normal(SPECKLE_SECONDS * RATE, np.float32), RATE)
        )
        self.speckle = white / white.mean(axis=0)
        self.codecs = [codec(self.rng) for _ in range(CODECS)]

    def chances(self, shares: Mapping[str, float]) -> np.ndarray:
        """Of drawing each example, so that each corpus has its share of the crops, and its voices equal ones."""
        corpora = [name.split()[0] for name in self.names]
        of_voices = np.array([shares[corpus] / corpora.count(corpus) for corpus in corpora])
        return (of_voices / np.bincount(self.voices))[self.voices]

    def batch(self, chances: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """The network's inputs, and each crop's voice."""
        rng = self.rng
        chosen = rng.choice(len(self.voices), BATCH, p=chances)
        lengths = (self.offsets[chosen + 1] - self.offsets[chosen])[:, None]
        starts = rng.integers(np.where(lengths > CROP, lengths - CROP, lengths))
        rows = self.offsets[chosen, None] + (starts + np.arange(CROP)) % lengths
        powers = self._with_effort(self.frames[torch.from_numpy(rows)].float(), self.octaves[chosen])
        inputs = features.network_inputs(self._through_channels(powers))
        for crop in self._some(MASK_SHARE):
            low = rng.integers(features.FILTERS)
            masked = inputs[crop, :, low : min(low + rng.integers(WIDEST_MASK), features.FILTERS)]
            masked[:] = masked.mean(axis=0)
        return torch.from_numpy(inputs).bfloat16(), torch.from_numpy(self.voices[chosen])

    def _some(self, share: float) -> np.ndarray:
        return np.flatnonzero(self.rng.random(BATCH) < share)

    def _excerpt(self, frames: np.ndarray) -> np.ndarray:
        return frames[self.rng.integers(len(frames) - CROP) :][:CROP]

    def _through_channels(self, powers: np.ndarray) -> np.ndarray:
        """With noise, then through a microphone or a handset, and then through a codec."""
        levels = powers.mean(axis=(1, 2)) * 10 ** (-self.rng.uniform(*SNR, BATCH) / 10)
        for crop in self._some(NOISE_SHARE):
            powers[crop] += np.float32(levels[crop]) * self._excerpt(self.noises)
        variants = self.rng.integers(acoustics.VARIANTS, size=BATCH)
        on_phone = self.rng.random((BATCH, 1)) < HANDSET_SHARE
        powers *= np.where(on_phone, self.handsets[variants], self.microphones[variants])[:, None]
        for crop in self._some(CODEC_SHARE):
            kept, to_noise = self.codecs[self.rng.integers(CODECS)]
            powers[crop] = powers[crop] * kept + powers[crop] @ to_noise * self._excerpt(self.speckle)
        return powers

    def _with_effort(self, log_powers: torch.Tensor, octaves: np.ndarray) -> np.ndarray:
        """Powers. A raised voice opens the jaw, which lifts the first formant, and it has stronger high harmonics."""
        rises = F1_PER_OCTAVE * octaves * self.rng.uniform(0, 2, BATCH) + self.rng.normal(0, F1_JITTER, BATCH)
        warps = self.warps[np.abs(rises[:, None] - F1_RISES).argmin(axis=1)]
        decibels = TILT_PER_OCTAVE * octaves * self.rng.uniform(0, 2, BATCH) + self.rng.normal(
            0, TILT_JITTER, BATCH
        )
        shelves = 1 / (1 + (self.rng.uniform(*SHELF, (BATCH, 1)) / HERTZ) ** 3)
        tilts = 10 ** (decibels[:, None] * shelves / 10)
        return (log_powers @ warps).exp().numpy() * tilts[:, None].astype(np.float32)


def envelope_at(hertz: np.ndarray, width: float) -> np.ndarray:
    """The matrix from filter outputs to their smoothed values at these frequencies."""
    weights = np.gradient(HERTZ)[:, None] * np.exp(-0.5 * ((HERTZ[:, None] - hertz) / width) ** 2)
    return weights / weights.sum(axis=0)


def first_formant_warp(rise: float) -> np.ndarray:
    """The matrix that moves the envelope of log powers up by this share around F1, and leaves the harmonics."""
    sources = HERTZ / (1 + rise * np.interp(HERTZ, *F1_REGION))
    return np.eye(len(HERTZ)) + envelope_at(sources, ENVELOPE_WIDTH) - envelope_at(HERTZ, ENVELOPE_WIDTH)


def codec(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The share of each filter's power that survives, and the matrix from powers to those of the noise that is added.

    A predictive codec at a low bit rate keeps the envelope, and fills it with noise in place of the higher harmonics.
    """
    lost = rng.uniform(*CODEC_LOSS) / (1 + (rng.uniform(*CODEC_CORNER) / HERTZ) ** 1.5)
    floor = 10 ** (rng.uniform(*CODEC_FLOOR) / 10) / len(HERTZ)
    to_noise = envelope_at(HERTZ, rng.uniform(*CODEC_WIDTH)) * lost + floor
    return (1 - lost).astype(np.float32), to_noise.astype(np.float32)


def gains(response: np.ndarray) -> np.ndarray:
    """An impulse response's gain in power at the centre of each filter."""
    spectrum = np.abs(fft.rfft(response, RATE)) ** 2  # a bin for each hertz
    return spectrum[HERTZ.round().astype(int)].astype(np.float32)
