"""The bootstrap of UAR and accuracy. Its memory does not grow with the product of classes and speakers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from emotk.evaluation import metrics

RESAMPLES = 2000
_FEWEST_PAIRED = 5  # speakers
_BLOCK = 1 << 20  # counts that are held at once

# A unit's counts that are not zero, as (column, count). The columns are each system's right answers for
# each class, and then each class's total.
Profile = tuple[tuple[int, int], ...]


def resample(
    reference: np.ndarray, rights: Sequence[np.ndarray], units: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The UARs and the accuracies, each (systems, RESAMPLES), of units drawn with replacement.

    `reference` holds each row's class as an index, `rights` whether each system has that row right, and
    `units` the index of its speaker or utterance. Units with equal counts are drawn as one kind, so a unit
    for each utterance costs no more than one for each speaker.
    """
    classes, reference = np.unique(reference, return_inverse=True)
    kinds = Counter(_profiles(reference, rights, units, len(classes)))
    # A fixed order makes the draws independent of the order of the rows.
    order = sorted(kinds, key=lambda profile: [(-column, number) for column, number in profile])
    sizes = np.array([kinds[profile] for profile in order])
    entries = [(column, kind, number) for kind, profile in enumerate(order) for column, number in profile]
    columns, kind_of, numbers = np.array(sorted(entries)).T
    present, starts = np.unique(columns, return_index=True)

    random, width = np.random.default_rng(seed), (len(rights) + 1) * len(classes)
    step = max(1, _BLOCK // max(width, len(entries)))
    uars, accuracies = [], []
    for done in range(0, RESAMPLES, step):
        draws = random.multinomial(sizes.sum(), sizes / sizes.sum(), min(step, RESAMPLES - done))
        sums = np.zeros((len(draws), width))
        sums[:, present] = np.add.reduceat(draws[:, kind_of] * numbers, starts, axis=1)
        counts = sums.reshape(len(draws), -1, len(classes))
        correct = counts[:, :-1]
        totals = np.broadcast_to(counts[:, -1:], correct.shape)
        uars.append(metrics.uar(correct, totals))
        accuracies.append(correct.sum(axis=2) / totals.sum(axis=2))
    return np.concatenate(uars).T, np.concatenate(accuracies).T


def _profiles(
    reference: np.ndarray, rights: Sequence[np.ndarray], units: np.ndarray, classes: int
) -> list[Profile]:
    counted = [*rights, np.ones(len(reference), bool)]
    width = len(counted) * classes
    cells = [(units * width + block * classes + reference)[rows] for block, rows in enumerate(counted)]
    distinct, numbers = np.unique(np.concatenate(cells), return_counts=True)
    profiles: dict[int, list[tuple[int, int]]] = {}
    for cell, number in zip(distinct.tolist(), numbers.tolist(), strict=True):
        profiles.setdefault(cell // width, []).append((cell % width, number))
    return [tuple(profile) for profile in profiles.values()]


def paired_units(units: np.ndarray, utterances: np.ndarray) -> np.ndarray:
    """What a comparison of two systems draws. A few speakers often agree by chance, which would pass for certainty."""
    return units if len(np.unique(units)) >= _FEWEST_PAIRED else utterances


def two_sided_p(differences: np.ndarray) -> float:
    """That two systems are equally good, from the differences between them in paired draws."""
    contrary = int(min(np.sum(differences <= 0), np.sum(differences >= 0)))
    return min(1.0, 2 * (contrary + 1) / (len(differences) + 1))


def interval(values: np.ndarray) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)
