"""Placing the changes of speaker: Viterbi over an HMM whose states are the voices of this recording."""

import numpy as np

from emotk.hmm.graph import ergodic
from emotk.hmm.viterbi import viterbi
from emotk.systems.diarisation.cells import Cells
from emotk.systems.diarisation.clustering import CENTRING, memberships, unit

_PASSES = 3
_TURN = 40  # cells that a turn is expected to last
_EVIDENCE = 8.0  # the log-likelihood of a usual cell, for each unit of its cosine with a voice


def resegment(cells: Cells, labels: np.ndarray) -> np.ndarray:
    """(C,) each cell's speaker, from a first guess. No speaker is lost. A change between two stretches is free."""
    sums = cells.sums - np.outer(cells.weights, CENTRING * cells.sums.sum(axis=0) / cells.weights.sum())
    sums *= _EVIDENCE / np.linalg.norm(sums, axis=1).mean()
    for _ in range(_PASSES):
        voices = unit(memberships(labels) @ sums)
        states = viterbi(ergodic(np.arange(len(voices)), _TURN), sums @ voices.T, cells.offsets).states
        if len(np.unique(states)) < len(voices):
            break
        labels = states
    return labels
