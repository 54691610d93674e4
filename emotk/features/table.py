"""Features: an utterance table with one or more streams of frames, read only when asked for."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from emotk.compute.shards import Joined, offsets_of, runs
from emotk.compute.spool import Spool
from emotk.errors import DataError, count, some
from emotk.features.frontend import USER, FrontEnd
from emotk.features.moments import Moments, Normalised
from emotk.utterances import NO_UTTERANCES, Utterances

if TYPE_CHECKING:
    import pandas

SHARD_BYTES = 4 << 20


def take_layers(values: np.ndarray, layers: int, places: Sequence[int]) -> np.ndarray:
    """Some of the equal blocks that stand side by side in the last axis."""
    blocks = np.split(values, layers, axis=-1)
    return np.concatenate([blocks[place] for place in places], axis=-1)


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

    def __repr__(self) -> str:
        return f"<Stream {self.front_end.kind}: {count(self.lengths.sum(), 'frame')} of {self.dims} dims>"

    @property
    def seconds(self) -> np.ndarray:
        """(N,) how long each utterance's frames last."""
        return self.lengths * self.front_end.period / 1000

    def joined(self, rows: np.ndarray | None = None) -> Joined:
        """The frames of some rows, or of all, in a new array."""
        rows = np.arange(len(self)) if rows is None else rows
        return Joined(self.read(rows), offsets_of(self.lengths[rows]))

    def shards(self) -> list[np.ndarray]:
        return runs(self.lengths * self.dims * 4, SHARD_BYTES)

    def with_frames(self, utterances: Joined) -> "Stream":
        """The same utterances from the same front end, with other frames, which are in memory."""
        return replace(Stream.over(*utterances, self.front_end), normalised=self.normalised)

    def of_layers(self, front_end: FrontEnd) -> "Stream":
        """With only that front end's layers of an encoder, if it has those and more; otherwise as it is."""
        if (places := self.front_end.places_of_layers(front_end)) is None:
            return self
        layers = self.front_end.layers

        def narrowed(values: np.ndarray) -> np.ndarray:
            return take_layers(values, len(layers), places)

        if record := self.normalised:
            counts, means, variances = record.plain
            record = record._replace(plain=Moments(counts, narrowed(means), narrowed(variances)))
        return Stream(
            self.front_end.with_layers(layers[place] for place in places),
            self.dims // len(layers) * len(places),
            self.lengths,
            lambda rows: narrowed(self.read(rows)),
            record,
        )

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
    skipped: Utterances = NO_UTTERANCES  # recordings that gave no frames, and why

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray], **labels: Sequence[object]) -> "Features":
        """Features that were computed elsewhere.

        Parameters
        ----------
        arrays
            Each utterance's (frames, dims) array, by its id.
        **labels
            Columns of labels, such as ``emotion=["anger", "neutral"]``.
        """
        frames = [np.asarray(array) for array in arrays.values()]
        for name, array in zip(arrays, frames, strict=True):
            if array.ndim != 2 or array.shape[1:] != frames[0].shape[1:] or not np.isfinite(array).all():
                raise DataError(f"{name} must be a finite (frames, dims) array, with the others' dims.")
        utterances = Utterances.of({"id": arrays, **labels}, "the arrays")
        return cls(utterances, {USER: Stream.of(frames, FrontEnd(USER))})

    def __len__(self) -> int:
        return len(self.utterances)

    def __repr__(self) -> str:
        return f"<Features of {count(len(self), 'utterance')}: {some(self.streams)}>"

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

    def to_pandas(self) -> "pandas.DataFrame":
        """The utterance table, with each utterance's number of frames in the first stream."""
        return self.utterances.to_pandas().assign(frames=self.stream().lengths)


def in_memory(batches: Iterable[Features]) -> Features:
    """Batches of plain features as one table."""
    parts = list(batches)
    streams = {
        name: Stream.of([frames for part in parts for frames in part.streams[name]], stream.front_end)
        for name, stream in parts[0].streams.items()
    }
    skipped = Utterances.concatenate([part.skipped for part in parts])
    return Features(Utterances.concatenate([part.utterances for part in parts]), streams, skipped)


def spooled(batches: Iterable[Features]) -> Features:
    """Batches as one table, whose frames wait in temporary files."""
    tables, skipped, streams = [], [], dict[str, _SpooledStream]()
    for batch in batches:
        tables.append(batch.utterances)
        skipped.append(batch.skipped)
        if not len(batch):
            continue
        for name, stream in batch.streams.items():
            if name not in streams:
                streams[name] = _SpooledStream(stream.front_end)
            streams[name].append(stream)
    finished = {name: stream.finish() for name, stream in streams.items()}
    return Features(Utterances.concatenate(tables), finished, Utterances.concatenate(skipped))


class _SpooledStream:
    def __init__(self, front_end: FrontEnd) -> None:
        self.front_end, self.frames = front_end, Spool()
        self.lengths: list[np.ndarray] = []
        self.records: list[Normalised] = []

    def append(self, stream: Stream) -> None:
        self.frames.append(stream.joined().values)
        self.lengths.append(stream.lengths)
        if stream.normalised:
            self.records.append(stream.normalised)

    def finish(self) -> Stream:
        stream = Stream.over(self.frames, offsets_of(np.concatenate(self.lengths)), self.front_end)
        if not self.records:
            return stream
        plain = Moments.concatenate(record.plain for record in self.records)
        return replace(stream, normalised=Normalised(self.records[0].by, plain))
