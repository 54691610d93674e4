"""What the ridge reads, and how its solution becomes a head."""

import numpy as np
from scipy.linalg import qr

from emotk.features.moments import Moments
from emotk.features.normalisation import measure
from emotk.features.table import Stream
from emotk.systems.pooled.examples import Examples
from emotk.systems.pooled.head import Head, Scaling, Subspace
from emotk.systems.pooled.ridge import blocks

_LEAST_VARIANCE = 1e-8  # a value that barely varies is not blown up

_COMPONENTS = 40
_UTTERANCES_PER_COMPONENT = 5  # at least
_PRODUCTS_WEIGHT = 0.45  # their summed variance, beside 1 for the vector itself
_SAMPLE = 2000  # vectors that the subspace is found from
_SPARE_COMPONENTS, _POWER_ITERATIONS = 8, 2


class Inputs:
    """What the ridge reads: each weighted vector, the weighted products of its coordinates, and a 1."""

    def __init__(self, examples: Examples, importances: np.ndarray, seed: int) -> None:
        self.vectors, self.seed = examples.vectors, seed
        taught = np.flatnonzero(examples.shares)
        self.scaling = _fit_scaling(self.vectors.take(taught))
        self.gains = np.sqrt(importances / importances.sum())
        self.size = int(np.clip(examples.original.sum() // _UTTERANCES_PER_COMPONENT, 1, _COMPONENTS))
        self.sample_rows = np.sort(np.random.default_rng(seed).permutation(taught)[:_SAMPLE])
        self.sample = self._standardised(self.sample_rows)
        self.subspace = self._subspace_of(self.sample)
        products = self.subspace.products(self.sample)
        self.mean_products = products.mean(axis=0)
        self.products_gain = np.sqrt(_PRODUCTS_WEIGHT / (products.var(axis=0).sum() + _LEAST_VARIANCE))

    def read(self, rows: np.ndarray) -> np.ndarray:
        z, dims = self._standardised(rows), len(self.gains)
        inputs = np.ones((len(rows), dims + self.subspace.pairs + 1), np.float32)
        np.multiply(z, self.gains, out=inputs[:, :dims])
        np.multiply(
            self.subspace.products(z) - self.mean_products, self.products_gain, out=inputs[:, dims:-1]
        )
        return inputs

    def head(self, solution: np.ndarray) -> Head:
        linear, quadratic, (bias,) = np.split(solution.astype(float), [len(self.gains), -1])
        quadratic = quadratic * self.products_gain
        weights = np.hstack([linear.T * self.gains, quadratic.T])
        return Head(self.scaling, weights, bias - self.mean_products @ quadratic, self.subspace)

    def held_out_residuals(self, rows: np.ndarray) -> np.ndarray:
        """From a subspace of the other rows, since one of their own would flatter them."""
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


def _fit_scaling(vectors: Stream) -> Scaling:
    parts = (measure(vectors.read(rows), np.array([0, len(rows)])) for rows in vectors.shards())
    _, means, variances = Moments.concatenate(parts).pooled()
    return Scaling(means[0].astype(np.float32), np.sqrt(variances[0] + _LEAST_VARIANCE).astype(np.float32))
