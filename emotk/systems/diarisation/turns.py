"""From one recording's speech to its speakers' turns. Times are in the speech detector's frames of 20 ms."""

from collections.abc import Sequence

import numpy as np

from emotk import defaults
from emotk.data.speech import detector
from emotk.errors import UsageError
from emotk.speakers import name_key
from emotk.systems.diarisation import network
from emotk.systems.diarisation.cells import Cells, divide, measure
from emotk.systems.diarisation.clustering import Pieces, cluster, unit
from emotk.systems.diarisation.resegment import resegment

_PIECE = 7  # cells that are clustered as one
_ROUNDS = 2


def speaker_count(speakers: int | str) -> int | None:
    """The number of speakers that the user states, or None for "auto"."""
    if speakers == "auto":
        return None
    if str(speakers).isdecimal() and 1 <= int(speakers) <= defaults.MAX_SPEAKERS:
        return int(speakers)
    raise UsageError(
        f"The number of speakers is auto, or from 1 to {defaults.MAX_SPEAKERS}; not {speakers!r}."
    )


def find_turns(
    samples: detector.Signal,
    rate: int,
    speech: np.ndarray,
    stretches: np.ndarray,
    speakers: int | None,
    jobs: int | None = 1,
) -> np.ndarray:
    """(N, 3) the start, stop and speaker of each part of the (S, 2) stretches, which are cut where the voice changes.

    `speech` marks the detector's frames of speech. Speakers count from 0, in the order in which they first speak.
    There are fewer than `speakers` of them if the speech is too little to divide.
    """
    if speakers == 1 or not len(stretches):
        return np.column_stack([stretches, np.zeros(len(stretches), int)])
    cells = measure(network.shipped(), samples, rate, speech, stretches, jobs)
    return turns_of(cells, label_cells(cells, speakers))


def label_cells(cells: Cells, speakers: int | None) -> np.ndarray:
    """(C,) each cell's speaker. Each round cuts its pieces where the last found a change, so fewer hold two voices."""
    borders = cells.offsets
    for _ in range(_ROUNDS):
        spans, _ = divide(np.column_stack([borders[:-1], borders[1:]]), _PIECE)
        weights = np.add.reduceat(cells.weights, spans[:, 0])
        vectors = unit(np.add.reduceat(cells.sums, spans[:, 0]))
        clusters = cluster(Pieces(vectors, np.minimum(weights / np.median(weights), 1)), speakers)
        labels = resegment(cells, np.repeat(clusters, spans[:, 1] - spans[:, 0]))
        borders = np.union1d(cells.offsets, np.flatnonzero(np.diff(labels)) + 1)
    return labels


def turns_of(cells: Cells, labels: np.ndarray) -> np.ndarray:
    _, first_cells, index = np.unique(labels, return_index=True, return_inverse=True)
    speakers = first_cells.argsort().argsort()[index]
    borders = np.union1d(cells.offsets, np.flatnonzero(np.diff(speakers)) + 1)
    first, last = borders[:-1], borders[1:] - 1
    return np.column_stack([cells.times[first, 0], cells.times[last, 1], speakers[first]])


def speaker_prefixes(ids: Sequence[str] | np.ndarray) -> list[str]:
    """For each recording, the text before its speakers' numbers: "call_s" makes call_s1 and call_s2.

    No two recordings share a speaker's name, even those such as 01 and 1, whose names count as one spelling.
    """
    prefixes, taken = [], set()
    for recording in ids:
        prefix, repeat = f"{recording}_s", 1
        while name_key(prefix) in taken:
            repeat += 1
            prefix = f"{recording}_{repeat}_s"
        taken.add(name_key(prefix))
        prefixes.append(prefix)
    return prefixes
