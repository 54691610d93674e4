"""Feature files."""

from collections.abc import Iterable
from dataclasses import replace

import h5py
import numpy as np

from emotk.compute.shards import offsets_of
from emotk.features.moments import Moments, Normalised
from emotk.features.table import Features, Stream
from emotk.store import container
from emotk.utterances import Utterances

_CHUNK_BYTES = 1 << 18


def write(file: h5py.File, features: Features | Iterable[Features]) -> None:
    """Writes features, or batches of plain ones as they arrive."""
    tables, skipped, lengths = [], [], dict[str, list[np.ndarray]]()
    groups = dict[str, h5py.Group]()
    for batch in [features] if isinstance(features, Features) else features:
        tables.append(batch.utterances)
        skipped.append(batch.skipped)
        for name, stream in batch.streams.items() if len(batch) else ():
            if name not in groups:
                groups[name] = _start(file, name, stream)
            frames = groups[name]["frames"]
            for rows in stream.shards():
                block, end = stream.read(rows), len(frames)
                frames.resize(end + len(block), axis=0)
                frames[end:] = block
            lengths.setdefault(name, []).append(stream.lengths)
    for name, group in groups.items():
        group["offsets"] = offsets_of(np.concatenate(lengths[name]))
    container.write_utterances(file, "utterances", Utterances.concatenate(tables))
    container.write_utterances(file, "skipped", Utterances.concatenate(skipped))


def _start(file: h5py.File, name: str, stream: Stream) -> h5py.Group:
    if "frames" not in file:
        group = file
        file.attrs["stream"] = name
        file.create_group("streams", track_order=True)
    else:
        group = file["streams"].create_group(name)
    container.write_front_end(group, stream.front_end)
    chunks = max(1, _CHUNK_BYTES // (4 * stream.dims)), stream.dims
    group.create_dataset(
        "frames", (0, stream.dims), np.float32, maxshape=(None, stream.dims), chunks=chunks, fill_time="never"
    )
    if stream.normalised:
        record = group.create_group("normalisation")
        record.attrs["by"] = stream.normalised.by
        record.update(stream.normalised.plain._asdict())
    return group


def read(file: h5py.File, source: str) -> Features:
    utterances = container.read_utterances(file["utterances"], source)
    groups = {file.attrs["stream"]: file, **file["streams"]}
    streams = {name: _read_stream(group, len(utterances), source) for name, group in groups.items()}
    return Features(utterances, streams, container.read_utterances(file["skipped"], source))


def _read_stream(group: h5py.Group, size: int, source: str) -> Stream:
    frames = container.dataset(group, "frames", None, None)
    offsets = container.read_offsets(group, size, len(frames))
    stream = Stream.over(frames, offsets, container.read_front_end(group))

    def read_checked(rows: np.ndarray) -> np.ndarray:
        with container.blamed_on(source):
            block = stream.read(rows)
            if not np.isfinite(block).all():
                raise ValueError("some of its frames are not finite")
        return block

    normalised = None
    if record := group.get("normalisation"):
        plain = (container.numbers(record, name, size, stream.dims) for name in ("means", "variances"))
        normalised = Normalised(
            record.attrs["by"], Moments(container.numbers(record, "counts", size), *plain)
        )
    return replace(stream, read=read_checked, normalised=normalised)
