"""The head: from an utterance's vector to an output for each label."""

from dataclasses import dataclass

import h5py
import numpy as np

from emotk.spelling import class_key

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
class Subspace:
    """The directions in which the training vectors vary most: those of speakers, channels and classes."""

    gains: np.ndarray  # (V,) applied to standardised values first
    components: np.ndarray  # (V, K) orthonormal

    def coordinates(self, z: np.ndarray) -> np.ndarray:
        """(U, K)"""
        return z @ (self.gains[:, None] * self.components)

    def residuals(self, z: np.ndarray) -> np.ndarray:
        """(U,) squared distances from the subspace. Audio from another source lies far from it."""
        return np.maximum((z * z) @ self.gains**2 - (self.coordinates(z) ** 2).sum(axis=1), 0)

    def products(self, z: np.ndarray) -> np.ndarray:
        """(U, pairs) of each two coordinates, so that what a value means can depend on the voice and the channel."""
        coordinates = self.coordinates(z)
        first, second = np.triu_indices(coordinates.shape[1])
        return coordinates[:, first] * coordinates[:, second]

    @property
    def pairs(self) -> int:
        size = self.components.shape[1]
        return size * (size + 1) // 2


@dataclass(frozen=True, eq=False)
class Head:
    """Linear in the standardised vector and, given a subspace, in its products."""

    scaling: Scaling
    weights: np.ndarray  # (outputs, V + pairs)
    bias: np.ndarray  # (outputs,)
    subspace: Subspace | None = None

    def outputs(self, z: np.ndarray) -> np.ndarray:
        """From vectors that `scaling` has standardised."""
        inputs = np.hstack([z, self.subspace.products(z)]) if self.subspace else z
        return inputs @ self.weights.T + self.bias

    def write(self, group: h5py.Group) -> None:
        group.update(
            centre=self.scaling.centre, spread=self.scaling.spread, weights=self.weights, bias=self.bias
        )
        if self.subspace:
            group.update(gains=self.subspace.gains, components=self.subspace.components)


@dataclass(frozen=True, eq=False)
class Start:
    """A head to adapt."""

    head: Head
    names: tuple[str, ...]  # of its outputs

    def places_of(self, names: tuple[str, ...]) -> np.ndarray:
        """(its outputs, names) 1 where the two name the same class, as anger and Angry do."""
        return np.array(
            [[class_key(mine) == class_key(name) for name in names] for mine in self.names], float
        )
