"""What all of emotk's HDF5 files share: the stamp, tables of text, and checked reading."""

import json
import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from typing import Any, get_args, get_origin
from urllib.parse import unquote

import h5py
import numpy as np

from emotk import __version__
from emotk.errors import DataError
from emotk.features.frontend import FrontEnd
from emotk.features.moments import Standardiser
from emotk.formats.file_names import escape_bytes, restore_bytes
from emotk.formats.files import PathLike, Source
from emotk.formats.output import atomic
from emotk.utterances import Utterances

FORMAT_VERSION = 2  # the latest. A file is stamped with the earliest that can hold it.
LARGEST = 1e18  # no stored number is larger in size, so products of two stay finite


@contextmanager
def create(target: PathLike, kind: str, history: Sequence[str]) -> Iterator[h5py.File]:
    # Without buffers, a write fails where it is made. Otherwise it fails in a destructor, which cannot raise.
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_sieve_buf_size(0)
    access.set_cache(0, 0, 0, 0)
    access.set_file_locking(False, True)  # `atomic` holds the lock
    with atomic(target) as path, h5py.File(h5py.h5f.create(os.fsencode(path), fapl=access)) as file:
        file.attrs.update(kind=kind, format_version=1, emotk_version=__version__)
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


def open_hdf5(path: PathLike) -> h5py.File:
    """For reading. emotk never changes a file in place, so it needs no lock, and some mounts have none."""
    try:
        # HDF5 refuses to open a file twice with different settings, and the caller's own h5py has these.
        return h5py.File(path, "r", rdcc_nbytes=0)
    except OSError:
        return h5py.File(path, "r", rdcc_nbytes=0, locking=False)


def open_stamped(source: Source) -> h5py.File:
    with blamed_on(source.name):
        file = open_hdf5(source.path)
        if not {"kind", "format_version"} <= file.attrs.keys():
            raise DataError(f"{source.name} is HDF5, but emotk did not write it.")
        text_attribute(file, "kind")
        if (version := whole_attribute(file, "format_version", 1)) > FORMAT_VERSION:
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
        return list(names_attribute(file, "history", allow_empty=True))


def text_attribute(group: h5py.Group, name: str, choices: Collection[str] | None = None) -> str:
    """Like the readers below, it raises a ValueError, which `blamed_on` turns into a line about the file."""
    value = _attribute(group, name)
    if isinstance(value, bytes):  # as other HDF5 tools store text
        value = value.decode()
    if not isinstance(value, str) or not _is_unicode(value):
        raise _bad_attribute(group, name, "text")
    if choices is not None and value not in choices:
        raise _bad_attribute(group, name, f"one of {', '.join(choices)}")
    return value


def number_attribute(
    group: h5py.Group, name: str, least: float = -LARGEST, most: float = LARGEST, *, allow_nan: bool = False
) -> float:
    value = _attribute(group, name)
    if _has_type(value, float) and (least <= value <= most or (allow_nan and math.isnan(value))):
        return float(value)
    raise _bad_attribute(group, name, f"a number from {least:g} to {most:g}")


def whole_attribute(group: h5py.Group, name: str, least: int = 0, most: float = LARGEST) -> int:
    value = _attribute(group, name)
    if _has_type(value, float) and least <= value <= most and value == int(value):
        return int(value)
    raise _bad_attribute(group, name, f"a whole number from {least} to {most:g}")


def flag_attribute(group: h5py.Group, name: str) -> bool:
    value = _attribute(group, name)
    if value not in (False, True):
        raise _bad_attribute(group, name, "true or false")
    return bool(value)


def names_attribute(group: h5py.Group, name: str, *, allow_empty: bool = False) -> tuple[str, ...]:
    """A JSON list of texts."""
    names = _json_attribute(group, name)
    if not _has_type(names, list[str]) or not (names or allow_empty):
        raise _bad_attribute(group, name, "a JSON list of names")
    return tuple(map(escape_bytes, names))


def facts_attribute(group: h5py.Group, name: str, types: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """A JSON mapping. Each key of `types` that it has must be of that type, such as int or list[float]."""
    facts = _json_attribute(group, name)
    if not isinstance(facts, dict):
        raise _bad_attribute(group, name, "a JSON mapping")
    for key, expected in (types or {}).items():
        if key in facts and not _has_type(facts[key], expected):
            raise _bad_attribute(group, name, f"a JSON mapping whose {key} is of type {expected.__name__}")
    return facts


def _attribute(group: h5py.Group, name: str) -> Any:
    """One plain Python value. HDF5 editors often store it as an array of one."""
    if name not in group.attrs:
        raise ValueError(f"{group.name} lacks the attribute {name}")
    value = np.asarray(group.attrs[name])
    if value.size != 1:
        raise _bad_attribute(group, name, "a single value")
    return value.item()


def _json_attribute(group: h5py.Group, name: str) -> Any:
    text = text_attribute(group, name)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise _bad_attribute(group, name, "JSON") from None


def _has_type(value: Any, expected: Any) -> bool:
    if get_origin(expected) is list:
        (item_type,) = get_args(expected)
        return isinstance(value, list) and all(_has_type(item, item_type) for item in value)
    if expected is float:
        return type(value) is float or (type(value) is int and abs(value) <= LARGEST)
    return type(value) is expected


def _is_unicode(text: str) -> bool:
    """h5py reads bytes that are not UTF-8 as lone surrogates, which cannot be written out again."""
    return text.encode(errors="replace").decode() == text


def _bad_attribute(group: h5py.Group, name: str, expected: str) -> ValueError:
    return ValueError(f"the attribute {name} of {group.name} is not {expected}")


def require_version(group: h5py.Group, version: int) -> None:
    """Marks the file as one that an emotk which reads only earlier formats would misread."""
    root = group.file.attrs
    root["format_version"] = max(version, root["format_version"])


def numbered(group: h5py.Group, name: str) -> list[h5py.Group]:
    """The groups name/0, name/1 and so on, of which there must be one or more."""
    return [group[f"{name}/{number}"] for number in range(max(1, len(group[name])))]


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
    if not (np.abs(values) < np.float64(LARGEST)).all():  # the limit does not fit in float16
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
    cells = dataset(group, name, size).asstr()[()]
    return np.array([restore_bytes(cell) for cell in cells], object) if "\\" in "".join(cells) else cells


def write_texts(group: h5py.Group, name: str, cells: Sequence[str] | np.ndarray) -> None:
    escaped = np.array([escape_bytes(cell) for cell in cells], object)
    group.create_dataset(name, data=escaped, dtype=h5py.string_dtype())


def read_offsets(group: h5py.Group, utterances: int, frames: int) -> np.ndarray:
    offsets = numbers(group, "offsets", utterances + 1, dtype=np.int64)
    if offsets[0] != 0 or offsets[-1] != frames or offsets.min() < 0 or (np.diff(offsets) < 0).any():
        raise ValueError("its offsets do not fit its frames")
    return offsets


def write_utterances(parent: h5py.Group, name: str, table: Utterances) -> None:
    group = parent.create_group(name, track_order=True)
    if table.is_copy.any():
        require_version(group, 2)  # a reader of format 1 would test on them
    for column, cells in table.columns.items():
        write_texts(group, column.replace("%", "%25").replace("/", "%2F") if column != "." else "%2E", cells)


def read_utterances(group: h5py.Group, source: str) -> Utterances:
    size = len(dataset(group, "id", None))
    return Utterances({unquote(name): texts(group, name, size) for name in group}, source)


def write_front_end(group: h5py.Group, front_end: FrontEnd) -> None:
    settings = asdict(front_end)
    for name in "preparation", "layers", "revision", "digest":  # which format 1 lacks
        if settings[name]:
            require_version(group, 2)
        else:
            del settings[name]
    group.attrs["front_end"] = json.dumps(settings)


def read_front_end(group: h5py.Group) -> FrontEnd:
    types = {setting.name: setting.type for setting in fields(FrontEnd)} | {"layers": list[int]}
    front_end = FrontEnd(**facts_attribute(group, "front_end", types))
    if front_end.rate < 0 or not 0 < front_end.shift < LARGEST:  # frames from elsewhere have no other check
        raise _bad_attribute(group, "front_end", "a front end with a positive rate and shift")
    return front_end


def write_standardiser(group: h5py.Group, standardiser: Standardiser) -> None:
    group.attrs["normalised_by"] = standardiser.by
    group.update(mean=standardiser.mean, deviation=standardiser.deviation)


def read_standardiser(group: h5py.Group) -> Standardiser:
    mean = numbers(group, "mean", None)
    return Standardiser(text_attribute(group, "normalised_by"), mean, positive(group, "deviation", len(mean)))
