"""Suprasegmental observations: pitch, energy and voicing, summed up over stretches of about a syllable."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from emotk.compute.shards import Joined, offsets_of
from emotk.features import mel, pitch
from emotk.features.frontend import FrontEnd


def segments(signals: Sequence[np.ndarray], front_end: FrontEnd) -> Joined:
    """The level, range and slope of log F0, the mean energy, and the voiced seconds of each segment.

    An utterance is cut into equal segments, so that every model is scored on the same observations.
    """
    contour, frames = pitch.track(signals, front_end)
    bands = mel.statics(signals, replace(front_end, filters=2), "FBANK", "E")
    mel.normalise_energy(bands, front_end)
    energy = bands.values[:, -1]
    lengths = np.diff(frames)
    counts = np.clip(np.rint(lengths * front_end.shift / front_end.segment).astype(np.int64), 1, lengths)
    starts = cut(frames, counts)
    sizes = np.diff(starts, append=frames[-1])

    def total(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts, dtype=np.float64)

    log_f0, step = contour[:, 0], front_end.shift / 1000
    time = np.arange(frames[-1]) - np.repeat(starts + (sizes - 1) / 2, sizes)  # from the segment's middle
    columns = [
        total(log_f0) / sizes,
        np.maximum.reduceat(log_f0, starts) - np.minimum.reduceat(log_f0, starts),
        total(time * log_f0) / np.maximum(total(time * time), 0.5) / step,
        total(energy) / sizes,
        total(contour[:, 1] > 0.5) * step,
    ]
    return Joined(np.column_stack(columns).astype(np.float32), offsets_of(counts))


def cut(offsets: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The first frame of each segment, when utterance u is cut into counts[u] equal ones."""
    owner = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(owner)) - offsets_of(counts)[owner]
    return offsets[owner] + place * np.diff(offsets)[owner] // counts[owner]
