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
from emotk.data.rates import ModelRate
from emotk.errors import DataError, UsageError, some
from emotk.features.frontend import USER, VOICE, FrontEnd
from emotk.features.moments import Standardiser
from emotk.features.table import SHARD_BYTES, Features, Stream
from emotk.features.windowing import Windowing
from emotk.formats.files import PathLike
from emotk.recogniser import Predictor, Trainer
from emotk.systems.pooled.adaptation import model_to_adapt, report_names
from emotk.systems.pooled.catalogue import embedders_for
from emotk.systems.pooled.confidence import Cues
from emotk.systems.pooled.embedders import Embedder
from emotk.systems.pooled.examples import Examples, Targets
from emotk.systems.pooled.excerpts import by_source, with_excerpts
from emotk.systems.pooled.fingerprints import NOTHING_HEARD, fingerprints
from emotk.systems.pooled.fit_head import fit_head
from emotk.systems.pooled.head import Start
from emotk.systems.pooled.inputs import Restraints
from emotk.systems.pooled.layers import LayerStatistics, with_candidate_layers
from emotk.systems.pooled.model import Pooled, condense, durations, embed, narrow_band
from emotk.systems.pooled.probe import Probe, weighed, with_best_layers
from emotk.utterances import SPEECH_SNR, Utterances

log = logging.getLogger(__name__)

_PREPARATION = 1  # its version

# That are tried, for vectors of about unit length. The greatest in adaptation leaves a model much as it was.
_PENALTIES = 0.25, 0.8, 2.5
_ENCODER_PENALTIES = 0.6, 1.8, 5.0
_ADAPTATION_PENALTIES = 0.3, 1.0, 3.0, 10.0, 30.0


class Learnt(NamedTuple):
    """The parts of a pooled model, and how they did on held-out speakers, from which it is calibrated."""

    parts: dict[str, Any]  # the fields of `Pooled` that are the same for any targets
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
    embedders: tuple[Embedder, ...]  # not yet fitted, unless they are those of `start`
    start: Pooled[Any] | None = None  # the model to adapt
    seed: int = defaults.SEED
    jobs: int | None = None

    @classmethod
    def for_corpus(
        cls,
        corpus: Corpus,
        by: tuple[str, ...],
        encoder: PathLike | None,
        layer: int | Sequence[int] | None,
        seed: int,
        from_model: Predictor[Any] | PathLike | None = None,
        **fields: Any,
    ) -> Self:
        """`fields` are those that a subclass adds."""
        start = None if from_model is None else model_to_adapt(from_model, corpus, encoder, layer)
        embedders = start.embedders if start else _new_embedders(corpus, encoder, layer)
        return cls(by=by, embedders=embedders, start=start, seed=seed, jobs=corpus.reading.jobs, **fields)

    @property
    def front_ends(self) -> list[FrontEnd]:
        return list(dict.fromkeys(embedder.front_end for embedder in self.embedders))

    def usual_copies(self, corpus: Corpus) -> int:
        """One in each condition, or fewer where there are recordings enough to cover them all."""
        small = len(corpus.utterances) <= defaults.SMALL_CORPUS
        return defaults.COPIES if small else defaults.COPIES_OF_LARGE_CORPUS

    def select_streams(self, features: Features) -> Features:
        return self.start.select_streams(features) if self.start else super().select_streams(features)

    def rate_check(self, corpus: Corpus) -> Callable[[str, int], None]:
        return ModelRate(self.front_ends).check if self.start else super().rate_check(corpus)

    def training_features(self, corpus: Corpus) -> Features:
        features = super().training_features(corpus)
        if self.start:
            report_names(self.start, self.labels_in(features.utterances))
        return features

    def condense(self, batch: Features) -> Features:
        return condense(self.embedders, with_excerpts(batch, self.seed))

    def afresh(self) -> Self:
        """Training from nothing, on the same features."""
        return replace(self, start=None)

    def learn(self, features: Features, targets_of: Callable[[Utterances], Targets]) -> Learnt:
        features = features.take(by_source(features.utterances))
        table = features.utterances
        if np.sum(~table.is_copy) < 2:
            raise DataError(f"{features.source} has too little to train on, apart from augmented copies.")
        heard_before = self.start.heard if self.start else NOTHING_HEARD
        marks = fingerprints(features)
        examples = Examples.of(table, targets_of(table), np.isin(marks, heard_before))
        probe = Probe.of(examples, self.seed)
        embedders = self.embedders if self.start else self._fitted_embedders(features, examples, probe)
        vectors = self._vectors(embedders, features)
        fitted = fit_head(examples, vectors, self.restraints(embedders, vectors, probe), self.seed, self.jobs)
        rows = fitted.held_out
        cues = Cues(
            durations(features)[rows],
            table.numbers(SPEECH_SNR)[rows],
            fitted.residuals,
            narrow_band(table)[rows],
        )
        parts = {
            "embedders": embedders,
            "head": fitted.head,
            "heard": np.union1d(heard_before, marks),
            "windowing": Windowing.like(durations(features)[examples.original]),
        }
        return Learnt(parts, fitted.penalty, table, examples.targets, rows, fitted.outputs, cues)

    def restraints(self, embedders: Sequence[Embedder], vectors: Stream, probe: Probe) -> Restraints:
        kinds = np.concatenate([embedder.kinds for embedder in embedders])
        importances = weighed(
            np.concatenate([embedder.importances for embedder in embedders]), kinds, vectors, probe
        )
        if self.start:
            return Restraints(importances, _ADAPTATION_PENALTIES, Start(self.start.head, self.start.labels))
        has_encoder = any(front_end.encoder for front_end in self.front_ends)
        return Restraints(importances, _ENCODER_PENALTIES if has_encoder else _PENALTIES)

    def _fitted_embedders(self, features: Features, examples: Examples, probe: Probe) -> tuple[Embedder, ...]:
        fitted = []
        for number, embedder in enumerate(self.embedders):
            condensed = features.streams[str(number)]
            embedder = self._fitted(embedder, condensed.take(np.flatnonzero(examples.shares)))
            if isinstance(embedder, LayerStatistics):
                embedder = with_best_layers(embedder, condensed, probe)
            fitted.append(embedder)
        return tuple(fitted)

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


def _new_embedders(
    corpus: Corpus, encoder: PathLike | None, layer: int | Sequence[int] | None
) -> tuple[Embedder, ...]:
    voice, *encoders = new_front_ends(corpus, [VOICE], encoder, layer, {"preparation": _PREPARATION})
    if isinstance(features := corpus.only, Features):
        dims = {stream.front_end: stream.dims for stream in _best_streams(features, encoders)}
    else:
        encoders = [front_end if layer else with_candidate_layers(front_end) for front_end in encoders]
        dims = {front_end: frame_dims(front_end, corpus.reading.device) for front_end in (voice, *encoders)}
    # Plain frames stay as they are, since the head standardises the vectors.
    return tuple(
        each for key, size in dims.items() for each in embedders_for(key, Standardiser.identity(size))
    )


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
