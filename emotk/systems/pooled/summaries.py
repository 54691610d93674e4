"""What training needs of each utterance. It owes nothing to the others, so all folds share it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from emotk.compute.progress import progress
from emotk.compute.shards import join, map_shards
from emotk.data.extract import checked, plan_extraction
from emotk.data.normalise import normalised_by
from emotk.data.recordings import Data, resolve_one, table_of
from emotk.errors import DataError, UsageError, count, some
from emotk.evaluation.folds import held_out_groups
from emotk.evaluation.scores import NO_SPEECH, OK, TOO_SHORT
from emotk.features import speech
from emotk.features.frontend import USER, FrontEnd
from emotk.features.moments import Standardiser
from emotk.features.table import Features, Stream, spooled
from emotk.systems.gmm_hmm.training_set import account
from emotk.systems.pooled import model as pooled
from emotk.utterances import STATUS, Utterances

log = logging.getLogger(__name__)

VOICE = "VOICE"


@dataclass(frozen=True, eq=False)
class Summaries:
    """For each of the input's streams, `table` has "statistics NAME", "means NAME" and perhaps "core NAME"."""

    table: Features
    ids: np.ndarray  # of the input, in its order
    normalised: Mapping[str, Stream]  # the input's streams, if they are normalised

    @property
    def names(self) -> list[str]:
        return [name.partition(" ")[2] for name in self.table.streams if name.startswith("means ")]

    def take(self, rows: np.ndarray) -> "Summaries":
        normalised = {name: stream.take(rows) for name, stream in self.normalised.items()}
        return replace(self, table=self.table.take(rows), normalised=normalised)

    def standardiser(self, name: str) -> Standardiser:
        if name in self.normalised and (record := self.normalised[name].normalised):
            return Standardiser.of(*record)
        dims = self.table.streams[f"means {name}"].dims
        return Standardiser("", np.zeros(dims), np.ones(dims))  # the vectors are standardised instead

    def fingerprints(self) -> list[bytes]:
        """Equal for identical audio."""
        name = self.names[0]
        record = self.normalised[name].normalised if self.normalised else None
        means = record.plain.means if record else self.table.streams[f"means {name}"]
        return [own.tobytes() for own in means]


def summarise(
    data: Data | Sequence[Data],
    columns: Sequence[Sequence[str]],
    norm: str | None,
    jobs: int | None,
    **reading: Any,
) -> Summaries:
    """Each of `columns` makes classes or groups. `reading` is for `plan_extraction`."""
    source = resolve_one(data)
    table = source.utterances if isinstance(source, Features) else table_of(source)
    table.check_classes(columns[0])  # a fault in the labels shows before the work
    for group in columns[1:]:
        held_out_groups(table, ",".join(group))
    skip_bad = reading.pop("skip_bad", False)
    if isinstance(source, Features):
        features = _chosen(source, reading.get("encoder"), reading.get("layer"))
        table = Utterances.concatenate([table, source.skipped])
    else:
        extraction = plan_extraction(source, VOICE, **reading)
        if not norm:
            return _accounted(spooled(checked(extraction, skip_bad, jobs, _summarise)), table.ids, None)
        features = spooled(checked(extraction, skip_bad, jobs))
    if (record := features.stream().normalised) and record.by == "set":
        raise DataError(
            f"{features.source} was normalised as a set, which would leak. Pass the plain features."
        )
    features = normalised_by(features, norm, jobs)
    shards = features.shards()
    parts = progress(
        map_shards(lambda rows: _summarise(features.take(rows)), shards, jobs), len(shards), "pooling"
    )
    made = spooled(parts)
    return _accounted(
        replace(made, skipped=Utterances.concatenate([features.skipped, made.skipped])), table.ids, features
    )


def _chosen(features: Features, encoder: str | None, layer: int | None) -> Features:
    """VOICE and encoders' streams if there are any, and otherwise all."""
    fronts = {name: stream.front_end for name, stream in features.streams.items()}
    if (
        encoder
        and FrontEnd.of_encoder(encoder, layer).at(features.stream().front_end.rate) not in fronts.values()
    ):
        raise UsageError(f"{features.source} has no stream from {encoder}. Pass the audio itself.")
    best = {name: features.streams[name] for name, own in fronts.items() if own.kind == VOICE or own.encoder}
    if not best and features.stream().front_end.kind != USER:
        log.warning("Using %s. The audio itself, or --kind VOICE, gives a better recogniser.", some(fronts))
    return replace(features, streams=best or features.streams)


def _summarise(features: Features) -> Features:
    rows, status = np.arange(len(features)), np.full(len(features), OK, object)
    heard = {}
    for name, stream in features.streams.items() if len(features) else ():
        heard[name] = speech.without_silence(*stream.joined(rows), stream.front_end)
        status[speech.speechless(heard[name], stream.front_end)] = NO_SPEECH
        status[stream.lengths == 0] = TOO_SHORT
    usable, streams = np.flatnonzero(status == OK), {}
    for name, frames in heard.items() if len(usable) else ():
        front_end, pieces = features.streams[name].front_end, frames.pieces()
        statistics, core = pooled.summarise(join([pieces[row] for row in usable]), front_end.kind == VOICE)
        each = np.arange(len(usable) + 1)
        streams[f"means {name}"] = Stream.over(
            np.array([pieces[row].mean(axis=0) for row in usable]), each, front_end
        )
        streams[f"statistics {name}"] = Stream.over(statistics, each, front_end)
        if core.values.size:
            streams[f"core {name}"] = Stream.over(*core, FrontEnd(USER))
    unusable = features.utterances.take(status != OK).skipped(
        status[status != OK], [""] * (status != OK).sum()
    )
    return Features(
        features.utterances.take(usable), streams, Utterances.concatenate([features.skipped, unusable])
    )


def _accounted(table: Features, ids: np.ndarray, features: Features | None) -> Summaries:
    speechless = table.skipped.take(table.skipped.get(STATUS) == NO_SPEECH)
    everything = Utterances.concatenate([table.utterances, speechless])
    account(everything, np.where(everything.get(STATUS) == "", OK, NO_SPEECH).astype(object))
    if not len(table):
        raise DataError(f"None of the {count(len(ids), 'utterance')} can be used.")
    if features is None or not features.stream().normalised:
        return Summaries(table, ids, {})
    usable = set(table.utterances.ids)
    return Summaries(
        table, ids, features.take(np.flatnonzero([own in usable for own in features.utterances.ids])).streams
    )
