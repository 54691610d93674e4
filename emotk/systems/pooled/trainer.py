"""What pooled trainers share, whether they learn classes, votes or numbers: embedders, and a head on them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from emotk import defaults
from emotk.compute.shards import map_shards, runs
from emotk.compute.spool import Spool
from emotk.data.corpus import Corpus
from emotk.data.extract import frame_dims, new_front_ends
from emotk.errors import DataError, UsageError, some
from emotk.features.frontend import USER, VOICE, FrontEnd
from emotk.features.moments import Standardiser
from emotk.features.table import SHARD_BYTES, Features, Stream
from emotk.formats.files import PathLike
from emotk.recogniser import Trainer
from emotk.systems.pooled.confidence import Cues
from emotk.systems.pooled.embedders import Embedder, embedders_for
from emotk.systems.pooled.examples import Examples, Targets, shares_of
from emotk.systems.pooled.excerpts import by_source, with_excerpts
from emotk.systems.pooled.fit_head import fit_head
from emotk.systems.pooled.head import Head
from emotk.systems.pooled.model import condense, durations, embed, narrow_band
from emotk.utterances import SPEECH_SNR, Utterances

log = logging.getLogger(__name__)

_PREPARATION = 1  # its version


class Learnt(NamedTuple):
    """The parts of a pooled model, and how they did on held-out speakers, from which it is calibrated."""

    embedders: tuple[Embedder, ...]
    head: Head
    penalty: float
    table: Utterances  # all the rows, with copies and excerpts
    targets: Targets  # of that table
    held_out: np.ndarray  # (H,) some of its rows
    outputs: np.ndarray  # (H, K) of heads that had not heard them
    cues: Cues  # of those rows


@dataclass(frozen=True, eq=False, kw_only=True)
class HeadTrainer(Trainer):
    """A kind of pooled model adds `fit`, which gives `learn` its targets and calibrates the result."""

    by: tuple[str, ...]
    embedders: tuple[Embedder, ...]  # not yet fitted
    seed: int = defaults.SEED
    jobs: int | None = None

    @classmethod
    def for_corpus(
        cls,
        corpus: Corpus,
        by: tuple[str, ...],
        encoder: PathLike | None,
        layer: int | None,
        seed: int,
        **fields: Any,
    ) -> Self:
        """`fields` are those that a subclass adds."""
        front_ends = new_front_ends(corpus, [VOICE], encoder, layer, {"preparation": _PREPARATION})
        if isinstance(features := corpus.only, Features):
            dims = {stream.front_end: stream.dims for stream in _best_streams(features, front_ends[1:])}
        else:
            dims = {front_end: frame_dims(front_end, corpus.reading.device) for front_end in front_ends}
        # Plain frames stay as they are, since the head standardises the vectors.
        embedders = [
            each for key, size in dims.items() for each in embedders_for(key, Standardiser.identity(size))
        ]
        return cls(by=by, embedders=tuple(embedders), seed=seed, jobs=corpus.reading.jobs, **fields)

    @property
    def front_ends(self) -> list[FrontEnd]:
        return list(dict.fromkeys(embedder.front_end for embedder in self.embedders))

    def usual_copies(self, corpus: Corpus) -> int:
        """One in each condition, or fewer where there are recordings enough to cover them all."""
        small = len(corpus.utterances) <= defaults.SMALL_CORPUS
        return defaults.COPIES if small else defaults.COPIES_OF_LARGE_CORPUS

    def condense(self, batch: Features) -> Features:
        return condense(self.embedders, with_excerpts(batch, self.seed))

    def learn(self, features: Features, targets_of: Callable[[Utterances], Targets]) -> Learnt:
        features = features.take(by_source(features.utterances))
        table = features.utterances
        if np.sum(~table.is_copy) < 2:
            raise DataError(f"{features.source} has too little to train on, apart from augmented copies.")
        targets = targets_of(table)
        taught = features.take(np.flatnonzero(shares_of(table)))
        embedders = tuple(
            self._fitted(embedder, taught.streams[str(number)])
            for number, embedder in enumerate(self.embedders)
        )
        examples = Examples.of(table, self._vectors(embedders, features), targets)
        importances = np.concatenate([embedder.importances for embedder in embedders])
        fitted = fit_head(examples, importances, self.seed, self.jobs)
        rows = fitted.held_out
        cues = Cues(
            durations(features)[rows],
            table.numbers(SPEECH_SNR)[rows],
            fitted.residuals,
            narrow_band(table)[rows],
        )
        return Learnt(embedders, fitted.head, fitted.penalty, table, targets, rows, fitted.outputs, cues)

    def _fitted(self, embedder: Embedder, condensed: Stream) -> Embedder:
        if record := condensed.normalised:
            embedder = replace(embedder, standardiser=Standardiser.of(record.by, record.plain))
        return embedder.fit(condensed, self.seed, self.jobs)

    def _vectors(self, embedders: Sequence[Embedder], features: Features) -> Stream:
        """A stream with one frame for each utterance, in a temporary file."""
        sizes = sum(4 * stream.lengths * stream.dims for stream in features.streams.values())
        shards = runs(np.asarray(sizes), SHARD_BYTES)
        spool = Spool(map_shards(lambda rows: embed(embedders, features.take(rows)), shards, self.jobs))
        return Stream.over(spool, np.arange(len(features) + 1), FrontEnd(USER))


def _best_streams(features: Features, required: list[FrontEnd]) -> list[Stream]:
    """The streams of VOICE and of encoders if there are any, and otherwise all."""
    streams = list(features.streams.values())
    for front_end in required:
        if not any(
            replace(front_end, preparation=each.front_end.preparation).accepts(each.front_end)
            for each in streams
        ):
            raise UsageError(
                f"{features.source} has no stream from {front_end.encoder}. Pass the audio itself."
            )
    best = [stream for stream in streams if stream.front_end.kind == VOICE or stream.front_end.encoder]
    if not best and streams[0].front_end.kind != USER:
        log.warning("Using %s. The audio itself gives a better recogniser.", some(features.streams))
    return best or streams
