"""The first HMMs, from which Baum-Welch starts."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from emotk import defaults
from emotk.data.corpus import Data, features_of
from emotk.data.normalise import fit_standardiser
from emotk.errors import DataError, UsageError, some
from emotk.evaluation.labelling import check_meant_as_classes
from emotk.features.moments import Standardiser
from emotk.features.table import Features, Stream
from emotk.gmm import statistics as gmm
from emotk.gmm.densities import Evaluation
from emotk.gmm.mixtures import Mixtures
from emotk.hmm.graph import ergodic, left_to_right
from emotk.systems.gmm_hmm.hmmset import HmmSet
from emotk.systems.gmm_hmm.model import Branch, HmmModel
from emotk.systems.gmm_hmm.training_set import Block, TrainingSet
from emotk.utterances import column_names

_EDGE = 5  # frames at each end of an utterance seed the background
_VISIT = 8  # frames that a path first stays in an ergodic state or the background
_SAMPLE = 400  # frames for each state, from which k-means places ergodic states
_BACKGROUND_SKIP = 0.5  # the chance of passing over an optional background


@dataclass(frozen=True)
class Topology:
    """The shape of each class's HMM."""

    states: int = defaults.STATES
    arcs: str = defaults.TOPOLOGIES[0]
    background: str = defaults.BACKGROUNDS[0]
    variance_floor: float = defaults.VARIANCE_FLOOR

    def __post_init__(self) -> None:
        if self.arcs not in defaults.TOPOLOGIES or self.background not in defaults.BACKGROUNDS:
            raise UsageError(
                f"Topologies are {some(defaults.TOPOLOGIES)}; backgrounds, {some(defaults.BACKGROUNDS)}."
            )
        if not 1 <= self.states <= defaults.MAX_STATES or not self.variance_floor > 0:
            raise UsageError(f"An HMM has 1 to {defaults.MAX_STATES} states and a positive variance floor.")


def initialise(
    features: Data,
    *,
    by: str | Sequence[str] = defaults.BY,
    states: int = defaults.STATES,
    topology: str = defaults.TOPOLOGIES[0],
    background: str = defaults.BACKGROUNDS[0],
    variance_floor: float = defaults.VARIANCE_FLOOR,
    stream: str | None = None,
    seed: int = defaults.SEED,
    jobs: int | None = None,
) -> HmmModel:
    """Make a first HMM for each class, with one Gaussian in each state.

    Parameters
    ----------
    features
        Labelled features, or their file.
    by
        The label columns that make the classes.
    states
        Emitting states in each HMM.
    topology
        ``"left-to-right"`` states start from equal stretches of each utterance, and ``"ergodic"`` ones from k-means.
    background
        One state that all classes share, before and after the speech: ``"optional"``, ``"required"`` or ``"none"``.
    variance_floor
        As a share of each dimension's variance.
    stream
        The name of the stream to model; by default, the first.
    seed, jobs
        The random seed, and the number of threads.

    Returns
    -------
    Model
        For `reestimate` to train.
    """
    shape = Topology(states, topology, background, variance_floor)
    features, columns = features_of(features), column_names(by)
    check_meant_as_classes(features.utterances, columns)
    features.utterances.check_classes(columns)
    return first_model(features, features.stream(stream), columns, shape, seed=seed, jobs=jobs)


def first_model(
    features: Features,
    stream: Stream,
    by: tuple[str, ...],
    topology: Topology,
    *,
    paths: Sequence[np.ndarray] | None = None,
    standardiser: Standardiser | None = None,
    seed: int = defaults.SEED,
    jobs: int | None = None,
) -> HmmModel:
    """`paths` may give each utterance's states, and a `standardiser` take the place of the stream's own."""
    labels, _ = features.utterances.groups(by)
    hmms = _flat(len(labels), topology, stream)
    branch = Branch(stream.front_end, standardiser or fit_standardiser(stream, jobs), hmms)
    model = HmmModel(by=by, labels=labels, counts=np.zeros(len(labels), np.int64), branches=(branch,))
    block_frames = hmms.class_hmms[0].emission.block_frames
    training = TrainingSet(model, features, block_frames=block_frames, whole=paths is not None)

    assign: Assignment = _equal_stretches
    if paths is not None:
        assign = partial(_given_states, paths)
    elif topology.arcs == "ergodic":
        hmms, assign = _clustered(hmms, training, seed, jobs), _nearest_states
    total = gmm.empty(hmms.emission)
    for shard in training.map(partial(_accumulate, hmms, assign), "initialising", jobs):
        for label, statistics in shard:
            total[hmms.class_hmms[label].indices] += statistics
    training.report()
    if empty := [label for label, number in zip(labels, training.counts, strict=True) if not number]:
        raise DataError(f"{features.source} has no usable utterance of {some(empty)}.")
    return model.with_hmms(
        replace(hmms, emission=gmm.reestimate(hmms.emission, total, 0)), counts=training.counts
    )


def _flat(classes: int, topology: Topology, stream: Stream) -> HmmSet[Mixtures]:
    """Every state a standard normal, which is what standardised frames are as a whole."""
    emissions = np.arange(classes * topology.states).reshape(classes, -1)
    if topology.arcs == "ergodic":
        graphs = [ergodic(columns, _VISIT) for columns in emissions]
    else:
        graphs = [left_to_right(columns, stream.lengths.mean() / topology.states) for columns in emissions]
    background = None if topology.background == "none" else left_to_right(np.array([emissions.size]), _VISIT)
    shape = (emissions.size + 1 if background else emissions.size), 1, stream.dims
    floor, centre = np.full(stream.dims, topology.variance_floor), np.zeros(stream.dims)
    mixtures = Mixtures(np.ones(shape[:2]), np.zeros(shape), np.ones(shape), floor, centre)
    return HmmSet(
        tuple(graphs), mixtures, background, _BACKGROUND_SKIP if topology.background == "optional" else 0.0
    )


def _clustered(
    hmms: HmmSet[Mixtures], training: TrainingSet, seed: int, jobs: int | None
) -> HmmSet[Mixtures]:
    """With each class's means at the centres that k-means finds in a sample of its frames."""
    from scipy.cluster.vq import kmeans2

    states = len(hmms.graphs[0].emissions)
    strides = np.bincount(training.classes, training.stream.lengths).astype(int) // (_SAMPLE * states) + 1

    def thin(blocks: list[Block]) -> list[tuple[int, np.ndarray]]:
        return [
            (label, frames[rows[0] % strides[label] :: strides[label]].copy())
            for label, rows, frames, _ in blocks
        ]

    samples: dict[int, list[np.ndarray]] = {}
    for shard in training.map(thin, "sampling", jobs):
        for label, frames in shard:
            samples.setdefault(label, []).append(frames)
    means = hmms.emission.means.copy()
    for label, pieces in samples.items():
        sample = np.concatenate(pieces, dtype=np.float64)
        if len(sample) >= states:
            with warnings.catch_warnings(action="ignore"):  # an empty cluster keeps its centre, which will do
                means[hmms.graphs[label].emissions, 0] = kmeans2(sample, states, minit="points", rng=seed)[0]
    return replace(hmms, emission=replace(hmms.emission, means=means))


@dataclass(frozen=True)
class _Frames:
    """What an assignment of frames to states may go by."""

    block: Block
    evaluation: Evaluation
    states: int
    position: np.ndarray  # (T,) within the utterance, between its edges
    inner_length: np.ndarray  # (T,) of the utterance, without its edges


Assignment = Callable[[_Frames], np.ndarray]


def _equal_stretches(frames: _Frames) -> np.ndarray:
    return frames.position * frames.states // frames.inner_length


def _nearest_states(frames: _Frames) -> np.ndarray:
    return frames.evaluation.log_likelihoods[: frames.states, : len(frames.position)].argmax(axis=0)


def _given_states(paths: Sequence[np.ndarray], frames: _Frames) -> np.ndarray:
    return np.concatenate([paths[row] for row in frames.block.rows])


def _accumulate(
    hmms: HmmSet[Mixtures], assign: Assignment, blocks: list[Block]
) -> list[tuple[int, np.ndarray]]:
    """Statistics with each frame given wholly to one state. A class's emissions precede the background's."""
    found = []
    for block in blocks:
        states = len(hmms.graphs[block.label].emissions)
        mixtures = hmms.class_hmms[block.label].emission
        sizes = np.diff(block.offsets)
        lengths = np.repeat(sizes, sizes)
        edge = np.minimum(_EDGE, lengths // 4) if hmms.background else 0
        position = np.arange(len(block.frames)) - np.repeat(block.offsets[:-1], sizes) - edge
        frames = _Frames(block, mixtures.evaluate(block.frames), states, position, lengths - 2 * edge)
        state = assign(frames)
        state[(position < 0) | (position >= frames.inner_length)] = states
        occupancy = np.eye(len(mixtures), dtype=np.float32)[state]
        found.append((block.label, gmm.accumulate(frames.evaluation, occupancy)))
    return found
