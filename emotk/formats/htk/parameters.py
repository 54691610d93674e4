"""HTK parameter files."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emotk.errors import DataError, file_errors
from emotk.features.frontend import USER, FrontEnd
from emotk.formats.files import PathLike

_BASES = {
    1: "LPC",
    2: "LPREFC",
    3: "LPCEPSTRA",
    4: "LPDELCEP",
    6: "MFCC",
    7: "FBANK",
    8: "MELSPEC",
    9: "USER",
    11: "PLP",
}
_QUALIFIERS = {"E": 0x40, "N": 0x80, "0": 0x2000, "D": 0x100, "A": 0x200, "T": 0x8000, "Z": 0x800}
_BASE_BITS, _COMPRESSED, _CHECKSUM = 0x3F, 0x400, 0x1000
_CHECKSUM_MODULUS = 36897
_MOST_DIMS = 8191  # a frame's bytes must fit in a signed 16-bit number
_HEADER = struct.Struct(">iihH")


class Parameters(NamedTuple):
    frames: np.ndarray  # (T, D) float32
    kind: str
    shift: float  # ms


@file_errors()
def read_parameters(path: PathLike) -> Parameters:
    """Read an HTK parameter file, whether plain, compressed or checksummed.

    Parameters
    ----------
    path : path
        The file, which is big-endian as HTK writes it by default.

    Returns
    -------
    Parameters
        A named tuple of the `frames` as (frames, dims) float32, their `kind`, such as "MFCC_E_D_A", and their
        `shift` in milliseconds.

    Raises
    ------
    DataError
        If the file cannot be read, is of another format, or is cut short or damaged.
    """
    data = Path(path).read_bytes()
    rows, period, width, code = _HEADER.unpack_from(data.ljust(_HEADER.size))
    body, compressed = data[_HEADER.size :], bool(code & _COMPRESSED)
    # Compressed values have two bytes, after a scale and an offset that count as four rows.
    value_size, least_rows = (2, 4) if compressed else (4, 0)
    if (
        code & _BASE_BITS not in _BASES
        or width <= 0
        or width % value_size
        or rows < least_rows
        or period <= 0
    ):
        raise DataError(f"{path} is not an HTK parameter file.")
    size, checksum_size = rows * width, 2 if code & _CHECKSUM else 0
    if len(body) != size + checksum_size:
        raise DataError(f"{path} has {len(body)} bytes of frames, but its header promises {size}.")
    if checksum_size and int.from_bytes(body[:size]) % _CHECKSUM_MODULUS != int.from_bytes(body[size:]):
        raise DataError(f"{path} is damaged: its checksum is wrong.")
    if compressed:
        scale, offset = np.frombuffer(body[: 4 * width], ">f4").reshape(2, -1)
        with np.errstate(all="ignore"):  # whoever takes the frames checks them
            frames = (np.frombuffer(body[4 * width : size], ">i2").reshape(-1, width // 2) + offset) / scale
    else:
        frames = np.frombuffer(body[:size], ">f4").reshape(rows, width // 4)
    return Parameters(frames.astype(np.float32), _name(code), period / 1e4)


def _name(code: int) -> str:
    return "_".join([_BASES[code & _BASE_BITS], *(mark for mark, bit in _QUALIFIERS.items() if code & bit)])


def _code(kind: str) -> int | None:
    base, *marks = kind.split("_")
    number = next((number for number, name in _BASES.items() if name == base), None)
    known = set(marks) <= {*_QUALIFIERS, "C", "K"}
    return number + sum(_QUALIFIERS.get(mark, 0) for mark in set(marks)) if number and known else None


def canonical(kind: str) -> str:
    """With its qualifiers in one order; blank if HTK has no such kind."""
    return _name(code) if (code := _code(kind)) else ""


def htk_kind(front_end: FrontEnd) -> str:
    return canonical(front_end.origin or front_end.kind) or USER


def parameter_bytes(frames: np.ndarray, kind: str, shift: float) -> bytes:
    if frames.shape[1] > _MOST_DIMS:
        raise DataError(f"HTK's files hold up to {_MOST_DIMS} dims, not {frames.shape[1]}.")
    header = _HEADER.pack(len(frames), round(shift * 1e4), 4 * frames.shape[1], _code(kind))
    return header + frames.astype(">f4").tobytes()
