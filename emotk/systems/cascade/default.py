"""The default cascade: one UBM, adapted to gender, emotion, speaker, and speaker in emotion. It sums over them."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import h5py
import numpy as np

from emotk.compute.progress import map_with_progress
from emotk.data.streams import describe_stream, find_stream
from emotk.errors import count
from emotk.evaluation.calibration import fit_scale
from emotk.evaluation.metrics import label_indices
from emotk.features.frontend import FrontEnd
from emotk.features.moments import Standardiser
from emotk.features.normalisation import standardised
from emotk.features.table import Features, Stream
from emotk.formats import container
from emotk.gmm.mixtures import Mixtures
from emotk.recogniser import Facts
from emotk.systems.cascade.adapted import AdaptedClasses, adapt, add_up
from emotk.systems.cascade.model import EMOTION, SPEAKER, Cascade, Evidence
from emotk.systems.cascade.options import count_by_speaker, list_options
from emotk.systems.gmm_hmm.parts import write_mixtures
from emotk.systems.gmm_hmm.ubm import train_ubm, ubm_statistics
from emotk.utterances import Utterances

log = logging.getLogger(__name__)

# The frames that a Gaussian needs to move its mean halfway from the level above.
_SHARED_RELEVANCE, _SPEAKER_RELEVANCE, _EMOTION_RELEVANCE = 16, 16, 60
_EVERYONE = "everyone"  # the column of the one shared class, if there is no gender or emotion
_HELD_OUT = 2000  # utterances are enough to calibrate one number


@dataclass(frozen=True, eq=False)
class Background:
    """The UBM, with the features that it reads."""

    front_end: FrontEnd
    standardiser: Standardiser
    ubm: Mixtures

    def statistics(self, stream: Stream, rows: np.ndarray | None = None) -> np.ndarray:
        return ubm_statistics(self.ubm, standardised(stream, self.standardiser, rows))

    def sum_by_cell(self, stream: Stream, cells: np.ndarray, size: int, jobs: int | None) -> np.ndarray:
        """The statistics of each cell's utterances together."""
        shards = stream.shards()
        totals = np.zeros((size, self.ubm.weights.size, self.ubm.dims + 1), np.float32)
        results = map_with_progress(lambda rows: self.statistics(stream, rows), shards, jobs, "adapting")
        for rows, sums in zip(shards, results, strict=True):
            for cell, addend in zip(cells[rows], sums, strict=True):
                totals[cell] += addend
        return totals

    def activations(self, classes: AdaptedClasses, stream: Stream) -> np.ndarray:
        """(U, L) log-likelihood ratios per frame."""
        return classes.log_ratios(self.statistics(stream)) / stream.lengths[:, None]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DefaultCascade(Cascade):
    system: ClassVar[str] = "default"

    background: Background
    shared: AdaptedClasses  # by gender and emotion; speakers are adapted from these
    speakers: AdaptedClasses
    calibration: float = 1.0

    @property
    def options(self) -> Utterances:
        return self.speakers.options

    @property
    def scale(self) -> float:
        return self.calibration

    @property
    def class_counts(self) -> np.ndarray:
        return count_by_speaker(self.options, self.options.ids.tolist(), self.speakers.counts)

    @property
    def front_ends(self) -> list[FrontEnd]:
        return [self.background.front_end]

    def select_streams(self, features: Features) -> Features:
        stream = find_stream(features, self.background.front_end, self.background.standardiser, self.source)
        return replace(features, streams={stream.front_end.kind: stream})

    def evidence(self, batch: Features) -> Evidence:
        """Each column's margin of one table of probabilities."""
        codes = self.codes(self.options)
        allowed = self.allowed(batch.utterances, codes)
        self.check_allowed(batch.utterances, allowed)
        logits = np.where(
            allowed, self.scale * self.background.activations(self.speakers, batch.stream()), -np.inf
        )
        return {column: self.margin(column, logits, codes[column], np.logaddexp) for column in codes}

    def with_speakers(self, features: Features, jobs: int | None) -> Self:
        table, by = features.utterances, self.speakers.by
        options = list_options(table, by, self.names.get(EMOTION))
        sums = self.background.sum_by_cell(features.stream(), _cells(table, by, options), len(options), jobs)
        return replace(
            self, speakers=self.speakers.join(_adapt_speakers(self.shared, table, by, options, sums))
        )

    def describe_stages(self) -> Facts:
        yield from describe_stream(self.background.front_end, self.background.standardiser)
        yield "UBM", count(self.background.ubm.weights.size, "Gaussian")
        yield "adapted", f"{count(len(self.options), 'model')} by {', '.join(self.speakers.by)}"
        yield "calibration", f"probabilities are softmax({self.scale:.3g} x activation)"

    def write(self, group: h5py.Group) -> None:
        super().write(group)
        for number, (classes, scale) in enumerate([(self.shared, 1.0), (self.speakers, self.scale)]):
            stage = group.create_group(f"stages/{number}")
            stage.attrs.update(by=json.dumps(classes.by), scale=scale, facts="{}")
            container.write_texts(stage, "labels", classes.options.ids)
            container.write_utterances(stage, "options", classes.options)
            stage["counts"] = classes.counts
            branch = stage.create_group("branches/0")
            branch.attrs["weight"] = 1.0
            container.write_front_end(branch, self.background.front_end)
            container.write_standardiser(branch, self.background.standardiser)
            write_mixtures(branch.create_group("adapted"), self.background.ubm)
            branch["adapted/shifts"] = classes.shifts


def train_default(
    features: Features, by: tuple[str, ...], settings: Mapping[str, Any], jobs: int | None
) -> DefaultCascade:
    """`by` ends with the speaker."""
    table, stream = features.utterances.assign(**{_EVERYONE: ["all"] * len(features)}), features.stream()
    log.info("a universal background model")
    ubm, standardiser = train_ubm(stream, settings["mixtures"], settings["passes"], settings["seed"], jobs)
    background = Background(stream.front_end, standardiser, ubm)
    emotions = table.groups([EMOTION])[0] if EMOTION in by else None
    options, held_out = list_options(table, by, emotions), _held_out(table)
    cells = _cells(table, by, options)
    # The held-out utterances have cells of their own, after the others.
    kept, held = np.split(
        background.sum_by_cell(stream, cells + len(options) * held_out, 2 * len(options), jobs), 2
    )

    def adapted(sums: np.ndarray) -> tuple[AdaptedClasses, AdaptedClasses]:
        shared = _adapt_shared(table, by[:-1], emotions, options, sums)
        return shared, _adapt_speakers(shared, table, by, options, sums)

    scale, rows = 1.0, np.flatnonzero(held_out)
    if len(rows):
        rows = rows[:: len(rows) // _HELD_OUT + 1]
        trial, unheard = adapted(kept)[1], stream.take(rows)
        parts = map_with_progress(
            lambda shard: background.activations(trial, unheard.take(shard)),
            unheard.shards(),
            jobs,
            "calibrating",
        )
        variants = len(emotions) if emotions else 1  # a speaker's options are adjacent
        scale = fit_scale(np.concatenate(list(parts)), cells[rows] // variants, variants)
    shared, speakers = adapted(kept + held)
    return DefaultCascade(
        settings=settings, background=background, shared=shared, speakers=speakers, calibration=scale
    )


def _held_out(table: Utterances) -> np.ndarray:
    """Every third of each speaker's texts, or else utterances. They calibrate what the rest have trained."""
    held_out, speakers = np.zeros(len(table), bool), table.groups([SPEAKER])[1]
    for speaker in range(speakers.max() + 1):
        rows = np.flatnonzero(speakers == speaker)
        texts = np.unique(table.get("text")[rows], return_inverse=True)[1]
        held_out[rows] = (texts if texts.any() else np.arange(len(rows))) % 3 == 1
    return held_out


def _cells(table: Utterances, by: tuple[str, ...], options: Utterances) -> np.ndarray:
    """Each row's index among the options."""
    if by == (_EVERYONE,):
        return np.zeros(len(table), int)
    return label_indices(table.keys(by), options.ids.tolist())


def _classes(
    table: Utterances, by: tuple[str, ...], options: Utterances, shifts: np.ndarray
) -> AdaptedClasses:
    return AdaptedClasses(
        by, options, np.bincount(_cells(table, by, options), minlength=len(options)), shifts
    )


def _adapt_shared(
    table: Utterances,
    levels: tuple[str, ...],
    emotions: tuple[str, ...] | None,
    options: Utterances,
    sums: np.ndarray,
) -> AdaptedClasses:
    """The UBM adapted to gender, and then to emotion within gender, from the sums of the speakers' options."""
    by = levels or (_EVERYONE,)
    shared = list_options(table, by, emotions)
    totals = add_up(sums, _cells(options, by, shared), len(shared))
    shifts = np.zeros_like(totals[..., :-1])
    for depth in range(len(levels)):
        shifts = adapt(shifts, totals, shared.groups(levels[: depth + 1])[1], _SHARED_RELEVANCE)
    return _classes(table, by, shared, shifts)


def _adapt_speakers(
    shared: AdaptedClasses, table: Utterances, by: tuple[str, ...], options: Utterances, sums: np.ndarray
) -> AdaptedClasses:
    shifts = shared.shifts[_cells(options, shared.by, shared.options)]
    shifts = adapt(shifts, sums, options.groups([SPEAKER])[1], _SPEAKER_RELEVANCE)
    if EMOTION in by:
        shifts = adapt(shifts, sums, np.arange(len(options)), _EMOTION_RELEVANCE)
    return _classes(table, by, options, shifts)
