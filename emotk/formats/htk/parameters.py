"""HTK parameter files."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emotk.errors import DataError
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
_COMPRESSED, _CHECKSUM = 0x400, 0x1000
_HEADER = struct.Struct(">iihH")


class Parameters(NamedTuple):
    frames: np.ndarray  # (T, D) float32
    kind: str
    shift: float  # ms


def read_parameters(path: PathLike) -> Parameters:
    """Plain, compressed or checksummed."""
    data = Path(path).read_bytes()
    rows, period, width, code = _HEADER.unpack_from(data.ljust(_HEADER.size))
    body, compressed = data[_HEADER.size :], bool(code & _COMPRESSED)
    if (
        code & 0x3F not in _BASES
        or width <= 0
        or width % (2 if compressed else 4)
        or rows < 4 * compressed
        or period <= 0
    ):
        raise DataError(f"{path} is not an HTK parameter file.")
    size = rows * width
    if len(body) != size + 2 * bool(code & _CHECKSUM):
        raise DataError(f"{path} has {len(body)} bytes of frames, but its header promises {size}.")
    if code & _CHECKSUM and int.from_bytes(body[:size]) % 36897 != int.from_bytes(body[size:]):
        raise DataError(f"{path} is damaged: its checksum is wrong.")
    if compressed:
        scale, offset = np.frombuffer(body[: 4 * width], ">f4").reshape(2, -1)
        with np.errstate(all="ignore"):  # whoever takes the frames checks them
            frames = (np.frombuffer(body[4 * width : size], ">i2").reshape(-1, width // 2) + offset) / scale
    else:
        frames = np.frombuffer(body[:size], ">f4").reshape(rows, width // 4)
    return Parameters(frames.astype(np.float32), _name(code), period / 1e4)


def _name(code: int) -> str:
    return "_".join([_BASES[code & 0x3F], *(mark for mark, bit in _QUALIFIERS.items() if code & bit)])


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
    if frames.shape[1] > 8191:
        raise DataError(f"HTK's files hold up to 8191 dims, not {frames.shape[1]}.")
    header = _HEADER.pack(len(frames), round(shift * 1e4), 4 * frames.shape[1], _code(kind))
    return header + frames.astype(">f4").tobytes()
