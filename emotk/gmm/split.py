"""Growing mixtures by splitting, as HTK's MU command does."""

import numpy as np

from emotk.gmm.mixtures import Mixtures

_STEP = 0.2  # standard deviations by which the two halves move from the mean
_NARROW = 4  # a Gaussian this many standard deviations narrower than the set's average is split last


def split(mixtures: Mixtures, sizes: int | np.ndarray) -> Mixtures:
    """Mixture p with at least sizes[p] Gaussians, from splitting its heaviest ones."""
    mixtures = mixtures.widened(int(np.max(sizes)))  # a copy
    weights, means, variances = mixtures.weights, mixtures.means, mixtures.variances
    widths = np.log(variances).sum(axis=2)
    typical = widths[weights > 0]
    handicaps = np.where(widths < typical.mean() - _NARROW * typical.std(), 5000.0, 0.0)
    for p, size in enumerate(np.broadcast_to(sizes, len(weights))):
        absent = np.flatnonzero(weights[p] == 0)
        for new in absent[: max(0, size - np.count_nonzero(weights[p]))]:
            old = np.argmax(np.where(weights[p] > 0, weights[p] - handicaps[p], -np.inf))
            step = _STEP * np.sqrt(variances[p, old])
            means[p, [old, new]] = means[p, old] + step, means[p, old] - step
            variances[p, new] = variances[p, old]
            weights[p, [old, new]] = weights[p, old] / 2
            handicaps[p, [old, new]] = handicaps[p, old] + 1  # the others get their turn first
    return mixtures
