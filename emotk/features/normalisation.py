"""z-normalisation of utterances that lie end to end."""

import numpy as np

from emotk.compute.jit import kernel
from emotk.compute.shards import Joined
from emotk.errors import DataError
from emotk.features.moments import Moments, Standardiser
from emotk.features.table import Stream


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


def standardised(stream: Stream, standardiser: Standardiser, rows: np.ndarray | None = None) -> Joined:
    """Some rows' frames, or all, on the scale that a model was trained on. Normalised ones are on it already."""
    if stream.dims != standardiser.dims and stream.front_end.encoder:
        raise DataError(
            f"The encoder {stream.front_end.encoder} gives {stream.dims} dims, and the model was trained on "
            f"{standardiser.dims}. Say where the original is with --encoder."
        )
    if stream.dims != standardiser.dims:
        raise DataError(
            f"The model is damaged: its front end gives {stream.dims} dims, and it was trained on {standardiser.dims}."
        )
    frames, offsets = stream.joined(rows)
    if not stream.normalised and standardiser.by == "utterance":
        moments = measure(frames, offsets)
        rescale(frames, offsets, moments.means, moments.deviations)
    elif not stream.normalised:
        rescale(frames, offsets[[0, -1]], standardiser.mean[None], standardiser.deviation[None])
    return Joined(frames, offsets)


@kernel
def _measure(frames: np.ndarray, offsets: np.ndarray, means: np.ndarray, variances: np.ndarray) -> None:
    for u in range(len(means)):
        utterance, mean, variance = frames[offsets[u] : offsets[u + 1]], means[u], variances[u]
        for t in range(len(utterance)):
            for d in range(len(mean)):
                x = (
                    np.float64(utterance[t, d]) - utterance[0, d]
                )  # about the first frame, so that constants stay exact
                mean[d] += x
                variance[d] += x * x
        for d in range(len(mean) if len(utterance) else 0):
            variance[d] = max(0.0, variance[d] / len(utterance) - (mean[d] / len(utterance)) ** 2)
            mean[d] = mean[d] / len(utterance) + utterance[0, d]


@kernel
def _rescale(frames: np.ndarray, offsets: np.ndarray, means: np.ndarray, scales: np.ndarray) -> None:
    for u in range(len(means)):
        utterance, mean, scale = frames[offsets[u] : offsets[u + 1]], means[u], scales[u]
        for t in range(len(utterance)):
            for d in range(len(mean)):
                utterance[t, d] = (utterance[t, d] - mean[d]) * scale[d]
