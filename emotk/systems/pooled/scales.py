"""From a head's output to a rating and its interval. The answers of stored models depend on these formulas."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from emotk.systems.pooled.confidence import Cues

HANDICAPS = 3  # shortness, noise and a narrow band
_CLEAN_SNR = 25  # dB, above which noise does no harm
_MOST_SHORTNESS = 3.0  # the log of the ratio of durations
_MOST_NOISE = 1.2  # in units of the clean SNR
_FURTHEST = (
    3.0  # standard deviations, beyond which the expected rating no longer changes the interval's width
)


class Evidence(NamedTuple):
    """What is known of some utterances, for one target."""

    outputs: np.ndarray  # (U,) the head's
    handicaps: np.ndarray  # (U, HANDICAPS) each 0 for long, clean audio, and about 1 for very poor audio
    familiarity: np.ndarray  # (U,) 1 for audio like the training data, and less for other audio

    def take(self, rows: np.ndarray) -> "Evidence":
        return Evidence(*(array[rows] for array in self))


@dataclass(frozen=True, eq=False)
class Scale:
    """One target's scale, and what a head's output means on it.

    `expected`, `widths` and the head's outputs are in standard deviations from the training ratings' mean.
    """

    mean: float
    deviation: float
    bounds: np.ndarray  # (2,) the least and the greatest rating in training
    usual: np.ndarray  # (2,) the interval that needs no audio: the central 90% of those ratings
    slopes: np.ndarray  # (2,) of the expected rating, against negative and against positive outputs
    fading: np.ndarray  # (HANDICAPS,) how much each flattens those slopes
    offsets: np.ndarray  # (1 + HANDICAPS,) a constant, and the bias that each handicap brings
    stretch: float  # gives the predictions the spread of true ratings, which the expected ones fall short of
    log_widths: np.ndarray  # (3 + HANDICAPS,) of the terms that `width_terms` gives
    reach: np.ndarray  # (2,) from the expected rating to the interval's ends, in widths

    def expected(self, evidence: Evidence) -> np.ndarray:
        """(U,) the mean of the true ratings of utterances with this evidence."""
        outputs, handicaps, _ = evidence
        curve = outputs * np.where(outputs < 0, self.slopes[0], self.slopes[1])
        return curve * np.exp(-handicaps @ self.fading) + self.offsets[0] + handicaps @ self.offsets[1:]

    def widths(self, evidence: Evidence) -> np.ndarray:
        """(U,) the mean size of the errors of `expected`."""
        return np.exp(width_terms(self.expected(evidence), evidence.handicaps) @ self.log_widths)

    def rate(self, evidence: Evidence) -> np.ndarray:
        """(3, U) the predictions, and the low and the high ends of their intervals, on the target's own scale."""
        expected = self.expected(evidence)
        predicted = self.mean + self.deviation * self.stretch * expected
        ends = self.mean + self.deviation * (expected + self.reach[:, None] * self.widths(evidence))
        # The stranger the audio, the less the output rules out any of the usual ratings.
        low, high = ends + (1 - evidence.familiarity) * (self.usual[:, None] - ends)
        low, high = (
            np.minimum.reduce([low, ends[0], predicted]),
            np.maximum.reduce([high, ends[1], predicted]),
        )
        return np.clip([predicted, low, high], *self.bounds)


def handicaps_of(cues: Cues, longest: float) -> np.ndarray:
    """(U, HANDICAPS). More speech than `longest` seconds is no further help."""
    shortness = np.log(longest / cues.seconds).clip(0, _MOST_SHORTNESS)
    noise = np.fmax(1 - cues.snr / _CLEAN_SNR, 0).clip(0, _MOST_NOISE)
    return np.column_stack([shortness, noise, cues.narrow_band])


def width_terms(expected: np.ndarray, handicaps: np.ndarray) -> np.ndarray:
    """(U, 3 + HANDICAPS). Errors are often larger at one end of a scale, or in its middle."""
    level = expected.clip(-_FURTHEST, _FURTHEST)
    return np.column_stack([np.ones(len(level)), level, np.abs(level), handicaps])
