"""Scoring segments by time against reference segments: their speakers, as NIST does, and their labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any, NamedTuple

import numpy as np

NO_LABEL = ""  # in a confusion table, for reference time that got no label


class Segments(NamedTuple):
    """Of one recording. They may overlap."""

    times: np.ndarray  # (N, 2) starts and ends in seconds
    names: np.ndarray  # (N,) each one's speaker or label


@dataclass(frozen=True)
class SpeakerTimes:
    """Seconds, in which a moment counts once for each person who speaks. `right + confused + missed` is `speech`."""

    speech: float  # in the reference
    right: float
    confused: float  # given to another speaker
    missed: float  # given to nobody
    false_alarm: float  # given to somebody, outside the reference's speech

    @classmethod
    def total(cls, parts: Iterable["SpeakerTimes"]) -> "SpeakerTimes":
        return cls(*np.sum([astuple(part) for part in parts], axis=0).tolist())

    @property
    def accuracy(self) -> float:
        """The share of the reference's speech that went to the right speaker."""
        return self.right / self.speech

    @property
    def der(self) -> float:
        """The diarisation error rate."""
        return (self.confused + self.missed + self.false_alarm) / self.speech


@dataclass(frozen=True)
class SpeakerResults:
    """Of one recording."""

    times: SpeakerTimes
    speakers: int  # in the reference
    found: int
    matching: dict[str, str]  # for each speaker who was found and matched, the reference's


@dataclass(frozen=True)
class LabelTimes:
    confusion: dict[
        str, dict[str, float]
    ]  # seconds by reference label, and then by predicted label or NO_LABEL

    @classmethod
    def total(cls, parts: Iterable["LabelTimes"]) -> "LabelTimes":
        rows: dict[str, Counter[str]] = {}
        for part in parts:
            for label, row in part.confusion.items():
                rows.setdefault(label, Counter()).update(row)
        return cls({label: dict(sorted(row.items())) for label, row in sorted(rows.items())})

    @property
    def seconds(self) -> dict[str, float]:
        """Of each label in the reference."""
        return {label: sum(row.values()) for label, row in self.confusion.items()}

    @property
    def recall(self) -> dict[str, float]:
        return {label: self.confusion[label].get(label, 0) / total for label, total in self.seconds.items()}

    @property
    def uar(self) -> float:
        return float(np.mean(list(self.recall.values())))

    @property
    def accuracy(self) -> float:
        return sum(row.get(label, 0) for label, row in self.confusion.items()) / sum(self.seconds.values())


@dataclass(frozen=True)
class TimeResults:
    """What `evaluate_by_time` found. `speakers` or `labels` is None if either side has none of those."""

    speakers_by_recording: dict[str, SpeakerResults]
    labels_by_recording: dict[str, LabelTimes]
    column: str  # of the reference, which holds the labels
    collar: float
    caveats: tuple[str, ...]

    @property
    def speakers(self) -> SpeakerTimes | None:
        parts = [recording.times for recording in self.speakers_by_recording.values()]
        return SpeakerTimes.total(parts) if parts else None

    @property
    def labels(self) -> LabelTimes | None:
        return LabelTimes.total(self.labels_by_recording.values()) if self.labels_by_recording else None

    @property
    def counted_right(self) -> int:
        """The recordings in which as many speakers were found as there are."""
        return sum(recording.found == recording.speakers for recording in self.speakers_by_recording.values())

    def as_dict(self) -> dict[str, Any]:
        """As emo-results writes it in JSON. Rates are fractions, and times are seconds."""
        facts: dict[str, Any] = {
            "collar": self.collar,
            "caveats": self.caveats,
            "speakers": None,
            "labels": None,
        }
        if speakers := self.speakers:
            facts["speakers"] = {
                "accuracy": speakers.accuracy,
                "der": speakers.der,
                "times": asdict(speakers),
                "counted_right": self.counted_right,
                "recordings": {name: asdict(results) for name, results in self.speakers_by_recording.items()},
            }
        if labels := self.labels:
            facts["labels"] = {
                "column": self.column,
                "accuracy": labels.accuracy,
                "uar": labels.uar,
                "recall": labels.recall,
                "confusion": labels.confusion,
                "recordings": {name: times.accuracy for name, times in self.labels_by_recording.items()},
            }
        return facts


class _Activity(NamedTuple):
    names: list[str]
    active: np.ndarray  # (I, names) whether each holds in each interval


def score_speakers(found: Segments, reference: Segments, collar: float) -> SpeakerResults:
    """Under the one-to-one matching of speakers that gives the most time to the right one."""
    from scipy.optimize import linear_sum_assignment

    seconds, ours, theirs = _intervals(found, reference, collar)
    shared = (theirs.active.T * seconds) @ ours.active
    rows, columns = linear_sum_assignment(shared, maximize=True)
    claimed, speaking = ours.active.sum(axis=1), theirs.active.sum(axis=1)
    right = (theirs.active[:, rows] & ours.active[:, columns]).sum(axis=1)
    times = SpeakerTimes(
        speech=float(seconds @ speaking),
        right=float(seconds @ right),
        confused=float(seconds @ (np.minimum(claimed, speaking) - right)),
        missed=float(seconds @ np.maximum(speaking - claimed, 0)),
        false_alarm=float(seconds @ np.maximum(claimed - speaking, 0)),
    )
    pairs = [(row, column) for row, column in zip(rows, columns, strict=True) if shared[row, column] > 0]
    matching = {ours.names[column]: theirs.names[row] for row, column in pairs}
    return SpeakerResults(times, len(theirs.names), len(ours.names), matching)


def score_labels(found: Segments, reference: Segments, collar: float) -> LabelTimes:
    """Where several labels were given at once, the reference's is right if it is among them."""
    seconds, ours, theirs = _intervals(found, reference, collar)
    given = ours.active.sum(axis=1)
    confusion = {}
    for label, wanted in zip(theirs.names, theirs.active.T, strict=True):
        hit = (
            wanted & ours.active[:, ours.names.index(label)] if label in ours.names else np.zeros_like(wanted)
        )
        wrong = wanted & ~hit & (given > 0)
        row = dict(zip(ours.names, (seconds[wrong] / given[wrong]) @ ours.active[wrong], strict=True))
        row |= {label: seconds[hit].sum(), NO_LABEL: seconds[wanted & (given == 0)].sum()}
        if seconds[wanted].any():
            confusion[label] = {name: float(time) for name, time in row.items() if time > 0}
    return LabelTimes(confusion)


def _intervals(
    found: Segments, reference: Segments, collar: float
) -> tuple[np.ndarray, _Activity, _Activity]:
    """Cuts time wherever anything changes: each interval's scored seconds, and what both sides say of it."""
    collars = reference.times.reshape(-1, 1) + np.array([-collar, collar])
    borders = np.unique(np.concatenate([found.times, reference.times, collars]))
    unscored = _activity(collars, ["collar"] * len(collars), borders).active.any(axis=1)
    return np.where(unscored, 0, np.diff(borders)), _activity(*found, borders), _activity(*reference, borders)


def _activity(times: np.ndarray, names: Sequence[str] | np.ndarray, borders: np.ndarray) -> _Activity:
    distinct, index = np.unique(np.array(names, object), return_inverse=True)
    active = np.zeros((len(distinct), len(borders) - 1), bool)
    for name, (first, stop) in zip(index, np.searchsorted(borders, times), strict=True):
        active[name, first:stop] = True
    return _Activity(distinct.tolist(), active.T)
