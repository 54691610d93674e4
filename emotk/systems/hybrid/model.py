"""A pre-trained belief network, and a fine-tuned network as the emissions of HMMs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from emotk.dbn.device import open_device
from emotk.dbn.network import Layer, Network, sweep
from emotk.dbn.rbm import Rbm
from emotk.dbn.windows import Windows
from emotk.features.frontend import FrontEnd
from emotk.features.moments import Standardiser

_LEAST_PRIOR = 0.01  # of an even share: dividing by less would turn an unseen state's noise into evidence


@dataclass(frozen=True, eq=False)
class Dbn:
    front_end: FrontEnd
    standardiser: Standardiser
    context: int
    rbms: tuple[Rbm, ...]  # from the Gaussian one up
    facts: Mapping[str, Any] = field(default_factory=dict)
    source: str = "the DBN"

    @property
    def network(self) -> Network:
        return Network(self.context, tuple(rbm.layer for rbm in self.rbms))


@dataclass(frozen=True, eq=False)
class Hybrid:
    """ln P(state | window) - ln P(state), which is ln p(window | state) but for a constant in each frame."""

    network: Network
    log_priors: np.ndarray  # of all the network's outputs
    outputs: np.ndarray  # those that are this emission's columns
    device: str = "auto"  # where it runs, which files do not record
    _placed: list[Layer] = field(default_factory=list, repr=False)  # the device's copy, which subsets share

    @classmethod
    def of(cls, network: Network, frames: np.ndarray) -> "Hybrid":
        """Given each state's count of training frames."""
        priors = np.maximum(frames / frames.sum(), _LEAST_PRIOR / len(frames))
        return cls(network, np.log(priors), np.arange(len(frames)))

    def __len__(self) -> int:
        return len(self.outputs)

    @property
    def ceiling(self) -> float:
        return float(-self.log_priors.min())

    def take(self, indices: np.ndarray) -> "Hybrid":
        return replace(self, outputs=self.outputs[indices])

    def on(self, device: str) -> "Hybrid":
        return self if device == self.device else replace(self, device=device, _placed=[])

    def log_likelihoods(self, frames: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        device = open_device(self.device, 1)  # each shard has its thread
        if not self._placed:
            self._placed[:] = [layer.put(device) for layer in self.network.layers]
        windows = Windows(device.put(frames), offsets, self.network.context)
        log_posteriors = sweep(device, windows, list(self._placed), softmax=True)
        return log_posteriors[:, self.outputs] - self.log_priors[self.outputs].astype(np.float32)
