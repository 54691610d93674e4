"""A scorer that pools an utterance into one vector, and applies a linear layer to it."""

from dataclasses import dataclass

import numpy as np

from emotk.compute.shards import Joined, join
from emotk.features import pooling
from emotk.gmm.mixtures import Mixtures
from emotk.systems.cascade.adapted import pool

_RELEVANCE = 8  # frames that move a Gaussian's mean halfway
_OUTLIER = 4  # standard deviations at which a statistic is clipped


@dataclass(frozen=True, eq=False)
class Pooled:
    voice: bool  # whether its frames are of the kind VOICE
    universal: Mixtures | None  # whose supervector follows the statistics
    centre: np.ndarray  # (V,) of the training vectors
    spread: np.ndarray  # (V,)
    weights: np.ndarray  # (L, V)
    bias: np.ndarray  # (L,)
    ceiling = 0.0

    def score(self, frames: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """(U, L) activations times the number of frames, as from any scorer."""
        vectors, core = summarise(Joined(frames, offsets), self.voice)
        if self.universal:
            vectors = np.hstack([vectors, supervectors(self.universal, core)])
        return self.activations(vectors) * np.diff(offsets)[:, None]

    def activations(self, vectors: np.ndarray) -> np.ndarray:
        """Normalised like log-probabilities, so that none is positive."""
        outputs = standardised(vectors, self.centre, self.spread) @ self.weights.T + self.bias
        return outputs - np.logaddexp.reduce(outputs, axis=1, keepdims=True)


def summarise(utterances: Joined, voice: bool) -> tuple[np.ndarray, Joined]:
    """Each utterance's statistics, and its frames for the universal mixture."""
    summaries = [pooling.summarise(frames, voice) for frames in utterances.pieces()]
    return np.array([own.vector for own in summaries]), join([own.core for own in summaries])


def supervectors(universal: Mixtures, core: Joined) -> np.ndarray:
    """For each Gaussian, the MAP shift of its mean and the root of its share of the frames."""
    sums = pool(universal, *core)
    counts, lengths = sums[..., -1:], np.diff(core.offsets).astype(np.float32)[:, None, None]
    parts = sums[..., :-1] / (counts + _RELEVANCE), np.sqrt(counts / lengths)
    return np.concatenate(parts, axis=2).reshape(len(sums), -1)


def standardised(vectors: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    z = vectors - centre
    z /= spread
    return z.clip(-_OUTLIER, _OUTLIER, out=z)


def importances(dims: int, voice: bool, universal: Mixtures | None) -> np.ndarray:
    """(V,) each kind of statistic shares its weight among its values, so that sheer number counts for nothing."""
    sizes = [(weight, values.size) for weight, values in pooling.layout(dims, voice).blocks]
    sizes += [(1, universal.weights.size * (universal.dims + 1))] if universal else []
    return np.concatenate([np.full(size, weight / size, np.float32) for weight, size in sizes])
