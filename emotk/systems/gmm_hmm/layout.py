"""Reading the file of a GMM-HMM."""

from collections.abc import Callable

import h5py

from emotk.formats import container
from emotk.systems.gmm_hmm.hmmset import Emission
from emotk.systems.gmm_hmm.model import Branch, HmmModel
from emotk.systems.gmm_hmm.parts import read_graphs, read_mixtures
from emotk.systems.model import read_model_fields


def read(group: h5py.Group, source: str) -> HmmModel:
    return HmmModel(**read_model_fields(group, source), branches=read_branches(group, read_gaussians))


def read_gaussians(group: h5py.Group, dims: int) -> Emission:
    return read_mixtures(group["mixtures"], dims)


def read_branches(
    group: h5py.Group, read_emission: Callable[[h5py.Group, int], Emission]
) -> tuple[Branch, ...]:
    branches = []
    for place in container.numbered(group, "branches"):
        standardiser = container.read_standardiser(place)
        hmms = read_graphs(
            place["hmms"], len(group["labels"]), read_emission(place["hmms"], standardiser.dims)
        )
        weight = container.number_attribute(place, "weight", 0, 1)
        branches.append(Branch(container.read_front_end(place), standardiser, hmms, weight))
    if not any(branch.weight for branch in branches):
        raise ValueError("none of its branches has any weight")
    return tuple(branches)
