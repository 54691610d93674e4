"""HMM topology as data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

# An allowed arc stays allowed, however rarely training took it.
ARC_FLOOR = 1e-8


class Arcs(NamedTuple):
    """A graph for the kernels. The arcs into state j are first[j] to first[j + 1]."""

    first: np.ndarray
    source: np.ndarray
    probability: np.ndarray
    log_probability: np.ndarray
    emission: np.ndarray


@dataclass(frozen=True, eq=False)
class Graph:
    """S emitting states and one more, the outside, where every path starts and ends."""

    probabilities: np.ndarray  # (S + 1, S + 1), from row to column; last row: start; last column: exit
    emissions: np.ndarray  # (S,) the column of the log-likelihoods that each state reads

    @property
    def start(self) -> np.ndarray:
        return self.probabilities[-1, :-1]

    @property
    def transitions(self) -> np.ndarray:
        return self.probabilities[:-1, :-1]

    @property
    def exit(self) -> np.ndarray:
        return self.probabilities[:-1, -1]

    @cached_property
    def arcs(self) -> Arcs:
        target, source = np.nonzero(self.probabilities.T)
        first = np.searchsorted(target, np.arange(len(self.probabilities) + 1))
        probability = self.probabilities[source, target].astype(np.float64)
        # Unsigned indices spare the kernels a test for negative ones.
        indices = [index.astype(np.uint64) for index in (first, source, self.emissions)]
        return Arcs(indices[0], indices[1], probability, np.log(probability), indices[2])

    @cached_property
    def shortest_path(self) -> int:
        """The fewest frames that the graph can emit."""
        reached = self.start > 0
        for frames in range(1, len(self.emissions) + 1):
            if self.exit[reached].any():
                return frames
            reached = reached @ self.transitions > 0
        raise ValueError("no path leads from the start to the exit")

    def reestimated(self, counts: np.ndarray) -> "Graph":
        """Probabilities in proportion to expected arc counts. An unvisited state keeps its own."""
        visits = counts.sum(axis=1, keepdims=True)
        shares = np.divide(counts, visits, out=self.probabilities.copy(), where=visits > 0)
        shares = np.maximum(shares, ARC_FLOOR) * (self.probabilities > 0)
        return replace(self, probabilities=shares / shares.sum(axis=1, keepdims=True))


def left_to_right(emissions: np.ndarray, duration: float) -> Graph:
    """Each state loops, for `duration` frames on average, and passes to the next."""
    size, leave = len(emissions) + 1, 1 / max(duration, 2)
    probabilities = (1 - leave) * np.eye(size) + leave * np.eye(size, k=1)
    probabilities[-1] = np.eye(size)[0]
    return Graph(probabilities, emissions)


def ergodic(emissions: np.ndarray, duration: float) -> Graph:
    """Each state loops, for `duration` frames on average, and may start, end or pass to any other."""
    states, leave = len(emissions), 1 / max(duration, 2)
    probabilities = np.full((states + 1, states + 1), leave / states)
    np.fill_diagonal(probabilities, 1 - leave)
    probabilities[-1] = np.append(np.full(states, 1 / states), 0)
    return Graph(probabilities, emissions)


def chain(parts: Sequence[Graph], skips: Sequence[float]) -> Graph:
    """The parts one after another; part k is passed over with probability skips[k]."""
    emissions = np.concatenate([part.emissions for part in parts])
    probabilities = np.zeros((len(emissions) + 1, len(emissions) + 1))
    leaving = np.eye(len(probabilities))[-1]  # from each state, the chance of moving on to the next part
    for part, skip, states in zip(parts, skips, _slices(parts), strict=True):
        probabilities[:, states] = np.outer(leaving * (1 - skip), part.start)
        probabilities[states, states] = part.transitions
        leaving *= skip
        leaving[states] = part.exit
    probabilities[:, -1] = leaving
    return Graph(probabilities, emissions)


def unchain(counts: np.ndarray, parts: Sequence[Graph]) -> list[np.ndarray]:
    """A chain's arc counts as counts of its parts' arcs: to a part, all the rest is outside."""
    shares = []
    for states in _slices(parts):
        size = states.stop - states.start
        place = np.full(len(counts), size)
        place[states] = np.arange(size)
        merge = np.eye(size + 1)[place]
        share = merge.T @ counts @ merge
        share[-1, -1] = 0
        shares.append(share)
    return shares


def _slices(parts: Sequence[Graph]) -> list[slice]:
    stops = np.cumsum([len(part.emissions) for part in parts])
    return [slice(stop - len(part.emissions), stop) for part, stop in zip(parts, stops, strict=True)]


def by_emission(graph: Graph, log_emissions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(T, P) log-likelihoods as the (P, T) array that kernels read, once their indices are known to fit."""
    frames, columns = log_emissions.shape
    if offsets[0] != 0 or offsets[-1] != frames or graph.emissions.max() >= columns:
        raise ValueError(f"{frames} x {columns} log-likelihoods do not fit the offsets or the graph")
    return np.ascontiguousarray(log_emissions.T, np.float32)
