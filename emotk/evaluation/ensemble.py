"""Ways to turn several systems' scores into one set of probabilities.

Arrays are (systems, N, L), with NaN where a system made no decision. Such a system has no say in that row.
"""

import numpy as np

from emotk.evaluation.metrics import ratio


def paper_probabilities(activations: np.ndarray) -> np.ndarray:
    """Equation 4, P(i) = 1 / sum_j (a_i / a_j), for activations that are not positive."""
    inverses = 1 / np.minimum(activations, -1e-12)
    return inverses / inverses.sum(axis=-1, keepdims=True)


def weighted_mean(probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Equations 5 and 6. NaN where no system decided."""
    votes = np.nansum(weights[:, None, None] * probabilities, axis=0)
    totals = votes.sum(axis=1, keepdims=True)
    return np.divide(votes, totals, out=np.full(votes.shape, np.nan), where=totals > 0)


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """Over the first axis. NaN where no system has a value."""
    return ratio(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0))


def stack(activations: np.ndarray, valid: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Probabilities from a logistic regression fitted on the validation activations, classes weighing alike."""
    from sklearn.linear_model import LogisticRegression

    inputs = _side_by_side(valid)
    spread = np.where(inputs.std(axis=0) > 0, inputs.std(axis=0), 1)
    # Validation sets are small and the systems much alike, so the penalty is strong and grows with their number.
    regression = LogisticRegression(C=0.1 / len(valid), class_weight="balanced", max_iter=1000)
    return regression.fit(inputs / spread, truth).predict_proba(_side_by_side(activations) / spread)


def _side_by_side(activations: np.ndarray) -> np.ndarray:
    """Each system's activations about their mean, which says nothing of the class."""
    margins = np.maximum(activations - activations.max(axis=2, keepdims=True), -100)
    return np.hstack(list(np.nan_to_num(margins - margins.mean(axis=2, keepdims=True))))
