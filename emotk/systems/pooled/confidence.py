"""How far a head's outputs can be trusted: less for short or noisy speech, and less far from the training data.

The probabilities of stored models depend on the constants that `Confidence` uses.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from emotk.evaluation.calibration import cross_entropy, fit_scale

_DURATION_EXPONENTS = 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0
_NOISE_SLOPES = 0.005, 0.01, 0.02, 0.03, 0.045  # for each dB
_CLEAN_SNR = 25  # dB, above which noise does no harm
_LONGEST_PERCENTILE = 90  # of the held-out durations: nothing shows that more speech than this helps
_LEAST_RESIDUAL = 1e-6

# Held-out speakers cannot show how much worse another corpus will be, so these were chosen by training on each of
# EmoDB, CREMA-D, EMOVO and ASED and testing on the others.
_TOLERATED_EXCESS = 0.05
_DISTRUST = 3.0  # the exponent of the residual, beyond that
_LEAST_TRUST = 0.25

_LEAST_SPREAD = 0.15
_NARROW_BAND_SHARE = 0.01  # of the training data, below which a model has not learnt narrow-band audio
_UNFAMILIAR_RUN, _CHANCE = 0.9, 1.7  # mean novelty of a long run, and what one utterance adds by chance


class Cues(NamedTuple):
    """What is known of each utterance apart from the head's outputs."""

    seconds: np.ndarray  # (U,) of speech
    snr: np.ndarray  # (U,) in dB; NaN where it was not measured
    residuals: np.ndarray  # (U,) from the head's subspace
    narrow_band: np.ndarray  # (U,) whether it has nothing above a telephone's band


@dataclass(frozen=True)
class Confidence:
    longest: float  # seconds
    duration_exponent: float
    noise_slope: float
    usual_log_residual: float  # of a held-out utterance of the longest duration
    residual_slope: float  # of that against the log of the duration, since statistics of few frames stray
    residual_spread: float  # the standard deviation about that line
    knows_narrow_band: bool

    def novelty(self, cues: Cues) -> np.ndarray:
        """(U,) in standard deviations, how much further from the training data than held-out speech is."""
        return self._excess(cues) / self.residual_spread

    def familiarity(self, cues: Cues) -> np.ndarray:
        """(U,) 1 for audio like the training data, and less for other audio."""
        familiarity = np.exp(-_DISTRUST * (self._excess(cues) - _TOLERATED_EXCESS)).clip(_LEAST_TRUST, 1)
        if not self.knows_narrow_band:
            familiarity[cues.narrow_band] = _LEAST_TRUST
        return familiarity

    def trust(self, cues: Cues) -> np.ndarray:
        """(U, 1) a factor of at most 1 for the head's outputs."""
        shortness = _log_shortness(cues.seconds, self.longest)
        noisiness = np.fmax(_CLEAN_SNR - cues.snr, 0)
        clarity = np.exp(self.duration_exponent * shortness - self.noise_slope * noisiness)
        return (self.familiarity(cues) * clarity)[:, None]

    def _excess(self, cues: Cues) -> np.ndarray:
        """The log of each residual over that of held-out speech of the same duration."""
        usual = self.usual_log_residual + self.residual_slope * _log_shortness(cues.seconds, self.longest)
        return np.log(cues.residuals + _LEAST_RESIDUAL) - usual


def is_unfamiliar(novelties: np.ndarray) -> bool:
    """Whether a run as a whole is. A few utterances must be stranger than many to show it."""
    return bool(len(novelties) and novelties.mean() > _UNFAMILIAR_RUN + _CHANCE / np.sqrt(len(novelties)))


def familiar_with(cues: Cues) -> Confidence:
    """From held-out utterances: what is usual in them. It takes no account yet of shortness or noise."""
    longest = float(np.percentile(cues.seconds, _LONGEST_PERCENTILE))
    design = np.column_stack([np.ones(len(cues.seconds)), _log_shortness(cues.seconds, longest)])
    log_residuals = np.log(cues.residuals + _LEAST_RESIDUAL)
    line = np.linalg.lstsq(design, log_residuals)[0]
    spread = max(float(np.std(log_residuals - design @ line)), _LEAST_SPREAD)
    knows_narrow_band = bool(cues.narrow_band.mean() >= _NARROW_BAND_SHARE)
    return Confidence(longest, 0.0, 0.0, float(line[0]), float(line[1]), spread, knows_narrow_band)


def fit_confidence(outputs: np.ndarray, truth: np.ndarray, cues: Cues) -> tuple[Confidence, float]:
    """From held-out utterances. The number is the scale that calibrates their outputs times their trust.

    `truth` is each one's class as an index, or its shares of votes.
    """
    start = replace(familiar_with(cues), noise_slope=_NOISE_SLOPES[0])

    def loss(candidate: Confidence) -> float:
        return calibrated_loss(candidate.trust(cues) * outputs, truth)

    best = min((replace(start, duration_exponent=exponent) for exponent in _DURATION_EXPONENTS), key=loss)
    best = min((replace(best, noise_slope=slope) for slope in _NOISE_SLOPES), key=loss)
    return best, fit_scale(best.trust(cues) * outputs, truth)


def calibrated_loss(outputs: np.ndarray, truth: np.ndarray) -> float:
    return cross_entropy(fit_scale(outputs, truth) * outputs, truth)


def _log_shortness(seconds: np.ndarray, longest: float) -> np.ndarray:
    return np.log(np.minimum(seconds / longest, 1))
