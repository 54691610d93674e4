"""Judging each speaker against their own usual voice, for a model that was trained on plain features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from emotk.evaluation.scores import Scores, softmax

_HALF_SURE = 5  # a speaker with so many decided rows has half of their leaning taken out


def centred(scores: Scores, by: Sequence[str]) -> Scores:
    """Less each group's leaning: the mean of its rows' evidence for each label."""
    _, groups = scores.utterances.partition(by)
    decided = np.bincount(groups, scores.ok)

    def less_leanings(evidence: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(decided), *evidence.shape[1:]))
        np.add.at(sums, groups[scores.ok], evidence[scores.ok])
        return evidence - (sums.T / (decided + _HALF_SURE)).T[groups]

    activations = less_leanings(scores.activations)
    activations -= np.logaddexp.reduce(np.nan_to_num(activations), axis=2, keepdims=True)
    return replace(
        scores, activations=activations, probabilities=softmax(less_leanings(scores.log_probabilities))
    )
