"""Utterances cut into segments of about one length, so that a score means the same for any recording."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from emotk.compute.shards import Joined, offsets_of
from emotk.features.table import Features, Stream, spooled
from emotk.systems.cascade.model import EMOTION, SPEAKER
from emotk.utterances import NARROW_BAND, Utterances

_SEGMENT = 3000  # ms; an utterance of up to one and a half times this stays whole


def segment_counts(stream: Stream) -> np.ndarray:
    """(U,) how many segments each utterance has."""
    frames = max(1, _SEGMENT / stream.front_end.period)
    return np.maximum(1, np.rint(stream.lengths / frames)).astype(int)


def cut(stream: Stream) -> Joined:
    """The frames of all the segments."""
    counts = segment_counts(stream)
    totals, counts, numbers = np.repeat(stream.lengths, counts), np.repeat(counts, counts), _numbers(counts)
    lengths = totals * (numbers + 1) // counts - totals * numbers // counts
    return Joined(stream.joined().values, offsets_of(lengths))


def is_narrow(utterances: Utterances) -> np.ndarray:
    return utterances.get(NARROW_BAND) == "yes"


@dataclass(frozen=True, eq=False)
class TrainingSegments:
    table: Utterances  # each segment has the row of its utterance
    stream: Stream
    positions: np.ndarray  # (N,) where each starts in its utterance, from 0 to 1

    @classmethod
    def of(cls, features: Features) -> Self:
        stream, counts = features.stream(), segment_counts(features.stream())
        table = features.utterances.take(np.repeat(np.arange(len(features)), counts))
        if counts.max() > 1:
            stream = spooled(_segmented(features.take(rows)) for rows in features.shards()).stream()
        return cls(table, stream, _numbers(counts) / np.repeat(counts, counts))

    def __len__(self) -> int:
        return len(self.table)

    def take(self, chosen: np.ndarray) -> Self:
        """By a mask or by indices."""
        rows = np.arange(len(self))[chosen]
        return type(self)(self.table.take(rows), self.stream.take(rows), self.positions[rows])

    def sample(self, size: int, seed: int) -> Self:
        return self.take(np.sort(np.random.default_rng(seed).permutation(len(self))[:size]))

    @property
    def speakers(self) -> np.ndarray:
        """(N,) each one's index among the speakers that are here, in sorted order."""
        return np.unique(self.table[SPEAKER], return_inverse=True)[1]

    @property
    def emotions(self) -> np.ndarray:
        """(N,) likewise among the emotions; zeros if the table has none."""
        return np.unique(self.table.get(EMOTION), return_inverse=True)[1]

    @property
    def recorded_wide(self) -> np.ndarray:
        """(N,) whether each comes from a wide-band recording, even if by way of a narrow-band copy."""
        wide = set(self.table.ids[~self.table.is_copy & ~is_narrow(self.table)])
        return np.array([name in wide for name in self.table.source_ids], bool)


def _segmented(batch: Features) -> Features:
    stream = batch.stream()
    rows = np.repeat(np.arange(len(batch)), segment_counts(stream))
    return Features(batch.utterances.take(rows), {"segments": stream.with_frames(cut(stream))})


def _numbers(counts: np.ndarray) -> np.ndarray:
    """Each segment's number within its utterance, from 0."""
    return np.arange(counts.sum()) - np.repeat(offsets_of(counts)[:-1], counts)
