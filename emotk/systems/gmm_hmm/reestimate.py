"""Training GMM-HMMs: passes of Baum-Welch, with splitting between them."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from emotk import defaults
from emotk.errors import UsageError, count, some
from emotk.features.table import Features
from emotk.gmm import statistics as gmm
from emotk.gmm.mixtures import Mixtures
from emotk.gmm.split import split
from emotk.systems.gmm_hmm import baum_welch
from emotk.systems.gmm_hmm.baum_welch import Statistics
from emotk.systems.gmm_hmm.hmmset import HmmSet
from emotk.systems.gmm_hmm.model import Model
from emotk.systems.gmm_hmm.training_set import Block, Material

log = logging.getLogger(__name__)

_FRAMES_PER_GAUSSIAN = 10  # a state is not split beyond what its frames can support


def reestimate(
    model: Model,
    features: Features,
    *,
    mixtures: int | None = None,
    passes: int = defaults.PASSES,
    relevance: float | None = None,
    weight_floor: float = defaults.WEIGHT_FLOOR,
    quiet: bool = False,
    jobs: int | None = None,
) -> Model:
    """`passes` passes at the model's own number of Gaussians, and as many after each doubling up to `mixtures`.

    With a `relevance`, only the means move, by MAP: the model's own count as that many frames.
    `facts["log_likelihoods"]` of the result has the average per frame before each pass, and is logged unless `quiet`.
    """
    hmms = prior = model.gaussian_hmms
    sizes = _schedule(hmms.emission.weights.shape[1], mixtures)
    if relevance is not None and (len(sizes) > 1 or not relevance > 0):
        raise UsageError("MAP adaptation needs a positive relevance, and cannot split mixtures.")
    if passes < 1 or not 0 < weight_floor * sizes[-1] < 1:
        raise UsageError(f"Training needs a pass or more, and a weight floor between 0 and 1/{sizes[-1]}.")
    block_frames = split(hmms.alone[0].emission, sizes[-1]).block_frames
    material = Material(model, features, block_frames=block_frames, keep=passes * len(sizes) > 1)
    history, level = list[float](), logging.DEBUG if quiet else logging.INFO
    occupancy = np.zeros(len(hmms.emission))
    for size in sizes:
        if history:
            supported = np.clip(occupancy // _FRAMES_PER_GAUSSIAN, 1, size).astype(int)
            hmms = replace(hmms, emission=split(hmms.emission, supported))
        for _ in range(passes):
            classes = _accumulate(hmms, material, f"pass {len(history) + 1}/{passes * len(sizes)}", jobs)
            if not history:
                _account(material)
            history.append(
                sum(s.log_likelihood for s in classes.values()) / sum(s.frames for s in classes.values())
            )
            gaussians = baum_welch.gaussian_statistics(hmms, classes)
            occupancy = gaussians[..., -1].sum(axis=1)
            if relevance is None:
                hmms = baum_welch.update(hmms, classes, weight_floor)
            else:
                hmms = replace(hmms, emission=gmm.adapt(prior.emission, gaussians, relevance))
        log.log(level, "%s: log-likelihood per frame %.4f", count(size, "Gaussian"), history[-1])
    facts = {"log_likelihoods": history, **_occupancy_facts(hmms, occupancy, sizes[-1], level)}
    counts = np.where(material.counts > 0, material.counts, model.counts)
    return model.with_scorer(hmms, counts=counts, facts=facts, scale=1.0)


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
    hmms: HmmSet[Mixtures], material: Material, title: str, jobs: int | None
) -> dict[int, Statistics]:
    def accumulate(blocks: list[Block]) -> dict[int, Statistics]:
        return _sum((b.label, baum_welch.accumulate(hmms, b.label, b.frames, b.offsets)) for b in blocks)

    return _sum(item for shard in material.map(accumulate, title, jobs) for item in shard.items())


def _sum(items: Iterable[tuple[int, Statistics]]) -> dict[int, Statistics]:
    totals: dict[int, Statistics] = {}
    for label, statistics in items:
        totals[label] = totals[label] + statistics if label in totals else statistics
    return totals


def _account(material: Material) -> None:
    material.account()
    if absent := [
        label for label, number in zip(material.model.labels, material.counts, strict=True) if not number
    ]:
        log.warning(
            "%s has nothing for %s, which stay as they were.", material.utterances.source, some(absent)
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
