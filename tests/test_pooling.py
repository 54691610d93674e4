"""Version 1 of each embedder against its formulas, written the slow way. Stored models depend on these."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import logm
from scipy.special import softmax
from scipy.stats import norm
from sklearn.metrics.pairwise import cosine_similarity

from emotk.compute.shards import join
from emotk.features.frontend import FrontEnd
from emotk.features.moments import Standardiser
from emotk.gmm.mixtures import Mixtures
from emotk.systems.pooled.catalogue import EMBEDDERS


def frames_of(length, dims):
    """Random walks. The last column is an energy, with a long pause at the end."""
    frames = np.random.default_rng(length).normal(size=(length, dims)).cumsum(axis=0) / 4
    frames[:, -1] = 5 + 5 * np.sin(np.arange(length) / 9) ** 2
    frames[length // 2 + 20 :, -1] = 1
    return frames.astype(np.float32)


def embedder(name, kind, dims, **fields):
    return EMBEDDERS[name, 1](FrontEnd(kind), Standardiser.identity(dims), **fields)


def levels(energy):
    floor = sorted(energy)[len(energy) // 50]
    return np.clip(energy - floor, 0, None) / (energy.max() - floor)


def speech(frames):
    loud = np.flatnonzero(levels(frames[:, -1]) >= 0.3)
    return frames[[np.abs(loud - t).min() <= 50 for t in range(len(frames))]].astype(float)


def slopes(x):
    at = np.pad(x, ((2, 2), (0, 0)), "edge")
    return np.array([np.polyfit(np.arange(5), at[t : t + 5], 1)[0] for t in range(len(x))])


def contour(x, weights, orders):
    clock = np.cumsum(weights) / weights.sum()
    x = x - np.average(x, axis=0, weights=weights)
    return [
        np.average(np.cos(np.pi * k * clock)[:, None] * x, axis=0, weights=weights)
        for k in range(1, orders + 1)
    ]


def haar_energies(x):
    """The mean square difference between the means of neighbouring runs of frames."""
    for size in 1, 2, 4, 8, 16, 32:
        means = np.array([x[t : t + size].mean(axis=0) for t in range(len(x) - size + 1)])
        yield np.log(np.mean((means[size:] - means[:-size]) ** 2, axis=0) + 1e-5)


def assert_blocks(found, frames, blocks):
    vector = found.embed(found.condense(join([frames])))[0]
    assert_allclose(vector, np.concatenate([np.ravel(values) for _, values in blocks]), atol=2e-3)
    shares = [np.full(np.size(values), weight / np.size(values)) for weight, values in blocks]
    assert_allclose(found.importances, np.concatenate(shares), rtol=1e-6)


@pytest.mark.parametrize("kind", ["VOICE", "MFCC"])
def test_functionals(kind):
    frames = frames_of(301, 43)
    x = speech(frames) if kind == "VOICE" else frames.astype(float)
    assert (len(x) < 301) == (kind == "VOICE")
    slope, level, sets = slopes(x), np.ones(len(x)), [np.ones(len(x), bool)]
    if kind == "VOICE":
        level, voiced = levels(x[:, -1]), x[:, 1] > (x[:, 1].min() + x[:, 1].max()) / 2
        sets += [voiced, ~voiced & (level > 0.3), level > 0.75]
    quantiles = np.quantile(
        np.hstack([x, slope]), [0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98], 0, method="nearest"
    )
    columns = np.hstack([x, slope, np.abs(slope)])
    means = [np.average(columns, 0, members + 1e-3) for members in sets]
    variances = [
        np.average((columns - mean) ** 2, 0, members + 1e-3)
        for mean, members in zip(means, sets, strict=True)
    ]
    leading = np.hstack([(x - x.mean(axis=0))[:, :22], slope[:, :22]])  # slopes are taken about zero
    correlations = cosine_similarity(leading.T)
    blocks = [
        (1, quantiles.T),
        (1, [means, np.log(np.array(variances) + 1e-4)]),
        (1, logm(correlations + 0.05 * np.eye(44))[np.tril_indices(44)]),
        (0.5, list(haar_energies(x))),
        (0.3, contour(x, np.exp(2 * level), 4)),
    ]
    assert_blocks(embedder("functionals", kind, 43), frames, blocks)


def test_statistics_of_an_encoder():
    frames = frames_of(100, 130)
    ranked = np.sort(frames, axis=0)
    blocks = [
        (8, frames.mean(axis=0)),
        (2, np.log(frames.var(axis=0))),
        (4, np.column_stack([ranked[5], ranked[94]])),
        (4, contour(frames, np.ones(100), 2)),
    ]
    assert_blocks(embedder("encoder", "USER", 130), frames, blocks)


def test_the_supervector():
    rng, frames = np.random.default_rng(0), frames_of(301, 43)
    weights, means, deviations = rng.dirichlet([1] * 4), rng.normal(size=(4, 30)), rng.uniform(2, 3, (4, 30))
    ubm = Mixtures(weights[None], means[None], deviations[None] ** 2, np.zeros(30), np.zeros(30))
    x = np.hstack([speech(frames)[:, :15], slopes(speech(frames)[:, :15])])
    posteriors = softmax(np.log(weights) + norm.logpdf(x[:, None], means, deviations).sum(axis=2), axis=1)
    occupancy = posteriors.sum(axis=0)[:, None]
    adapted = (posteriors.T @ x + 8 * means) / (occupancy + 8)
    expected = np.hstack([(adapted - means) / deviations, np.sqrt(occupancy / len(x))])
    assert_blocks(embedder("supervector", "VOICE", 43, fitted=ubm), frames, [(1, expected)])
