"""Suprasegmental HMMs: a model of prosody on top of each acoustic HMM."""

from dataclasses import replace

import numpy as np

from emotk import defaults
from emotk.compute.shards import Joined, offsets_of
from emotk.data.corpus import Data, features_of
from emotk.errors import DataError, UsageError, some
from emotk.features.alignment import Alignment
from emotk.features.moments import Standardiser
from emotk.features.prosody import cut
from emotk.formats.files import PathLike
from emotk.systems.gmm_hmm.align import align
from emotk.systems.gmm_hmm.initialise import Topology, first_model
from emotk.systems.gmm_hmm.model import HmmModel, hmm_model
from emotk.systems.gmm_hmm.reestimate import check_mixtures, reestimate
from emotk.systems.model import Model


def add_prosody(
    model: Model | PathLike,
    features: Data,
    *,
    alpha: float = defaults.ALPHA,
    states: int = defaults.PROSODIC_STATES,
    mixtures: int = defaults.PAPER_MIXTURES,
    passes: int = defaults.PASSES,
    standardiser: Standardiser | None = None,
    jobs: int | None = None,
) -> HmmModel:
    """Add ergodic HMMs of prosody to acoustic ones, making suprasegmental HMMs.

    Parameters
    ----------
    model, features
        The acoustic HMMs, and labelled features with their stream and a PROSODY one; or their files.
    alpha
        The weight of prosody, from 0 to 1.
    states
        Each starts from the segments that one group of the acoustic states was aligned to.
    mixtures, passes, jobs
        As for `reestimate`.
    standardiser
        Of the PROSODY stream, in place of its own statistics.

    Returns
    -------
    Model
        With a second branch.
    """
    check_mixtures(mixtures, passes)
    model, features = hmm_model(model), features_of(features)
    names = [name for name, stream in features.streams.items() if stream.front_end.kind.startswith("PROSODY")]
    if not names:
        raise DataError(f"{features.source} has no PROSODY stream. Give emo-featx a further --kind PROSODY.")
    if not 1 <= states <= (most := len(model.hmms.graphs[0].emissions)):
        raise UsageError(f"{most} acoustic states make 1 to {most} suprasegmental ones, not {states}.")
    alignment = align(model, features, jobs=jobs)
    features = features.take(np.flatnonzero(~np.isin(features.utterances.ids, alignment.skipped.ids)))
    if absent := set(model.labels) - set(features.utterances.keys(model.by)):
        raise DataError(f"{features.source} has no usable utterance of {some(sorted(absent))}.")
    segments = features.streams[names[0]]
    paths = _grouped(model, alignment, segments.lengths, states)
    topology = Topology(states, "ergodic", "none")
    start = first_model(
        features, segments, model.by, topology, paths=paths, standardiser=standardiser, jobs=jobs
    )
    prosodic = reestimate(start, features, mixtures=mixtures, passes=passes, jobs=jobs).branch
    order = np.array([start.labels.index(label) for label in model.labels])
    branches = model.branch, replace(prosodic, hmms=prosodic.hmms.take(order))
    return replace(model, branches=branches, scale=1.0).with_alpha(alpha)


def _grouped(model: HmmModel, alignment: Alignment, segments: np.ndarray, states: int) -> list[np.ndarray]:
    """For each utterance's segments, the group of acoustic states that has most of their frames."""
    group = np.full(len(model.hmms.emission), -1)  # the background has no say
    for graph in model.hmms.graphs:
        group[graph.emissions] = np.arange(len(graph.emissions)) * states // len(graph.emissions)
    frames = group.astype(np.int16)[alignment.states]
    starts = cut(alignment.offsets, segments)
    votes = [np.add.reduceat(frames == state, starts, dtype=np.int32) for state in range(states)]
    return Joined(np.argmax(votes, axis=0), offsets_of(segments)).pieces()
