"""Graphs and Gaussians inside an HDF5 file. Other systems store theirs in the same way."""

from typing import Any

import h5py
import numpy as np

from emotk.formats.container import number_attribute, numbers, positive
from emotk.gmm.mixtures import Mixtures
from emotk.hmm.graph import Graph
from emotk.systems.gmm_hmm.hmmset import E, HmmSet


def write_graphs(group: h5py.Group, hmms: HmmSet[Any]) -> None:
    """The classes' graphs end to end, then the background's."""
    group.attrs["skip"] = hmms.skip
    group["states"] = [len(graph.emissions) for graph in hmms.all_graphs]
    group["emissions"] = np.concatenate([graph.emissions for graph in hmms.all_graphs])
    group["probabilities"] = np.concatenate([graph.probabilities.ravel() for graph in hmms.all_graphs])


def read_graphs(group: h5py.Group, labels: int, emission: E) -> HmmSet[E]:
    states = numbers(group, "states", None, dtype=np.int64)
    arcs = (states + 1) ** 2
    emissions = numbers(group, "emissions", states.sum(), dtype=np.int64)
    probabilities = numbers(group, "probabilities", arcs.sum())
    indices_fit = states.min() > 0 and 0 <= emissions.min() <= emissions.max() < len(emission)
    if not indices_fit or len(states) - labels not in (0, 1) or probabilities.min() < 0:
        raise ValueError("its HMMs do not fit its labels and emissions")
    matrices = np.split(probabilities, np.cumsum(arcs)[:-1])
    columns = np.split(emissions, np.cumsum(states)[:-1])
    graphs = [
        Graph(matrix.reshape(len(indices) + 1, -1), indices)
        for matrix, indices in zip(matrices, columns, strict=True)
    ]
    for graph in graphs:
        _ = graph.shortest_path  # which raises if there is none
    background = graphs[labels] if len(graphs) > labels else None
    return HmmSet(tuple(graphs[:labels]), emission, background, number_attribute(group, "skip", 0, 1))


def write_mixtures(group: h5py.Group, mixtures: Mixtures) -> None:
    group.update(
        weights=mixtures.weights,
        means=mixtures.means,
        variances=mixtures.variances,
        floor=mixtures.floor,
        centre=mixtures.centre,
    )


def read_mixtures(group: h5py.Group, dims: int) -> Mixtures:
    weights = numbers(group, "weights", None, None)
    if weights.min() < 0 or not weights.any(axis=1).all():
        raise ValueError("its mixture weights are impossible")
    return Mixtures(
        weights,
        numbers(group, "means", *weights.shape, dims),
        positive(group, "variances", *weights.shape, dims),
        positive(group, "floor", dims),
        numbers(group, "centre", dims),
    )


def read_ubm(group: h5py.Group, dims: int) -> Mixtures:
    ubm = read_mixtures(group, dims)
    if len(ubm) != 1:
        raise ValueError("it has more than one universal background model")
    return ubm
