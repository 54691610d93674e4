"""Telling enrolled speakers from strangers."""

from dataclasses import dataclass

import numpy as np

_POINTS = 200  # kept of a DET curve


@dataclass(frozen=True)
class Detection:
    """An utterance is accepted as an enrolled speaker's, whichever one, if its match is above a threshold."""

    enrolled: int
    strangers: int
    eer: float
    false_accept: float  # of the decisions as they were made
    false_reject: float
    curve: list[tuple[float, float]]  # the same two rates, from the lowest threshold to the highest


def match_of(activations: np.ndarray) -> np.ndarray:
    """(N,) the lead of the best of (N, speakers) activations over the next; zero if no other was scored."""
    ranked = np.sort(activations, axis=1)[:, -2:]
    return np.where(np.isfinite(ranked[:, 0]), ranked[:, -1] - ranked[:, 0], 0)


def measure(matches: np.ndarray, stranger: np.ndarray, accepted: np.ndarray) -> Detection:
    theirs, ours = np.sort(matches[stranger]), np.sort(matches[~stranger])
    thresholds = np.concatenate([[-np.inf], np.unique(matches)])
    accepts = 1 - np.searchsorted(theirs, thresholds, "right") / len(theirs)
    rejects = np.searchsorted(ours, thresholds, "right") / len(ours)
    eer = np.interp(0, rejects - accepts, rejects)
    # Evenly along the curve on logit axes, so that its tails keep their detail.
    along = np.subtract(*(np.log((r + 1e-4) / (1 - r + 1e-4)) for r in (rejects, accepts)))
    kept = np.unique(np.searchsorted(along, np.linspace(along[0], along[-1], _POINTS)))
    curve = list(zip(accepts[kept].tolist(), rejects[kept].tolist(), strict=True))
    rates = float(accepted[stranger].mean()), float(1 - accepted[~stranger].mean())
    return Detection(len(ours), len(theirs), float(eer), *rates, curve)
