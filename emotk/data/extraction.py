"""From a shard of recordings to their features."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from emotk.data.corpus import Reading
from emotk.data.recordings import Audio, Reader
from emotk.features.analysis import analyse
from emotk.features.frontend import FrontEnd, name_streams
from emotk.features.table import Features, Stream
from emotk.utterances import NOBODY, Utterances

LONGEST_PART = 900  # s of a recording that are scored at once, so that memory does not grow with its length

Signal = dict[int, Any]  # one recording at each of the front ends' rates


@dataclass(frozen=True, eq=False)
class Extraction:
    audio: Audio
    front_ends: Sequence[FrontEnd]
    reading: Reading
    check_rate: Callable[[str, int], None]  # given a recording's name and rate, raises if it will not do

    @cached_property
    def reader(self) -> Reader:
        rates = {front_end.rate for front_end in self.front_ends}
        frame = max(front_end.samples(front_end.window) / front_end.rate for front_end in self.front_ends)
        return Reader(self.audio, rates, str(self.reading.channel or ""), self.check_rate, frame - 1e-9)

    def batch(self, rows: np.ndarray) -> Features:
        return self._features(*self.reader.read(rows))

    def batch_and_long(self, rows: np.ndarray) -> tuple[Features, list[Iterator[Features]]]:
        """The features of the shorter recordings, and those of each long one a part at a time."""
        utterances, signals, skipped = self.reader.read(rows)
        long = np.array([_seconds(signal) > LONGEST_PART for signal in signals], bool)
        shorter = [signals[row] for row in np.flatnonzero(~long)]
        parts = [self._parts(utterances.take(np.array([row])), signals[row]) for row in np.flatnonzero(long)]
        return self._features(utterances.take(~long), shorter, skipped), parts

    def _parts(self, utterance: Utterances, signal: Signal) -> Iterator[Features]:
        seconds = _seconds(signal)
        for start, end in pairwise(np.linspace(0, seconds, int(np.ceil(seconds / LONGEST_PART)) + 1)):
            part = {
                rate: samples[round(start * rate) : round(end * rate)] for rate, samples in signal.items()
            }
            yield self._features(utterance, [part], NOBODY)

    def _features(self, utterances: Utterances, signals: list[Signal], skipped: Utterances) -> Features:
        streams = {
            name: self._stream(signals, front_end)
            for name, front_end in name_streams(self.front_ends).items()
        }
        return Features(utterances, streams, skipped)

    def _stream(self, signals: list[Signal], front_end: FrontEnd) -> Stream:
        if not signals:
            return Stream.of([], front_end)
        frames = analyse([signal[front_end.rate] for signal in signals], front_end, self.reading.device)
        return Stream.over(*frames, front_end)


def _seconds(signal: Signal) -> float:
    rate = max(signal)
    return len(signal[rate]) / rate
