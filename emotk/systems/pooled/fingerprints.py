"""Fingerprints of utterances, by which a model knows those that it was trained on. Nothing can be heard from them."""

import hashlib

import numpy as np

from emotk.features.table import Features

NOTHING_HEARD: np.ndarray = np.empty(0, np.int64)
_VALUES = 24  # the leading ones of the first embedder
_BYTES = 7  # of a fingerprint
_STEP = 0.01  # to which they are rounded, since processors differ in the last digits


def fingerprints(condensed: Features) -> np.ndarray:
    """(N,) whatever a file's name or format. A copy or an excerpt has that of its source."""
    table = condensed.utterances
    originals = np.flatnonzero(~table.is_copy)
    marks = dict(zip(table.ids[originals], map(_digest, condensed.stream().take(originals)), strict=True))
    return np.array([marks.get(source, 0) for source in table.source_ids], np.int64)


def _digest(frames: np.ndarray) -> int:
    steps = np.rint(frames[0, :_VALUES] / _STEP).astype("<i8")
    return int.from_bytes(hashlib.blake2b(steps.tobytes(), digest_size=_BYTES).digest())
