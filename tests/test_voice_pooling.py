"""Version 2 of the embedders against its formulas, written the slow way. Stored models depend on these."""

from itertools import groupby

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import logm
from sklearn.metrics.pairwise import cosine_similarity

from emotk.compute.shards import join
from emotk.features.frontend import FrontEnd
from emotk.features.moments import Standardiser
from emotk.systems.pooled import batch_statistics
from emotk.systems.pooled.catalogue import EMBEDDERS
from tests.test_pooling import assert_blocks, contour, frames_of, haar_energies, levels, slopes

SHARES = [0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98]


def embedder(name):
    return EMBEDDERS[name, 2](FrontEnd("VOICE", preparation=1), Standardiser.identity(43))


def quantiles(x):
    return np.quantile(x, SHARES, axis=0, method="nearest")


def steps(x):
    return np.diff(x, prepend=x[0])


def rhythm(energy, voiced, prominent):
    stretches = {True: [], False: []}
    for value, members in groupby(voiced):
        stretches[value].append(len(list(members)))
    rising = np.convolve(steps(energy), np.hanning(9), "same") > 0
    length = len(energy)
    syllables = 1 + sum(rising[t - 1] and not rising[t] and prominent[t] for t in range(4, length - 4))
    voiced_frames, loud, runs = voiced.sum() + 1, prominent.sum() + 1, len(stretches[True])
    durations = [length, voiced_frames, loud, runs, syllables, max(stretches[True]), max(stretches[False])]
    means = [voiced_frames / runs, (length + 2 - voiced_frames) / len(stretches[False])]
    rates = [runs / length, syllables / length, syllables / loud]
    return [*np.log(durations + means + rates), voiced_frames / length, loud / length]


def intonation(pitch, voicing, energy, vocal):
    sizes = [np.abs(steps(pitch)) + 1e-3, np.abs(steps(steps(pitch))) + 1e-3, voicing.max() - voicing + 0.01]
    ranked = quantiles(np.column_stack([pitch, energy, steps(pitch), *np.log(sizes)])[vocal])
    contours = contour(np.column_stack([pitch, energy]), vocal + 0.01, 8)
    return [*ranked.ravel(), *np.delete(ranked[:, 0] - ranked[3, 0], 3), *np.ravel(contours)]


def test_functionals():
    frames = frames_of(301, 43)
    pitch, voicing, energy = frames[:, [0, 1, -1]].T.astype(float)
    x = np.column_stack([frames[:, :18], frames[:, 22:42].reshape(-1, 10, 2).mean(axis=2), energy])
    slope, level, voiced = slopes(x), levels(energy), voicing >= (voicing.min() + voicing.max()) / 2
    prominent = energy > quantiles(energy)[5] - 3.5
    sets = [np.ones(len(x)), voiced, ~voiced & (level > 0.3), level > 0.75]
    means, variances = [], []
    for values in x, slope, np.abs(slope):
        for members in sets:
            means.append(np.average(values, 0, members + 1e-3))
            variances.append(np.average((values - means[-1]) ** 2, 0, members + 1e-3))
    correlations = cosine_similarity(np.hstack([(x - x.mean(axis=0))[:, :18], slope[:, :18]]).T)
    blocks = [
        (1, [quantiles(x), quantiles(slope)]),
        (1, [means, np.log(np.array(variances) + 1e-4)]),
        (1, logm(correlations + 0.05 * np.eye(36))[np.tril_indices(36)]),
        (0.5, list(haar_energies(x))),
        (0.3, contour(x, np.exp(2 * level), 4)),
        (0.8, rhythm(energy, voiced, prominent) + intonation(pitch, voicing, energy, voiced & prominent)),
    ]
    assert_blocks(embedder("functionals"), frames, blocks)


def test_the_supervectors_frames_lose_their_mean_cepstrum():
    frames = frames_of(301, 43)
    x = frames[:, :15].astype(float)
    x[:, 2:] -= np.average(x[:, 2:], axis=0, weights=np.exp(frames[:, -1] / 2))
    assert_allclose(
        embedder("supervector").condense(join([frames])).values, np.hstack([x, slopes(x)]), atol=1e-4
    )


@pytest.mark.parametrize("name", ["functionals", "supervector"])
def test_an_utterance_of_any_length_owes_nothing_to_its_neighbours(name):
    utterances = [frames_of(length, 43) for length in (1, 70, 2, 5, 2100, 9, 33)]
    together = embedder(name).condense(join(utterances))
    assert np.isfinite(together.values).all()
    for frames, found in zip(utterances, together.pieces(), strict=True):
        assert_array_equal(found, embedder(name).condense(join([frames])).values)


def test_the_sorting_network_sorts_every_length():
    rng = np.random.default_rng(0)
    for length in [*range(1, 70), 255, 256, 257, 1500]:
        x = rng.standard_normal((length, 16), np.float32).round(1)
        every_rank = np.linspace(0, 1, length)
        assert_array_equal(
            batch_statistics.quantiles(x, np.array([0, length]), every_rank)[0], np.sort(x, axis=0)
        )
