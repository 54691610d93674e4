"""What the ridge reads, and how its solution becomes a head."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from emotk.features.table import Stream
from emotk.systems.pooled.examples import Examples
from emotk.systems.pooled.head import Head, Scaling, Start, Subspace
from emotk.systems.pooled.ridge import blocks

_LEAST_VARIANCE = 1e-8  # a value that barely varies is not blown up

_COMPONENTS = 40
_UTTERANCES_PER_COMPONENT = 5  # at least
_START_WEIGHT = 0.3  # the summed variance of the outputs of a head to start from
_SAMPLE = 2000  # vectors that the subspace is found from
_SPARE_COMPONENTS, _POWER_ITERATIONS = 8, 2


class Restraints(NamedTuple):
    """What keeps a head from fitting its training data too closely."""

    importances: np.ndarray  # (V,) a value with less is penalised more
    penalties: Sequence[float]  # to choose from
    start: Start | None = None  # the head that the penalty draws it towards, in place of zero
    products: float = 0.45  # the summed variance of the coordinates' products, beside 1 for the vector itself
    anchoring: float = 0.0  # see anchors.py


class _Block(NamedTuple):
    """Values that join the vector, centred and with a given variance in all."""

    mean: np.ndarray
    gain: float

    @classmethod
    def of(cls, sample: np.ndarray, weight: float) -> "_Block":
        return cls(sample.mean(axis=0), np.sqrt(weight / (sample.var(axis=0).sum() + _LEAST_VARIANCE)))

    def weighted(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) * self.gain


class Inputs:
    """For each example: its weighted vector, the weighted products of its coordinates, and a 1.

    Given a head to start from, the vectors keep its scaling and its subspace, so that the two heads add up to one.
    Its outputs are inputs too, through which a new class can draw on what it knew of others.
    """

    def __init__(self, examples: Examples, vectors: Stream, restraints: Restraints, seed: int) -> None:
        importances, start = restraints.importances, restraints.start
        self.vectors, self.start, self.seed = vectors, start, seed
        taught = np.flatnonzero(examples.shares)
        self.scaling = start.head.scaling if start else fit_scaling(vectors, examples.shares)
        self.gains = np.sqrt(importances / importances.sum())
        self.size = int(np.clip(examples.original.sum() // _UTTERANCES_PER_COMPONENT, 1, _COMPONENTS))
        self.sample_rows = np.sort(np.random.default_rng(seed).permutation(taught)[:_SAMPLE])
        self.sample = self._standardised(self.sample_rows)
        self.inherited = start.head.subspace if start else None
        self.subspace = self.inherited or self._subspace_of(self.sample)
        self.products = _Block.of(self.subspace.products(self.sample), restraints.products)
        self.outputs = _Block.of(self._start_outputs(self.sample), _START_WEIGHT)

    def read(self, rows: np.ndarray) -> np.ndarray:
        z = self._standardised(rows)
        products = self.products.weighted(self.subspace.products(z))
        outputs = self.outputs.weighted(self._start_outputs(z))
        return np.hstack([z * self.gains, products, outputs, np.ones((len(z), 1))], dtype=np.float32)

    def prior(self, names: tuple[str, ...]) -> np.ndarray | None:
        """The solution that repeats the start's output of each name, and gives 0 for a new name."""
        if not self.start:
            return None
        repeat = self.start.places_of(names)
        unused = np.zeros((len(self.gains) + self.subspace.pairs, len(names)))
        return np.vstack([unused, repeat / self.outputs.gain, self.outputs.mean @ repeat])

    def head(self, solution: np.ndarray) -> Head:
        ends = np.cumsum([len(self.gains), self.subspace.pairs, len(self.outputs.mean)])
        linear, quadratic, mixture, (bias,) = np.split(solution.astype(float), ends)
        quadratic, mixture = quadratic * self.products.gain, mixture * self.outputs.gain
        weights = np.hstack([linear.T * self.gains, quadratic.T])
        bias -= self.products.mean @ quadratic + self.outputs.mean @ mixture
        if self.start:
            earlier = self.start.head
            weights[:, : earlier.weights.shape[1]] += mixture.T @ earlier.weights
            bias += earlier.bias @ mixture
        return Head(self.scaling, weights, bias, self.subspace)

    def held_out_residuals(self, rows: np.ndarray) -> np.ndarray:
        """From a subspace of the other rows, since one of their own would flatter them."""
        if self.inherited:
            return np.concatenate(
                [self.inherited.residuals(self._standardised(block)) for block in blocks(rows)]
            )
        others = self.sample[~np.isin(self.sample_rows, rows)]
        if not len(others):
            others = self.sample
        centre = others.mean(axis=0)
        subspace = self._subspace_of(others - centre)
        return np.concatenate(
            [subspace.residuals(self._standardised(block) - centre) for block in blocks(rows)]
        )

    def _standardised(self, rows: np.ndarray) -> np.ndarray:
        return self.scaling.apply(self.vectors.read(rows))

    def _start_outputs(self, z: np.ndarray) -> np.ndarray:
        return self.start.head.outputs(z) if self.start else np.empty((len(z), 0))

    def _subspace_of(self, z: np.ndarray) -> Subspace:
        """Principal components, by Halko, Martinsson and Tropp's randomised power iteration."""
        x = z * self.gains
        basis = np.random.default_rng(self.seed).standard_normal(
            (x.shape[1], self.size + _SPARE_COMPONENTS), np.float32
        )
        for _ in range(1 + _POWER_ITERATIONS):
            basis, _ = qr(x.T @ (x @ basis), mode="economic", check_finite=False)
        coordinates = x @ basis
        _, directions = np.linalg.eigh(coordinates.T @ coordinates)
        return Subspace(self.gains, basis @ directions[:, ::-1][:, : self.size])


def fit_scaling(vectors: Stream, weights: np.ndarray) -> Scaling:
    """The weighted mean and standard deviation of each value."""
    shares, first = weights / weights.sum(), vectors[0].ravel()
    mean, square = np.zeros((2, vectors.dims))
    for rows in blocks(np.flatnonzero(shares)):
        x = vectors.read(rows) - first  # so that constants stay exact
        mean += shares[rows].astype(np.float32) @ x
        square += shares[rows].astype(np.float32) @ np.square(x, out=x)
    variance = np.maximum(square - mean**2, 0) + _LEAST_VARIANCE
    return Scaling((first + mean).astype(np.float32), np.sqrt(variance).astype(np.float32))
