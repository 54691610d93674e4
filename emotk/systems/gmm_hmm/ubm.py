"""A universal background model (UBM): one mixture of all speech, from which others are adapted."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from emotk.compute.shards import Joined
from emotk.features.moments import Standardiser
from emotk.features.table import Features, Stream
from emotk.gmm import statistics
from emotk.gmm.mixtures import Mixtures
from emotk.systems.gmm_hmm.initialise import Topology, first_model
from emotk.systems.gmm_hmm.reestimate import reestimate
from emotk.utterances import Utterances

_FRAMES_PER_GAUSSIAN = 4000  # more would only take time


def train_ubm(
    stream: Stream,
    mixtures: int,
    passes: int,
    seed: int,
    jobs: int | None,
    frames_per_gaussian: int = _FRAMES_PER_GAUSSIAN,
) -> tuple[Mixtures, Standardiser]:
    """A mixture of standardised frames, trained on a sample of the utterances, and their standardiser."""
    share = min(1, frames_per_gaussian * mixtures / stream.lengths.sum())
    rows = np.sort(np.random.default_rng(seed).permutation(len(stream))[: int(np.ceil(share * len(stream)))])
    table = Utterances.of({"id": rows, "everyone": ["all"] * len(rows)})
    sample = Features(table, {"": replace(stream.take(rows), normalised=None)})
    start = first_model(
        sample, sample.stream(), ("everyone",), Topology(states=1, background="none"), jobs=jobs
    )
    branch = reestimate(start, sample, mixtures=mixtures, passes=passes, quiet=True, jobs=jobs).branch
    return branch.hmms.emission, branch.standardiser


def ubm_statistics(ubm: Mixtures, utterances: Joined) -> np.ndarray:
    """(U, M, D + 1) each utterance's posterior-weighted sums of [z, 1], with z standardised by each Gaussian."""
    frames, offsets = utterances
    sums = np.zeros((len(offsets) - 1, *statistics.empty(ubm).shape[1:]))
    for total, (begin, end) in zip(sums, pairwise(offsets.tolist()), strict=True):
        for first in range(begin, end, ubm.block_frames):
            block = frames[first : min(first + ubm.block_frames, end)]
            total += statistics.accumulate(ubm.evaluate(block), np.ones((len(block), 1), np.float32))[0]
    occupancy = sums[..., -1:]
    z = (sums[..., : ubm.dims] - occupancy * (ubm.means - ubm.centre)) / np.sqrt(ubm.variances)
    return np.concatenate([z, occupancy], axis=2, dtype=np.float32)
