import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from emotk.gmm import statistics
from emotk.gmm.mixtures import Mixtures
from emotk.gmm.split import split


def random_mixtures(rng, states, size, dims, offset=0):
    shape = states, size, dims
    weights = rng.dirichlet(np.ones(size), states)
    means, variances = rng.normal(offset, 1, shape), rng.uniform(0.3, 2, shape)
    return Mixtures(weights, means, variances, np.full(dims, 0.01), np.full(dims, float(offset)))


@given(
    st.integers(0, 10**6),
    st.integers(1, 5),
    st.integers(1, 11),
    st.sampled_from([1, 2, 7, 8, 15, 16, 17, 39, 100]),
    st.sampled_from([1, 15, 16, 17, 300, 600]),
    st.sampled_from([0, 1000]),
)
def test_likelihoods_and_statistics_are_the_textbooks(seed, states, size, dims, count, offset):
    rng = np.random.default_rng(seed)
    mixtures = random_mixtures(rng, states, size, dims, offset)
    frames = rng.normal(offset, 1.5, (count, dims)).astype(np.float32)
    joint = norm.logpdf(frames[:, None, None], mixtures.means, np.sqrt(mixtures.variances)).sum(axis=3)
    joint += np.log(mixtures.weights)
    assert_allclose(mixtures.log_likelihoods(frames), logsumexp(joint, axis=2), rtol=3e-6, atol=1e-5)

    occupancy = rng.random((count, states)) * (np.arange(count)[:, None] // 40 % states >= np.arange(states))
    x = frames.astype(np.float64) - offset
    powers = np.column_stack([x, x * x, np.ones(count)])
    expected = np.einsum("tp,tpm,tw->pmw", occupancy, softmax(joint, axis=2), powers)
    assert_allclose(
        statistics.accumulate(mixtures.evaluate(frames), occupancy), expected, rtol=1e-3, atol=2e-3
    )


def test_unvisited_states_and_dead_gaussians_stay_finite():
    rng = np.random.default_rng(0)
    mixtures = random_mixtures(rng, 2, 3, 4)
    mixtures.means[0, 1] = 1e3
    mixtures.weights[0] = 0.5, 0.5, 0
    frames = np.ones((50, 4), np.float32)
    sums = statistics.accumulate(mixtures.evaluate(frames), np.tile([1.0, 0.0], (50, 1)))
    updated = statistics.reestimate(mixtures, sums, 1e-3)
    assert_allclose(updated.weights, [[0.999, 0.001, 0], mixtures.weights[1]])
    assert_allclose(updated.variances[0, 0], 0.01)
    assert_allclose(updated.means[0, 1], 1e3)
    assert_allclose(updated.means[1], mixtures.means[1])
    assert np.isfinite(updated.log_likelihoods(frames)).all()
    assert (split(updated, 3).weights > 0).all()


def test_splitting_keeps_each_mixtures_mean():
    mixtures = random_mixtures(np.random.default_rng(0), 3, 2, 5)
    grown = split(mixtures, np.array([1, 3, 7]))
    assert list(np.count_nonzero(grown.weights, axis=1)) == [2, 3, 7]
    assert_allclose(*(np.einsum("pm,pmd->pd", m.weights, m.means) for m in (grown, mixtures)))


def test_map_weighs_the_prior_as_so_many_frames():
    prior = random_mixtures(np.random.default_rng(0), 1, 1, 3, offset=5)
    sums = statistics.accumulate(prior.evaluate(np.full((30, 3), 7, np.float32)), np.ones((30, 1)))
    assert_allclose(statistics.adapt(prior, sums, 10).means, (30 * 7 + 10 * prior.means) / 40, rtol=1e-6)
