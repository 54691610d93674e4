"""The default cascade of file format 1: one UBM, whose means MAP adaptation moves to each class.

Every class shares the UBM's alignment of frames to Gaussians. An utterance then comes down to one set of
statistics, and scoring all classes to one matrix product. Such a cascade identifies and enrols; none is trained.
"""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import h5py
import numpy as np

from emotk.compute.progress import map_with_progress
from emotk.data.streams import describe_stream, find_stream
from emotk.errors import count
from emotk.features.frontend import FrontEnd
from emotk.features.moments import Standardiser
from emotk.features.normalisation import standardised
from emotk.features.table import Features, Stream
from emotk.formats import container
from emotk.gmm.mixtures import Mixtures
from emotk.recogniser import Facts
from emotk.systems.cascade.model import EMOTION, SPEAKER, Cascade, Evidence
from emotk.systems.cascade.options import add_up, count_by_speaker, list_options, option_indices
from emotk.systems.gmm_hmm.parts import write_mixtures
from emotk.systems.gmm_hmm.ubm import ubm_statistics
from emotk.utterances import Utterances

# The frames that a Gaussian needs to move its mean halfway from the level above.
_SPEAKER_RELEVANCE, _EMOTION_RELEVANCE = 16, 60


@dataclass(frozen=True, eq=False)
class AdaptedClasses:
    by: tuple[str, ...]  # the columns that make the classes
    options: Utterances  # a row for each class
    counts: np.ndarray  # (L,) training utterances
    shifts: np.ndarray  # (L, M, D) of each class's means, in standard deviations

    def join(self, other: "AdaptedClasses") -> "AdaptedClasses":
        return AdaptedClasses(
            self.by,
            Utterances.concatenate([self.options, other.options]),
            np.concatenate([self.counts, other.counts]),
            np.concatenate([self.shifts, other.shifts]),
        )

    @cached_property
    def _weights(self) -> np.ndarray:
        """ln N(z; shift, 1) - ln N(z; 0, 1) = shift . z - |shift|^2 / 2"""
        lengths = (self.shifts**2).sum(axis=2, keepdims=True)
        return np.concatenate([self.shifts, -0.5 * lengths], axis=2).reshape(len(self.shifts), -1)

    def log_ratios(self, statistics: np.ndarray) -> np.ndarray:
        """(U, L) from `ubm_statistics`: a lower bound on each log-likelihood ratio to the UBM, as in EM."""
        return statistics.reshape(len(statistics), -1) @ self._weights.T


def adapt(shifts: np.ndarray, sums: np.ndarray, groups: np.ndarray, relevance: float) -> np.ndarray:
    """(L, M, D) shifts after a MAP step that the classes of a group take together, given their statistics.

    A group with no frames stays where it was, which is all the backing off that thin data needs.
    """
    residuals = np.concatenate([sums[..., :-1] - sums[..., -1:] * shifts, sums[..., -1:]], axis=2)
    totals = add_up(residuals, groups, groups.max() + 1)
    return shifts + (totals[..., :-1] / (totals[..., -1:] + np.float32(relevance)))[groups]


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
class AdaptedCascade(Cascade):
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
        features = features.take(np.flatnonzero(~features.utterances.is_copy))
        table, by = features.utterances, self.speakers.by
        options = list_options(table, by, self.names.get(EMOTION))
        cells = option_indices(table, by, options)
        sums = self.background.sum_by_cell(features.stream(), cells, len(options), jobs)
        shifts = self.shared.shifts[option_indices(options, self.shared.by, self.shared.options)]
        shifts = adapt(shifts, sums, options.groups([SPEAKER])[1], _SPEAKER_RELEVANCE)
        if EMOTION in by:
            shifts = adapt(shifts, sums, np.arange(len(options)), _EMOTION_RELEVANCE)
        added = AdaptedClasses(by, options, np.bincount(cells, minlength=len(options)), shifts)
        return replace(self, speakers=self.speakers.join(added))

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
