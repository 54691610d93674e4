"""A pre-trained belief network, and a fine-tuned network as the emissions of HMMs."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import h5py
import numpy as np

from emotk.dbn.device import open_device
from emotk.dbn.network import Layer, Network, sweep
from emotk.dbn.rbm import Rbm
from emotk.dbn.windows import Windows
from emotk.features.frontend import FrontEnd
from emotk.features.moments import Standardiser
from emotk.formats import container
from emotk.recogniser import Facts
from emotk.systems.gmm_hmm.model import HmmModel
from emotk.systems.model import describe_training

log = logging.getLogger(__name__)

_LEAST_PRIOR = 0.01  # of an even share: dividing by less would turn an unseen state's noise into evidence


@dataclass(frozen=True, eq=False, repr=False)
class Dbn:
    """A stack of RBMs, from which fine-tuning starts."""

    kind: ClassVar[str] = "dbn"

    front_end: FrontEnd
    standardiser: Standardiser
    context: int
    rbms: tuple[Rbm, ...]  # from the Gaussian one up
    facts: Mapping[str, Any] = field(default_factory=dict)
    source: str = "the DBN"

    @property
    def network(self) -> Network:
        return Network(self.context, tuple(rbm.layer for rbm in self.rbms))

    def describe(self) -> Facts:
        yield "features", self.front_end.describe(self.standardiser.dims)
        yield "network", self.network.describe()
        yield from describe_training(self.facts)

    def write(self, group: h5py.Group) -> None:
        group.attrs["facts"] = json.dumps(self.facts)
        container.write_front_end(group, self.front_end)
        container.write_standardiser(group, self.standardiser)
        _write_layers(group, self.context, self.rbms)

    def __repr__(self) -> str:
        return f"<Dbn on {self.network.describe()}>"


@dataclass(frozen=True, eq=False)
class NetworkEmission:
    """ln P(state | window) - ln P(state), which is ln p(window | state) but for a constant in each frame."""

    network: Network
    log_priors: np.ndarray  # of all the network's outputs
    outputs: np.ndarray  # those that are this emission's columns
    device: str = "auto"  # where it runs, which files do not record
    _placed: list[Layer] = field(default_factory=list, repr=False)  # the device's copy, which subsets share

    @classmethod
    def of(cls, network: Network, state_frames: np.ndarray, device: str) -> "NetworkEmission":
        """Given each state's count of training frames."""
        priors = np.maximum(state_frames / state_frames.sum(), _LEAST_PRIOR / len(state_frames))
        return cls(network, np.log(priors), np.arange(len(state_frames)), device)

    def __len__(self) -> int:
        return len(self.outputs)

    @property
    def ceiling(self) -> float:
        return float(-self.log_priors.min())

    def take(self, indices: np.ndarray) -> "NetworkEmission":
        return replace(self, outputs=self.outputs[indices])

    def log_likelihoods(self, frames: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        device = open_device(self.device, 1)  # each shard has its thread
        if not self._placed:
            self._placed[:] = [layer.put(device) for layer in self.network.layers]
        windows = Windows(device.put(frames), offsets, self.network.context)
        log_posteriors = sweep(device, windows, list(self._placed), softmax=True)
        return log_posteriors[:, self.outputs] - self.log_priors[self.outputs].astype(np.float32)

    def describe(self) -> str:
        return f"a network on {self.network.describe()}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HybridModel(HmmModel):
    """HMMs whose first branch has a network for its emissions. A prosodic branch still has Gaussians."""

    system: ClassVar[str] = "hybrid"

    def on(self, device: str) -> Self:
        log.info("scoring on %s", open_device(device, 1).name)
        first, *others = self.branches
        emission = replace(first.hmms.emission, device=device, _placed=[])
        return replace(self, branches=(replace(first, hmms=replace(first.hmms, emission=emission)), *others))

    def write_emission(self, group: h5py.Group, emission: Any) -> None:
        if isinstance(emission, NetworkEmission):
            _write_layers(group.create_group("network"), emission.network.context, emission.network.layers)
            group["network/log_priors"] = emission.log_priors
        else:
            super().write_emission(group, emission)


def _write_layers(group: h5py.Group, context: int, layers: Sequence[Layer | Rbm]) -> None:
    group.attrs["context"] = context
    for number, layer in enumerate(layers):
        group.create_group(f"layers/{number}").update(layer._asdict())
