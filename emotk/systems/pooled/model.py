"""The pooled model: embedders under a linear head."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import h5py
import numpy as np

from emotk.data.streams import describe_stream, find_stream
from emotk.errors import count
from emotk.evaluation.scores import Scores
from emotk.features.frontend import FrontEnd, name_streams
from emotk.features.moments import Standardiser
from emotk.features.normalisation import standardised
from emotk.features.table import Features
from emotk.formats import container
from emotk.recogniser import Facts
from emotk.systems.model import Model
from emotk.systems.pooled.embedders import Embedder
from emotk.utterances import Utterances

_OUTLIER = 4  # standard deviations at which a value is clipped


@dataclass(frozen=True, eq=False)
class Scaling:
    centre: np.ndarray  # (V,) of the training vectors
    spread: np.ndarray  # (V,)

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        z = vectors - self.centre
        z /= self.spread
        return z.clip(-_OUTLIER, _OUTLIER, out=z)


@dataclass(frozen=True, eq=False)
class Head:
    scaling: Scaling
    weights: np.ndarray  # (outputs, V)
    bias: np.ndarray  # (outputs,)

    def outputs(self, vectors: np.ndarray) -> np.ndarray:
        return self.scaling.apply(vectors) @ self.weights.T + self.bias


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PooledModel(Model):
    """The activations are the head's outputs, normalised like log-probabilities so that none is positive."""

    system: ClassVar[str] = "pooled"

    embedders: tuple[Embedder, ...]
    head: Head

    @property
    def _standardisers(self) -> dict[FrontEnd, Standardiser]:
        return {embedder.front_end: embedder.standardiser for embedder in self.embedders}

    @property
    def front_ends(self) -> list[FrontEnd]:
        return list(self._standardisers)

    @property
    def normalised_by(self) -> str:
        return self.embedders[0].standardiser.by

    def select_streams(self, features: Features) -> Features:
        streams = {
            name: find_stream(features, front_end, self._standardisers[front_end], self.source)
            for name, front_end in name_streams(self.front_ends).items()
        }
        return replace(features, streams=streams)

    def condense(self, batch: Features) -> Features:
        return condense(self.embedders, batch)

    def score(self, batch: Features) -> Scores:
        outputs = self.head.outputs(embed(self.embedders, batch))
        activations = outputs - np.logaddexp.reduce(outputs, axis=1, keepdims=True)
        return self.scores_of(batch.utterances, activations).rescaled(self.scale)

    def undecided(self, utterances: Utterances, status: np.ndarray) -> Scores:
        return replace(super().undecided(utterances, status), valid_uar=self.facts.get("valid_uar", np.nan))

    def describe_parts(self) -> Facts:
        for front_end, standardiser in self._standardisers.items():
            yield from describe_stream(front_end, standardiser)
            for embedder in self.embedders:
                if embedder.front_end == front_end:
                    size = count(len(embedder.importances), "value")
                    yield "  pooling", f"{embedder.name}, version {embedder.version}, {size}"
        yield "head", f"a linear layer on {count(self.head.weights.shape[1], 'value')}"

    def write(self, group: h5py.Group) -> None:
        super().write(group)
        container.require_version(group, 2)
        for number, embedder in enumerate(self.embedders):
            place = group.create_group(f"embedders/{number}")
            place.attrs.update(pooling=embedder.name, version=embedder.version)
            container.write_front_end(place, embedder.front_end)
            container.write_standardiser(place, embedder.standardiser)
            embedder.write(place)
        head, scaling = self.head, self.head.scaling
        group.create_group("head").update(
            centre=scaling.centre, spread=scaling.spread, weights=head.weights, bias=head.bias
        )


def condense(embedders: Sequence[Embedder], batch: Features) -> Features:
    """From a stream for each of the embedders' front ends, in their order, to a stream for each embedder."""
    front_ends = dict.fromkeys(embedder.front_end for embedder in embedders)
    inputs, streams = dict(zip(front_ends, batch.streams.values(), strict=True)), {}
    for number, embedder in enumerate(embedders):
        stream = inputs[embedder.front_end]
        streams[str(number)] = stream.with_frames(
            embedder.condense(standardised(stream, embedder.standardiser))
        )
    return replace(batch, streams=streams)


def embed(embedders: Sequence[Embedder], condensed: Features) -> np.ndarray:
    """(U, V) all the embedders' vectors, side by side."""
    pairs = zip(embedders, condensed.streams.values(), strict=True)
    return np.hstack([embedder.embed(stream.joined()) for embedder, stream in pairs])
