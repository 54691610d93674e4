"""Inference against the enumeration of all paths, and against a log-domain reference."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from emotk.hmm.forward_backward import forward_backward
from emotk.hmm.graph import Graph, chain, ergodic, left_to_right, unchain
from emotk.hmm.viterbi import viterbi


def random_graph(rng, states, emissions):
    weights = rng.random((states + 1, states + 1)) * (rng.random((states + 1, states + 1)) < 0.7)
    weights += 0.1 * np.roll(np.eye(states + 1), 1, axis=1)
    weights[-1, -1] = 0
    return Graph(weights / weights.sum(axis=1, keepdims=True), rng.integers(emissions, size=states))


def all_paths(graph, log_emissions):
    """Each possible path with the outside at both ends, and its log-likelihood."""
    outside = len(graph.emissions)
    for states in product(range(outside), repeat=len(log_emissions)):
        path = np.array([outside, *states, outside])
        arcs = graph.probabilities[path[:-1], path[1:]]
        if arcs.all():
            emitted = log_emissions[np.arange(len(states)), graph.emissions[path[1:-1]]]
            yield path, np.log(arcs).sum() + emitted.sum(dtype=np.float64)


@given(
    st.integers(0, 10**6),
    st.integers(1, 3),
    st.lists(st.integers(1, 5), min_size=1, max_size=3),
    st.sampled_from([1, 30, 3000]),
)
def test_inference_equals_enumeration(seed, states, lengths, sharpness):
    rng = np.random.default_rng(seed)
    graph, offsets = random_graph(rng, states, 3), np.cumsum([0, *lengths])
    log_emissions = (sharpness * rng.normal(size=(offsets[-1], 3))).astype(np.float32)
    posteriors, best = forward_backward(graph, log_emissions, offsets), viterbi(graph, log_emissions, offsets)
    occupancy, counts = np.zeros(log_emissions.shape), np.zeros(graph.probabilities.shape)
    for u, begin in enumerate(offsets[:-1]):
        paths = {
            tuple(path): score for path, score in all_paths(graph, log_emissions[begin : offsets[u + 1]])
        }
        total = logsumexp(list(paths.values())) if paths else -np.inf
        assert posteriors.log_likelihoods[u] == pytest.approx(total, abs=1e-5)
        assert best.log_likelihoods[u] == pytest.approx(max(paths.values(), default=-np.inf), abs=1e-6)
        found = (states, *best.states[begin : offsets[u + 1]], states)
        assert (
            paths[found] == pytest.approx(max(paths.values()), abs=1e-6)
            if paths
            else set(found[1:-1]) == {-1}
        )
        for path, score in paths.items():
            np.add.at(counts, (path[:-1], path[1:]), np.exp(score - total))
            occupancy[begin + np.arange(lengths[u]), graph.emissions[list(path[1:-1])]] += np.exp(
                score - total
            )
    assert_allclose(posteriors.occupancy, occupancy, atol=1e-5)
    assert_allclose(posteriors.counts, counts, atol=1e-5)


def log_domain(graph, log_emissions):
    with np.errstate(divide="ignore"):
        start, arcs, exit_ = np.log(graph.start), np.log(graph.transitions), np.log(graph.exit)
        emitted = log_emissions[:, graph.emissions].astype(np.float64)
        alpha, beta = [start + emitted[0]], [exit_]
        for t in range(1, len(emitted)):
            alpha.append(np.logaddexp.reduce(alpha[-1][:, None] + arcs, axis=0) + emitted[t])
            beta.append(np.logaddexp.reduce(arcs + emitted[-t] + beta[-1], axis=1))
    total = logsumexp(alpha[-1] + exit_)
    return total, np.exp(np.array(alpha) + beta[::-1] - total)


@pytest.mark.parametrize("favourites", [[0, 0, 0], [2, 0, 2], [2, 1, 0], [2, 0, 0, 0, 1]])
def test_paths_far_behind_are_not_lost(favourites):
    """The frames favour states that the legal paths cannot stay in, by far more than float64's range."""
    log_emissions = np.random.default_rng(0).normal(-900, 2, (600 * len(favourites), 3)).astype(np.float32)
    log_emissions[np.arange(len(log_emissions)), np.repeat(favourites, 600)] += 850
    graph = left_to_right(np.arange(3), 10)
    total, occupancy = log_domain(graph, log_emissions)
    posteriors = forward_backward(graph, log_emissions, np.array([0, len(log_emissions)]))
    assert posteriors.log_likelihoods[0] == pytest.approx(total, abs=1e-3)
    assert_allclose(posteriors.occupancy, occupancy, atol=1e-4)


def test_impossible_emissions_and_empty_utterances_have_no_path():
    graph, log_emissions = ergodic(np.arange(2), 4), np.zeros((4, 2), np.float32)
    log_emissions[0, 0] = log_emissions[3] = -np.inf
    offsets = np.array([0, 2, 2, 4])
    for result in forward_backward(graph, log_emissions, offsets), viterbi(graph, log_emissions, offsets):
        assert list(np.isfinite(result.log_likelihoods)) == [True, False, False]


@given(st.integers(0, 10**6), st.sampled_from([0, 0.5]))
def test_a_chain_is_its_parts_in_turn(seed, skip):
    rng = np.random.default_rng(seed)
    edge, middle = left_to_right(np.array([2]), 3), random_graph(rng, 2, 2)
    joined, frames = chain([edge, middle, edge], [skip, 0, skip]), rng.normal(size=(5, 3)).astype(np.float32)

    def likelihood(graph, own, skip):
        return (1 - skip) * sum(np.exp(score) for _, score in all_paths(graph, own)) if len(own) else skip

    expected = sum(
        likelihood(edge, frames[:a], skip)
        * likelihood(middle, frames[a:b], 0)
        * likelihood(edge, frames[b:], skip)
        for a in range(6)
        for b in range(a, 6)
    )
    posteriors = forward_backward(joined, frames, np.array([0, 5]))
    assert np.exp(posteriors.log_likelihoods[0]) == pytest.approx(expected, rel=1e-5)
    before, own, after = unchain(posteriors.counts, [edge, middle, edge])
    assert own[-1].sum() == pytest.approx(own[:, -1].sum()) == pytest.approx(1)
    assert (before + after)[0].sum() == pytest.approx(posteriors.occupancy[:, 2].sum(), abs=1e-5)


def test_reestimation_keeps_the_topology_and_unvisited_states():
    graph = left_to_right(np.arange(3), 4)
    counts = np.zeros((4, 4))
    counts[0, 1] = counts[3, 0] = 1
    updated = graph.reestimated(counts)
    assert ((updated.probabilities > 0) == (graph.probabilities > 0)).all()
    assert_allclose(updated.probabilities[1:], graph.probabilities[1:])
    assert updated.transitions[0, 1] == pytest.approx(1)
