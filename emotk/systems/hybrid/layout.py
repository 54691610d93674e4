"""Files of pre-trained belief networks."""

import json

import h5py

from emotk.dbn.rbm import Rbm
from emotk.formats import container
from emotk.systems.hybrid.layers import read_layers, write_layers
from emotk.systems.hybrid.model import Dbn


def write(file: h5py.File, dbn: Dbn) -> None:
    file.attrs["facts"] = json.dumps(dbn.facts)
    container.write_front_end(file, dbn.front_end)
    container.write_standardiser(file, dbn.standardiser)
    write_layers(file, dbn.context, dbn.rbms)


def read(file: h5py.File, source: str) -> Dbn:
    standardiser = container.read_standardiser(file)
    context, rbms = read_layers(file, Rbm, len(standardiser.mean))
    return Dbn(
        container.read_front_end(file), standardiser, context, rbms, json.loads(file.attrs["facts"]), source
    )
