"""How a model divides long speech, so that each window is like the utterances that it learnt from.

Pooled statistics drift with the duration, and an encoder's frames with their position, so a head that learnt from
sentences would misjudge a paragraph.
"""

from dataclasses import dataclass

import numpy as np

_RARE = 99  # a percentile of the training utterances' durations
_TOLERANCE = 1.5  # times that duration


@dataclass(frozen=True)
class Windowing:
    longest_whole: float  # seconds of speech, beyond which an utterance is divided
    window: float  # seconds

    @classmethod
    def like(cls, seconds: np.ndarray) -> "Windowing":
        """For a model whose training utterances had these durations."""
        median, rare = np.percentile(seconds, [50, _RARE]).tolist()
        return cls(_TOLERANCE * rare, median)

    def counts(self, seconds: np.ndarray) -> np.ndarray:
        """How many equal windows utterances of these durations have."""
        return np.where(
            seconds > self.longest_whole, np.maximum(np.rint(seconds / self.window), 2), 1
        ).astype(int)
