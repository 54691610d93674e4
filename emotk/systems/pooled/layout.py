"""Reading the file of a pooled model."""

import h5py
import numpy as np

from emotk.errors import DataError
from emotk.formats import container
from emotk.systems.model import read_model_fields
from emotk.systems.pooled.embedders import EMBEDDERS, Embedder, EncoderStatistics, Functionals, Supervector
from emotk.systems.pooled.model import Head, PooledModel, Scaling


def read(group: h5py.Group, source: str) -> PooledModel:
    fields = read_model_fields(group, source)
    if "branches" in group:
        embedders, head = _read_format_1(group, len(fields["labels"]))
    else:
        embedders = [_read_embedder(place, source) for place in container.numbered(group, "embedders")]
        head = _read_head(group["head"], embedders, len(fields["labels"]))
    return PooledModel(**fields, embedders=tuple(embedders), head=head)


def _read_embedder(group: h5py.Group, source: str) -> Embedder:
    name, version = container.text_attribute(group, "pooling"), container.whole_attribute(group, "version")
    if (name, version) not in EMBEDDERS:
        raise DataError(
            f"{source} pools by {name}, version {version}, which this emotk lacks. Upgrade emotk."
        )
    return EMBEDDERS[name, version](container.read_front_end(group), container.read_standardiser(group)).read(
        group
    )


def _read_head(group: h5py.Group, embedders: list[Embedder], outputs: int) -> Head:
    size = sum(len(embedder.importances) for embedder in embedders)
    centre, spread = container.numbers(group, "centre", size), container.positive(group, "spread", size)
    scaling = Scaling(centre.astype(np.float32), spread.astype(np.float32))
    return Head(
        scaling, container.numbers(group, "weights", outputs, size), container.numbers(group, "bias", outputs)
    )


def _read_format_1(group: h5py.Group, labels: int) -> tuple[list[Embedder], Head]:
    """There, each stream is a branch with its own share of the head, and the pooling is always version 1."""
    embedders, heads = list[Embedder](), []
    for branch in container.numbered(group, "branches"):
        stream, pooled = (
            (container.read_front_end(branch), container.read_standardiser(branch)),
            branch["pooled"],
        )
        found: list[Embedder] = [EncoderStatistics(*stream)]
        if "universal" in pooled:
            found = [Functionals(*stream), Supervector(*stream).read(pooled, "universal")]
        embedders += found
        heads.append(_read_head(pooled, found, labels))
    centre = np.concatenate([head.scaling.centre for head in heads])
    spread = np.concatenate([head.scaling.spread for head in heads])
    weights, bias = np.hstack([head.weights for head in heads]), np.sum([head.bias for head in heads], axis=0)
    return embedders, Head(Scaling(centre, spread), weights, bias)
