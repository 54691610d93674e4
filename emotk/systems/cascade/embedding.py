"""From a segment of speech to a unit vector in which its speaker counts for more than its channel.

The vector starts as a GMM supervector. A UBM of the spectral envelope aligns the frames, and the statistics are
of all the cepstra, down to the harmonics. Nuisance attribute projection then damps the directions in which one
speaker's segments differ: the words, and the conditions of the augmented copies.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from emotk.compute.progress import map_with_progress
from emotk.compute.shards import Joined, runs
from emotk.features.frontend import USER, FrontEnd
from emotk.features.table import Stream
from emotk.gmm.mixtures import Mixtures
from emotk.systems.cascade.options import add_up
from emotk.systems.cascade.segments import TrainingSegments
from emotk.systems.gmm_hmm.ubm import train_ubm

_UBM_FRAMES = 500  # for each Gaussian
_VARIANCE_FLOOR = 0.01  # of the variance of all frames
_HALF_WEIGHT = 0.6  # the share of the way up the cepstra at which their variance counts half
_NUISANCE_SAMPLE = 3000  # segments
_NUISANCE_RANK = 200
_SEGMENTS_PER_DIRECTION = 12  # fewer would show a direction by chance
_EMOTION_RELEVANCE = 30  # recorded segments, with which half of an emotion's mean is believed
_SPARE_DIRECTIONS = 20  # that a randomised SVD carries along
_BLOCK = 8192  # frames at a time
_TINY = 1e-12


class Envelope(NamedTuple):
    """What an aligner looks at."""

    gaussians: int
    dims: int  # the first so many cepstra
    mean_subtracted: bool  # less each segment's mean, so that a microphone does not change the alignment

    def frames(self, cepstra: Joined) -> np.ndarray:
        frames = cepstra.values[:, : self.dims].copy()
        if self.mean_subtracted:
            lengths = np.diff(cepstra.offsets)
            means = np.add.reduceat(frames, cepstra.offsets[:-1]) / lengths[:, None].astype(np.float32)
            frames -= np.repeat(means, lengths, axis=0)
        return frames


@dataclass(frozen=True, eq=False)
class Aligner:
    ubm: Mixtures  # of the envelope
    mean_subtracted: bool
    means: np.ndarray  # (M, D) of all the cepstra, in each Gaussian's frames
    deviations: np.ndarray  # (M, D)

    @classmethod
    def train(cls, envelope: Envelope, cepstra: Joined, passes: int, seed: int, jobs: int | None) -> Self:
        frames = envelope.frames(cepstra)
        stream = Stream.over(frames, cepstra.offsets, FrontEnd(USER))
        ubm, standardiser = train_ubm(stream, envelope.gaussians, passes, seed, jobs)
        ubm = ubm.rescaled(standardiser.mean, standardiser.deviation)
        posteriors, values = _posteriors(ubm, frames), cepstra.values
        occupancy = posteriors.sum(axis=1, keepdims=True) + _TINY
        means = posteriors @ values / occupancy
        floor = _VARIANCE_FLOOR * values.var(axis=0) + _TINY
        variances = np.maximum(posteriors @ values**2 / occupancy - means**2, floor)
        orders = np.linspace(0, 1 / _HALF_WEIGHT, values.shape[1], dtype=np.float32)
        return cls(ubm, envelope.mean_subtracted, means, np.sqrt(variances * (1 + orders**2)))

    def statistics(self, cepstra: Joined) -> np.ndarray:
        """(S, M, D + 1) how each segment departs from each Gaussian, in units of about one standard error.

        The cepstra give sum of posterior x (cepstra - mean) / (deviation sqrt(occupancy + 1)), and the last
        column is 2 (sqrt(occupancy) - sqrt(expected occupancy)).
        """
        frames = Envelope(len(self.means), self.ubm.dims, self.mean_subtracted).frames(cepstra)
        posteriors, lengths = _posteriors(self.ubm, frames), np.diff(cepstra.offsets)
        sums = np.empty((len(lengths), *self.means.shape), np.float32)
        for total, (begin, end) in zip(sums, pairwise(cepstra.offsets.tolist()), strict=True):
            np.matmul(posteriors[:, begin:end], cepstra.values[begin:end], out=total)
        occupancy = np.add.reduceat(posteriors, cepstra.offsets[:-1], axis=1).T[..., None]
        sums -= occupancy * self.means
        sums /= self.deviations * np.sqrt(occupancy + 1)
        surplus = 2 * (np.sqrt(occupancy) - np.sqrt(lengths[:, None] * self.ubm.weights)[..., None])
        return np.concatenate([sums, surplus], axis=2, dtype=np.float32)

    @property
    def size(self) -> int:
        return self.means.size + len(self.means)


class Embeddings(NamedTuple):
    vectors: np.ndarray  # (S, V)
    colouring: (
        np.ndarray
    )  # (S,) how far the mean spectrum lies from those of training; a strange channel raises it


@dataclass(frozen=True, eq=False)
class Embedder:
    basis: np.ndarray  # (F, D) from frames to cepstra
    aligners: tuple[Aligner, ...]
    centre: np.ndarray  # (V,) of the speakers' supervectors
    nuisance: np.ndarray  # (R, V) orthonormal directions
    damping: np.ndarray  # (R,) the share of each that is taken away

    @classmethod
    def train(
        cls,
        basis: np.ndarray,
        envelopes: list[Envelope],
        segments: TrainingSegments,
        settings: Mapping[str, Any],
        jobs: int | None,
    ) -> Self:
        frames = _UBM_FRAMES * max(envelope.gaussians for envelope in envelopes)
        sample = segments.sample(int(frames / segments.stream.lengths.mean()) + 1, settings["seed"])
        values, offsets = sample.stream.joined()
        aligners = tuple(
            Aligner.train(
                envelope, Joined(values @ basis, offsets), settings["passes"], settings["seed"], jobs
            )
            for envelope in envelopes
        )
        size = sum(aligner.size for aligner in aligners)
        plain = cls(basis, aligners, np.zeros(size), np.zeros((0, size)), np.zeros(0))
        return plain.with_projection(segments, settings["seed"], jobs)

    def with_projection(self, segments: TrainingSegments, seed: int, jobs: int | None) -> Self:
        """With the centre and the nuisance directions of these segments."""
        sample = segments.sample(_NUISANCE_SAMPLE, seed)
        stream, speakers, emotions = sample.stream, sample.speakers, sample.emotions
        vectors, shards = np.empty((len(sample), len(self.centre)), np.float32), stream.shards()
        parts = map_with_progress(
            lambda rows: self._supervectors(stream.joined(rows)), shards, jobs, "sampling"
        )
        for rows, part in zip(shards, parts, strict=True):
            vectors[rows] = part
        centre = _subtract_means(vectors, speakers, 0).mean(axis=0)
        # What tells emotions apart is no nuisance, since the cascade names them too.
        if emotions.any():
            rows_per_segment = len(segments) / np.sum(~segments.table.is_copy)
            _subtract_means(vectors, emotions, _EMOTION_RELEVANCE * rows_per_segment)
            cells = np.unique(speakers * len(sample) + emotions, return_inverse=True)[1]
            _subtract_means(vectors, cells, _EMOTION_RELEVANCE * rows_per_segment)
        spare = len(sample) - speakers.max() - 1
        rank = min(_NUISANCE_RANK, spare // _SEGMENTS_PER_DIRECTION, len(centre) // 2)
        nuisance, damping = whitening(vectors, rank, seed)
        return replace(self, centre=centre, nuisance=nuisance, damping=damping)

    def embed(self, segments: Joined) -> Embeddings:
        vectors = self._supervectors(segments)
        vectors -= self.centre
        vectors -= (vectors @ self.nuisance.T * self.damping) @ self.nuisance
        colouring = lengths_of(self._common_shifts(vectors)) / np.sqrt(np.diff(segments.offsets))
        return Embeddings(normalise(vectors), colouring)

    def _common_shifts(self, vectors: np.ndarray) -> np.ndarray:
        """(S, D + 1) the part of each vector that moves all the Gaussians alike."""
        weights = np.concatenate([aligner.ubm.weights[0] for aligner in self.aligners])
        shares = np.sqrt(weights / weights.sum()).astype(np.float32)
        return shares @ vectors.reshape(len(vectors), len(shares), -1)

    def _supervectors(self, segments: Joined) -> np.ndarray:
        vectors = np.empty((len(segments.offsets) - 1, len(self.centre)), np.float32)
        for run in runs(np.diff(segments.offsets), _BLOCK):
            offsets = segments.offsets[run[0] : run[-1] + 2]
            cepstra = Joined(segments.values[offsets[0] : offsets[-1]] @ self.basis, offsets - offsets[0])
            parts = [aligner.statistics(cepstra).reshape(len(run), -1) for aligner in self.aligners]
            np.concatenate(parts, axis=1, out=vectors[run[0] : run[-1] + 1])
        return vectors


def _subtract_means(vectors: np.ndarray, groups: np.ndarray, relevance: float) -> np.ndarray:
    """Takes each group's mean from its vectors, and returns the means. `relevance` shrinks them, as in MAP."""
    means = add_up(vectors, groups, groups.max() + 1)
    means /= np.bincount(groups)[:, None] + relevance
    for vector, group in zip(vectors, groups, strict=True):
        vector -= means[group]
    return means


def whitening(residuals: np.ndarray, rank: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The principal directions of (N, V) residuals, by a randomised SVD.

    Also the share of each to take away, so that it varies as much as an average one of the remaining directions.
    """
    size = min(rank + _SPARE_DIRECTIONS, *residuals.shape)
    span = np.random.default_rng(seed).standard_normal((len(residuals), size), np.float32)
    for _ in range(2):
        span = np.linalg.qr(residuals @ (residuals.T @ span))[0]
    reduced = span.T @ residuals
    squares, rotation = np.linalg.eigh(reduced.astype(float) @ reduced.T)
    squares, rotation = squares[::-1][:rank], rotation.T[::-1][:rank].astype(np.float32)
    total = np.einsum("nv,nv->n", residuals, residuals).sum(dtype=float)
    average = max((total - squares.sum()) / (residuals.shape[1] - rank), _TINY)
    damping = 1 - np.sqrt(average / np.maximum(squares, average))
    return normalise(rotation @ reduced), damping.astype(np.float32)


def lengths_of(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("nv,nv->n", vectors, vectors))


def normalise(vectors: np.ndarray) -> np.ndarray:
    """To unit length, in place."""
    vectors /= lengths_of(vectors)[:, None] + _TINY
    return vectors


def _posteriors(ubm: Mixtures, frames: np.ndarray) -> np.ndarray:
    """(M, T) each Gaussian's share of each frame."""
    evaluation = ubm.evaluate(frames)
    posteriors = np.divide(evaluation.densities, evaluation.totals, out=evaluation.densities)
    return posteriors[:, : len(frames)]
