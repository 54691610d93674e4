"""The speakers as they sound in one band of frequencies: a direction for each option, scored by its cosine."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from emotk.compute.progress import map_with_progress
from emotk.compute.shards import offsets_of
from emotk.features.table import Stream
from emotk.systems.cascade.embedding import Embedder, lengths_of, normalise
from emotk.systems.cascade.model import EMOTION, SPEAKER
from emotk.systems.cascade.options import add_up, option_indices
from emotk.systems.cascade.segments import TrainingSegments, cut, segment_counts
from emotk.utterances import Utterances

# How many of its recorded segments move each of these halfway from the level above.
_EMOTION_RELEVANCE = 6  # a speaker in one emotion, from that speaker
_GENDER_RELEVANCE = 50  # an emotion in one gender, from that emotion
_STRENGTH_RELEVANCE = 5  # a speaker's strength, from the typical one

_COPY_WEIGHT = 0.1  # in a speaker's mean, beside the recording itself
_ISOLATION_PENALTY = 0.15
_TINY = 1e-12


class Voices(NamedTuple):
    """What a band knows of each option. A speaker whom it has not heard has only zeros."""

    directions: np.ndarray  # (L, V) unit vectors
    strengths: np.ndarray  # (L,) the length of the speaker's mean vector: the cosine that he or she expects
    # (L,) minus the cosine to the nearest other speaker, if that is positive. It is nearly 1 for a speaker who was
    # enrolled later, who shares with every stranger that the UBMs have not heard them.
    isolation: np.ndarray
    emotion_biases: np.ndarray  # (L,)
    emotion_rows: np.ndarray  # (L,) in Band.emotion_shifts


class Typical(NamedTuple):
    """Of the speakers in training."""

    strength: float
    segments: float


class Calibration(NamedTuple):
    speaker_scale: float  # from cosines to logits
    emotion_scale: float
    most_colouring: float  # audio with more is unlike the training data
    stranger_median: float = 0.0  # these two relative cosines become the matches 0 and 1
    stranger_tail: float = 1.0


class Activations(NamedTuple):
    cosines: np.ndarray  # (U, L)
    emotions: np.ndarray  # (U, L) comparable among one speaker's options
    colouring: np.ndarray  # (U,)


@dataclass(frozen=True, eq=False)
class Band:
    embedder: Embedder
    emotion_shifts: np.ndarray  # (genders x emotions, V) how far each emotion moves a voice
    typical: Typical
    voices: Voices
    calibration: Calibration

    @classmethod
    def train(
        cls,
        embedder: Embedder,
        segments: TrainingSegments,
        by: tuple[str, ...],
        options: Utterances,
        calibration: Calibration,
        jobs: int | None,
    ) -> Self:
        means = _Means.of(embedder, segments, by, options, jobs)
        shifts = means.emotion_shifts(_emotion_rows(options, by, options))
        strength = max(float(lengths_of(means.speakers)[means.heard].mean()), _TINY)
        typical = Typical(strength, float(np.median(means.counts.sum(axis=1)[means.heard])))
        voices = means.voices(shifts, _emotion_rows(options, by, options), typical)
        return cls(embedder, shifts, typical, voices._replace(isolation=means.isolation()), calibration)

    def with_speakers(
        self,
        segments: TrainingSegments,
        by: tuple[str, ...],
        options: Utterances,
        enrolled: Utterances,
        jobs: int | None,
    ) -> Self:
        """With voices for these options, after those of the `enrolled` options."""
        means = _Means.of(self.embedder, segments, by, options, jobs)
        rows = _emotion_rows(options, by, enrolled)
        added = means.voices(self.emotion_shifts, rows, self.typical)
        return replace(self, voices=Voices(*map(np.concatenate, zip(self.voices, added, strict=True))))

    @property
    def heard(self) -> np.ndarray:
        """(L,) which options it has a voice for."""
        return self.voices.strengths > 0

    def activations(self, stream: Stream) -> Activations:
        """Of each utterance, as the mean of its segments'."""
        counts, voices = segment_counts(stream), self.voices
        vectors, colouring = self.embedder.embed(cut(stream))
        cosines = vectors @ voices.directions.T
        emotions = (vectors @ self.emotion_shifts.T)[:, voices.emotion_rows] + voices.emotion_biases
        emotions += voices.strengths * cosines
        starts = offsets_of(counts)[:-1]
        return Activations(
            np.add.reduceat(cosines, starts) / counts[:, None],
            np.add.reduceat(emotions, starts) / counts[:, None],
            np.add.reduceat(colouring, starts) / counts,
        )

    def matches(self, cosines: np.ndarray) -> np.ndarray:
        """(U, L) cosines relative to what each speaker expects, on the scale of strangers'.

        A voice that stands apart from the others, as the only woman's among men does, is strong and isolated.
        Strangers of that kind score well against it too, so both count against its match.
        """
        expected = np.maximum(self.voices.strengths**2 / self.typical.strength, _TINY)
        median, tail = self.calibration.stranger_median, self.calibration.stranger_tail
        relative = cosines / expected - _ISOLATION_PENALTY * self.voices.isolation
        return (relative - median) / (tail - median)


def _emotion_rows(options: Utterances, by: tuple[str, ...], enrolled: Utterances) -> np.ndarray:
    """Each option's index among the genders and emotions of the enrolled options."""
    if EMOTION not in by:
        return np.zeros(len(options), int)
    return np.searchsorted(np.unique(enrolled.keys(by[:-1])), options.keys(by[:-1]))


@dataclass(frozen=True, eq=False)
class _Means:
    """Some speakers' mean vectors, and each option's offset. A speaker's options are adjacent, one an emotion."""

    speakers: np.ndarray  # (S, V)
    offsets: np.ndarray  # (S, E, V) from the speaker's mean
    counts: np.ndarray  # (S, E) segments, not counting copies

    @classmethod
    def of(
        cls,
        embedder: Embedder,
        segments: TrainingSegments,
        by: tuple[str, ...],
        options: Utterances,
        jobs: int | None,
    ) -> Self:
        stream, shards = segments.stream, segments.stream.shards()
        cells = option_indices(segments.table, by, options)
        weights = np.where(segments.table.is_copy, _COPY_WEIGHT, 1).astype(np.float32)
        sums = np.zeros((len(options), len(embedder.centre)), np.float32)
        parts = map_with_progress(lambda rows: embedder.embed(stream.joined(rows)), shards, jobs, "enrolling")
        for rows, part in zip(shards, parts, strict=True):
            for cell, vector in zip(cells[rows], weights[rows, None] * part.vectors, strict=True):
                sums[cell] += vector
        shape = len(set(options[SPEAKER])), -1
        sizes = np.bincount(cells, weights, len(options)).reshape(*shape, 1).astype(np.float32)
        counts = np.bincount(cells[~segments.table.is_copy], minlength=len(options)).reshape(shape)
        offsets = sums.reshape(*counts.shape, -1)
        speakers = offsets.sum(axis=1) / np.maximum(sizes.sum(axis=1), _TINY)
        offsets /= np.maximum(sizes, _TINY)
        offsets -= speakers[:, None]
        return cls(speakers, offsets, counts.astype(np.float32))

    @property
    def heard(self) -> np.ndarray:
        return self.counts.sum(axis=1) > 0

    @property
    def _trust(self) -> np.ndarray:
        """(S,) from 0 to 1, how far each mean is to be believed."""
        segments = self.counts.sum(axis=1)
        return segments / (segments + _STRENGTH_RELEVANCE)

    def isolation(self) -> np.ndarray:
        """(L,) as in Voices."""
        directions = normalise(self.speakers.copy())
        cosines = np.where(self.heard, directions @ directions.T, -1)
        np.fill_diagonal(cosines, -1)
        return np.repeat(np.maximum(-cosines.max(axis=1), 0), self.counts.shape[1])

    def emotion_shifts(self, rows: np.ndarray) -> np.ndarray:
        """The mean offset of each emotion, adapted to each gender. `rows` is each option's row in the result."""
        genders = np.unique(rows.reshape(self.counts.shape), axis=0, return_inverse=True)
        members = np.eye(len(genders[0]), dtype=np.float32)[genders[1].ravel()]
        weights = members[:, :, None] * self.counts[:, None]  # (S, G, E)
        sums, counts = np.einsum("sge,sev->gev", weights, self.offsets), weights.sum(axis=0)[..., None]
        overall = sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        shifts = (sums + _GENDER_RELEVANCE * overall) / (counts + _GENDER_RELEVANCE)
        return add_up(shifts.reshape(-1, shifts.shape[2]), genders[0].ravel(), rows.max() + 1)

    def voices(self, shifts: np.ndarray, rows: np.ndarray, typical: Typical) -> Voices:
        """The offsets are overwritten, since with many speakers they are the bulk of the memory."""
        biases = np.empty(self.counts.shape, np.float32)
        for speaker, chosen in enumerate(rows.reshape(self.counts.shape)):
            mean, vectors, counts = (
                self.speakers[speaker],
                self.offsets[speaker],
                self.counts[speaker, :, None],
            )
            # ln N(x; mean + shift, 1) - ln N(x; mean, 1) = shift . x - shift . (mean + shift / 2)
            biases[speaker] = -np.einsum("ev,ev->e", shifts[chosen], mean + shifts[chosen] / 2)
            vectors[:] = mean + (vectors - shifts[chosen]) * (counts / (counts + _EMOTION_RELEVANCE))
        strengths = self._strengths(typical).astype(np.float32)
        directions = normalise(self.offsets.reshape(len(rows), -1))
        return Voices(
            directions,
            np.repeat(strengths, self.counts.shape[1]),
            np.repeat(self._trust, self.counts.shape[1]),
            biases.ravel(),
            rows,
        )

    def _strengths(self, typical: Typical) -> np.ndarray:
        """(S,) The mean of fewer segments than usual is longer by chance, and that is taken off."""
        segments, lengths = np.maximum(self.counts.sum(axis=1), 1), lengths_of(self.speakers)
        chance = np.maximum(1 / segments - 1 / typical.segments, 0)
        squares = np.maximum(lengths**2 - chance, np.minimum(lengths, typical.strength) ** 2)
        trust = self._trust
        return self.heard * typical.strength ** (1 - trust) * np.maximum(np.sqrt(squares), _TINY) ** trust
