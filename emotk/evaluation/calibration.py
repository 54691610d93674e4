"""From activations to probabilities."""

import numpy as np

from emotk.errors import DataError
from emotk.evaluation.metrics import label_indices
from emotk.evaluation.scores import Scores, softmax


def labelled_rows(scores: Scores) -> tuple[np.ndarray, np.ndarray]:
    """The rows with a decision and a reference that is one of the labels, and that label's index."""
    truth = label_indices(scores.reference, scores.labels)
    rows = np.flatnonzero(scores.ok & (truth < len(scores.labels)))
    return rows, truth[rows]


def cross_entropy(logits: np.ndarray, truth: np.ndarray) -> float:
    """With every class weighing the same."""
    losses = np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(truth)), truth]
    return float(np.average(losses, weights=1 / np.bincount(truth)[truth]))


def fit_scale(activations: np.ndarray, truth: np.ndarray, variants: int = 1) -> float:
    """The scale whose softmax has the least cross-entropy, with every class weighing the same.

    Each class has `variants` adjacent columns, whose probabilities add up.
    Targets are smoothed by one example's worth, so that a set without errors gives a finite scale.
    """
    count, labels = len(activations), activations.shape[1] // variants
    margins = np.maximum(activations - activations.max(axis=1, keepdims=True), -1e3)
    targets = (count * np.eye(labels)[truth] + 1 / labels) / (count + 1)
    weights = 1 / np.bincount(truth)[truth]
    low, high = 1e-3, 1e3
    for _ in range(20):  # the loss has one minimum: bisect its slope
        scale = np.sqrt(low * high)
        shares = softmax(scale * margins.reshape(-1, variants)).reshape(count, labels, variants)
        wanted = (targets[..., None] * shares).reshape(count, -1)
        slope = weights @ ((softmax(scale * margins) - wanted) * margins).sum(axis=1)
        low, high = (low, scale) if slope > 0 else (scale, high)
    return float(scale)


def calibrate(valid: Scores) -> float:
    """The scale that suits some held-out scores."""
    rows, truth = labelled_rows(valid)
    if not len(rows):
        raise DataError(
            f"{valid.utterances.source} has no utterance whose {','.join(valid.by)} the model knows."
        )
    return fit_scale(valid.fused[rows], truth)
