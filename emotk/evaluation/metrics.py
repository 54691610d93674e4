"""Metrics, from labels given as indices."""

import math
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

_LEAST_SPAN = 1e-3  # of bins, as a share of their values


def label_indices(cells: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """Each cell's index among the labels; one past the last for anything else."""
    index = {label: number for number, label in enumerate(labels)}
    return np.array([index.get(cell, len(labels)) for cell in cells], int)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """NaN where the whole is zero."""
    return np.divide(part, whole, out=np.full(np.shape(part), np.nan), where=whole > 0)


def uar(correct: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Unweighted average recall over the classes that occur, from (..., L) counts."""
    return np.nanmean(ratio(correct, totals), axis=-1)


def uar_of_outputs(outputs: np.ndarray, truth: np.ndarray) -> float:
    """Of the classes with the largest of some (N, L) outputs."""
    return float(uar(np.bincount(truth, outputs.argmax(axis=1) == truth), np.bincount(truth)))


def macro_f1(correct: np.ndarray, totals: np.ndarray, claimed: np.ndarray) -> float:
    """The mean F1 over the classes that occur, from (L,) counts of right answers, references and predictions."""
    return float(ratio(2 * correct, totals + claimed)[totals > 0].mean())


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 15) -> float:
    """The mean gap between confidence and accuracy, over equal ranges of confidence."""
    ranges = np.clip(confidence * bins, 0, bins - 1).astype(int)
    return float(np.abs(np.bincount(ranges, confidence - right)).sum() / len(right))


def round_edges(least: float, most: float, most_bins: int) -> list[float]:
    """The edges of equal bins that cover a range. Their width is 1, 2 or 5 times a power of ten."""
    span = max(most - least, _LEAST_SPAN * max(abs(least), abs(most), 1))
    exponent = math.floor(math.log10(span / most_bins))
    for step in 1, 2, 5, 10, 20:
        # In whole numbers of units, so that 0.3 is an edge and not just under one.
        first = math.floor(Decimal(str(least)).scaleb(-exponent) / step)
        last = max(math.ceil(Decimal(str(most)).scaleb(-exponent) / step), first + 1)
        if last - first <= most_bins:
            break
    return [float(Decimal(step * number).scaleb(exponent)) for number in range(first, last + 1)]


def tallies(reference: np.ndarray, right: np.ndarray, labels: int, groups: np.ndarray) -> np.ndarray:
    """(groups, 2, L): each group's correct and total counts of each class."""
    cells, size = groups * labels + reference, (groups.max() + 1) * labels
    counts = np.stack([np.bincount(cells, right, size), np.bincount(cells, minlength=size)])
    return counts.reshape(2, -1, labels).swapaxes(0, 1)
