"""z-normalisation of utterances that lie end to end."""

import numpy as np

from emotk.compute.jit import kernel
from emotk.features.moments import Moments, Standardiser


def measure(frames: np.ndarray, offsets: np.ndarray) -> Moments:
    """Each utterance's moments."""
    means, variances = np.zeros((2, len(offsets) - 1, frames.shape[1]))
    _measure(frames, offsets, means, variances)
    return Moments(np.diff(offsets), means, variances)


def rescale(frames: np.ndarray, offsets: np.ndarray, means: np.ndarray, deviations: np.ndarray) -> None:
    """In place, given (U, D) means and deviations."""
    if not means.shape == deviations.shape == (len(offsets) - 1, frames.shape[1]):
        raise ValueError(f"statistics of shape {means.shape} do not fit frames of shape {frames.shape}")
    _rescale(frames, offsets, means.astype(np.float32), (1 / deviations).astype(np.float32))


def standardise(frames: np.ndarray, offsets: np.ndarray, standardiser: Standardiser) -> None:
    """Brings plain frames, in place, to the scale that a model was trained on."""
    if standardiser.by == "utterance":
        own = measure(frames, offsets)
        rescale(frames, offsets, own.means, own.deviations)
    else:
        rescale(frames, offsets[[0, -1]], standardiser.mean[None], standardiser.deviation[None])


@kernel
def _measure(frames: np.ndarray, offsets: np.ndarray, means: np.ndarray, variances: np.ndarray) -> None:
    for u in range(len(means)):
        own, mean, variance = frames[offsets[u] : offsets[u + 1]], means[u], variances[u]
        for t in range(len(own)):
            for d in range(len(mean)):
                x = np.float64(own[t, d]) - own[0, d]  # about the first frame, so that constants stay exact
                mean[d] += x
                variance[d] += x * x
        for d in range(len(mean) if len(own) else 0):
            variance[d] = max(0.0, variance[d] / len(own) - (mean[d] / len(own)) ** 2)
            mean[d] = mean[d] / len(own) + own[0, d]


@kernel
def _rescale(frames: np.ndarray, offsets: np.ndarray, means: np.ndarray, scales: np.ndarray) -> None:
    for u in range(len(means)):
        own, mean, scale = frames[offsets[u] : offsets[u + 1]], means[u], scales[u]
        for t in range(len(own)):
            for d in range(len(mean)):
                own[t, d] = (own[t, d] - mean[d]) * scale[d]
