"""The most likely path."""

from typing import NamedTuple

import numpy as np

from emotk.compute.jit import inline, kernel
from emotk.hmm.graph import Arcs, Graph, by_emission


class Paths(NamedTuple):
    log_likelihoods: np.ndarray  # (U,) -inf for an utterance with no path
    states: np.ndarray  # (T,) the graph's state at each frame, -1 where there is no path; empty if untraced


def viterbi(graph: Graph, log_emissions: np.ndarray, offsets: np.ndarray, *, trace: bool = True) -> Paths:
    """Best paths for U utterances that lie end to end in the (T, P) `log_emissions`."""
    emitted = by_emission(graph, log_emissions, offsets)
    delta = np.empty((np.diff(offsets).max() + 1, len(graph.probabilities)))
    paths = Paths(np.empty(len(offsets) - 1), np.full(offsets[-1] if trace else 0, -1, np.int32))
    _search(graph.arcs, emitted, offsets, delta, *paths)
    return paths


@inline
def _best_into(arcs: Arcs, delta: np.ndarray, t: int, j: int) -> tuple[float, int]:
    """The largest delta_t(i) + ln a_ij, and its i."""
    best, origin = -np.inf, 0
    for arc in range(arcs.first[j], arcs.first[j + 1]):
        score = delta[t, arcs.source[arc]] + arcs.log_probability[arc]
        origin = int(np.int64(arcs.source[arc])) if score > best else origin
        best = max(best, score)
    return best, origin


@kernel
def _search(
    arcs: Arcs,
    emitted: np.ndarray,
    offsets: np.ndarray,
    delta: np.ndarray,
    totals: np.ndarray,
    states: np.ndarray,
) -> None:
    outside = len(arcs.emission)
    for u in range(len(totals)):
        begin, frames = offsets[u], offsets[u + 1] - offsets[u]
        for j in range(outside + 1):
            delta[0, j] = 0.0 if j == outside else -np.inf
        for t in range(frames):
            for j in range(outside):
                delta[t + 1, j] = _best_into(arcs, delta, t, j)[0] + emitted[arcs.emission[j], begin + t]
            delta[t + 1, outside] = -np.inf
        totals[u], state = _best_into(arcs, delta, frames, outside)
        # Finding each predecessor again along one path is cheaper than storing them for every state.
        if len(states) and totals[u] > -np.inf:
            for t in range(frames - 1, -1, -1):
                states[begin + t] = state
                state = _best_into(arcs, delta, t, state)[1]
