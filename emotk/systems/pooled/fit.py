"""From summaries to a calibrated model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from emotk.compute.shards import map_shards, offsets_of, runs, usable_cores
from emotk.compute.spool import Spool
from emotk.evaluation import metrics
from emotk.evaluation.folds import held_out_groups
from emotk.features.frontend import USER, FrontEnd
from emotk.features.moments import Moments
from emotk.features.normalisation import measure
from emotk.features.table import SHARD_BYTES, Features, Stream
from emotk.gmm.mixtures import Mixtures
from emotk.systems.gmm_hmm.model import Branch, Model
from emotk.systems.gmm_hmm.ubm import train_universal
from emotk.systems.pooled import model as pooled
from emotk.systems.pooled import ridge
from emotk.systems.pooled.summaries import VOICE, Summaries
from emotk.utterances import Utterances

_MIXTURES, _PASSES = 64, 3


class Vectors(NamedTuple):
    """One stream's pooled vectors, as a stream with one frame for each utterance."""

    stream: Stream
    universal: Mixtures | None


def fit(
    summaries: Summaries, rows: np.ndarray, by: tuple[str, ...], seed: int, jobs: int | None
) -> tuple[Model, list[Stream]]:
    """A model of these rows alone, and each of its branches' vectors of all rows."""
    labels, truth = summaries.table.utterances.groups(by)
    own, truth = summaries.take(rows), truth[rows]
    pools = [_vectors(summaries, name, rows, seed, jobs) for name in summaries.names]
    branches, importances = [], []
    for name, (stream, universal) in zip(summaries.names, pools, strict=True):
        front_end, standardiser = own.table.streams[f"means {name}"].front_end, own.standardiser(name)
        scorer = pooled.Pooled(
            front_end.kind == VOICE, universal, *_scaling(stream.take(rows)), *np.empty((2, 0))
        )
        branches.append(Branch(front_end, standardiser, scorer))
        importances.append(pooled.importances(branches[-1].dims, scorer.voice, universal))
    gains = np.sqrt(np.concatenate(importances) / sum(map(np.sum, importances)))

    def read(chosen: np.ndarray) -> np.ndarray:
        parts = [
            pooled.standardised(pool.stream.read(rows[chosen]), branch.scorer.centre, branch.scorer.spread)
            for pool, branch in zip(pools, branches, strict=True)
        ]
        vectors = np.hstack([*parts, np.ones((len(chosen), 1), np.float32)])
        vectors[:, :-1] *= gains
        return vectors

    with threadpool_limits(jobs or usable_cores(), "blas"):
        found = ridge.fit(read, truth, len(labels), _groups(own.table.utterances, truth))
    weights = np.split(
        found.weights[:-1].T * gains, np.cumsum([len(own) for own in importances])[:-1], axis=1
    )
    bias = found.weights[-1].astype(float) / len(branches)
    branches = [
        replace(branch, scorer=replace(branch.scorer, weights=share.astype(float), bias=bias))
        for branch, share in zip(branches, weights, strict=True)
    ]
    wanted = truth[found.held_out]
    tallies = metrics.tallies(wanted, found.outputs.argmax(axis=1) == wanted, len(labels), 0 * wanted)[0]
    facts = {"valid_uar": float(metrics.uar(*tallies)), "penalty": found.penalty}
    model = Model(by, labels, np.bincount(truth, minlength=len(labels)), tuple(branches), found.scale, facts)
    return model, [pool.stream for pool in pools]


def _vectors(summaries: Summaries, name: str, rows: np.ndarray, seed: int, jobs: int | None) -> Vectors:
    table = summaries.table
    statistics, core = table.streams[f"statistics {name}"], table.streams.get(f"core {name}")
    if core is None:
        return Vectors(statistics, None)
    branch = train_universal(
        Features(table.utterances, {USER: core}).take(rows), _MIXTURES, _PASSES, seed, jobs
    )
    universal = branch.scorer.emission.rescaled(branch.standardiser.mean, branch.standardiser.deviation)

    def extend(shard: np.ndarray) -> np.ndarray:
        return np.hstack([statistics.read(shard), pooled.supervectors(universal, core.joined(shard))])

    shards = runs(core.lengths * core.dims + statistics.dims, SHARD_BYTES // 4)
    spool = Spool(map_shards(extend, shards, jobs))
    return Vectors(Stream.over(spool, offsets_of(statistics.lengths), FrontEnd(USER)), universal)


def _scaling(vectors: Stream) -> Sequence[np.ndarray]:
    """The centre and the spread. What barely varies is not blown up."""
    parts = (measure(vectors.read(rows), np.array([0, len(rows)])) for rows in vectors.shards())
    moments = Moments(*map(np.concatenate, zip(*parts, strict=True))).pooled()
    return moments.means[0].astype(np.float32), np.sqrt(moments.variances[0] + 1e-8).astype(np.float32)


def _groups(table: Utterances, truth: np.ndarray) -> np.ndarray:
    """What is held out together: speakers or files, unless holding one out would take a whole class away."""
    groups = held_out_groups(table)[1]
    spread = np.bincount(np.unique(np.column_stack([truth, groups]), axis=0)[:, 0])
    return groups if np.median(spread[spread > 0]) > 1 else np.argsort(np.argsort(truth, kind="stable"))
