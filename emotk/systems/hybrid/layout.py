"""Reading the files of hybrids and of pre-trained networks."""

from typing import TypeVar

import h5py
import numpy as np

from emotk.dbn.network import Layer, Network
from emotk.dbn.rbm import Rbm
from emotk.formats import container
from emotk.systems.gmm_hmm.hmmset import Emission
from emotk.systems.gmm_hmm.layout import read_branches, read_gaussians
from emotk.systems.hybrid.model import Dbn, HybridModel, NetworkEmission
from emotk.systems.model import read_model_fields, read_training_facts

LayerType = TypeVar("LayerType", Layer, Rbm)


def read(group: h5py.Group, source: str) -> HybridModel | Dbn:
    if container.text_attribute(group, "kind") == Dbn.kind:
        standardiser = container.read_standardiser(group)
        context, rbms = _read_layers(group, Rbm, standardiser.dims)
        return Dbn(
            container.read_front_end(group), standardiser, context, rbms, read_training_facts(group), source
        )
    branches = read_branches(group, _read_emission)
    if not isinstance(branches[0].hmms.emission, NetworkEmission):
        raise ValueError("it is marked as a hybrid, but has no network")
    return HybridModel(**read_model_fields(group, source), branches=branches)


def _read_emission(group: h5py.Group, dims: int) -> Emission:
    if "network" not in group:
        return read_gaussians(group, dims)
    network = Network(*_read_layers(group["network"], Layer, dims))
    states = network.sizes[-1]
    return NetworkEmission(
        network, container.numbers(group["network"], "log_priors", states), np.arange(states)
    )


def _read_layers(
    group: h5py.Group, layer_type: type[LayerType], dims: int
) -> tuple[int, tuple[LayerType, ...]]:
    """The context, and layers that are known to fit one another."""
    context, layers = container.whole_attribute(group, "context", 1), []
    inputs = context * dims
    for place in container.numbered(group, "layers"):
        weights = container.numbers(place, "weights", None, inputs, dtype=np.float32)
        if not weights.size:
            raise ValueError("one of its layers is empty")
        # A layer has a bias for its outputs, and an RBM one for its inputs too.
        sizes = zip(layer_type._fields[1:], weights.shape, strict=False)
        layers.append(
            layer_type(
                weights, *(container.numbers(place, name, size, dtype=np.float32) for name, size in sizes)
            )
        )
        inputs = len(weights)
    return context, tuple(layers)
