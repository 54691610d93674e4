"""Rounding a product's factors to pairs of bfloat16, just before they are multiplied.

Within each run of TERMS terms of a sum, one shares its word with the one LANES further on.
Sums are made up to whole runs from the zeros in a matrix's margins.
"""

from typing import NamedTuple

import numpy as np

from emotk.compute.bfloat16 import pairs
from emotk.compute.jit import inline, kernel
from emotk.compute.lanes import LANES, load, store

TERMS = 2 * LANES


class Words(NamedTuple):
    """Room for each thread's paired factors, in uint32."""

    left: np.ndarray
    right: np.ndarray


@inline
def words_for(terms: int) -> int:
    return -(-terms // TERMS) * LANES


@kernel
def pair_across(x: np.ndarray, words: np.ndarray) -> None:
    """For a factor whose terms run along its rows."""
    for row in range(len(x)):
        for word in range(0, words_for(x.shape[1]), LANES):
            store(words, row, word, pairs(load(x, row, 2 * word), load(x, row, 2 * word + LANES)))


@kernel
def pair_down(x: np.ndarray, words: np.ndarray) -> None:
    """For a factor whose terms run down its columns."""
    for word in range(words_for(len(x))):
        term = word // LANES * TERMS + word % LANES
        for column in range(0, x.shape[1], LANES):
            store(words, word, column, pairs(load(x, term, column), load(x, term + LANES, column)))


@inline
def pair_left(a: np.ndarray, words: np.ndarray) -> None:
    """For a left factor. If it is a transpose, `words` must be one too."""
    if a.strides[1] == 4:
        pair_across(a, words)
    else:
        pair_down(a.T, words.T)
