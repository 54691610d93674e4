"""Statistics of one utterance's (T, D) frames. Stored models depend on every number here: to change one, add a
version of the embedder that uses it.
"""

import numpy as np

_BACKGROUND_SHARE = 50  # one frame in so many lies below the background's energy
_SPEECH_LEVEL = 0.3  # of the way from the background to the peak
_NEAR = 50  # frames on each side of speech
_QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
_HAAR_LAGS = 1, 2, 4, 8, 16, 32
_OUTSIDER_WEIGHT = 1e-3  # of a frame outside a set, so that an empty set gets the moments of all frames
_VARIANCE_FLOOR, _ENERGY_FLOOR, _EIGENVALUE_FLOOR = 1e-4, 1e-5, 0.05  # added before taking logarithms
TINY = 1e-6


def levels(energy: np.ndarray) -> np.ndarray:
    """(T,) 0 at the background and 1 at the peak, whatever the energy's scale."""
    rank = len(energy) // _BACKGROUND_SHARE
    floor = np.partition(energy, rank)[rank]
    return np.maximum(energy - floor, 0) / (energy.max() - floor + np.float32(TINY))


def near_speech(energy: np.ndarray) -> np.ndarray:
    """(T,) whether a frame is in or near speech. Long pauses would drown the statistics."""
    level = levels(energy)
    before = np.concatenate([[0], np.cumsum(level >= _SPEECH_LEVEL * level.max())])
    t = np.arange(len(energy))
    return before[np.minimum(t + _NEAR + 1, len(t))] > before[np.maximum(t - _NEAR, 0)]


def centred(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frames less their mean, and that mean."""
    mean = frames.mean(axis=0, dtype=np.float64).astype(np.float32)
    return frames - mean, mean


def slopes(x: np.ndarray) -> np.ndarray:
    """By regression over five frames, with the end frames repeated."""
    edged = x[np.arange(-2, len(x) + 2).clip(0, len(x) - 1)]
    return (edged[3:-1] - edged[1:-3] + 2 * (edged[4:] - edged[:-4])) / 10


def quantiles(x: np.ndarray) -> np.ndarray:
    """(D, 7) the nearest ranks."""
    return np.sort(np.ascontiguousarray(x.T))[:, np.rint(_QUANTILES * (len(x) - 1)).astype(int)]


def moments(x: np.ndarray, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(S, D) means and log variances within each of (S, T) sets of frames."""
    weights = sets.astype(np.float32) + _OUTSIDER_WEIGHT
    shares = weights / weights.sum(axis=1, keepdims=True)
    means = shares @ x
    return means, np.log(np.maximum(shares @ (x * x) - means * means, 0) + _VARIANCE_FLOOR)


def log_correlations(x: np.ndarray) -> np.ndarray:
    """The lower triangle of the matrix logarithm, which makes distances between correlations about Euclidean."""
    covariance = x.T @ x / len(x)
    deviations = np.sqrt(covariance.diagonal() + TINY)
    values, vectors = np.linalg.eigh(covariance / deviations / deviations[:, None])
    return ((vectors * np.log(values + _EIGENVALUE_FLOOR)) @ vectors.T)[np.tri(len(values), dtype=bool)]


def modulations(x: np.ndarray) -> np.ndarray:
    """(6, D) log energies of the Haar wavelet transform. A short utterance repeats the last scale that it has."""
    energies = [np.zeros(x.shape[1], np.float32)]
    for lag in _HAAR_LAGS:
        changes, x = x[lag:] - x[:-lag], (x[lag:] + x[:-lag]) / 2
        energies.append(np.einsum("td,td->d", changes, changes) / len(x) if len(x) else energies[-1])
    return np.log(np.array(energies[1:]) + _ENERGY_FLOOR)


def contour(x: np.ndarray, level: np.ndarray, orders: int) -> np.ndarray:
    """(orders, D) the first cosine coefficients over time, on a clock that runs faster in loud frames."""
    pace = np.exp(2 * level)
    shares = pace / pace.sum()
    cosines = np.cos(
        np.float32(np.pi) * np.arange(1, orders + 1, dtype=np.float32)[:, None] * np.cumsum(shares)
    )
    return (cosines * shares) @ (x - shares @ x)
