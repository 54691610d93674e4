"""From an utterance's frames to vectors of a fixed size. Nothing here is fitted to data."""

from typing import NamedTuple

import numpy as np

VOICING, ENERGY = 1, -1  # columns of the kind VOICE
_WIDE = 128  # dims; wider frames, such as an encoder's, get fewer statistics
_QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
_CORRELATED, _CORE = 22, 15  # leading columns
_PAUSE = 50  # frames that are kept on each side of the speech


class Summary(NamedTuple):
    blocks: list[tuple[float, np.ndarray]]  # each kind of statistic, with its weight
    core: np.ndarray  # the frames for a universal mixture; no columns if they are wide

    @property
    def vector(self) -> np.ndarray:
        return np.concatenate([values.ravel() for _, values in self.blocks], dtype=np.float32)


def summarise(frames: np.ndarray, voice: bool) -> Summary:
    """`voice` says that the frames are of the kind VOICE, whose energy and voicing steer the statistics."""
    if voice:
        frames = frames[_near_speech(frames[:, ENERGY])]
    mean = frames.mean(axis=0, dtype=np.float64).astype(np.float32)
    x, dims = frames - mean, frames.shape[1]
    level = _level(frames[:, ENERGY]) if voice else np.ones(len(x), np.float32)
    contour = _contour(x, np.exp(2 * level), 2 if dims > _WIDE else 4)
    if dims > _WIDE:
        tails = np.sort(frames.T)[:, [len(x) // 20, -1 - len(x) // 20]]
        return Summary(
            [(8, mean), (2, np.log(x.var(axis=0) + 1e-6)), (4, tails), (4, contour)], frames[:, :0]
        )
    slopes = _slopes(x)
    ranked = np.sort(np.vstack([frames.T, slopes.T]))[:, np.rint(_QUANTILES * (len(x) - 1)).astype(int)]
    sets = [np.ones(len(x), bool)]
    if voice:
        voiced = frames[:, VOICING] > (frames[:, VOICING].min() + frames[:, VOICING].max()) / 2
        sets += [voiced, ~voiced & (level > 0.3), level > 0.75]
    means, spreads = _moments(np.hstack([x, slopes, np.abs(slopes)]), np.array(sets, np.float32))
    means[:, :dims] += mean
    correlations = _log_correlations(np.hstack([x[:, :_CORRELATED], slopes[:, :_CORRELATED]]))
    blocks = [
        (1, ranked),
        (1, np.array([means, spreads])),
        (1, correlations),
        (0.5, _modulations(x)),
        (0.3, contour),
    ]
    return Summary(blocks, np.hstack([frames[:, :_CORE], slopes[:, :_CORE]]))


def layout(dims: int, voice: bool) -> Summary:
    """A summary with the sizes that frames of so many dims give."""
    return summarise(np.zeros((1, dims), np.float32), voice)


def _level(energy: np.ndarray) -> np.ndarray:
    """0 at the background and 1 at the peak, whatever the energy's scale."""
    floor = np.partition(energy, len(energy) // 50)[len(energy) // 50]
    return np.maximum(energy - floor, 0) / (energy.max() - floor + np.float32(1e-6))


def _near_speech(energy: np.ndarray) -> np.ndarray:
    """Long pauses would drown the statistics."""
    level = _level(energy)
    before = np.concatenate([[0], np.cumsum(level >= 0.3 * level.max())])
    t = np.arange(len(energy))
    return before[np.minimum(t + _PAUSE + 1, len(t))] > before[np.maximum(t - _PAUSE, 0)]


def _slopes(x: np.ndarray) -> np.ndarray:
    edged = x[np.arange(-2, len(x) + 2).clip(0, len(x) - 1)]
    return (edged[3:-1] - edged[1:-3] + 2 * (edged[4:] - edged[:-4])) / 10


def _moments(x: np.ndarray, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and log variances in each set of frames. An empty set gets those of all frames."""
    shares = (sets + 1e-3) / (sets + 1e-3).sum(axis=1, keepdims=True)
    means = shares @ x
    return means, np.log(np.maximum(shares @ (x * x) - means * means, 0) + 1e-4)


def _log_correlations(x: np.ndarray) -> np.ndarray:
    """The matrix logarithm makes distances between correlation matrices about Euclidean."""
    covariance = x.T @ x / len(x)
    deviations = np.sqrt(covariance.diagonal() + 1e-6)
    values, vectors = np.linalg.eigh(covariance / deviations / deviations[:, None])
    return ((vectors * np.log(values + 0.05)) @ vectors.T)[np.tri(len(values), dtype=bool)]


def _modulations(x: np.ndarray) -> np.ndarray:
    """Log energies of the Haar wavelet transform at six scales. A short utterance repeats its last."""
    energies = [np.zeros(x.shape[1], np.float32)]
    for lag in 1, 2, 4, 8, 16, 32:
        changes, x = x[lag:] - x[:-lag], (x[lag:] + x[:-lag]) / 2
        energies.append(np.einsum("td,td->d", changes, changes) / len(x) if len(x) else energies[-1])
    return np.log(np.array(energies[1:]) + 1e-5)


def _contour(x: np.ndarray, weights: np.ndarray, orders: int) -> np.ndarray:
    """The first cosine coefficients, on a clock that runs in proportion to the weights."""
    shares = weights / weights.sum()
    cosines = np.cos(
        np.float32(np.pi) * np.arange(1, orders + 1, dtype=np.float32)[:, None] * np.cumsum(shares)
    )
    return (cosines * shares) @ (x - shares @ x)
