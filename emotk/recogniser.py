"""What every recogniser is, and how any of them scores a corpus. Tasks know nothing else of a recogniser."""

import logging
import os
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self

import numpy as np

from emotk import defaults
from emotk.data.audio import Signals
from emotk.data.corpus import Corpus, Part, Reading
from emotk.data.pipeline import FeatureReader, map_batches, usable_features
from emotk.data.rates import ModelRate
from emotk.dbn.device import open_device
from emotk.errors import DataError, UsageError, count, some
from emotk.evaluation.answers import OK, Table, concatenate
from emotk.evaluation.centring import centred
from emotk.evaluation.labelling import check_meant_as_classes
from emotk.evaluation.origin import model_title, public_name, with_origin
from emotk.evaluation.ratings import Ratings
from emotk.evaluation.scores import Scores
from emotk.features.table import Features
from emotk.utterances import CONDITION, COPY_OF, SPEECH_SECONDS, STATUS, Utterances, column_names

if TYPE_CHECKING:
    import h5py

log = logging.getLogger(__name__)

Facts = Iterator[tuple[str, str]]  # the names and values that emo-info prints


@dataclass(frozen=True)
class Prediction:
    """A recogniser's answer for one recording."""

    label: str | None  # None unless the status is "ok"
    confidence: float | None
    status: str
    probabilities: dict[str, float]  # empty unless the status is "ok"


@dataclass(frozen=True)
class Rating:
    """The numbers that a model gives one recording."""

    values: dict[str, float]  # by target; empty unless the status is "ok"
    intervals: dict[str, tuple[float, float]]  # each holds the true value nine times in ten
    status: str


class Predictor(FeatureReader, Generic[Table]):
    """Anything that answers for utterances: a `Recogniser` with classes, or a `RatingPredictor` with numbers."""

    kind: ClassVar[str] = "model"  # of its file

    by: tuple[str, ...] = (defaults.BY,)  # the columns that hold an utterance's true label or ratings

    centres_groups: bool = False  # whether --norm acts on its scores, since it was trained on plain features

    @abstractmethod
    def score(self, batch: Features) -> Table:
        """The answers for some usable utterances, as `condense` left them."""

    @abstractmethod
    def undecided(self, utterances: Utterances, status: np.ndarray) -> Table:
        """Rows without a decision, with the same columns as those of `score`."""

    @abstractmethod
    def describe(self) -> Facts:
        """What emo-info prints."""

    @property
    def title(self) -> str:
        """What a report calls it."""
        return model_title(self.source, getattr(self, "system", "").replace("_", "-"), self.front_ends)

    @property
    def normalised_by(self) -> str:
        """How its training features were normalised; blank if they were plain."""
        return ""

    def with_alpha(self, alpha: float) -> Self:
        """With this weight for its suprasegmental HMMs."""
        raise UsageError(
            f"{self.source} has no suprasegmental HMMs for alpha to weigh. They come from emo-sphmm."
        )

    def with_encoder(self, encoder: str | os.PathLike[str] | None) -> Self:
        """With its encoder read from this folder or Hugging Face name. Other weights than its own are refused."""
        if not encoder:
            return self
        from emotk.features.encoder.relocation import relocated

        return relocated(self, encoder)

    def on(self, device: str) -> Self:
        """With any networks on this device. One that cannot be used is an error all the same."""
        if device == "cuda" and not any(front_end.encoder for front_end in self.front_ends):
            log.info("%s is for networks, so %s runs on the CPU", open_device(device, 1).name, self.source)
        return self

    def with_references(self, table: Utterances) -> Utterances:
        """The table with the columns `by`, if it derives them from others, as from several raters'."""
        return table

    def remarks(self, scores: Table) -> Iterator[str]:
        """What the user should know of a whole run, such as that its audio is unlike the training data."""
        yield from ()

    def write(self, group: "h5py.Group") -> None:
        raise UsageError(f"{type(self).__name__} has no file format.")

    def _score_array(self, samples: np.ndarray, rate: int, channel: int | str | None) -> Table:
        if channel == "each":
            raise UsageError("predict gives one answer. For each channel, use emotk.decode.")
        signals = Signals.of({"the array": samples}, rate)
        return score_corpus(self, Corpus((signals,), Reading(channel=channel)))


class Recogniser(Predictor[Scores]):
    """Anything that labels utterances.

    A new kind needs `labels`, `front_ends` and `score`. To be stored, it also needs `write`, and a module
    `systems/<system>/layout.py` with a function `read`.
    """

    labels: tuple[str, ...]

    def scores_of(self, utterances: Utterances, activations: np.ndarray) -> Scores:
        """A table whose probabilities are the softmax of (N, L) activations."""
        unscored = self.undecided(utterances, np.full(len(utterances), OK, object))
        return replace(unscored, activations=np.array(activations, float)[:, None]).rescaled(1.0)

    def undecided(self, utterances: Utterances, status: np.ndarray) -> Scores:
        nothing = np.full((len(utterances), len(self.labels)), np.nan)
        return Scores.of_probabilities(utterances, self.by, self.labels, status, nothing)

    @property
    def class_counts(self) -> np.ndarray:
        """(L,) the training utterances of each label."""
        raise UsageError(f"{self.source} does not know how common its classes were in training.")

    def describe(self) -> Facts:
        yield ",".join(self.by), f"{count(len(self.labels), 'class')}: {some(self.labels)}"

    def predict(self, samples: np.ndarray, rate: int, *, channel: int | str | None = None) -> Prediction:
        """Label one recording that is in memory.

        Parameters
        ----------
        samples
            int16, int32, or floats within 1, shaped (samples,) or (samples, channels).
        rate
            In Hz.
        channel
            If the channels differ: a number from 1, or ``"mix"``.

        Returns
        -------
        Prediction
            The label and its confidence, the status, and each label's probability.
        """
        scores = self._score_array(samples, rate, channel)
        if not scores.ok[0]:
            return Prediction(None, None, scores.status[0], {})
        probabilities = dict(zip(scores.labels, scores.probabilities[0].tolist(), strict=True))
        return Prediction(scores.predicted[0], max(probabilities.values()), OK, probabilities)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {count(len(self.labels), 'label')}: {some(self.labels, 8)}>"


class RatingPredictor(Predictor[Ratings]):
    """Anything that gives utterances a number for each of some targets, such as arousal and valence."""

    @property
    def targets(self) -> tuple[str, ...]:
        return self.by

    def undecided(self, utterances: Utterances, status: np.ndarray) -> Ratings:
        predicted, low, high = np.full((3, len(utterances), len(self.targets)), np.nan)
        return Ratings(utterances, self.targets, status.astype(object), predicted, low, high)

    def predict(self, samples: np.ndarray, rate: int, *, channel: int | str | None = None) -> Rating:
        """Rate one recording that is in memory. The arguments are those of `Recogniser.predict`."""
        ratings = self._score_array(samples, rate, channel)
        if not ratings.ok[0]:
            return Rating({}, {}, ratings.status[0])
        values = dict(zip(self.targets, ratings.predicted[0].tolist(), strict=True))
        intervals = zip(ratings.low[0].tolist(), ratings.high[0].tolist(), strict=True)
        return Rating(values, dict(zip(self.targets, intervals, strict=True)), OK)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {some(self.targets, 8)}>"


class Trainer(FeatureReader):
    """A way to train a recogniser, which cross-validation can repeat. A new one needs `front_ends` and `fit`."""

    source = "the system"
    by: tuple[str, ...] = (defaults.BY,)  # the label columns that make the classes

    def check_columns(self, table: Utterances) -> None:
        """Refuses columns that are plainly not of the kind that it learns."""
        check_meant_as_classes(table, self.by)

    def check_labels(self, table: Utterances) -> None:
        """Refuses labels that it cannot learn. This runs before any audio is analysed."""
        table.check_classes(self.by)

    def labels_in(self, table: Utterances) -> tuple[str, ...]:
        """The classes, or the numeric targets, that it would learn from these rows."""
        return table.groups(self.by)[0]

    def usual_copies(self, corpus: Corpus) -> int:
        """How many augmented copies of each recording it takes, unless the user says."""
        return 0

    def rate_check(self, corpus: Corpus) -> Callable[[str, int], None]:
        """What is given each recording's name and rate, and raises if it will not do."""
        return corpus.rate.check

    def training_features(self, corpus: Corpus) -> Features:
        """The usable utterances, among which every class must be, and any copies of them."""
        self.check_columns(corpus.utterances)
        self.check_labels(corpus.utterances)
        augmentation = corpus.reading.augmentation
        if augmentation.copies is None and not isinstance(corpus.only, Features):
            copies = max(self.usual_copies(corpus), 1 if augmentation.asked else 0)
            corpus = replace(
                corpus, reading=replace(corpus.reading, augmentation=replace(augmentation, copies=copies))
            )
        features = usable_features(corpus, self, self.rate_check(corpus))
        if lost := set(self.labels_in(corpus.utterances)) - set(self.labels_in(features.utterances)):
            raise DataError(f"{corpus.source} has no usable utterance of {some(sorted(lost))}.")
        return features

    @abstractmethod
    def fit(self, features: Features) -> Predictor[Any]:
        """A recogniser of some usable utterances, as `condense` left them. It must condense in the same way."""


def score_corpus(recogniser: Predictor[Table], corpus: Corpus) -> Table:
    """A row for every utterance of the corpus, usable or not."""
    check_norm(recogniser, corpus.reading.norm)
    if corpus.reading.norm and recogniser.centres_groups:
        return _centred_scores(recogniser, corpus, column_names(corpus.reading.norm))
    parts = [corpus.only] if corpus.reading.norm else corpus.parts
    scores = concatenate([_score_part(recogniser, corpus, part) for part in parts])
    for remark in recogniser.remarks(scores):
        log.warning("%s", remark)
    utterances = recogniser.with_references(scores.utterances)
    return replace(scores, utterances=with_origin(utterances, recogniser.title, public_name(corpus.source)))


def check_norm(recogniser: Predictor[Table], norm: str | None) -> None:
    if norm and not (recogniser.normalised_by or recogniser.centres_groups):
        raise UsageError(
            f"{recogniser.source} was trained on plain features. Train it with --norm {norm} too."
        )


def _centred_scores(recogniser: Predictor[Any], corpus: Corpus, by: tuple[str, ...]) -> Any:
    corpus.utterances.partition(by)  # a missing column shows before the work
    return centred(score_corpus(recogniser, replace(corpus, reading=replace(corpus.reading, norm=None))), by)


def score_features(recogniser: Predictor[Table], features: Features, jobs: int | None) -> Table:
    """The same for trainers, with no remarks."""
    return _score_part(recogniser, Corpus((features,), Reading(jobs=jobs)), features)


def score_batch(recogniser: Predictor[Table], batch: Features) -> Table:
    """A row for each utterance of a condensed batch, and then for each that it skipped."""
    undecided = recogniser.undecided(batch.skipped, batch.skipped.get(STATUS))
    if not len(batch):
        return undecided
    return concatenate([recogniser.score(batch), undecided])


def in_order(scores: Table, ids: np.ndarray) -> Table:
    """In the order of the input's ids, of which one may have become a row for each channel."""
    place = {name: row for row, name in enumerate(ids)}
    places = [place[name if name in place else name.rpartition("_ch")[0]] for name in scores.utterances.ids]
    return scores.take(np.argsort(places, kind="stable"))


def _score_part(recogniser: Predictor[Table], corpus: Corpus, part: Part) -> Table:
    if isinstance(part, Features) and part.utterances.is_copy.any():
        originals = part.take(np.flatnonzero(~part.utterances.is_copy))
        if not len(originals):
            raise DataError(f"{part.source} holds only augmented copies, which are never tested on.")
        part = Features(originals.utterances.without([COPY_OF, CONDITION]), originals.streams, part.skipped)
    tables = map_batches(
        corpus,
        part,
        recogniser,
        lambda batch: score_batch(recogniser, recogniser.take_in(batch)),
        check_rate=ModelRate(recogniser.front_ends).check,
        join_parts=_join_parts,
        title="decoding",
    )
    return in_order(concatenate(list(tables)), Corpus((part,)).utterances.ids)


def _join_parts(parts: list[Table]) -> Table:
    """The rows of a long recording, from those of its parts."""
    scores = concatenate(parts)
    seconds = scores.utterances.numbers(SPEECH_SECONDS)
    weights = np.where(np.isnan(seconds), scores.sizes, seconds)
    merged = scores.merged(np.tile(np.arange(len(parts[0])), len(parts)), weights)
    if SPEECH_SECONDS not in merged.utterances:
        return merged
    total = [f"{np.nansum(seconds) / len(merged):.2f}"] * len(merged)
    return replace(merged, utterances=merged.utterances.assign(**{SPEECH_SECONDS: total}))
