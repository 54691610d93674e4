"""z-normalisation of features."""

from dataclasses import replace

import numpy as np

from emotk.compute.progress import map_with_progress
from emotk.compute.shards import offsets_of
from emotk.data.corpus import Data, features_of
from emotk.errors import DataError
from emotk.features import normalisation
from emotk.features.moments import Moments, Normalised, Standardiser
from emotk.features.silence import without_silence
from emotk.features.table import Features, Stream
from emotk.utterances import CONDITION, column_names


def normalise(features: Data, by: str, *, jobs: int | None = None) -> Features:
    """Give each dimension zero mean and unit variance within each group of utterances.

    Parameters
    ----------
    features
        Plain features, or their file.
    by
        ``"utterance"``, ``"set"`` for all of them together, or a label column such as ``"speaker"``.
    jobs
        Threads; by default, all cores.

    Returns
    -------
    Features
        They are normalised as they are read, so nothing is copied.
    """
    features, by = features_of(features), ",".join(column_names(by))
    if done := features.stream().normalised:
        raise DataError(
            f"{features.source} is already normalised by {done.by}. Start from the plain features."
        )
    if by == "utterance":
        groups = np.arange(len(features))
    elif by == "set":
        groups = np.zeros(len(features), int)
    else:
        _, groups = features.utterances.partition(column_names(by))
    if by != "set" and features.utterances.is_copy.any():
        # A speaker's recordings come through one channel, and so should the copies that are normalised together.
        _, conditions = np.unique(features.utterances.get(CONDITION), return_inverse=True)
        _, groups = np.unique(groups * (conditions.max() + 1) + conditions, return_inverse=True)
    streams = {name: _normalised(stream, by, groups, jobs) for name, stream in features.streams.items()}
    return replace(features, streams=streams)


def normalised_by(features: Features, by: str | None, jobs: int | None) -> Features:
    """What --norm asks for. Features that are already normalised in that way stay as they are."""
    done = features.stream().normalised
    if not by or (done and done.by == by):
        return features
    return normalise(features, by, jobs=jobs)


def fit_standardiser(stream: Stream, jobs: int | None) -> Standardiser:
    """What a model trained on this stream must do to plain input."""
    if stream.normalised:
        return Standardiser.of(stream.normalised.by, stream.normalised.plain)
    return Standardiser.of("", _measure(stream, jobs))


def _measure(stream: Stream, jobs: int | None) -> Moments:
    """Each utterance's moments, in which digital silence does not count."""

    def measure(rows: np.ndarray) -> Moments:
        heard, silent = without_silence(stream.joined(rows), stream.front_end)
        moments = normalisation.measure(*heard)
        return moments._replace(counts=np.where(silent, 0, moments.counts))

    return Moments.concatenate(map_with_progress(measure, stream.shards(), jobs, "measuring"))


def _normalised(stream: Stream, by: str, groups: np.ndarray, jobs: int | None) -> Stream:
    plain = _measure(stream, jobs)
    pooled = plain.pooled(groups)

    def read(rows: np.ndarray) -> np.ndarray:
        frames, moments = stream.read(rows), pooled.take(groups[rows])
        normalisation.rescale(frames, offsets_of(stream.lengths[rows]), moments.means, moments.deviations)
        return frames

    return replace(stream, read=read, normalised=Normalised(by, plain))
