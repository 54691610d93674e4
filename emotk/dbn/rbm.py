"""One-step contrastive divergence, for Bernoulli hidden units over Gaussian or Bernoulli visible ones."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from emotk.dbn.device import LINEAR, LOGISTIC, SAMPLED, Array, Device, SgdSettings
from emotk.dbn.network import Layer, Stack
from emotk.dbn.windows import Windows, mean_scales


class Rbm(NamedTuple):
    """The terms of equations 2 and 3."""

    weights: Array  # (hidden, visible)
    hidden_bias: Array
    visible_bias: Array

    @property
    def layer(self) -> Layer:
        return Layer(self.weights, self.hidden_bias)

    def put(self, device: Device) -> "Rbm":
        return Rbm(*self.layer.put(device), device.put(self.visible_bias.astype(np.float32)))

    def get(self, device: Device) -> "Rbm":
        return Rbm(*map(device.get, self))

    def zeros(self) -> "Rbm":
        return Rbm(*(np.zeros(part.shape, np.float32) for part in self))


class ContrastiveDivergence:
    """Trains an RBM on what the layers `below` make of the windows.

    The data's activations and the reconstruction's lie side by side, so both terms of the gradient are one product.
    """

    def __init__(
        self,
        device: Device,
        windows: Windows,
        below: Sequence[Layer],
        rbm: Rbm,
        velocity: Rbm,
        gaussian: bool,
        batch: int,
    ) -> None:
        self.device = device
        self.gaussian = gaussian
        self.batch = batch
        self.columns = device.columns(batch)
        self.rbm, self.velocity = rbm.put(device), velocity.put(device)
        hidden, visible = rbm.weights.shape
        self.visible, self.hidden = (device.matrix(size, 2 * self.columns) for size in (visible, hidden))
        self.sample = device.matrix(hidden, self.columns)
        self.stack = Stack(
            device,
            windows,
            [layer.put(device) for layer in below],
            self.columns,
            self.visible[:, : self.columns],
        )

    def epoch(
        self, centres: np.ndarray, minibatches: Iterable[slice], sgd: SgdSettings, rng: np.random.Generator
    ) -> float:
        """Returns the mean squared error of reconstruction, per visible unit."""
        device, count = self.device, len(centres)
        keys = np.repeat(rng.integers(1 << 63, size=-(-count // self.batch)), self.batch)[:count]
        scales = mean_scales(device, count, self.batch, (1, -1))
        errors = device.put(np.zeros(len(self.visible)))
        places = self.stack.windows.places(centres, keys)
        device.run(
            lambda minibatch: self.step(minibatch, scales[len(minibatch)], sgd, errors), places, minibatches
        )
        return float(device.get(errors).mean()) / count

    def step(self, places: Array, scales: Array, sgd: SgdSettings, errors: Array) -> None:
        device, (weights, hidden_bias, visible_bias), half = self.device, self.rbm, self.columns
        v0, v1 = self.stack.forward(places), self.visible[:, half:]
        device.multiply(weights, v0, self.hidden[:, :half], SAMPLED, hidden_bias, self.sample, places)
        device.multiply(
            weights.T, self.sample, v1, LINEAR if self.gaussian else LOGISTIC, visible_bias
        )  # mean field
        device.multiply(weights, v1, self.hidden[:, half:], LOGISTIC, hidden_bias)
        device.ascend(weights, self.velocity.weights, self.hidden, self.visible, scales, sgd)
        device.ascend_bias(hidden_bias, self.velocity.hidden_bias, self.hidden, scales, sgd)
        device.ascend_bias(visible_bias, self.velocity.visible_bias, self.visible, scales, sgd)
        device.squared_error(v0, v1, len(places), errors)
