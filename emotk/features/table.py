"""Features: an utterance table with one or more streams of frames, read only when asked for."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from emotk.compute.shards import Joined, offsets_of, runs
from emotk.compute.spool import Spool
from emotk.errors import DataError, some
from emotk.features.frontend import USER, FrontEnd
from emotk.features.moments import Normalised
from emotk.utterances import NOBODY, Utterances

SHARD_BYTES = 4 << 20


@dataclass(frozen=True, eq=False)
class Stream:
    front_end: FrontEnd
    dims: int
    lengths: np.ndarray  # (N,) frames in each utterance
    read: Callable[[np.ndarray], np.ndarray]  # rows to their frames end to end, in a new float32 array
    normalised: Normalised | None = None

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray], front_end: FrontEnd) -> "Stream":
        dims = arrays[0].shape[1] if arrays else 0
        nothing = np.empty((0, dims), np.float32)

        def read(rows: np.ndarray) -> np.ndarray:
            return np.concatenate([nothing, *(arrays[row] for row in rows)], dtype=np.float32)

        return cls(front_end, dims, np.array([len(array) for array in arrays], np.int64), read)

    @classmethod
    def over(cls, frames: Any, offsets: np.ndarray, front_end: FrontEnd) -> "Stream":
        """Of utterances that lie end to end in an array, or in anything that can be sliced like one."""

        def read(rows: np.ndarray) -> np.ndarray:
            neighbours = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1) if len(rows) else []
            pieces = [frames[offsets[run[0]] : offsets[run[-1] + 1]] for run in neighbours] or [frames[:0]]
            fresh = len(pieces) == 1 and pieces[0].flags.owndata and pieces[0].dtype == np.float32
            return pieces[0] if fresh else np.concatenate(pieces, dtype=np.float32)

        return cls(front_end, frames.shape[1], np.diff(offsets), read)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> np.ndarray:
        return self.read(np.array([range(len(self))[row]]))

    def __iter__(self) -> Iterator[np.ndarray]:
        for rows in self.shards():
            yield from self.joined(rows).pieces()

    def joined(self, rows: np.ndarray) -> Joined:
        return Joined(self.read(rows), offsets_of(self.lengths[rows]))

    def shards(self) -> list[np.ndarray]:
        return runs(self.lengths * self.dims * 4, SHARD_BYTES)

    def held(self) -> "Stream":
        frames = self.read(np.arange(len(self)))
        return replace(self, read=Stream.over(frames, offsets_of(self.lengths), self.front_end).read)

    def take(self, rows: np.ndarray) -> "Stream":
        record = self.normalised
        return replace(
            self,
            lengths=self.lengths[rows],
            read=lambda chosen: self.read(rows[chosen]),
            normalised=record and record._replace(plain=record.plain.take(rows)),
        )


@dataclass(frozen=True, eq=False)
class Features:
    """`features["03a01Fa"]` is that utterance's (T, D) array in the first stream."""

    utterances: Utterances
    streams: Mapping[str, Stream]
    skipped: Utterances = NOBODY  # recordings that gave no frames, and why

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray], **labels: Sequence[object]) -> "Features":
        """Features computed elsewhere: (T, D) arrays by id, and any label columns."""
        frames = [np.asarray(array) for array in arrays.values()]
        for name, array in zip(arrays, frames, strict=True):
            if array.ndim != 2 or array.shape[1:] != frames[0].shape[1:] or not np.isfinite(array).all():
                raise DataError(f"{name} must be a finite (frames, dims) array, with the others' dims.")
        utterances = Utterances.of({"id": arrays, **labels}, "the arrays")
        return cls(utterances, {USER: Stream.of(frames, FrontEnd(USER))})

    def __len__(self) -> int:
        return len(self.utterances)

    def __getitem__(self, utterance: str) -> np.ndarray:
        return self.stream()[self.utterances.row_of(utterance)]

    @property
    def source(self) -> str:
        return self.utterances.source

    def stream(self, name: str | None = None) -> Stream:
        """The stream of that name, or the first."""
        if name is None:
            return next(iter(self.streams.values()))
        if name.upper() not in self.streams:
            raise DataError(f"{self.source} has no stream {name}. It has: {some(self.streams)}.")
        return self.streams[name.upper()]

    def take(self, rows: np.ndarray) -> "Features":
        streams = {name: stream.take(rows) for name, stream in self.streams.items()}
        return Features(self.utterances.take(rows), streams)

    def shards(self) -> list[np.ndarray]:
        return max((stream.shards() for stream in self.streams.values()), key=len)

    def held(self, front_ends: Collection[FrontEnd]) -> "Features":
        """With these front ends' streams in memory."""
        streams = {name: s.held() if s.front_end in front_ends else s for name, s in self.streams.items()}
        return replace(self, streams=streams)


def spooled(batches: Iterable[Features]) -> Features:
    """Batches of plain features as one table, whose frames wait in temporary files."""
    tables, skipped, spools = [], [], dict[str, tuple[FrontEnd, Spool, list[np.ndarray]]]()
    for batch in batches:
        tables.append(batch.utterances)
        skipped.append(batch.skipped)
        for name, stream in batch.streams.items() if len(batch) else ():
            if name not in spools:
                spools[name] = stream.front_end, Spool(), []
            spools[name][1].append(stream.read(np.arange(len(stream))))
            spools[name][2].append(stream.lengths)
    streams = {
        name: Stream.over(frames, offsets_of(np.concatenate(lengths)), front_end)
        for name, (front_end, frames, lengths) in spools.items()
    }
    return Features(Utterances.concatenate(tables), streams, Utterances.concatenate(skipped))
