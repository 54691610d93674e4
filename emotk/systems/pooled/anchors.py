"""Anchor regression (Rothenhäusler and others, 2021), which suits a model for speech unlike its training data.

Each speaker's mean is one more example. The heavier those are, the less the head may use the directions in which
speakers differ, and other languages and microphones differ in much the same ones.
"""

from typing import NamedTuple

import numpy as np

from emotk.systems.pooled.examples import Examples
from emotk.systems.pooled.ridge import Read, blocks


class Anchored(NamedTuple):
    """The examples' rows, and after them any anchors'."""

    read: Read
    targets: np.ndarray
    weights: np.ndarray
    groups: np.ndarray


def anchored(read: Read, examples: Examples, strength: float) -> Anchored:
    """An anchor weighs `strength` times as much as its group's examples together."""
    targets, weights, groups = examples.targets.values, examples.weights, examples.groups
    if not strength:
        return Anchored(read, targets, weights, groups)
    membership = (groups == np.arange(groups.max() + 1)[:, None]) * weights.mean(axis=1)
    totals = membership.sum(axis=1, keepdims=True)
    shares = (membership / totals).astype(np.float32)
    means = np.sum(
        [shares[:, rows] @ read(rows) for rows in blocks(np.flatnonzero(shares.any(axis=0)))], axis=0
    )

    def read_any(rows: np.ndarray) -> np.ndarray:
        is_anchor = rows >= len(groups)
        inputs = read(np.where(is_anchor, 0, rows))
        inputs[is_anchor] = means[rows[is_anchor] - len(groups)]
        return inputs

    return Anchored(
        read_any,
        np.vstack([targets, shares @ targets]),
        np.vstack([weights, np.repeat(strength * totals, weights.shape[1], axis=1)]),
        np.concatenate([groups, np.arange(len(means))]),
    )
