"""One HMM for each class, over one set of emissions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from emotk.compute.shards import runs
from emotk.errors import count
from emotk.hmm.graph import Graph, chain
from emotk.hmm.viterbi import Paths, viterbi

_SCORED_AT_ONCE = 1 << 17  # log-likelihoods, which then stay in the cache for every class's search


class Emission(Protocol):
    """Frames in, log-likelihoods out. The search needs to know nothing more."""

    def __len__(self) -> int: ...

    @property
    def ceiling(self) -> float:
        """What no log-likelihood exceeds, or zero if that is more."""

    def take(self, indices: np.ndarray) -> Self:
        """Only these columns."""

    def log_likelihoods(self, frames: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """(T, P) for utterances that lie end to end in the (T, D) frames."""

    def describe(self) -> str: ...


E = TypeVar("E", bound=Emission)


class ClassHmm(NamedTuple, Generic[E]):
    """One class's chain, with only the emissions that it reads."""

    graph: Graph
    emission: E
    indices: np.ndarray  # of those emissions in the whole set


@dataclass(frozen=True, eq=False)
class HmmSet(Generic[E]):
    graphs: tuple[Graph, ...]
    emission: E
    background: Graph | None = None  # shared by all classes, before and after the speech
    skip: float = 0.0  # the probability of passing over the background, at each end

    @property
    def all_graphs(self) -> list[Graph]:
        """The classes' graphs, and then the background's if there is one."""
        return [*self.graphs, self.background] if self.background else list(self.graphs)

    def parts(self, label: int) -> list[Graph]:
        graph = self.graphs[label]
        return [self.background, graph, self.background] if self.background else [graph]

    @cached_property
    def chains(self) -> list[Graph]:
        skips = [self.skip, 0, self.skip] if self.background else [0]
        return [chain(self.parts(label), skips) for label in range(len(self.graphs))]

    @cached_property
    def class_hmms(self) -> list[ClassHmm[E]]:
        found = []
        for graph in self.chains:
            indices, local = np.unique(graph.emissions, return_inverse=True)
            found.append(ClassHmm(replace(graph, emissions=local), self.emission.take(indices), indices))
        return found

    @cached_property
    def ceiling(self) -> float:
        return self.emission.ceiling

    def take(self, labels: np.ndarray) -> "HmmSet[E]":
        """Only these classes, in this order."""
        graphs = replace(self, graphs=tuple(self.graphs[label] for label in labels)).all_graphs
        indices = np.unique(np.concatenate([graph.emissions for graph in graphs]))
        graphs = [replace(graph, emissions=np.searchsorted(indices, graph.emissions)) for graph in graphs]
        background = graphs.pop() if self.background else None
        return HmmSet(tuple(graphs), self.emission.take(indices), background, self.skip)

    def join(self: "HmmSet[Any]", other: "HmmSet[Any]") -> "HmmSet[Any]":
        """With the other's classes after its own. Both have Gaussians."""
        added = (replace(graph, emissions=graph.emissions + len(self.emission)) for graph in other.graphs)
        return replace(self, graphs=(*self.graphs, *added), emission=self.emission.join(other.emission))

    def state_names(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        """A name for each emission, such as anger[1]."""
        names = [""] * len(self.emission)
        for label, graph in zip((*labels, "background"), self.all_graphs, strict=False):
            for state, emission in enumerate(graph.emissions, 1):
                names[emission] = f"{label}[{state}]"
        return tuple(names)

    def describe(self) -> str:
        graph = self.graphs[0]
        topology = "ergodic" if np.tril(graph.transitions, -1).any() else "left-to-right"
        background = "no" if not self.background else "optional" if self.skip else "required"
        return f"{count(len(graph.emissions), 'state')}, {topology}, {background} background"

    def score(self, frames: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """(U, L) the log-likelihood of each utterance's best path through each class."""
        scores = np.empty((len(offsets) - 1, len(self.graphs)))
        for rows in runs(np.diff(offsets), max(1, _SCORED_AT_ONCE // len(self.emission))):
            bounds = offsets[rows[0] : rows[-1] + 2]
            local = bounds - bounds[0]
            emitted = np.asfortranarray(self.emission.log_likelihoods(frames[bounds[0] : bounds[-1]], local))
            for label, graph in enumerate(self.chains):
                scores[rows, label] = viterbi(graph, emitted, local, trace=False).log_likelihoods
        return scores

    def align(self, label: int, frames: np.ndarray, offsets: np.ndarray) -> Paths:
        """Best paths through one class, as indices of the set's emissions."""
        graph, emission, _ = self.class_hmms[label]
        paths = viterbi(graph, emission.log_likelihoods(frames, offsets), offsets)
        return paths._replace(states=self.chains[label].emissions.astype(np.int32)[paths.states])
