"""Rating a long utterance in windows.

Pooled statistics drift with the duration, so a head that learnt from sentences misjudges a paragraph.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from emotk.compute.shards import join
from emotk.evaluation.ratings import Ratings
from emotk.features.table import Features
from emotk.systems.pooled.excerpts import cut

WINDOW_OF = "_window_of"  # the column that gives a window's utterance, as its row in the batch

_COMMON, _RARE = 90, 99  # percentiles of the training utterances' durations
_TOLERANCE = 1.25  # times the common duration


@dataclass(frozen=True)
class Windowing:
    longest_whole: float  # seconds of speech, beyond which an utterance is divided
    window: float  # seconds

    @classmethod
    def like(cls, seconds: np.ndarray) -> "Windowing":
        """For a model whose training utterances had these durations."""
        median, common, rare = np.percentile(seconds, [50, _COMMON, _RARE]).tolist()
        return cls(max(_TOLERANCE * common, rare), median)

    def divided(self, batch: Features) -> Features:
        """With a row for each window, and the column WINDOW_OF. A batch of short utterances stays as it is."""
        first = batch.stream()
        seconds = first.lengths * first.front_end.period / 1000
        if not (long := seconds > self.longest_whole).any():
            return batch
        sizes = np.where(long, np.clip(np.rint(seconds / self.window), 2, first.lengths), 1).astype(int)
        rows, streams = np.repeat(np.arange(len(batch)), sizes), {}
        for name, stream in batch.streams.items():
            windows = [
                cut(frames, start, end)
                for frames, size in zip(stream.joined().pieces(), sizes, strict=True)
                for start, end in pairwise(np.linspace(0, 1, size + 1))
            ]
            streams[name] = stream.take(rows).with_frames(join(windows))
        utterances = batch.utterances.take(rows).assign(**{WINDOW_OF: rows})
        return replace(batch, utterances=utterances, streams=streams)


def joined(ratings: Ratings) -> Ratings:
    """From the ratings of what `divided` gave, those of the utterances: the means over their windows."""
    if WINDOW_OF not in ratings.utterances:
        return ratings
    merged = ratings.merged(ratings.utterances[WINDOW_OF].astype(int), np.ones(len(ratings)))
    return replace(merged, utterances=merged.utterances.without([WINDOW_OF]))
