"""Calibration on held-out utterances: of probabilities, and of ratings with their intervals."""

import logging
import math
from dataclasses import replace

import numpy as np

from emotk.errors import DataError, count
from emotk.evaluation.metrics import label_indices
from emotk.evaluation.ratings import COVERAGE, Ratings
from emotk.evaluation.scores import Scores, softmax

log = logging.getLogger(__name__)

_FEWEST_RATED = 10  # with fewer, not even the largest error bounds a 90% interval


def labelled_rows(scores: Scores) -> tuple[np.ndarray, np.ndarray]:
    """The rows with a decision and a reference that is one of the labels, and that label's index."""
    truth = label_indices(scores.reference, scores.labels)
    rows = np.flatnonzero(scores.ok & (truth < len(scores.labels)))
    return rows, truth[rows]


def cross_entropy(logits: np.ndarray, truth: np.ndarray) -> float:
    """With every class weighing the same. `truth` is each row's class as an index, or its (N, L) shares of votes."""
    targets, weights = _balanced(truth, logits.shape[1])
    losses = np.logaddexp.reduce(logits, axis=1) - (targets * np.where(targets > 0, logits, 0)).sum(axis=1)
    return float(np.average(losses, weights=weights))


def _balanced(truth: np.ndarray, labels: int) -> tuple[np.ndarray, np.ndarray]:
    """The (N, L) shares of votes, and the rows' weights."""
    shares = np.eye(labels)[truth] if truth.ndim == 1 else truth
    return shares, majority_weights(shares)


def majority_weights(shares: np.ndarray, counted: np.ndarray | slice = slice(None)) -> np.ndarray:
    """(N,) weights under which every class has the most votes equally often, among the `counted` rows.

    The classes in a tie share its row.
    """
    winners = shares == shares.max(axis=1, keepdims=True)
    wins = winners / winners.sum(axis=1, keepdims=True)
    return (wins / np.maximum(wins[counted].sum(axis=0), 1)).sum(axis=1)


def fit_scale(activations: np.ndarray, truth: np.ndarray, variants: int = 1) -> float:
    """The scale whose softmax has the least cross-entropy, with every class weighing the same.

    `truth` is as for `cross_entropy`. Each class has `variants` adjacent columns, whose probabilities add up.
    Targets are smoothed by one example's worth, so that a set without errors gives a finite scale.
    """
    size, labels = len(activations), activations.shape[1] // variants
    margins = np.maximum(activations - activations.max(axis=1, keepdims=True), -1e3)
    targets, weights = _balanced(truth, labels)
    targets = (size * targets + 1 / labels) / (size + 1)
    low, high = 1e-3, 1e3
    for _ in range(20):  # the loss has one minimum: bisect its slope
        scale = np.sqrt(low * high)
        shares = softmax(scale * margins.reshape(-1, variants)).reshape(size, labels, variants)
        wanted = (targets[..., None] * shares).reshape(size, -1)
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


def recalibrated(ratings: Ratings, valid: Ratings) -> Ratings:
    """The ratings on the scale of the held-out references, with intervals that would cover 90% of those.

    The held-out predictions get their references' mean and spread. Then both ends of every interval move by one
    margin, as in Romano, Patterson and Candès's conformalised quantile regression (2019).
    """
    numbers = np.array([ratings.predicted, ratings.low, ratings.high])
    for number, (name, reference) in enumerate(zip(valid.targets, valid.reference.T, strict=True)):
        rows = valid.ok & ~np.isnan(reference)
        if not rows.any() and not np.isnan(valid.reference[valid.ok]).all():
            log.warning("%s has no ratings of %s, which stays as it was.", valid.utterances.source, name)
            continue
        if rows.sum() < _FEWEST_RATED:
            raise DataError(
                f"{valid.utterances.source} has {count(rows.sum(), 'usable utterance')} with a rating of {name}. "
                f"Calibration needs {_FEWEST_RATED} or more."
            )
        truth, guesses = reference[rows], valid.predicted[rows, number]
        gain = truth.std() / guesses.std() if np.ptp(guesses) else 1.0
        offset = truth.mean() - gain * guesses.mean()
        low, high = (offset + gain * ends[rows, number] for ends in (valid.low, valid.high))
        misses = np.sort(np.maximum(low - truth, truth - high))
        margin = misses[math.ceil(COVERAGE * (len(truth) + 1)) - 1]
        predicted, low, high = offset + gain * numbers[..., number]
        moved = [predicted, np.minimum(low - margin, predicted), np.maximum(high + margin, predicted)]
        numbers[..., number] = np.clip(moved, truth.min(), truth.max())
    return replace(ratings, predicted=numbers[0], low=numbers[1], high=numbers[2])
