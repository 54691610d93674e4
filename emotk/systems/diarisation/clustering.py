"""Sorting pieces of speech by voice, and deciding how many voices there are. Time is linear in the pieces."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from emotk import defaults

_MOST_LINKED = 1200  # pieces in the graph; the rest join the nearest cluster
_SAME_AUDIO = 0.85  # a cosine that two different pieces of speech seldom reach
_SHARPNESS = 0.15  # the fall in cosine over which a link weakens e times
CENTRING = 0.5  # the share of the recording's mean vector that is put down to its channel
_APART = 0.18  # the least squared distance between two speakers' mean unit vectors
_OFF_LINE = 0.05  # the same, from one speaker to the line between two others
_CHANCE = 2.0  # times what chance adds to that distance, since clustering seeks out chance differences
_ENOUGH_PIECES = (
    20  # beyond which a cluster is no surer: the rest of its error is emotion, which does not average out
)
_PATIENCE = 3  # numbers of speakers in a row that may fail before the search ends
_TINY = 1e-9


class Pieces(NamedTuple):
    vectors: np.ndarray  # (P, D) of unit length
    weights: np.ndarray  # (P,) 1 for a piece of the usual length or more


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + _TINY)


def memberships(labels: np.ndarray) -> np.ndarray:
    """(K, N) with a 1 for each item's cluster. Clusters without items are left out."""
    return (labels == np.unique(labels)[:, None]).astype(np.float32)


def cluster(pieces: Pieces, speakers: int | None) -> np.ndarray:
    """(P,) each piece's cluster. Without a number of `speakers`, there are as many as stand apart."""
    best = np.zeros(len(pieces.vectors), int)
    if len(pieces.vectors) < 2:
        return best
    linked = _sample(pieces.vectors, max(2, speakers or 0))
    spectrum = _spectrum(pieces.vectors[linked])
    if speakers:
        return _partition(pieces, linked, spectrum[:, :speakers])
    found = 1
    for count in range(2, min(defaults.MAX_SPEAKERS, len(linked) - 1) + 1):
        if count > found + _PATIENCE:
            break
        labels = _partition(pieces, linked, spectrum[:, :count])
        if _stand_apart(_distances(Pieces(pieces.vectors[linked], pieces.weights[linked]), labels[linked])):
            best, found = labels, count
    return best


def _sample(vectors: np.ndarray, fewest: int) -> np.ndarray:
    """Rows from all over the recording. Audio that recurs counts once, or each looped phrase would pass for a voice."""
    rows = np.linspace(0, len(vectors) - 1, min(len(vectors), _MOST_LINKED)).astype(int)
    repeats = np.tril(vectors[rows] @ vectors[rows].T > _SAME_AUDIO, -1).any(axis=1)
    return rows[~repeats] if np.sum(~repeats) >= fewest else rows


def _spectrum(vectors: np.ndarray) -> np.ndarray:
    """The eigenvectors of the graph of likeness, the leading one first.

    Near neighbours count the most, so a speaker's calm and excited speech are joined through what lies between.
    """
    centred = unit(vectors - vectors.mean(axis=0))
    links = np.exp((centred @ centred.T).astype(float) / _SHARPNESS)
    np.fill_diagonal(links, 0)
    scales = links.sum(axis=1) ** -0.5
    return np.linalg.eigh(scales[:, None] * links * scales)[1][:, ::-1]


def _partition(pieces: Pieces, linked: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
    """A cluster for each column of the spectrum of the `linked` pieces. Any others join the nearest."""
    vectors, seeds = pieces.vectors - CENTRING * pieces.vectors.mean(axis=0), _by_pivots(spectrum)
    voices = unit(memberships(seeds) * pieces.weights[linked] @ vectors[linked])
    labels = (vectors @ voices.T).argmax(axis=1)
    labels[linked] = seeds
    return labels


def _by_pivots(spectrum: np.ndarray) -> np.ndarray:
    """Finds the rows that are most nearly orthogonal, as a pivoted QR does, and gives each row the nearest of them."""
    residuals, pivots = spectrum.copy(), []
    for _ in range(spectrum.shape[1]):
        pivots.append(np.square(residuals).sum(axis=1).argmax())
        direction = unit(residuals[pivots[-1]])
        residuals -= np.outer(residuals @ direction, direction)
    left, _, right = np.linalg.svd(spectrum[pivots].T)
    labels = (spectrum @ left @ right).argmax(axis=1)
    labels[pivots] = range(len(pivots))
    return labels


def _distances(pieces: Pieces, labels: np.ndarray) -> np.ndarray:
    """(K, K) squared distances between the clusters' means, less what chance would give clusters so small."""
    members = memberships(labels) * pieces.weights
    totals = members.sum(axis=1)
    means = members @ pieces.vectors / totals[:, None]
    squares = np.square(means).sum(axis=1)
    uncertainties = (
        np.square(members).sum(axis=1) / totals**2
    )  # the variance of each mean, over that of a piece
    variance = totals @ (1 - squares) / max(totals @ (1 - uncertainties), _TINY)
    lengths = squares - _CHANCE * variance * np.maximum(uncertainties, 1 / _ENOUGH_PIECES)
    return lengths[:, None] + lengths - 2 * means @ means.T


def _stand_apart(distances: np.ndarray) -> bool:
    """Whether each cluster is far from every other, and is no mere blend of two, as pieces that span a change are."""
    if distances[np.triu_indices(len(distances), 1)].min() <= _APART:
        return False
    for one, other in combinations(range(len(distances)), 2):
        to_one, to_other = np.delete(distances[[one, other]], [one, other], axis=1)
        between = distances[one, other]
        along = np.clip((to_one - to_other + between) / (2 * between), 0, 1)
        to_line = (1 - along) * to_one + along * to_other - along * (1 - along) * between
        if (to_line <= _OFF_LINE).any():
            return False
    return True
