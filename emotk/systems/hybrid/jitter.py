"""Random shifts and gains for each utterance, so that a network cannot learn a few voices by heart."""

import math
from dataclasses import dataclass

import numpy as np

from emotk.features.moments import Standardiser
from emotk.features.normalisation import standardised
from emotk.features.table import Stream

_FEW_FRAMES = 100_000  # with more, the jitter shrinks as the square root of their number grows
SMALL_CORPUS = 300_000  # frames; the usual shift makes that 50 minutes
_SPREADS = 1.5  # shifts go somewhat beyond the differences that the training data shows
_LOG_GAIN = 0.2
_ROUNDS = 8  # in an epoch of few frames. With one, its few shifts would bias the classes


@dataclass(frozen=True, eq=False)
class Jitter:
    """For standardised frames."""

    shift: np.ndarray  # (D, D) from standard normal numbers to an utterance's shift
    log_gain: float  # its standard deviation
    rounds: int  # how often an epoch draws it

    @classmethod
    def fit(
        cls, stream: Stream, standardiser: Standardiser, speakers: np.ndarray, classes: np.ndarray
    ) -> "Jitter":
        """Given each utterance's speaker and class, as numbers."""
        means = np.empty((len(stream), stream.dims))
        for rows in stream.shards():
            frames, offsets = standardised(stream, standardiser, rows)
            means[rows] = np.add.reduceat(frames, offsets[:-1]) / np.diff(offsets)[:, None]
        total = stream.lengths.sum()
        shift = (
            _within_classes(means, classes) if total < SMALL_CORPUS else _between_speakers(means, speakers)
        )
        scarcity = min(1.0, _FEW_FRAMES / total)
        strength = math.sqrt(scarcity)
        return cls(strength * shift, strength * _LOG_GAIN, math.ceil(_ROUNDS * scarcity))

    def apply(self, frames: np.ndarray, offsets: np.ndarray, rng: np.random.Generator) -> None:
        """In place, to utterances that lie end to end."""
        shifts, log_gains = rng.standard_normal((2, len(offsets) - 1, len(self.shift)))
        lengths = np.diff(offsets)
        frames += np.repeat((shifts @ self.shift).astype(np.float32), lengths, axis=0)
        frames *= np.repeat(np.exp(self.log_gain * log_gains).astype(np.float32), lengths, axis=0)


def _within_classes(means: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Shifts with the covariance of the utterances' means about their class's.

    A small corpus shows few of the voices that a class may come in. Real voices differ in many dimensions at once,
    and these shifts do too, so they fill in the rest and blur the classes little.
    """
    residuals = means - _group_means(means, classes)[classes]
    variances, directions = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    return _SPREADS * (directions * np.sqrt(np.maximum(variances, 0))) @ directions.T


def _between_speakers(means: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """Independent shifts in each dimension, by the spread of the speakers' means but within that of the utterances'."""
    return np.diag(np.minimum(_SPREADS * _group_means(means, speakers).std(axis=0), means.std(axis=0)))


def _group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    counts = np.bincount(groups)
    sums = np.zeros((len(counts), values.shape[1]))
    np.add.at(sums, groups, values)
    return sums / np.maximum(counts, 1)[:, None]
