"""Training GMM-HMMs: passes of Baum-Welch, with splitting between them."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from emotk import defaults
from emotk.data.corpus import Data, features_of
from emotk.errors import UsageError, count, some
from emotk.formats.files import PathLike
from emotk.gmm import statistics as gmm
from emotk.gmm.mixtures import Mixtures
from emotk.gmm.split import split
from emotk.systems.gmm_hmm import baum_welch
from emotk.systems.gmm_hmm.baum_welch import Statistics
from emotk.systems.gmm_hmm.hmmset import HmmSet
from emotk.systems.gmm_hmm.model import HmmModel, hmm_model
from emotk.systems.gmm_hmm.training_set import Block, TrainingSet
from emotk.systems.model import Model

log = logging.getLogger(__name__)

_FRAMES_PER_GAUSSIAN = 10  # a state is not split beyond what its frames can support


def reestimate(
    model: Model | PathLike,
    features: Data,
    *,
    mixtures: int | None = None,
    passes: int = defaults.PASSES,
    relevance: float | None = None,
    weight_floor: float = defaults.WEIGHT_FLOOR,
    quiet: bool = False,
    jobs: int | None = None,
) -> HmmModel:
    """Train GMM-HMMs by Baum-Welch, doubling their Gaussians until there are enough.

    Parameters
    ----------
    model, features
        The HMMs to start from and their labelled features, or their files.
    mixtures
        Gaussians in each state; by default, as many as now.
    passes
        At each number of Gaussians.
    relevance
        Adapt only the means, by MAP, with each old mean counting as so many frames.
    weight_floor
        The least weight of a Gaussian.
    quiet
        Do not log the progress.
    jobs
        Threads; by default, all cores.

    Returns
    -------
    Model
        Its ``facts["log_likelihoods"]`` has the mean per frame before each pass.
    """
    start, features = hmm_model(model), features_of(features)
    hmms = prior = start.gaussian_hmms
    sizes = _schedule(hmms.emission.weights.shape[1], mixtures)
    if relevance is not None and (len(sizes) > 1 or not relevance > 0):
        raise UsageError("MAP adaptation needs a positive relevance, and cannot split mixtures.")
    if passes < 1 or not 0 < weight_floor * sizes[-1] < 1:
        raise UsageError(f"Training needs a pass or more, and a weight floor between 0 and 1/{sizes[-1]}.")
    block_frames = split(hmms.class_hmms[0].emission, sizes[-1]).block_frames
    training = TrainingSet(start, features, block_frames=block_frames, keep=passes * len(sizes) > 1)
    history, level = list[float](), logging.DEBUG if quiet else logging.INFO
    occupancy = np.zeros(len(hmms.emission))
    for size in sizes:
        if history:
            supported = np.clip(occupancy // _FRAMES_PER_GAUSSIAN, 1, size).astype(int)
            hmms = replace(hmms, emission=split(hmms.emission, supported))
        for _ in range(passes):
            classes = _accumulate(hmms, training, f"pass {len(history) + 1}/{passes * len(sizes)}", jobs)
            if not history:
                _report_gaps(training)
            history.append(baum_welch.log_likelihood_per_frame(classes))
            gaussians = baum_welch.gaussian_statistics(hmms, classes)
            occupancy = gaussians[..., -1].sum(axis=1)
            if relevance is None:
                hmms = baum_welch.update(hmms, classes, weight_floor)
            else:
                hmms = replace(hmms, emission=gmm.adapt(prior.emission, gaussians, relevance))
        log.log(level, "%s: log-likelihood per frame %.4f", count(size, "Gaussian"), history[-1])
    facts = {"log_likelihoods": history, **_occupancy_facts(hmms, occupancy, sizes[-1], level)}
    counts = np.where(training.counts > 0, training.counts, start.counts)
    return start.with_hmms(hmms, counts=counts, facts=facts, scale=1.0)


def check_mixtures(mixtures: int, passes: int) -> None:
    """For trainers that have other work to do before Baum-Welch."""
    _schedule(1, mixtures)
    if passes < 1:
        raise UsageError("Training needs a pass or more.")


def _schedule(size: int, target: int | None) -> list[int]:
    if target is not None and not size <= target <= defaults.MAX_MIXTURES:
        raise UsageError(
            f"The model has {size} Gaussians a state, and can grow to {defaults.MAX_MIXTURES}; not to {target}."
        )
    sizes = [size]
    while target and sizes[-1] < target:
        sizes.append(min(2 * sizes[-1], target))
    return sizes


def _accumulate(
    hmms: HmmSet[Mixtures], training: TrainingSet, title: str, jobs: int | None
) -> dict[int, Statistics]:
    def accumulate(blocks: list[Block]) -> dict[int, Statistics]:
        return _sum(
            (label, baum_welch.accumulate(hmms, label, frames, offsets))
            for label, _, frames, offsets in blocks
        )

    return _sum(item for shard in training.map(accumulate, title, jobs) for item in shard.items())


def _sum(items: Iterable[tuple[int, Statistics]]) -> dict[int, Statistics]:
    totals: dict[int, Statistics] = {}
    for label, statistics in items:
        totals[label] = totals[label] + statistics if label in totals else statistics
    return totals


def _report_gaps(training: TrainingSet) -> None:
    training.report()
    if len(absent := np.array(training.model.labels, object)[training.counts == 0]):
        log.warning(
            "%s has nothing for %s, which stay as they were.", training.utterances.source, some(absent)
        )


def _occupancy_facts(
    hmms: HmmSet[Mixtures], occupancy: np.ndarray, size: int, level: int
) -> dict[str, float]:
    if thin := int((np.count_nonzero(hmms.emission.weights, axis=1) < size).sum()):
        log.log(level, "%s had too few frames for %d Gaussians", count(thin, "state"), size)
    if not hmms.background:
        return {}
    share = float(occupancy[hmms.background.emissions].sum() / occupancy.sum())
    log.log(level, "the background takes %.1f%% of the frames", 100 * share)
    return {"background_share": share}
