"""HTK parameter files."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emotk.errors import DataError
from emotk.store.files import PathLike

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
    if code & 0x3F not in _BASES or width <= 0 or width % (2 if compressed else 4) or rows < 4 * compressed:
        raise DataError(f"{path} is not an HTK parameter file.")
    size = rows * width
    if len(body) != size + 2 * bool(code & _CHECKSUM):
        raise DataError(f"{path} has {len(body)} bytes of frames, but its header promises {size}.")
    if code & _CHECKSUM and int.from_bytes(body[:size]) % 36897 != int.from_bytes(body[size:]):
        raise DataError(f"{path} is damaged: its checksum is wrong.")
    if compressed:
        scale, offset = np.frombuffer(body[: 4 * width], ">f4").reshape(2, -1)
        frames = (np.frombuffer(body[4 * width : size], ">i2").reshape(-1, width // 2) + offset) / scale
    else:
        frames = np.frombuffer(body[:size], ">f4").reshape(rows, width // 4)
    kind = "_".join([_BASES[code & 0x3F], *(mark for mark, bit in _QUALIFIERS.items() if code & bit)])
    return Parameters(frames.astype(np.float32), kind, period / 1e4)
