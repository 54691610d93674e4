"""What all of emotk's HDF5 files share: the stamp, tables of text, and checked reading."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any
from urllib.parse import unquote

import h5py
import numpy as np

from emotk import __version__
from emotk.errors import DataError
from emotk.features.frontend import FrontEnd
from emotk.features.moments import Standardiser
from emotk.formats.files import PathLike, Source
from emotk.formats.output import atomic
from emotk.utterances import Utterances

FORMAT_VERSION = 1


@contextmanager
def create(target: PathLike, kind: str, history: Sequence[str]) -> Iterator[h5py.File]:
    # Without buffers, a write fails where it is made. Otherwise it fails in a destructor, which cannot raise.
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_sieve_buf_size(0)
    access.set_cache(0, 0, 0, 0)
    access.set_file_locking(False, True)  # `atomic` holds the lock
    with atomic(target) as path, h5py.File(h5py.h5f.create(os.fsencode(path), fapl=access)) as file:
        file.attrs.update(kind=kind, format_version=FORMAT_VERSION, emotk_version=__version__)
        file.attrs["history"] = json.dumps(list(history))
        yield file


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Turns whatever a damaged file makes h5py or numpy raise into one line about that file."""
    try:
        yield
    except DataError:
        raise
    except (
        OSError,
        KeyError,
        ValueError,
        TypeError,
        IndexError,
        RuntimeError,
        AttributeError,
        ArithmeticError,
    ) as error:
        raise DataError(f"{name} is damaged: {error}. Make it again.") from error


def open_stamped(source: Source) -> h5py.File:
    with blamed_on(source.name):
        file = h5py.File(source.path, "r", rdcc_nbytes=0)
        if not {"kind", "format_version"} <= file.attrs.keys():
            raise DataError(f"{source.name} is HDF5, but emotk did not write it.")
        if (version := file.attrs["format_version"]) > FORMAT_VERSION:
            raise DataError(
                f"{source.name} has format {version}; this emotk reads {FORMAT_VERSION}. Upgrade emotk."
            )
        if outside := file.visititems_links(
            lambda name, link: None if isinstance(link, h5py.HardLink) else name
        ):
            raise DataError(f"{source.name}: {outside} is a link, and emotk's files hold none.")
    return file


def read_history(source: Source) -> list[str]:
    with open_stamped(source) as file, blamed_on(source.name):
        return list(map(str, json.loads(file.attrs["history"])))


def dataset(group: h5py.Group, name: str, *shape: int | None) -> h5py.Dataset:
    """A dataset that lies in the file itself and has this shape, where None is any size."""
    found = group[name]
    if found.external or found.is_virtual:
        raise ValueError(f"{found.name} is stored outside the file")
    if found.nbytes > 1000 * (found.id.get_storage_size() + 64):
        raise ValueError(f"{found.name} is far larger than what is stored of it")
    if len(found.shape) != len(shape) or any(
        want not in (None, size) for want, size in zip(shape, found.shape, strict=True)
    ):
        raise ValueError(f"{found.name} has shape {found.shape}")
    return found


def numbers(group: h5py.Group, name: str, *shape: int | None, dtype: Any = np.float64) -> np.ndarray:
    values = np.asarray(real(dataset(group, name, *shape))[()])
    if not (np.abs(values) < 1e18).all():
        raise ValueError(f"{group[name].name} is not finite")
    return np.asarray(values, dtype)


def real(found: h5py.Dataset) -> h5py.Dataset:
    if found.dtype.kind not in "fiu":
        raise ValueError(f"{found.name} does not hold numbers")
    return found


def positive(group: h5py.Group, name: str, *shape: int) -> np.ndarray:
    values = numbers(group, name, *shape)
    if values.min() <= 0:
        raise ValueError(f"{group[name].name} is not positive")
    return values


def texts(group: h5py.Group, name: str, size: int | None = None) -> np.ndarray:
    return dataset(group, name, size).asstr()[()]


def write_texts(group: h5py.Group, name: str, cells: Sequence[str] | np.ndarray) -> None:
    group.create_dataset(name, data=np.array(cells, object), dtype=h5py.string_dtype())


def read_offsets(group: h5py.Group, utterances: int, frames: int) -> np.ndarray:
    offsets = numbers(group, "offsets", utterances + 1, dtype=np.int64)
    if offsets[0] != 0 or offsets[-1] != frames or offsets.min() < 0 or (np.diff(offsets) < 0).any():
        raise ValueError("its offsets do not fit its frames")
    return offsets


def write_utterances(parent: h5py.Group, name: str, table: Utterances) -> None:
    group = parent.create_group(name, track_order=True)
    for column, cells in table.columns.items():
        write_texts(group, column.replace("%", "%25").replace("/", "%2F") if column != "." else "%2E", cells)


def read_utterances(group: h5py.Group, source: str) -> Utterances:
    size = len(dataset(group, "id", None))
    return Utterances({unquote(name): texts(group, name, size) for name in group}, source)


def write_front_end(group: h5py.Group, front_end: FrontEnd) -> None:
    group.attrs["front_end"] = json.dumps(asdict(front_end))


def read_front_end(group: h5py.Group) -> FrontEnd:
    return FrontEnd(**json.loads(group.attrs["front_end"]))


def write_standardiser(group: h5py.Group, standardiser: Standardiser) -> None:
    group.attrs["normalised_by"] = standardiser.by
    group.update(mean=standardiser.mean, deviation=standardiser.deviation)


def read_standardiser(group: h5py.Group) -> Standardiser:
    mean = numbers(group, "mean", None)
    return Standardiser(str(group.attrs["normalised_by"]), mean, positive(group, "deviation", len(mean)))
