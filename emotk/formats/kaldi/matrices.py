"""Kaldi's matrices, binary, compressed or text, and archives of them."""

import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from emotk.errors import DataError

_BINARY = b"\0B"
_FLOAT_TYPES = {b"FM": "<f4", b"DM": "<f8", b"FV": "<f4", b"DV": "<f8"}
_CODE_TYPES = {b"CM2": "<u2", b"CM3": "u1"}
_INTEGER = struct.Struct("<Bi")  # its size in bytes, and its value
_COMPRESSED_HEADER = struct.Struct("<ffii")  # minimum, range, rows, columns
_QUARTILE_CODES = 0, 64, 192, 255  # the bytes that stand for a column's 0th, 25th, 75th and 100th percentiles
_KEY = re.compile(rb"\s*(\S+)([ \t]|(?=[\r\n]))")
_CHUNK = 4096


def begins_with_matrix(path: str) -> bool:
    with open(path, "rb") as file:
        return re.match(rb"\0B[FDC][MV]|\s*\[\s", file.read(16)) is not None


def read_matrix(file: BinaryIO) -> np.ndarray:
    """(rows, columns) float32, from the file's position. A vector is one row."""
    start = file.tell()
    try:
        with np.errstate(all="ignore"):  # whoever takes the frames checks that they are finite
            if file.read(len(_BINARY)) == _BINARY:
                return _read_binary(file).astype(np.float32)
            file.seek(start)
            return _read_text(file).astype(np.float32)
    except (ValueError, struct.error):
        raise _not_an_archive(file, start) from None


def read_archive(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Each key with its matrix."""
    with path.open("rb") as file:
        while (head := file.read(_CHUNK)).strip():
            start = file.tell() - len(head)
            if not (key := _KEY.match(head)):
                raise _not_an_archive(file, start)
            file.seek(start + key.end())
            yield key[1].decode(errors="replace"), read_matrix(file)


def matrix_bytes(matrix: np.ndarray) -> bytes:
    rows, columns = matrix.shape
    sizes = _INTEGER.pack(4, rows) + _INTEGER.pack(4, columns)
    return _BINARY + b"FM " + sizes + matrix.astype("<f4").tobytes()


def _not_an_archive(file: BinaryIO, offset: int) -> DataError:
    return DataError(f"{file.name} is truncated, or is not a Kaldi archive of matrices (byte {offset}).")


def _read_binary(file: BinaryIO) -> np.ndarray:
    token = file.read(3)
    token = (token if token.endswith(b" ") else token + file.read(1)).removesuffix(b" ")
    if token in _FLOAT_TYPES:
        rows = _read_integer(file) if token.endswith(b"M") else 1
        return _read_array(file, _FLOAT_TYPES[token], rows, _read_integer(file))
    if token != b"CM" and token not in _CODE_TYPES:
        raise ValueError("unknown type")
    minimum, extent, rows, columns = _COMPRESSED_HEADER.unpack(file.read(_COMPRESSED_HEADER.size))

    def scaled(codes: np.ndarray) -> np.ndarray:
        return minimum + extent * (codes / np.iinfo(codes.dtype).max)

    if token in _CODE_TYPES:
        return scaled(_read_array(file, _CODE_TYPES[token], rows, columns))
    quartiles = scaled(_read_array(file, "<u2", columns, len(_QUARTILE_CODES)))
    codes = _read_array(file, "u1", columns, rows)
    matrix = np.empty((rows, columns))
    for column in range(columns):
        matrix[:, column] = np.interp(codes[column], _QUARTILE_CODES, quartiles[column])
    return matrix


def _read_integer(file: BinaryIO) -> int:
    size, value = _INTEGER.unpack(file.read(_INTEGER.size))
    if size != 4:
        raise ValueError("not a 32-bit integer")
    return value


def _read_array(file: BinaryIO, dtype: str, rows: int, columns: int) -> np.ndarray:
    size = rows * columns * np.dtype(dtype).itemsize
    if rows < 0 or columns < 0 or size > os.fstat(file.fileno()).st_size - file.tell():
        raise ValueError("impossible size")
    return np.frombuffer(file.read(size), dtype).reshape(rows, columns)


def _read_text(file: BinaryIO) -> np.ndarray:
    """Numbers in square brackets. A line break or a semicolon ends a row."""
    before, bracket, chunk = file.read(_CHUNK).partition(b"[")
    if before.strip() or not bracket:
        raise ValueError("no opening bracket")
    text = bytearray()
    while b"]" not in chunk:
        text += chunk
        if not (chunk := file.read(_CHUNK)):
            raise ValueError("no closing bracket")
    last, _, after = chunk.partition(b"]")
    file.seek(-len(after), os.SEEK_CUR)
    lines = (text + last).decode("ascii").replace(";", "\n").splitlines()
    rows = [line.split() for line in lines if line.strip()]
    return np.array(rows, float) if rows else np.empty((0, 0))
