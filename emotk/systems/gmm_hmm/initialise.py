"""The first HMMs, from which Baum-Welch starts."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from emotk import defaults
from emotk.data.normalise import fit_standardiser
from emotk.errors import DataError, UsageError, some
from emotk.features.moments import Standardiser
from emotk.features.table import Features
from emotk.gmm import statistics as gmm
from emotk.gmm.mixtures import Mixtures
from emotk.hmm.graph import Graph, ergodic, left_to_right
from emotk.systems.gmm_hmm.hmmset import HmmSet
from emotk.systems.gmm_hmm.model import Branch, Model
from emotk.systems.gmm_hmm.training_set import Block, Material
from emotk.utterances import column_names

_EDGE = 5  # frames at each end of an utterance seed the background
_VISIT = 8  # frames that a path first stays in an ergodic state or the background
_SAMPLE = 400  # frames for each state, from which k-means places ergodic states


def initialise(
    features: Features,
    *,
    by: str | Sequence[str] = defaults.BY,
    states: int = defaults.STATES,
    topology: str = defaults.TOPOLOGIES[0],
    background: str = defaults.BACKGROUNDS[0],
    variance_floor: float = defaults.VARIANCE_FLOOR,
    stream: str | None = None,
    paths: Sequence[np.ndarray] | None = None,
    standardiser: Standardiser | None = None,
    seed: int = defaults.SEED,
    jobs: int | None = None,
) -> Model:
    """An HMM of single Gaussians for each class.

    Left-to-right states start from equal stretches of each utterance, and ergodic ones from k-means,
    unless `paths` gives each utterance's states. A `standardiser` takes the place of the features' own.
    `variance_floor` is a share of each dimension's variance.
    """
    if topology not in defaults.TOPOLOGIES or background not in defaults.BACKGROUNDS:
        raise UsageError(
            f"Topologies are {some(defaults.TOPOLOGIES)}; backgrounds, {some(defaults.BACKGROUNDS)}."
        )
    if not 1 <= states <= defaults.MAX_STATES or not variance_floor > 0:
        raise UsageError(f"An HMM has 1 to {defaults.MAX_STATES} states and a positive variance floor.")
    columns, source = column_names(by), features.stream(stream)
    features.utterances.check_classes(columns)
    labels, _ = features.utterances.groups(columns)
    emissions = np.arange(len(labels) * states).reshape(-1, states)
    if topology == "ergodic":
        graphs = [ergodic(own, _VISIT) for own in emissions]
    else:
        graphs = [left_to_right(own, source.lengths.mean() / states) for own in emissions]
    hmms = _flat(graphs, background, source.dims, variance_floor)
    branch = Branch(source.front_end, standardiser or fit_standardiser(source, jobs), hmms)
    model = Model(columns, labels, np.zeros(len(labels), np.int64), (branch,))

    material = Material(
        model, features, block_frames=hmms.alone[0].emission.block_frames, whole=paths is not None
    )
    if topology == "ergodic" and paths is None:
        hmms = _clustered(hmms, material, seed, jobs)
    total = gmm.empty(hmms.emission)
    for shard in material.map(partial(_accumulate, hmms, topology == "ergodic", paths), "initialising", jobs):
        for label, statistics in shard:
            total[hmms.alone[label].indices] += statistics
    material.account()
    if empty := [label for label, number in zip(labels, material.counts, strict=True) if not number]:
        raise DataError(f"{features.source} has no usable utterance of {some(empty)}.")
    return model.with_scorer(
        replace(hmms, emission=gmm.reestimate(hmms.emission, total, 0)), counts=material.counts
    )


def _flat(graphs: list[Graph], background: str, dims: int, variance_floor: float) -> HmmSet[Mixtures]:
    """Every state a standard normal, which is what standardised frames are as a whole."""
    size = sum(len(graph.emissions) for graph in graphs)
    shared = None if background == "none" else left_to_right(np.array([size]), _VISIT)
    shape = size + bool(shared), 1, dims
    mixtures = Mixtures(
        np.ones(shape[:2]), np.zeros(shape), np.ones(shape), np.full(dims, variance_floor), np.zeros(dims)
    )
    return HmmSet(tuple(graphs), mixtures, shared, 0.5 * (background == "optional"))


def _clustered(hmms: HmmSet[Mixtures], material: Material, seed: int, jobs: int | None) -> HmmSet[Mixtures]:
    from scipy.cluster.vq import kmeans2

    states = len(hmms.graphs[0].emissions)
    strides = np.bincount(material.classes, material.stream.lengths).astype(int) // (_SAMPLE * states) + 1

    def thin(blocks: list[Block]) -> list[tuple[int, np.ndarray]]:
        return [(b.label, b.frames[b.rows[0] % strides[b.label] :: strides[b.label]].copy()) for b in blocks]

    samples: dict[int, list[np.ndarray]] = {}
    for shard in material.map(thin, "sampling", jobs):
        for label, frames in shard:
            samples.setdefault(label, []).append(frames)
    means = hmms.emission.means.copy()
    for label, pieces in samples.items():
        sample = np.concatenate(pieces, dtype=np.float64)
        if len(sample) >= states:
            with warnings.catch_warnings(action="ignore"):  # an empty cluster keeps its centre, which will do
                means[hmms.graphs[label].emissions, 0] = kmeans2(sample, states, minit="points", rng=seed)[0]
    return replace(hmms, emission=replace(hmms.emission, means=means))


def _accumulate(
    hmms: HmmSet[Mixtures], nearest: bool, paths: Sequence[np.ndarray] | None, blocks: list[Block]
) -> list[tuple[int, np.ndarray]]:
    """Statistics with each frame given wholly to one state. A class's own emissions precede the background's."""
    found = []
    for label, rows, frames, offsets in blocks:
        states, mixtures = len(hmms.graphs[label].emissions), hmms.alone[label].emission
        lengths = np.repeat(np.diff(offsets), np.diff(offsets))
        time = np.arange(len(frames)) - np.repeat(offsets[:-1], np.diff(offsets))
        edge = np.minimum(_EDGE, lengths // 4) if hmms.background else 0
        evaluation = mixtures.evaluate(frames)
        if paths is not None:
            state = np.concatenate([paths[row] for row in rows])
        elif nearest:
            state = evaluation.log_likelihoods[:states, : len(frames)].argmax(axis=0)
        else:
            state = (time - edge) * states // (lengths - 2 * edge)
        state[(time < edge) | (time >= lengths - edge)] = states
        found.append((label, gmm.accumulate(evaluation, np.eye(len(mixtures), dtype=np.float32)[state])))
    return found
