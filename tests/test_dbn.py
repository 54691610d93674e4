"""The RBM and the network against finite differences, enumeration and their formulas in numpy."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_softmax, logsumexp

from emotk.compute.throttle import Throttle
from emotk.dbn.backprop import Backpropagation
from emotk.dbn.cpu import Cpu
from emotk.dbn.device import LINEAR, SAMPLED, SgdSettings, open_device
from emotk.dbn.network import Layer, sweep
from emotk.dbn.rbm import ContrastiveDivergence, Rbm
from emotk.dbn.windows import Windows, spans


def spliced(windows):
    side = windows.context // 2
    rows = []
    for own in np.split(windows.frames, windows.offsets[1:-1]):
        if len(own):
            edged = np.pad(own, ((side, side), (0, 0)), "edge")
            rows += [edged[t : t + windows.context].ravel() for t in range(len(own))]
    return np.array(rows, np.float64)


def random_windows(rng, lengths, dims, context):
    return Windows(rng.standard_normal((sum(lengths), dims), np.float32), np.cumsum([0, *lengths]), context)


def random_layers(rng, sizes):
    return [Layer(rng.normal(0, 2 / i**0.5, (o, i)), rng.normal(size=o)) for i, o in pairwise(sizes)]


def log_posteriors(layers, x):
    for layer in layers[:-1]:
        x = expit(x @ layer.weights.T + layer.bias)
    return log_softmax(x @ layers[-1].weights.T + layers[-1].bias, axis=1)


@given(
    st.integers(0, 10**6),
    st.lists(st.integers(0, 90), min_size=1, max_size=4).filter(sum),
    st.sampled_from([1, 3, 16, 39]),
    st.sampled_from([1, 3, 11]),
    st.lists(st.sampled_from([1, 5, 6, 64, 70, 200]), min_size=1, max_size=3),
)
def test_the_network_is_its_formula_on_windows_within_utterances(seed, lengths, dims, context, sizes):
    rng, device = np.random.default_rng(seed), open_device("cpu", 2)
    windows = random_windows(rng, lengths, dims, context)
    layers = random_layers(rng, [windows.width, *sizes])
    found = sweep(device, windows, [layer.put(device) for layer in layers], softmax=True)
    assert_allclose(found, log_posteriors(layers, spliced(windows)), atol=2e-5)


@pytest.mark.parametrize(
    ("sizes", "count", "batch"), [([7, 5, 4], 9, 9), ([70, 3], 100, 128), ([130, 130, 16], 128, 128)]
)
def test_gradients_match_finite_differences(sizes, count, batch):
    rng, device = np.random.default_rng(0), open_device("cpu", 2)
    windows, targets = random_windows(rng, [4, count - 4], 23, 3), rng.integers(sizes[-1], size=count)
    layers, inputs, cost = random_layers(rng, [windows.width, *sizes]), spliced(windows), 0.01

    def loss(penalty=cost):
        entropy = -log_posteriors(layers, inputs)[np.arange(count), targets].mean()
        return entropy + penalty / 2 * sum((layer.weights**2).sum() for layer in layers)

    trainer = Backpropagation(device, windows, layers, [layer.zeros() for layer in layers], batch)
    assert trainer.epoch(
        np.arange(count), targets, spans(count, batch), SgdSettings(1, 0, cost)
    ) == pytest.approx(loss(0), rel=1e-5)
    for layer, velocity in zip(layers, trainer.velocities, strict=True):
        for values, step in zip(layer, velocity.get(device), strict=True):
            for place in [(-1,) * values.ndim, *(tuple(rng.integers(values.shape)) for _ in range(15))]:
                values[place] += 1e-5
                above = loss()
                values[place] -= 2e-5
                slope = (above - loss()) / 2e-5
                values[place] += 1e-5
                assert -step[place] == pytest.approx(slope, rel=1e-4, abs=2e-7)


@pytest.mark.parametrize("gaussian", [True, False])
@pytest.mark.parametrize(("hidden", "count", "below"), [(5, 3, []), (200, 128, []), (67, 100, [90, 33])])
def test_a_step_of_contrastive_divergence_is_its_formula(gaussian, hidden, count, below):
    rng, device, pace = np.random.default_rng(0), open_device("cpu", 2), SgdSettings(0.1, 0.9, 0.01)
    windows = random_windows(rng, [count], 39, 3)
    *layers, top = random_layers(rng, [windows.width, *below, hidden])
    v0 = spliced(windows)
    for layer in layers:
        v0 = expit(v0 @ layer.weights.T + layer.bias)
    rbm = Rbm(*top, rng.normal(size=v0.shape[1]))
    before = Rbm(*(rng.normal(0, 0.01, part.shape) for part in rbm))
    trainer = ContrastiveDivergence(device, windows, layers, rbm, before, gaussian, 128)
    error = trainer.epoch(np.arange(count), spans(count, 128), pace, rng)

    h0 = expit(v0 @ rbm.weights.T + rbm.hidden_bias)
    v1 = device.get(trainer.sample).T[:count] @ rbm.weights + rbm.visible_bias
    v1 = v1 if gaussian else expit(v1)
    h1 = expit(v1 @ rbm.weights.T + rbm.hidden_bias)
    gradients = (
        (h0.T @ v0 - h1.T @ v1) / count - pace.cost * rbm.weights,
        (h0 - h1).mean(0),
        (v0 - v1).mean(0),
    )
    for found, old, velocity, gradient in zip(trainer.rbm.get(device), rbm, before, gradients, strict=True):
        assert_allclose(found, old + pace.momentum * velocity + pace.rate * gradient, atol=1e-5)
    assert error == pytest.approx(((v0 - v1) ** 2).mean(), rel=1e-5)


def in_bfloat16(x):
    return ((x.astype(np.float32).view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32).astype(float)


@pytest.mark.parametrize(("outputs", "inputs", "examples"), [(1, 1, 1), (50, 77, 100), (600, 1100, 128)])
def test_bfloat16_products_are_those_of_the_rounded_factors(outputs, inputs, examples):
    rng, device = np.random.default_rng(0), Cpu(2, bfloat16=True)
    examples = device.columns(examples)
    shapes = (outputs, inputs), (inputs, examples), (outputs, examples)
    weights, x, h = (device.put_matrix(rng.standard_normal(shape)) for shape in shapes)
    for a, b in (weights, x), (weights.T, h):
        out = device.matrix(len(a), examples)
        device.multiply(a, b, out, LINEAR, np.ones(len(a), np.float32))
        assert_allclose(out, in_bfloat16(a) @ in_bfloat16(b) + 1, atol=1e-3)
    scales, velocity = rng.standard_normal(examples, np.float32), device.matrix(outputs, inputs)
    device.ascend(weights, velocity, h, x, scales, SgdSettings(1, 0, 0))
    assert_allclose(velocity, in_bfloat16(h) @ in_bfloat16(x * scales).T, atol=1e-3)


def test_threads_halve_on_a_crowded_machine_and_return_on_a_calm_one():
    throttle = Throttle(8)
    for threads in 4, 2, 1, 1:
        throttle.adjust(crowded=True)
        assert throttle.allowed == threads
    for _ in range(10):
        throttle.adjust(crowded=False)
    assert throttle.allowed == 1
    for _ in range(40):
        throttle.adjust(crowded=False)
    assert throttle.allowed == 8


def test_samples_follow_their_probabilities_and_are_independent():
    device, biases = open_device("cpu", 2), np.linspace(-3, 3, 200, dtype=np.float32)
    draws = []
    for key in [*range(20), 1 << 40, 0]:
        out, sample = device.matrix(200, 128), device.matrix(200, 128)
        device.multiply(
            device.matrix(200, 3),
            device.matrix(3, 128),
            out,
            SAMPLED,
            device.put(biases),
            sample,
            np.array([[0, 0, 0, key]]),
        )
        draws.append(device.get(sample))
    assert_array_equal(draws.pop(), draws[0])
    p = expit(biases)[:, None]
    noise = (np.array(draws) - p) / np.sqrt(p * (1 - p))
    assert np.abs(noise.mean(axis=(0, 2))).max() < 4.5 / np.sqrt(21 * 128)
    for axis in range(3):
        assert abs((noise * np.roll(noise, 1, axis)).mean()) < 4.5 / np.sqrt(noise.size)


def exact_log_likelihood(rbm, data, gaussian):
    """Equations 1 to 3, summing over every hidden configuration. Given one, the visible units factorise."""
    weights, a, b = (part.astype(np.float64) for part in rbm)
    h = np.array(list(product([0, 1], repeat=len(a))))
    drive = h @ weights
    if gaussian:
        negative_energy = data @ drive.T + h @ a - ((data - b) ** 2).sum(axis=1, keepdims=True) / 2
        visible_sum = (drive * b + drive**2 / 2 + np.log(2 * np.pi) / 2).sum(axis=1)
    else:
        negative_energy = data @ (drive + b).T + h @ a
        visible_sum = np.logaddexp(0, drive + b).sum(axis=1)
    return logsumexp(negative_energy, axis=1).mean() - logsumexp(h @ a + visible_sum)


@pytest.mark.parametrize("gaussian", [True, False])
def test_training_raises_the_exact_likelihood(gaussian):
    rng, device = np.random.default_rng(0), open_device("cpu", 1)
    patterns = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 0], [0, 0, 0, 0, 1, 1]])[
        rng.integers(3, size=1000)
    ]
    data = rng.normal(4 * patterns - 2) if gaussian else patterns ^ (rng.random(patterns.shape) < 0.05)
    rbm = Rbm(rng.normal(0, 0.1, (4, 6)), np.zeros(4), np.zeros(6))
    windows = Windows(data.astype(np.float32), np.array([0, 1000]), 1)
    trainer = ContrastiveDivergence(device, windows, [], rbm, rbm.zeros(), gaussian, 50)
    likelihoods = [exact_log_likelihood(rbm, data, gaussian)]
    for epochs in 1, 4, 15:
        for _ in range(epochs):
            trainer.epoch(
                rng.permutation(1000), spans(1000, 50), SgdSettings(0.002 if gaussian else 0.03, 0.9, 0), rng
            )
        likelihoods.append(exact_log_likelihood(trainer.rbm.get(device), data, gaussian))
    print(likelihoods)
    assert (np.diff(likelihoods) > 0).all() and likelihoods[-1] > likelihoods[0] + 1
