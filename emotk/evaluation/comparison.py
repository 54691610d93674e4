"""Whether one system is better than another on the same utterances."""

from dataclasses import dataclass

import numpy as np

from emotk.evaluation import bootstrap
from emotk.evaluation.outcomes import Outcomes


@dataclass(frozen=True)
class Comparison:
    uar: float  # the other system's
    difference: float  # this one's UAR less that
    interval: tuple[float, float]  # 95%, by a bootstrap that draws the same speakers for both
    bootstrap_p: float  # two-sided
    binomial_p: float  # one-sided, that this one is no better
    mcnemar_p: float  # two-sided, that the two are equally accurate


def binomial_p(uar: float, other: float, count: int) -> float:
    """Le and Mower Provost's test. It takes UAR for the accuracy of independent trials, which flatters."""
    from scipy.special import bdtrc

    return float(bdtrc(round(uar * count) - 1, count, other))


def mcnemar_p(right: np.ndarray, other: np.ndarray) -> float:
    """The exact test on the utterances that only one of two systems has right."""
    from scipy.special import bdtr

    wins, losses = np.sum(right & ~other), np.sum(other & ~right)
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def shahin_t(accuracies: np.ndarray, others: np.ndarray, speakers: int) -> float:
    """Shahin's statistic, from each emotion's accuracy. It takes the number of speakers for theirs, which flatters."""
    if len(others) < 2:
        return np.nan
    spread = np.sqrt((np.var(accuracies, ddof=1) + np.var(others, ddof=1)) / speakers)
    return float((np.mean(accuracies) - np.mean(others)) / spread) if spread else np.nan


def compare(ours: Outcomes, theirs: Outcomes, seed: int) -> Comparison:
    """Both have the same rows in the same order."""
    units = bootstrap.paired_units(ours.units[1], ours.utterances)
    uars, _ = bootstrap.resample(ours.reference, [ours.right, theirs.right], units, seed)
    differences = uars[0] - uars[1]
    return Comparison(
        uar=theirs.uar,
        difference=ours.uar - theirs.uar,
        interval=bootstrap.interval(differences),
        bootstrap_p=bootstrap.two_sided_p(differences),
        binomial_p=binomial_p(ours.uar, theirs.uar, len(units)),
        mcnemar_p=mcnemar_p(ours.right, theirs.right),
    )
