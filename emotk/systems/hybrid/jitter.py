"""Random shifts and gains for each utterance, so that a network cannot learn a few voices by heart."""

import math
from dataclasses import dataclass

import numpy as np

from emotk.features.moments import Standardiser
from emotk.features.normalisation import standardised
from emotk.features.table import Stream

_FEW_FRAMES = 100_000  # with more, the jitter shrinks as the square root of their number grows
_SPEAKER_SPREADS = 1.5
_LOG_GAIN = 0.2
_ROUNDS = 8  # in an epoch of few frames. With one, its few shifts would bias the classes


@dataclass(frozen=True, eq=False)
class Jitter:
    """Standard deviations, for standardised frames."""

    shift: np.ndarray  # (D,)
    log_gain: float
    rounds: int  # how often an epoch draws it

    @classmethod
    def fit(cls, stream: Stream, standardiser: Standardiser, groups: np.ndarray) -> "Jitter":
        """Given each utterance's speaker, as a number.

        Shifts go somewhat beyond the spread of the speakers' means, but not beyond that of the utterances'.
        """
        means = np.empty((len(groups), stream.dims))
        for rows in stream.shards():
            frames, offsets = standardised(stream, standardiser, rows)
            means[rows] = np.add.reduceat(frames, offsets[:-1]) / np.diff(offsets)[:, None]
        counts = np.bincount(groups)
        sums = np.zeros((len(counts), stream.dims))
        np.add.at(sums, groups, means)
        shift = np.minimum(_SPEAKER_SPREADS * (sums / counts[:, None]).std(axis=0), means.std(axis=0))
        scarcity = min(1.0, _FEW_FRAMES / stream.lengths.sum())
        strength = math.sqrt(scarcity)
        return cls(strength * shift, strength * _LOG_GAIN, math.ceil(_ROUNDS * scarcity))

    def apply(self, frames: np.ndarray, offsets: np.ndarray, rng: np.random.Generator) -> None:
        """In place, to utterances that lie end to end."""
        shifts, log_gains = rng.standard_normal((2, len(offsets) - 1, len(self.shift)))
        lengths = np.diff(offsets)
        frames += np.repeat((self.shift * shifts).astype(np.float32), lengths, axis=0)
        frames *= np.repeat(np.exp(self.log_gain * log_gains).astype(np.float32), lengths, axis=0)
