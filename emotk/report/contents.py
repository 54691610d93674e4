"""What an object holds, in words."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from emotk import storage
from emotk.errors import count, some
from emotk.evaluation.ratings import Ratings
from emotk.evaluation.scores import Scores
from emotk.features.alignment import Alignment
from emotk.features.table import Features
from emotk.recogniser import Facts
from emotk.utterances import CAUSE, COPY_OF, NOVELTY, SPEECH_LEVEL, SPEECH_SECONDS, SPEECH_SNR, Utterances


def describe(thing: Any, history: Sequence[str] = ()) -> str:
    """Say what something holds, as emo-info does.

    Parameters
    ----------
    thing
        Anything that `load` returns, or its file.
    history
        The commands that made it, to be listed too.

    Returns
    -------
    str
        A line for each fact.
    """
    facts = [*_facts(storage.load_as(thing)), *_listed("made by", history)]
    width = max(len(name) for name, _ in facts)
    return "".join(f"{name:<{width}}  {value}\n" for name, value in facts)


def _facts(thing: Any) -> Facts:
    match thing:
        case Utterances():
            return _table(thing)
        case Features():
            return _features(thing)
        case Alignment():
            return _alignment(thing)
        case Scores():
            return _scores(thing)
        case Ratings():
            return _ratings(thing)
    return thing.describe()  # a recogniser or a DBN


def _listed(name: str, values: Sequence[str]) -> Facts:
    """The name stands beside the first value only."""
    for number, value in enumerate(values):
        yield "" if number else name, value


def _tally(cells: np.ndarray) -> str:
    tally = sorted(Counter(cells).items())
    return some((f"{name or '(blank)'} ({number})" for name, number in tally), 8)


def _skipped(table: Utterances) -> Facts:
    return _listed(
        "skipped", [f"{name}: {cause}" for name, cause in zip(table.ids, table.get(CAUSE), strict=True)]
    )


def _table(table: Utterances) -> Facts:
    yield "utterances", f"{len(table):,}"
    for name, cells in table.labels.items():
        if name not in (
            "match",
            COPY_OF,
            SPEECH_SECONDS,
            SPEECH_LEVEL,
            SPEECH_SNR,
            NOVELTY,
        ) and not name.startswith(("p_", "confidence")):
            yield f"  {name}", f"{count(len(set(cells)), 'value')}: {_tally(cells)}"


def _features(features: Features) -> Facts:
    yield from _table(features.utterances)
    for name, stream in features.streams.items():
        lengths = stream.lengths
        state = f"normalised by {stream.normalised.by}" if stream.normalised else "plain"
        yield f"stream {name}", stream.front_end.describe(stream.dims)
        yield "  frames", f"{lengths.sum():,}, {lengths.min()} to {lengths.max()} each, {state}"
    yield from _skipped(features.skipped)


def _alignment(alignment: Alignment) -> Facts:
    yield from _table(alignment.utterances)
    frames = len(alignment.states)
    yield "frames", f"{frames:,}, log-likelihood {alignment.log_likelihoods.sum() / frames:.4f} each"
    shares = np.bincount(alignment.states, minlength=len(alignment.names)) / frames
    yield (
        "states",
        some((f"{name} {share:.1%}" for name, share in zip(alignment.names, shares, strict=True)), 40),
    )
    yield from _skipped(alignment.skipped)


def _ratings(ratings: Ratings) -> Facts:
    yield from _table(ratings.utterances.without(ratings.targets))
    yield "status", _tally(ratings.status)
    for name, column in zip(ratings.targets, ratings.predicted.T, strict=True):
        if len(values := column[~np.isnan(column)]):
            yield f"predicted {name}", f"{values.min():.4g} to {values.max():.4g}, mean {values.mean():.4g}"


def _scores(scores: Scores) -> Facts:
    yield from _table(scores.utterances)
    yield "status", _tally(scores.status)
    yield "predicted", _tally(scores.predicted)
    if scores.valid:
        yield "validation", f"{count(len(scores.valid), 'utterance')}, UAR {scores.valid_uar:.1%}"
