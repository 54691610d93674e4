"""Quick trials on held-out speakers, which choose an encoder's layers and weigh the kinds of statistics."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import inv, solve

from emotk.features.table import Stream
from emotk.systems.pooled.examples import FOLDS, Examples
from emotk.systems.pooled.inputs import fit_scaling
from emotk.systems.pooled.layers import LayerStatistics

KEPT_LAYERS = 3
_SAMPLE = 1200  # utterances
_PENALTY = 1.5  # for vectors of unit length
_FACTORS = 0.25, 4.0, 16.0  # that are tried on each kind's weight
_CLEAR_GAIN = 0.01  # of the loss; a smaller one may be chance


@dataclass(frozen=True, eq=False)
class Probe:
    """Ridge regression on a sample of the utterances, without their copies.

    It works on a kernel: the products of each two of the sample's vectors. The kernel of several blocks of values
    is the sum of theirs, so a trial costs the same whatever the vectors' size.
    """

    examples: Examples
    rows: np.ndarray

    @classmethod
    def of(cls, examples: Examples, seed: int) -> "Probe":
        originals = np.flatnonzero(examples.original & examples.weights.any(axis=1))
        return cls(examples, np.sort(np.random.default_rng(seed).permutation(originals)[:_SAMPLE]))

    def standardised(self, vectors: Stream) -> np.ndarray:
        """The sample's rows of a stream that has one frame for each example."""
        return fit_scaling(vectors.take(self.rows), self.examples.shares[self.rows]).apply(
            vectors.read(self.rows)
        )

    def loss(self, kernel: np.ndarray) -> float:
        """Of each fifth of the groups under a regression on the rest.

        With A the inverse of the penalised kernel, fold f's errors are inv(A_ff) (A y)_f, so one inverse serves all.
        """
        targets = self.examples.targets
        values = targets.values[self.rows].astype(np.float32)
        penalties = _PENALTY / targets.weights[self.rows].mean(axis=1)
        inverse = inv(kernel + 1 + np.diag(penalties.astype(np.float32)), check_finite=False)  # 1 is the bias
        duals, outputs = inverse @ values, values.astype(float)
        folds = self.examples.groups[self.rows] % FOLDS
        for fold in np.unique(folds):
            inside = np.flatnonzero(folds == fold)
            outputs[inside] -= solve(inverse[np.ix_(inside, inside)], duals[inside], check_finite=False)
        return targets.loss(outputs, self.rows)


def with_best_layers(embedder: LayerStatistics, condensed: Stream, probe: Probe) -> LayerStatistics:
    """Reading only the layers whose means predict the targets best."""
    layers = embedder.front_end.layers
    if len(layers) <= KEPT_LAYERS:
        return embedder
    means = embedder.means(probe.standardised(condensed))
    losses = [probe.loss(z @ z.T / z.shape[1]) for z in means.swapaxes(0, 1)]
    best = sorted(layers[place] for place in np.argsort(losses, kind="stable")[:KEPT_LAYERS])
    return embedder.with_layers(best)


def weighed(importances: np.ndarray, kinds: np.ndarray, vectors: Stream, probe: Probe) -> np.ndarray:
    """The (V,) importances, with each kind's changed by a factor if held-out speakers clearly gain by that."""
    names, kind_of = np.unique(kinds, return_inverse=True)
    if len(names) == 1:
        return importances
    x = probe.standardised(vectors) * np.sqrt(importances)
    kernels = np.stack([x[:, kinds == name] @ x[:, kinds == name].T for name in names])
    totals = np.bincount(kind_of, importances)

    def loss(factors: np.ndarray) -> float:
        return probe.loss(np.tensordot((factors / (factors @ totals)).astype(np.float32), kernels, 1))

    factors = np.ones(len(names))
    least = loss(factors)
    for kind in np.argsort(-totals, kind="stable")[1:]:  # the heaviest is the measure of the others
        for factor in _FACTORS:
            trial = factors.copy()
            trial[kind] = factor
            if (found := loss(trial)) < least - _CLEAR_GAIN * abs(least):
                factors, least = trial, found
    return importances * factors[kind_of].astype(np.float32)
