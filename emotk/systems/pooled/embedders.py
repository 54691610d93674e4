"""Embedders: from an utterance's frames to a vector of a fixed size.

A model's file names each of its embedders with a version. Whatever changes an embedder's vectors is a new version.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar, Self

import h5py
import numpy as np

from emotk.compute.shards import Joined, join
from emotk.features.frontend import USER, VOICE, FrontEnd
from emotk.features.moments import Standardiser
from emotk.features.table import Stream
from emotk.gmm.mixtures import Mixtures
from emotk.systems.gmm_hmm.parts import read_ubm, write_mixtures
from emotk.systems.gmm_hmm.ubm import train_ubm, ubm_statistics
from emotk.systems.pooled import statistics, voice_statistics
from emotk.systems.pooled.voice_statistics import Block

_VOICING, _ENERGY = 1, -1  # columns of the kind VOICE


@dataclass(frozen=True, eq=False)
class Embedder(ABC):
    """`condense` needs nothing fitted, so folds share it. `embed` then applies whatever `fit` has learnt."""

    name: ClassVar[str]
    version: ClassVar[int] = 1

    front_end: FrontEnd
    standardiser: Standardiser

    @property
    def suits_stream(self) -> bool:
        return True

    @abstractmethod
    def condense(self, utterances: Joined) -> Joined:
        """From standardised frames."""

    def fit(self, condensed: Stream, seed: int, jobs: int | None) -> Self:
        return self

    def select(self, condensed: Stream) -> Stream:
        """What it reads of the stream that it condensed before it was fitted."""
        return condensed

    def embed(self, condensed: Joined) -> np.ndarray:
        """(U, V)"""
        return condensed.values

    @property
    @abstractmethod
    def importances(self) -> np.ndarray:
        """(V,) how much each value counts under the head's penalty."""

    @property
    def kinds(self) -> np.ndarray:
        """(V,) names. Training may change the importance of all the values of one kind together."""
        return np.full(len(self.importances), self.front_end.kind)

    def write(self, group: h5py.Group) -> None:  # noqa: B027
        """Stores what was fitted, if anything."""

    def read(self, group: h5py.Group) -> Self:
        """With what `write` stored."""
        return self

    def _speech(self, frames: np.ndarray) -> np.ndarray:
        """Only the kind VOICE is known to have an energy to find the speech by."""
        return frames[statistics.near_speech(frames[:, _ENERGY])] if self.front_end.kind == VOICE else frames


class _OfVoice(Embedder):
    """For the kind VOICE alone, whose columns it knows."""

    @property
    def suits_stream(self) -> bool:
        return is_voice(self.front_end, self.standardiser)

    def _without_pauses(self, utterances: Joined) -> Joined:
        if self.front_end.preparation:  # which has cut them already
            return utterances
        return join([self._speech(frames) for frames in utterances.pieces()])


def is_voice(front_end: FrontEnd, standardiser: Standardiser) -> bool:
    return front_end.kind == VOICE and standardiser.dims == voice_statistics.DIMS


def _shared_weights(blocks: list[Block]) -> np.ndarray:
    """Given the blocks of any one utterance."""
    return np.concatenate(
        [np.full(values.size, weight / values.size, np.float32) for weight, values in blocks]
    )


@cache
def voice_blocks() -> list[Block]:
    return voice_statistics.functionals(join([np.zeros((1, voice_statistics.DIMS), np.float32)]))


class _Statistics(Embedder):
    @abstractmethod
    def blocks(self, frames: np.ndarray) -> list[Block]: ...

    def condense(self, utterances: Joined) -> Joined:
        vectors = [
            np.concatenate([block.values.ravel() for block in self.blocks(frames)], dtype=np.float32)
            for frames in utterances.pieces()
        ]
        return Joined(np.array(vectors), np.arange(len(vectors) + 1))

    @property
    def importances(self) -> np.ndarray:
        return _shared_weights(self.blocks(np.zeros((1, self.standardiser.dims), np.float32)))


class Functionals(_Statistics):
    """The distribution, correlations, rhythm and contour of the frames and their slopes."""

    name = "functionals"
    CORRELATED = 22  # leading columns: of VOICE, the pitch, the voicing and the cepstra
    SPEECH_LEVEL, LOUD_LEVEL = 0.3, 0.75
    CONTOUR_ORDERS = 4

    def blocks(self, frames: np.ndarray) -> list[Block]:
        frames = self._speech(frames)
        x, mean = statistics.centred(frames)
        slopes, (level, sets) = statistics.slopes(x), self._sets(frames)
        means, log_variances = statistics.moments(np.hstack([x, slopes, np.abs(slopes)]), sets)
        means[:, : len(mean)] += mean
        leading = np.hstack([x[:, : self.CORRELATED], slopes[:, : self.CORRELATED]])
        return [
            Block(weight=1, values=statistics.quantiles(np.hstack([frames, slopes]))),
            Block(weight=1, values=np.array([means, log_variances])),
            Block(weight=1, values=statistics.log_correlations(leading)),
            Block(weight=0.5, values=statistics.modulations(x)),
            Block(weight=0.3, values=statistics.contour(x, level, self.CONTOUR_ORDERS)),
        ]

    def _sets(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's level; and all frames, then of VOICE the voiced, the unvoiced and the loud ones."""
        everything = np.ones(len(frames), bool)
        if self.front_end.kind != VOICE:
            return np.ones(len(frames), np.float32), everything[None]
        level, voicing = statistics.levels(frames[:, _ENERGY]), frames[:, _VOICING]
        voiced = voicing > (voicing.min() + voicing.max()) / 2
        return level, np.array(
            [everything, voiced, ~voiced & (level > self.SPEECH_LEVEL), level > self.LOUD_LEVEL]
        )


class VoiceFunctionals(_OfVoice):
    """The same of fewer descriptors of the kind VOICE, with rhythm and intonation."""

    name, version = "functionals", 2

    def condense(self, utterances: Joined) -> Joined:
        count = len(utterances.offsets) - 1
        blocks = voice_statistics.functionals(self._without_pauses(utterances))
        vectors = np.hstack([block.values.reshape(count, -1) for block in blocks], dtype=np.float32)
        return Joined(vectors, np.arange(count + 1))

    @property
    def importances(self) -> np.ndarray:
        return _shared_weights(voice_blocks())


class EncoderStatistics(_Statistics):
    """A few statistics of each of many dimensions, as the models of release 0.1.0 have them."""

    name = "encoder"
    TAIL = 20  # one frame in so many lies beyond each of the two quantiles
    CONTOUR_ORDERS = 2

    def blocks(self, frames: np.ndarray) -> list[Block]:
        x, mean = statistics.centred(frames)
        level, rank = np.ones(len(x), np.float32), len(x) // self.TAIL
        return [
            Block(weight=8, values=mean),
            Block(weight=2, values=np.log(x.var(axis=0) + statistics.TINY)),
            Block(weight=4, values=np.sort(frames.T)[:, [rank, -1 - rank]]),
            Block(weight=4, values=statistics.contour(x, level, self.CONTOUR_ORDERS)),
        ]


@dataclass(frozen=True, eq=False)
class Supervector(Embedder):
    """For each Gaussian of a UBM, the MAP shift of its mean and the root of its share of the frames."""

    name = "supervector"
    COLUMNS = 15  # leading ones, with their slopes: of VOICE, the pitch, the voicing and 13 cepstra
    GAUSSIANS, PASSES = 64, 3
    FRAMES_PER_GAUSSIAN = 1250  # that the UBM is trained on; more do not help
    RELEVANCE = 8  # frames that move a Gaussian's mean halfway
    WEIGHT = 1

    fitted: Mixtures | None = None

    @property
    def ubm(self) -> Mixtures:
        assert self.fitted, "it has not been fitted"
        return self.fitted

    def condense(self, utterances: Joined) -> Joined:
        leading = [self._speech(frames)[:, : self.COLUMNS] for frames in utterances.pieces()]
        return join([np.hstack([frames, statistics.slopes(frames)]) for frames in leading])

    def fit(self, condensed: Stream, seed: int, jobs: int | None) -> Self:
        frames = replace(condensed, front_end=FrontEnd(USER))
        ubm, scale = train_ubm(frames, self.GAUSSIANS, self.PASSES, seed, jobs, self.FRAMES_PER_GAUSSIAN)
        return replace(self, fitted=ubm.rescaled(scale.mean, scale.deviation))

    def embed(self, condensed: Joined) -> np.ndarray:
        sums = ubm_statistics(self.ubm, condensed)
        occupancy = sums[..., -1:]
        lengths = np.diff(condensed.offsets).astype(np.float32)[:, None, None]
        shifts, shares = sums[..., :-1] / (occupancy + self.RELEVANCE), occupancy / lengths
        return np.concatenate([shifts, np.sqrt(shares)], axis=2).reshape(len(sums), -1)

    @property
    def importances(self) -> np.ndarray:
        size = self.ubm.weights.size * (self.ubm.dims + 1)
        return np.full(size, self.WEIGHT / size, np.float32)

    def write(self, group: h5py.Group) -> None:
        write_mixtures(group.create_group("ubm"), self.ubm)

    def read(self, group: h5py.Group, name: str = "ubm") -> Self:
        return replace(self, fitted=read_ubm(group[name], 2 * min(self.COLUMNS, self.standardiser.dims)))


class VoiceSupervector(_OfVoice, Supervector):
    """The same of the kind VOICE, with each utterance's mean cepstrum, and so its microphone, taken out."""

    version = 2
    GAUSSIANS = 48
    WEIGHT = 2

    def condense(self, utterances: Joined) -> Joined:
        return voice_statistics.channel_normalised(self._without_pauses(utterances), self.COLUMNS)
