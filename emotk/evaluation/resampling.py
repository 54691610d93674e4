"""The bootstrap of any figure that is a function of sums over rows, such as a CCC or a cross-entropy."""

from dataclasses import dataclass

import numpy as np

from emotk.evaluation import bootstrap
from emotk.utterances import Utterances

_BLOCK = 1 << 20  # counts that are held at once

Interval = tuple[float, float]


@dataclass(frozen=True)
class Difference:
    """A figure of this system's against the same figure of another's, on the same utterances."""

    other: float
    difference: float  # this system's less the other's
    interval: Interval | None  # 95%, by a bootstrap that draws the same speakers for both
    bootstrap_p: float  # two-sided

    @classmethod
    def of(cls, ours: float, theirs: float, drawn_differences: np.ndarray) -> "Difference":
        drawn = drawn_differences[np.isfinite(drawn_differences)]
        return cls(theirs, ours - theirs, interval_of(drawn), bootstrap.two_sided_p(drawn))


def units_of(table: Utterances) -> tuple[str, np.ndarray]:
    """What a bootstrap draws, and each row's index among those: speakers if there are several, or else rows."""
    speakers = table.speakers()
    if all(speakers) and len(set(speakers)) > 1:
        return "speaker", np.unique(speakers, return_inverse=True)[1]
    return "utterance", np.argsort(np.argsort(table.get("id"), kind="stable"))


def drawn_sums(terms: np.ndarray, units: np.ndarray, seed: int) -> np.ndarray:
    """(K, RESAMPLES) the sums of (K, N) terms over units that are drawn with replacement."""
    _, units = np.unique(units, return_inverse=True)
    sums = np.array([np.bincount(units, row) for row in terms])
    random, size = np.random.default_rng(seed), sums.shape[1]
    step, blocks = max(1, _BLOCK // size), []
    for done in range(0, bootstrap.RESAMPLES, step):
        draws = random.integers(size, size=(min(step, bootstrap.RESAMPLES - done), size))
        blocks.append(sums @ np.array([np.bincount(draw, minlength=size) for draw in draws], float).T)
    return np.hstack(blocks)


def interval_of(drawn: np.ndarray) -> Interval | None:
    """Of the draws in which the figure is defined."""
    defined = drawn[np.isfinite(drawn)]
    return bootstrap.interval(defined) if len(defined) else None


def defined(value: float | np.ndarray) -> float | None:
    """None in place of NaN, which JSON cannot hold."""
    return float(value) if np.isfinite(value) else None
