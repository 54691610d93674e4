"""A universal mixture: one model of all speech, from which others are adapted."""

from dataclasses import replace

import numpy as np

from emotk.features.table import Features
from emotk.systems.gmm_hmm.initialise import initialise
from emotk.systems.gmm_hmm.model import Branch
from emotk.systems.gmm_hmm.reestimate import reestimate

_FRAMES = 4000  # for each Gaussian; more would only take time


def train_universal(features: Features, mixtures: int, passes: int, seed: int, jobs: int | None) -> Branch:
    """A branch with one HMM of one state, trained on a sample of the first stream."""
    share = min(1, _FRAMES * mixtures / features.stream().lengths.sum())
    order = np.random.default_rng(seed).permutation(len(features))
    sample = features.take(np.sort(order[: int(np.ceil(share * len(order)))]))
    sample = replace(sample, utterances=sample.utterances.assign(everyone=["all"] * len(sample)))
    start = initialise(sample, by="everyone", states=1, background="none", jobs=jobs)
    return reestimate(start, sample, mixtures=mixtures, passes=passes, quiet=True, jobs=jobs).branch
