"""From labelled recordings to a pooled model, in one step."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from emotk import defaults
from emotk.compute.shards import map_shards, runs
from emotk.compute.spool import Spool
from emotk.data.copies import Augmentation
from emotk.data.corpus import Corpus, Data, Reading
from emotk.data.extract import frame_dims, new_front_ends
from emotk.errors import DataError, UsageError, some
from emotk.evaluation.folds import held_out_groups
from emotk.features.frontend import USER, VOICE, FrontEnd
from emotk.features.moments import Standardiser
from emotk.features.table import SHARD_BYTES, Features, Stream
from emotk.formats.files import PathLike
from emotk.recogniser import Trainer
from emotk.systems.pooled.embedders import Embedder, embedders_for
from emotk.systems.pooled.excerpts import EXCERPT, by_source, with_excerpts
from emotk.systems.pooled.fit_head import Examples, fit_head
from emotk.systems.pooled.model import PooledModel, condense, durations, embed, narrow_band
from emotk.utterances import CONDITION, SPEECH_SNR, Utterances, column_names

log = logging.getLogger(__name__)

_PREPARATION = 1  # its version
_ORIGINAL_SHARE = 0.25  # of an utterance's weight; its copies share the rest


def train(
    data: Data,
    *,
    by: str | Sequence[str] = defaults.BY,
    encoder: PathLike | None = None,
    layer: int | None = None,
    norm: str | None = None,
    augment: int | None = None,
    noises: PathLike | None = None,
    rooms: PathLike | None = None,
    rate: int | str | None = None,
    channel: int | str | None = None,
    skip_bad: bool = False,
    device: str = "auto",
    seed: int = defaults.SEED,
    jobs: int | None = None,
) -> PooledModel:
    """Train the most accurate recogniser that emotk has.

    Parameters
    ----------
    data
        Labelled recordings: a manifest or its file, `Signals`, or features.
    by
        The label columns that make the classes.
    encoder, layer
        A pretrained encoder's name or folder, and its layer. The model reads it beside its own features.
    norm
        Normalise the features within each value of this column, such as ``"speaker"``. Decode with the same.
    augment
        Train also on so many copies of each recording, as through other microphones, noises, rooms and telephones.
        By default there are four, or two of more than 2,500 recordings; 0 is none.
    noises, rooms
        Folders of your own noises and impulse responses, for the copies.
    rate, channel, skip_bad, device
        As for `extract`.
    seed, jobs
        The random seed, and the number of threads.

    Returns
    -------
    Model
        With probabilities that are calibrated on held-out speakers.
    """
    corpus = Corpus.of(
        data, Reading(rate, channel, skip_bad, norm, device, jobs, Augmentation(augment, seed, noises, rooms))
    )
    trainer = PooledTrainer.for_corpus(corpus, column_names(by), encoder, layer, seed)
    return trainer.fit(trainer.training_features(corpus))


@dataclass(frozen=True, eq=False, kw_only=True)
class PooledTrainer(Trainer):
    by: tuple[str, ...]
    embedders: tuple[Embedder, ...]  # not yet fitted
    seed: int = defaults.SEED
    jobs: int | None = None

    @classmethod
    def for_corpus(
        cls, corpus: Corpus, by: tuple[str, ...], encoder: PathLike | None, layer: int | None, seed: int
    ) -> "PooledTrainer":
        front_ends = new_front_ends(corpus, [VOICE], encoder, layer, {"preparation": _PREPARATION})
        if isinstance(features := corpus.only, Features):
            dims = {stream.front_end: stream.dims for stream in _best_streams(features, front_ends[1:])}
        else:
            dims = {front_end: frame_dims(front_end, corpus.reading.device) for front_end in front_ends}
        # Plain frames stay as they are, since the head standardises the vectors.
        embedders = [
            each for key, size in dims.items() for each in embedders_for(key, Standardiser.identity(size))
        ]
        return cls(by=by, embedders=tuple(embedders), seed=seed, jobs=corpus.reading.jobs)

    @property
    def front_ends(self) -> list[FrontEnd]:
        return list(dict.fromkeys(embedder.front_end for embedder in self.embedders))

    def check_labels(self, table: Utterances) -> None:
        labels, _ = table.groups(self.by)
        if not 2 <= len(labels) <= min(defaults.MAX_CLASSES, len(table) // 2):
            raise DataError(
                f"{table.source} has {len(labels):,} values of {','.join(self.by)} in {len(table):,} utterances "
                f"({some(labels, 5)}).\n"
                f"A recogniser needs 2 to {defaults.MAX_CLASSES:,} classes, and twice as many utterances."
            )
        super().check_labels(table)

    def usual_copies(self, corpus: Corpus) -> int:
        """One in each condition, or fewer where there are recordings enough to cover them all."""
        small = len(corpus.utterances) <= defaults.SMALL_CORPUS
        return defaults.COPIES if small else defaults.COPIES_OF_LARGE_CORPUS

    def condense(self, batch: Features) -> Features:
        return condense(self.embedders, with_excerpts(batch, self.seed))

    def fit(self, features: Features) -> PooledModel:
        features = features.take(by_source(features.utterances))
        if np.sum(~features.utterances.is_copy) < 2:
            raise DataError(f"{features.source} has too little to train on, apart from augmented copies.")
        table = features.utterances
        labels, truth = table.groups(self.by)
        original, shares = ~table.is_copy, _shares(table)
        taught = features.take(np.flatnonzero(shares))
        embedders = tuple(
            self._fitted(embedder, taught.streams[str(number)])
            for number, embedder in enumerate(self.embedders)
        )
        examples = Examples(
            vectors=self._vectors(embedders, features),
            seconds=durations(features),
            snr=table.numbers(SPEECH_SNR),
            narrow_band=narrow_band(table),
            truth=truth,
            groups=_groups(table, truth),
            shares=shares,
            original=original,
        )
        importances = np.concatenate([embedder.importances for embedder in embedders])
        fitted = fit_head(examples, importances, self.seed, self.jobs)
        return PooledModel(
            by=self.by,
            labels=labels,
            counts=np.bincount(truth[original]),
            scale=fitted.scale,
            facts={"valid_uar": fitted.valid_uar, "penalty": fitted.penalty},
            embedders=embedders,
            head=fitted.head,
            confidence=fitted.confidence,
        )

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


def _groups(table: Utterances, truth: np.ndarray) -> np.ndarray:
    """What is held out together: speakers or files, unless holding one out would take a whole class away."""
    _, groups = held_out_groups(table)
    groups_of_class = np.bincount(np.unique(np.column_stack([truth, groups]), axis=0)[:, 0])
    if np.median(groups_of_class) > 1:
        return groups
    # Utterances instead, in an order that deals each class to all folds.
    _, firsts, sources = np.unique(table.source_ids, return_index=True, return_inverse=True)
    return np.argsort(np.lexsort((firsts, truth[firsts])))[sources]


def _shares(table: Utterances) -> np.ndarray:
    """(N,) each row's share of its utterance's weight."""
    augmented = table.is_copy & (table.get(CONDITION) != EXCERPT)
    _, sources = np.unique(table.source_ids, return_inverse=True)
    copies = np.bincount(sources, augmented)[sources]
    shares = np.where(augmented, (1 - _ORIGINAL_SHARE) / np.maximum(copies, 1), 0)
    return np.where(table.is_copy, shares, np.where(copies > 0, _ORIGINAL_SHARE, 1))
