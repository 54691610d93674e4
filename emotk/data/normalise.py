"""z-normalisation of features."""

from dataclasses import replace

import numpy as np

from emotk.compute.progress import progress
from emotk.compute.shards import map_shards, offsets_of
from emotk.errors import DataError
from emotk.features import normalisation
from emotk.features.moments import Moments, Normalised, Standardiser
from emotk.features.speech import without_silence
from emotk.features.table import Features, Stream
from emotk.utterances import column_names


def normalise(features: Features, by: str, *, jobs: int | None = None) -> Features:
    """Zero mean and unit variance within each "utterance", the whole "set", or each value of a label column."""
    by = ",".join(column_names(by))
    if done := features.stream().normalised:
        raise DataError(
            f"{features.source} is already normalised by {done.by}. Start from the plain features."
        )
    if by in ("utterance", "set"):
        groups = np.arange(len(features)) * (by == "utterance")
    else:
        groups = features.utterances.partition(column_names(by))[1]
    streams = {name: _normalised(stream, by, groups, jobs) for name, stream in features.streams.items()}
    return replace(features, streams=streams)


def normalised_by(features: Features, by: str | None, jobs: int | None) -> Features:
    """What --norm asks for: features that are already so, or that nothing is asked of, stay as they are."""
    if not by or ((done := features.stream().normalised) and done.by == by):
        return features
    return normalise(features, by, jobs=jobs)


def fit_standardiser(stream: Stream, jobs: int | None) -> Standardiser:
    """What a model trained on this stream must do to plain input."""
    return Standardiser.of(*(stream.normalised or ("", _measure(stream, jobs))))


def _measure(stream: Stream, jobs: int | None) -> Moments:
    def measure(rows: np.ndarray) -> Moments:
        return normalisation.measure(*without_silence(*stream.joined(rows), stream.front_end))

    shards = stream.shards()
    parts = progress(map_shards(measure, shards, jobs), len(shards), "measuring")
    return Moments(*map(np.concatenate, zip(*parts, strict=True)))


def _normalised(stream: Stream, by: str, groups: np.ndarray, jobs: int | None) -> Stream:
    plain = _measure(stream, jobs)
    pooled = plain.pooled(groups)

    def read(rows: np.ndarray) -> np.ndarray:
        frames, own = stream.read(rows), pooled.take(groups[rows])
        normalisation.rescale(frames, offsets_of(stream.lengths[rows]), own.means, own.deviations)
        return frames

    return replace(stream, read=read, normalised=Normalised(by, plain))
