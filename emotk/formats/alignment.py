"""Alignment files, laid out like features of one dimension."""

import h5py
import numpy as np

from emotk.features.alignment import Alignment
from emotk.formats import container

_SHIFT_RANGE = 1e-4, 1e7  # in ms, from one of HTK's units of time to hours


def write(file: h5py.File, alignment: Alignment) -> None:
    file.update(frames=alignment.states[:, None], offsets=alignment.offsets)
    file.attrs["shift"] = alignment.shift
    file["log_likelihoods"] = alignment.log_likelihoods
    container.write_texts(file, "states", alignment.names)
    container.write_utterances(file, "utterances", alignment.utterances)
    container.write_utterances(file, "skipped", alignment.skipped)


def read(file: h5py.File, source: str) -> Alignment:
    utterances = container.read_utterances(file["utterances"], source)
    names = tuple(container.texts(file, "states"))
    states = container.numbers(file, "frames", None, 1, dtype=np.int32)[:, 0]
    if states.min() < 0 or states.max() >= len(names):
        raise ValueError("its frames name states that it does not have")
    return Alignment(
        utterances,
        states,
        container.read_offsets(file, len(utterances), len(states)),
        container.numbers(file, "log_likelihoods", len(utterances)),
        names,
        container.number_attribute(file, "shift", *_SHIFT_RANGE),
        container.read_utterances(file["skipped"], source),
    )
