"""From a shard of recordings to their features: read, augment, prepare, analyse."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from emotk.compute.shards import Joined, offsets_of
from emotk.data.copies import copy_rows
from emotk.data.corpus import Reading
from emotk.data.recordings import Audio, Loaded, Reader
from emotk.data.screening import marked
from emotk.errors import UsageError
from emotk.evaluation.scores import OK
from emotk.features.analysis import analyse
from emotk.features.framing import resample
from emotk.features.frontend import FrontEnd, name_streams
from emotk.features.table import Features, Stream
from emotk.features.windowing import Windowing
from emotk.utterances import NARROW_BAND, NO_UTTERANCES, SPEECH_LEVEL, SPEECH_SECONDS, SPEECH_SNR, Utterances

if TYPE_CHECKING:
    from emotk.data.augmentation import Augmenter

LONGEST_PART = 900  # s of a recording that are scored at once, so that memory does not grow with its length


@dataclass(frozen=True, eq=False)
class Extraction:
    reader: Reader
    front_ends: Sequence[FrontEnd]
    reading: Reading
    augmenter: "Augmenter | None"  # None unless there are to be copies
    windowing: Windowing | None = None  # a model's, whose encoder then hears each window alone

    @classmethod
    def of(
        cls,
        audio: Audio,
        front_ends: Sequence[FrontEnd],
        reading: Reading,
        check_rate: Callable[[str, int], None],
    ) -> "Extraction":
        """`check_rate` is given each recording's name and rate, and raises if it will not do."""
        if len({front_end.preparation for front_end in front_ends}) > 1:
            raise UsageError("The streams of one set of features must all have the same preparation.")
        rates = {front_end.rate for front_end in front_ends}
        frame = max(front_end.samples(front_end.window) / front_end.rate for front_end in front_ends)
        reader = Reader(audio, rates, str(reading.channel or ""), check_rate, frame - 1e-9)
        augmenter = reading.augmentation.augmenter(max(rates)) if reading.augmentation.copies else None
        return cls(reader, front_ends, reading, augmenter)

    @property
    def rate(self) -> int:
        """At which recordings are augmented and prepared."""
        return max(self.reader.rates)

    @property
    def copies(self) -> int:
        return self.reading.augmentation.copies or 0

    @property
    def longest_part(self) -> float:
        """Seconds. Each layer of an encoder adds to the frames' size."""
        return LONGEST_PART / max(front_end.layer_count for front_end in self.front_ends)

    def shards(self) -> list[np.ndarray]:
        """With copies, or several layers of an encoder, they have fewer recordings, so that memory stays the same."""
        layers = max(front_end.layer_count for front_end in self.front_ends)
        pieces = (np.array_split(rows, (1 + self.copies // 2) * layers) for rows in self.reader.shards())
        return [rows for shard in pieces for rows in shard if len(rows)]

    def batch(self, rows: np.ndarray) -> Features:
        """The rows' features, and after them those of any copies."""
        loaded = self.reader.read(rows)
        return self._features(self._with_copies(loaded, self.augmenter) if self.augmenter else loaded)

    def batch_and_long(self, rows: np.ndarray) -> tuple[Features, list[Iterator[Features]]]:
        """The features of the shorter recordings, and those of each long one a part at a time."""
        utterances, signals, skipped = self.reader.read(rows)
        long = np.array([len(signal[self.rate]) > self.longest_part * self.rate for signal in signals], bool)
        shorter = Loaded(utterances.take(~long), [signals[row] for row in np.flatnonzero(~long)], skipped)
        parts = [self._parts(utterances.take(np.array([row])), signals[row]) for row in np.flatnonzero(long)]
        return self._features(shorter), parts

    def _parts(self, utterance: Utterances, signal: dict[int, Any]) -> Iterator[Features]:
        seconds = len(signal[self.rate]) / self.rate
        for start, end in pairwise(np.linspace(0, seconds, int(np.ceil(seconds / self.longest_part)) + 1)):
            part = {
                rate: samples[round(start * rate) : round(end * rate)] for rate, samples in signal.items()
            }
            yield self._features(Loaded(utterance, [part], NO_UTTERANCES))

    def _with_copies(self, loaded: Loaded, augmenter: "Augmenter") -> Loaded:
        signals, sources, numbers, conditions = list(loaded.signals), [], [], []
        for row, signal in enumerate(loaded.signals):
            copies = augmenter.copies(signal[self.rate][:], self.rate, self.copies)
            for number, (samples, condition) in enumerate(copies, 1):
                signals.append(self._at_every_rate(samples))
                sources.append(row)
                numbers.append(number)
                conditions.append(condition)
        rows = copy_rows(loaded.utterances, np.array(sources, int), numbers, conditions)
        return Loaded(Utterances.concatenate([loaded.utterances, rows]), signals, loaded.skipped)

    def _prepared(self, loaded: Loaded) -> Loaded:
        """Those that hold enough speech, with what was measured of it in their columns."""
        from emotk.data.preparation import prepare_all

        prepared = prepare_all([signal[self.rate] for signal in loaded.signals], self.rate)
        status = np.array([clip.status for clip in prepared], object)
        usable = [clip for clip in prepared if clip.status == OK]
        measures = {
            SPEECH_SECONDS: [f"{clip.speech_seconds:.2f}" for clip in usable],
            SPEECH_LEVEL: [f"{clip.level_db:.1f}" for clip in usable],
            SPEECH_SNR: [f"{clip.snr_db:.1f}" for clip in usable],
            NARROW_BAND: ["yes" if clip.narrow_band else "no" for clip in usable],
        }
        unusable = marked(loaded.utterances.take(status != OK), status[status != OK])
        return Loaded(
            loaded.utterances.take(status == OK).assign(**measures),
            [self._at_every_rate(clip.samples) for clip in usable],
            Utterances.concatenate([loaded.skipped, unusable]),
        )

    def _at_every_rate(self, samples: Any) -> dict[int, Any]:
        return {
            rate: samples if rate == self.rate else resample(samples[:], self.rate, rate)
            for rate in self.reader.rates
        }

    def _features(self, loaded: Loaded) -> Features:
        utterances, signals, skipped = self._prepared(loaded) if self.front_ends[0].preparation else loaded
        streams = {
            name: self._stream(signals, front_end)
            for name, front_end in name_streams(self.front_ends).items()
        }
        return Features(
            utterances, streams, skipped.take(~skipped.is_copy)
        )  # a lost copy is nobody's concern

    def _stream(self, signals: list[dict[int, Any]], front_end: FrontEnd) -> Stream:
        if not signals:
            return Stream.of([], front_end)
        samples = [signal[front_end.rate] for signal in signals]
        if front_end.encoder and self.windowing:
            return Stream.over(*self._encoded_in_windows(samples, front_end, self.windowing), front_end)
        return Stream.over(*analyse(samples, front_end, self.reading.device), front_end)

    def _encoded_in_windows(self, signals: list[Any], front_end: FrontEnd, windowing: Windowing) -> Joined:
        counts = windowing.counts(np.array([len(signal) for signal in signals]) / front_end.rate)
        windows = [
            window
            for signal, count in zip(signals, counts, strict=True)
            for window in np.array_split(signal[:], count)
        ]
        frames, offsets = analyse(windows, front_end, self.reading.device)
        return Joined(frames, offsets[offsets_of(counts)])
