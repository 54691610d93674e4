"""Stochastic gradient descent on the cross-entropy of a softmax over logistic layers."""

from collections.abc import Iterable, Sequence

import numpy as np

from emotk.dbn.device import SLOPE, Array, Device, SgdSettings
from emotk.dbn.network import Layer, Stack
from emotk.dbn.windows import Windows, mean_scales


class Backpropagation:
    def __init__(
        self,
        device: Device,
        windows: Windows,
        layers: Sequence[Layer],
        velocities: Sequence[Layer],
        batch: int,
    ) -> None:
        self.device, self.batch, self.columns = device, batch, device.columns(batch)
        self.layers = [layer.put(device) for layer in layers]
        self.velocities = [velocity.put(device) for velocity in velocities]
        self.stack = Stack(device, windows, self.layers, self.columns)
        self.errors = [device.matrix(len(layer.bias), self.columns) for layer in layers[:-1]]
        self.errors.append(self.stack.activations[-1])

    def epoch(
        self, centres: np.ndarray, targets: np.ndarray, minibatches: Iterable[slice], sgd: SgdSettings
    ) -> float:
        """Given each centre's target, returns the mean cross-entropy."""
        device, places = self.device, self.stack.windows.places(centres, targets)
        scales = mean_scales(device, len(centres), self.batch, (1,))
        losses = device.put(np.zeros(self.batch))
        device.run(
            lambda minibatch: self.step(minibatch, scales[len(minibatch)], sgd, losses), places, minibatches
        )
        return float(device.get(losses).sum()) / len(centres)

    def step(self, places: Array, scales: Array, sgd: SgdSettings, losses: Array) -> None:
        device = self.device
        device.softmax_error(self.stack.forward(places, softmax=True), places, losses)
        for n in reversed(range(len(self.layers))):
            layer = self.layers[n]
            velocity = self.velocities[n]
            below = self.stack.activations[n]
            error = self.errors[n]
            if n:
                device.multiply(layer.weights.T, error, self.errors[n - 1], SLOPE, other=below)
            device.ascend(layer.weights, velocity.weights, error, below, scales, sgd)
            device.ascend_bias(layer.bias, velocity.bias, error, scales, sgd)
