"""Model files."""

import json
from functools import partial
from typing import Any

import h5py
import numpy as np

from emotk.dbn.network import Layer, Network
from emotk.features.pooling import layout
from emotk.formats import container
from emotk.formats.container import numbers, positive
from emotk.gmm.mixtures import Mixtures
from emotk.hmm.graph import Graph
from emotk.systems.cascade.adapted import Adapted
from emotk.systems.gmm_hmm.hmmset import HmmSet
from emotk.systems.gmm_hmm.model import Branch, Model
from emotk.systems.hybrid.layers import read_layers, write_layers
from emotk.systems.hybrid.model import Hybrid
from emotk.systems.pooled.model import Pooled, importances

_POOLED = "centre", "spread", "weights", "bias"


def write(file: h5py.Group, model: Model) -> None:
    file.attrs.update(by=json.dumps(model.by), scale=model.scale, facts=json.dumps(model.facts))
    container.write_texts(file, "labels", model.labels)
    file["counts"] = model.counts
    for number, branch in enumerate(model.branches):
        group = file.create_group(f"branches/{number}")
        group.attrs["weight"] = branch.weight
        container.write_front_end(group, branch.front_end)
        container.write_standardiser(group, branch.standardiser)
        if isinstance(branch.scorer, Adapted):
            _write_mixtures(group.create_group("adapted"), branch.scorer.universal)
            group["adapted/shifts"] = branch.scorer.shifts
        elif isinstance(branch.scorer, Pooled):
            group.create_group("pooled").update({name: getattr(branch.scorer, name) for name in _POOLED})
            if branch.scorer.universal:
                _write_mixtures(group.create_group("pooled/universal"), branch.scorer.universal)
        else:
            _write_hmms(group.create_group("hmms"), branch.scorer)


def read(file: h5py.Group, source: str) -> Model:
    labels = tuple(container.texts(file, "labels"))
    branches = [
        _read_branch(file[f"branches/{n}"], len(labels)) for n in range(max(1, len(file["branches"])))
    ]
    return Model(
        tuple(json.loads(file.attrs["by"])),
        labels,
        numbers(file, "counts", len(labels), dtype=np.int64),
        tuple(branches),
        float(file.attrs["scale"]),
        json.loads(file.attrs["facts"]),
        source,
    )


def _read_branch(group: h5py.Group, labels: int) -> Branch:
    front_end, standardiser = container.read_front_end(group), container.read_standardiser(group)
    readers: dict[str, Any] = {
        "adapted": _read_adapted,
        "pooled": partial(_read_pooled, front_end.kind == "VOICE"),
    }
    name = next((name for name in readers if name in group), "hmms")
    scorer = readers.get(name, _read_hmms)(group[name], labels, len(standardiser.mean))
    return Branch(front_end, standardiser, scorer, float(group.attrs["weight"]))


def _read_pooled(voice: bool, group: h5py.Group, labels: int, dims: int) -> Pooled:
    core = layout(dims, voice).core.shape[1]
    universal = _read_universal(group["universal"], core) if core else None
    size = len(importances(dims, voice, universal))
    centre, spread = numbers(group, "centre", size, dtype=np.float32), positive(group, "spread", size)
    weights, bias = numbers(group, "weights", labels, size), numbers(group, "bias", labels)
    return Pooled(voice, universal, centre, spread.astype(np.float32), weights, bias)


def _read_universal(group: h5py.Group, dims: int) -> Mixtures:
    universal = _read_mixtures(group, dims)
    if len(universal) != 1:
        raise ValueError("it has more than one universal mixture")
    return universal


def _read_adapted(group: h5py.Group, labels: int, dims: int) -> Adapted:
    universal = _read_universal(group, dims)
    return Adapted(
        universal, numbers(group, "shifts", labels, universal.weights.size, dims, dtype=np.float32)
    )


def _write_hmms(group: h5py.Group, hmms: HmmSet[Any]) -> None:
    """The classes' graphs end to end, then the background's."""
    graphs = [*hmms.graphs, *filter(None, [hmms.background])]
    group.attrs["skip"] = hmms.skip
    group["states"] = [len(graph.emissions) for graph in graphs]
    group["emissions"] = np.concatenate([graph.emissions for graph in graphs])
    group["probabilities"] = np.concatenate([graph.probabilities.ravel() for graph in graphs])
    if isinstance(hmms.emission, Hybrid):
        write_layers(
            group.create_group("network"), hmms.emission.network.context, hmms.emission.network.layers
        )
        group["network/log_priors"] = hmms.emission.log_priors
    else:
        _write_mixtures(group.create_group("mixtures"), hmms.emission)


def _write_mixtures(group: h5py.Group, mixtures: Mixtures) -> None:
    group.update(
        {name: getattr(mixtures, name) for name in ("weights", "means", "variances", "floor", "centre")}
    )


def _read_hmms(group: h5py.Group, labels: int, dims: int) -> HmmSet[Any]:
    emission = (
        _read_hybrid(group["network"], dims)
        if "network" in group
        else _read_mixtures(group["mixtures"], dims)
    )
    states = numbers(group, "states", None, dtype=np.int64)
    emissions = numbers(group, "emissions", states.sum(), dtype=np.int64)
    probabilities = numbers(group, "probabilities", ((states + 1) ** 2).sum())
    fits = states.min() > 0 and 0 <= emissions.min() <= emissions.max() < len(emission)
    if not fits or len(states) - labels not in (0, 1) or probabilities.min() < 0:
        raise ValueError("its HMMs do not fit its labels and emissions")
    pieces = (
        np.split(probabilities, np.cumsum((states + 1) ** 2)[:-1]),
        np.split(emissions, np.cumsum(states)[:-1]),
    )
    graphs = [Graph(matrix.reshape(len(own) + 1, -1), own) for matrix, own in zip(*pieces, strict=True)]
    for graph in graphs:
        _ = graph.shortest_path  # which raises if there is none
    background = graphs[labels] if len(graphs) > labels else None
    return HmmSet(tuple(graphs[:labels]), emission, background, float(group.attrs["skip"]))


def _read_mixtures(group: h5py.Group, dims: int) -> Mixtures:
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


def _read_hybrid(group: h5py.Group, dims: int) -> Hybrid:
    network = Network(*read_layers(group, Layer, dims))
    return Hybrid(network, numbers(group, "log_priors", network.sizes[-1]), np.arange(network.sizes[-1]))
