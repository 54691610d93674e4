"""Baum-Welch for a set of GMM-HMMs: accumulate, add, update."""

from dataclasses import dataclass, replace

import numpy as np

from emotk.gmm import statistics as gmm
from emotk.gmm.mixtures import Mixtures
from emotk.hmm.forward_backward import forward_backward
from emotk.hmm.graph import unchain
from emotk.systems.gmm_hmm.hmmset import HmmSet


@dataclass
class Statistics:
    """Sums over one class's utterances, for the states of its chain."""

    gaussians: np.ndarray
    arcs: np.ndarray
    log_likelihood: float
    frames: int

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.gaussians + other.gaussians,
            self.arcs + other.arcs,
            self.log_likelihood + other.log_likelihood,
            self.frames + other.frames,
        )


def accumulate(hmms: HmmSet[Mixtures], label: int, frames: np.ndarray, offsets: np.ndarray) -> Statistics:
    graph, mixtures, _ = hmms.class_hmms[label]
    evaluation = mixtures.evaluate(frames)
    posteriors = forward_backward(graph, evaluation.log_likelihoods.T[: len(frames)], offsets)
    gaussians = gmm.accumulate(evaluation, posteriors.occupancy)
    return Statistics(gaussians, posteriors.counts, posteriors.log_likelihoods.sum(), len(frames))


def log_likelihood_per_frame(classes: dict[int, Statistics]) -> float:
    return sum(sums.log_likelihood for sums in classes.values()) / sum(
        sums.frames for sums in classes.values()
    )


def gaussian_statistics(hmms: HmmSet[Mixtures], classes: dict[int, Statistics]) -> np.ndarray:
    """The statistics of the whole set, in which the classes share the background's."""
    total = gmm.empty(hmms.emission)
    for label, statistics in classes.items():
        total[hmms.class_hmms[label].indices] += statistics.gaussians
    return total


def update(hmms: HmmSet[Mixtures], classes: dict[int, Statistics], weight_floor: float) -> HmmSet[Mixtures]:
    """The maximum-likelihood set. A class without statistics keeps its HMM."""
    graphs, shared = list(hmms.graphs), []
    for label, statistics in classes.items():
        counts = unchain(statistics.arcs, hmms.parts(label))
        class_counts = counts.pop(1 if hmms.background else 0)  # the rest are the background's
        graphs[label] = graphs[label].reestimated(class_counts)
        shared += counts
    return replace(
        hmms,
        graphs=tuple(graphs),
        background=hmms.background and hmms.background.reestimated(np.sum(shared, axis=0)),
        emission=gmm.reestimate(hmms.emission, gaussian_statistics(hmms, classes), weight_floor),
    )
