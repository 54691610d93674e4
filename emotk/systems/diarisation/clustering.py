"""Sorting a recording's cells among its speakers."""

import numpy as np
from scipy.cluster import hierarchy

from emotk.hmm.graph import ergodic
from emotk.hmm.viterbi import viterbi
from emotk.systems.diarisation.cells import Cells, divide

_PIECE = 8  # cells
_MOST_PIECES = 1000
_SAME_VOICE = 0.34  # the mean cosine between two clusters' pieces, above which they are one speaker
_PASSES = 3


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def cluster(cells: Cells, speakers: int | None) -> np.ndarray:
    """(C,) each cell's speaker."""
    pieces, _ = divide(np.stack([cells.offsets[:-1], cells.offsets[1:]], axis=1), _PIECE)
    vectors = _unit(np.add.reduceat(cells.sums, pieces[:, 0]))[:: len(pieces) // _MOST_PIECES + 1]
    if len(vectors) < 2:
        return np.zeros(len(cells.times), int)
    if speakers:
        labels = hierarchy.fcluster(hierarchy.ward(vectors), speakers, "maxclust")
    else:
        labels = hierarchy.fcluster(
            hierarchy.linkage(vectors, "average", "cosine"), 1 - _SAME_VOICE, "distance"
        )
    for _ in range(_PASSES):
        voices = _unit(np.array([vectors[labels == label].sum(axis=0) for label in np.unique(labels)]))
        scores = cells.sums @ voices.T * (4 / np.linalg.norm(cells.sums, axis=1).mean())
        graph = ergodic(np.arange(len(voices)), 15)
        vectors, labels = cells.sums, viterbi(graph, scores, cells.offsets).states
    return labels
