"""Whether one system is better than another on the same utterances."""

from dataclasses import dataclass

import numpy as np

from emotk.scores import metrics
from emotk.scores.outcomes import Outcomes


@dataclass(frozen=True)
class Comparison:
    uar: float  # the other system's
    difference: float  # this one's UAR less that
    interval: tuple[float, float]  # 95%, by a bootstrap that draws the same speakers for both
    bootstrap_p: float  # two-sided
    binomial_p: float  # one-sided, that this one is no better


def binomial_p(uar: float, other: float, count: int) -> float:
    """Le and Mower Provost's test. It takes UAR for the accuracy of independent trials, which flatters."""
    from scipy.special import bdtrc

    return float(bdtrc(round(uar * count) - 1, count, other))


def compare(ours: Outcomes, theirs: Outcomes, seed: int) -> Comparison:
    """Both have the same rows in the same order."""
    _, cells = ours.units()
    tallies = np.concatenate([outcomes.tallies(cells)[1] for outcomes in (ours, theirs)], axis=2)

    def uars(counts: np.ndarray) -> list[np.ndarray]:
        return [
            metrics.uar(own[..., 0, :], own[..., 1, :])
            for own in np.split(counts, [len(ours.labels)], axis=-1)
        ]

    uar, other = map(float, uars(tallies.sum(axis=0)))
    differences = np.subtract(*uars(metrics.resample(tallies, seed)))
    contrary = min(np.sum(differences <= 0), np.sum(differences >= 0))
    p = min(1.0, 2 * (int(contrary) + 1) / (len(differences) + 1))
    return Comparison(
        other, uar - other, metrics.interval(differences), p, binomial_p(uar, other, len(cells))
    )
