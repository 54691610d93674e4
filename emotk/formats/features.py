"""Feature files."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from emotk.compute.shards import offsets_of
from emotk.errors import DataError
from emotk.features.moments import Moments, Normalised
from emotk.features.table import Features, Stream
from emotk.formats import container
from emotk.formats.files import Source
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
    groups = {container.text_attribute(file, "stream"): file, **file["streams"]}
    streams = {name: _read_stream(group, len(utterances), source) for name, group in groups.items()}
    return Features(utterances, streams, container.read_utterances(file["skipped"], source))


class _Frames:
    """A file's frames, checked as they are read. A worker on a cluster opens the file for itself."""

    def __init__(self, dataset: h5py.Dataset, source: str) -> None:
        self.dataset = container.real(dataset)
        self.source = source
        self.shape = dataset.shape
        self.path = os.path.realpath(dataset.file.filename)
        self.version = _version(dataset.file)

    def __getitem__(self, span: slice) -> np.ndarray:
        with container.blamed_on(self.source):
            block = self.dataset[span]
            if not -1e15 < block.min(initial=0) <= block.max(initial=0) < 1e15:
                raise ValueError("some of its frames are not finite")
        return block

    def __reduce__(self) -> Any:
        return _reopened, (self.path, self.dataset.name, self.version, self.source)


def _version(file: h5py.File) -> tuple[int, int]:
    status = os.fstat(file.id.get_vfd_handle())
    return status.st_size, status.st_mtime_ns


def _reopened(path: str, name: str, version: tuple[int, int], source: str) -> _Frames:
    if not os.path.isfile(path):
        raise DataError(f"A worker cannot find {path}. The cluster has to share this machine's files.")
    file = container.open_stamped(Source(Path(path), source, Path(path).parent))
    if _version(file) != version:
        raise DataError(f"{source} has changed since it was opened. Run this again.")
    return _Frames(file[name], source)


def _read_stream(group: h5py.Group, size: int, source: str) -> Stream:
    frames = _Frames(container.dataset(group, "frames", None, None), source)
    if not size or not frames.shape[1]:
        raise ValueError("it has no utterances or no dims")
    stream = Stream.over(
        frames, container.read_offsets(group, size, frames.shape[0]), container.read_front_end(group)
    )
    normalised = None
    if record := group.get("normalisation"):
        plain = (container.numbers(record, name, size, stream.dims) for name in ("means", "variances"))
        normalised = Normalised(
            container.text_attribute(record, "by"), Moments(container.numbers(record, "counts", size), *plain)
        )
    return replace(stream, normalised=normalised)
