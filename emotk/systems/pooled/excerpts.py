"""Short excerpts of the training utterances, which show how far the head can be trusted on little speech."""

import zlib
from dataclasses import replace

import numpy as np

from emotk.compute.shards import join
from emotk.features.table import Features
from emotk.utterances import CONDITION, COPY_OF, Utterances

EXCERPT = "excerpt"  # the condition of such a row

_SHARE = 1 / 3  # of utterances and copies that give one
_SHORTEST, _LONGEST = 0.25, 1.5  # s
_LARGEST_PART = 0.7  # of the utterance


def with_excerpts(batch: Features, seed: int) -> Features:
    """The batch with some excerpts, which count as copies. Each depends on the seed and its utterance alone."""
    pieces = {name: stream.joined().pieces() for name, stream in batch.streams.items()}
    period = batch.stream().front_end.period / 1000
    spans = {}
    for row, frames in enumerate(next(iter(pieces.values()))):
        rng = np.random.default_rng([seed, zlib.crc32(frames[len(frames) // 2].tobytes())])
        part = _SHORTEST * (_LONGEST / _SHORTEST) ** rng.random() / (len(frames) * period)
        if rng.random() < _SHARE and part < _LARGEST_PART:
            start = rng.uniform(0, 1 - part)
            spans[row] = start, start + part
    sources = np.array(list(spans), int)
    table = Utterances.concatenate([batch.utterances, _excerpt_rows(batch.utterances.take(sources))])
    order = by_source(table, keep_orphans=True)
    rows, streams = np.concatenate([np.arange(len(batch)), sources])[order], {}
    for name, stream in batch.streams.items():
        arrays = pieces[name] + [cut(pieces[name][row], *span) for row, span in spans.items()]
        streams[name] = stream.take(rows).with_frames(join([arrays[row] for row in order]))
    return replace(batch, utterances=table.take(order), streams=streams)


def by_source(table: Utterances, *, keep_orphans: bool = False) -> np.ndarray:
    """The rows with each utterance's copies straight after it, an order that does not depend on the batches.

    An orphan is a copy of a recording that is itself unusable or absent.
    """
    places = {name: row for row, name in enumerate(table.ids[~table.is_copy])}
    keys = [
        (places.get(source, len(places)), name)
        for source, name in zip(table.source_ids, table.ids, strict=True)
    ]
    rows = [row for row, (place, _) in enumerate(keys) if keep_orphans or place < len(places)]
    return np.array(sorted(rows, key=keys.__getitem__), int)


def cut(frames: np.ndarray, start: float, end: float) -> np.ndarray:
    """At least one frame. The times are shares of the utterance, since streams differ in their frame rates."""
    return frames[int(start * len(frames)) : int(end * len(frames)) + 1]


def _excerpt_rows(sources: Utterances) -> Utterances:
    ids = [f"{name}+{EXCERPT}" for name in sources.ids]
    return sources.assign(id=ids, **{COPY_OF: list(sources.source_ids), CONDITION: [EXCERPT] * len(ids)})
