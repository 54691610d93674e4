"""A table of spans, sorted into recordings, and within each into a lane for each speaker."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from emotk.errors import DataError, some
from emotk.evaluation.answers import NO_SPEECH, OK, UNKNOWN, UNREADABLE
from emotk.evaluation.numbers import read_numbers
from emotk.evaluation.ratings import HIGH, LOW, PREDICTED, targets_in
from emotk.spelling import NO_VALUE, number_key
from emotk.utterances import MEASURES, Utterances

NO_LABEL = -1  # of a span that has numbers, or a stranger's voice
_LATEST = 1e9  # seconds
_TURN_NUMBER = re.compile(r"_t\d{4,}$")
_MOST_OVERLAP = 0.25  # the share of a speaker's time, beyond which the rows cannot be one timeline
# The columns that describe a span. Any other may describe its recording or speaker.
_OF_SPANS = re.compile(
    r"id|status|start|end|path|channel|speaker|reference|match|familiar|alpha|(predicted|confidence)(_.+)?"
    rf"|(p|low|high|reference)_.+|{'|'.join(MEASURES)}"
)


class NotATimeline(DataError):
    def __str__(self) -> str:
        return f"{super().__str__()}\nMake timelines with: emo-decode MODEL AUDIO --timeline -o timeline.csv"


class Spans(NamedTuple):
    start: np.ndarray  # (N,) seconds from the beginning of the audio file
    end: np.ndarray  # (N,)
    label: np.ndarray  # (N,) an index among the labels, or NO_LABEL
    values: np.ndarray  # (N, K) each label's probability, or each target's number; NaN for a stranger
    low: np.ndarray  # (N, K) the ends of each number's interval; NaN for probabilities
    high: np.ndarray  # (N, K)

    @property
    def seconds(self) -> np.ndarray:
        return self.end - self.start

    def take(self, rows: np.ndarray) -> "Spans":
        return Spans(*(array[rows] for array in self))


class Lane(NamedTuple):
    """One speaker's part in a recording."""

    speaker: str  # blank if the timeline does not tell speakers apart
    status: str
    spans: Spans  # of speech only, in order and without overlap
    columns: dict[str, str]  # the input's labels that are the same in all the speaker's rows


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    source: str  # the timeline's file
    path: str  # the audio's; blank if it is not known
    labels: tuple[str, ...]  # of a model of classes
    targets: tuple[str, ...]  # of a model of numbers
    lanes: list[Lane]
    # By channel, the (N, 2) times of all the rows, pauses included. The channel is "mix" if none was chosen, and
    # blank if the timeline does not say, as those of release 0.1.0 do not.
    covered: dict[str, np.ndarray]

    @property
    def extent(self) -> tuple[float, float]:
        """From the first row's start to the last one's end."""
        if not self.covered:
            return 0.0, 0.0
        times = np.concatenate(list(self.covered.values()))
        return float(times.min()), float(times.max())


def recordings_in(table: Utterances) -> list[Recording]:
    targets = targets_in(table.columns)
    labels = () if targets else tuple(name[2:] for name in table.columns if name.startswith("p_"))
    if "start" not in table or "end" not in table:
        raise NotATimeline(f"{table.source} is not a timeline: it has no columns start and end.")
    if not labels and not targets:
        raise NotATimeline(
            f"{table.source} has no predictions: no column is like p_anger or predicted_valence."
        )
    spans = _read_ratings(table, targets) if targets else _read_classes(table, labels)
    statuses = _statuses(table, spans)
    spoken = statuses == OK
    _check_times(table, spans, spoken)

    speakers, channels = _cells(table, "speaker"), _cells(table, "channel")
    unchosen = "mix" if "channel" in table else ""
    heard = (spans.start <= spans.end) & (statuses != UNREADABLE)
    recordings = []
    for (path, name), rows in _rows_by_recording(table, channels).items():
        covered = {
            channel or unchosen: np.column_stack([spans.start[part], spans.end[part]])
            for channel, part in _grouped(channels[rows[heard[rows]]], rows[heard[rows]]).items()
        }
        lanes = []
        for speaker, part in _rows_by_speaker(rows, speakers, channels, spoken).items():
            speech = _in_order(spans.take(part[spoken[part]]), f"{table.source}, {name}")
            status = OK if len(speech.start) else statuses[part[0]]
            lanes.append(Lane(speaker, status, speech, _constant_columns(table, part)))
        recordings.append(Recording(name, table.source, path, labels, targets, lanes, covered))
    return recordings


def named_apart(recordings: Sequence[Recording]) -> list[Recording]:
    """Where recordings share a name, each adds its audio file to it, or else its timeline's, or else a number."""
    named = list(recordings)
    for rows in _grouped([recording.name for recording in recordings], np.arange(len(named))).values():
        if len(rows) == 1:
            continue
        paths, sources = [named[row].path for row in rows], [named[row].source for row in rows]
        if all(paths) and len(set(paths)) == len(rows):
            folder = os.path.commonpath([os.path.abspath(path) for path in paths])
            marks = [os.path.relpath(path, folder) for path in paths]
        elif len(set(sources)) == len(rows):
            marks = sources
        else:
            marks = [str(number + 1) for number in range(len(rows))]
        for row, mark in zip(rows, marks, strict=True):
            named[row] = replace(named[row], name=f"{named[row].name} ({mark})")
    return named


def _numbers(table: Utterances, names: Iterable[str]) -> np.ndarray:
    """(N, K) with NaN for blanks. The strict reader, which is slower, judges whatever else is not a number."""
    columns = []
    for name in names:
        numbers = table.numbers(name)
        is_plain = not any(table.get(name)[~np.isfinite(numbers)])
        columns.append(numbers if is_plain else read_numbers(table, name))
    return np.column_stack(columns)


def _cells(table: Utterances, name: str) -> np.ndarray:
    """A column in which NA is blank and 1.0 is 1, as it was before pandas or R saved it."""
    cells = table.get(name)
    plain = {cell: "" if cell in NO_VALUE else re.sub(r"^(\d+)[.,]0$", r"\1", cell) for cell in set(cells)}
    return np.array([plain[cell] for cell in cells], object)


def _read_ratings(table: Utterances, targets: Sequence[str]) -> Spans:
    values, low, high = (
        _numbers(table, [prefix + name for name in targets]) for prefix in (PREDICTED, LOW, HIGH)
    )
    return Spans(
        table.numbers("start"), table.numbers("end"), np.full(len(table), NO_LABEL), values, low, high
    )


def _read_classes(table: Utterances, labels: Sequence[str]) -> Spans:
    probabilities = _numbers(table, [f"p_{label}" for label in labels])
    indices = {number_key(label): index for index, label in enumerate(labels)}
    found = {cell: indices.get(number_key(cell), NO_LABEL) for cell in set(table["predicted"])}
    found |= {label: index for index, label in enumerate(labels)}
    if strange := sorted({cell for cell in found if found[cell] == NO_LABEL} - NO_VALUE - {"", UNKNOWN}):
        raise DataError(f"{table.source} predicts {some(strange, 5)}, but has no column p_{strange[0]}.")
    label = np.array([found[cell] for cell in table["predicted"]], int)
    probabilities[label == NO_LABEL] = np.nan
    confidence = probabilities[np.arange(len(table)), label]
    if (bad := (label != NO_LABEL) & ~((confidence >= 0) & (confidence <= 1))).any():
        raise DataError(
            f"{table.source}: row {bad.argmax() + 1} lacks a probability from 0 to 1 for its label."
        )
    blank = np.broadcast_to(np.nan, probabilities.shape)
    return Spans(table.numbers("start"), table.numbers("end"), label, probabilities, blank, blank)


def _statuses(table: Utterances, spans: Spans) -> np.ndarray:
    """A stranger's span is speech too, and so "ok" here."""
    statuses = _cells(table, "status")
    answered = np.isfinite(spans.values).any(axis=1)
    if (bad := (statuses == OK) & ~answered).any():
        raise DataError(f"{table.source}: row {bad.argmax() + 1} has the status ok, but no prediction.")
    if "status" in table and (bad := (statuses == "") & ~answered).any():
        raise DataError(
            f"{table.source}: row {bad.argmax() + 1} has no status and no prediction. "
            "If it is a note or a total, delete it."
        )
    statuses[statuses == ""] = NO_SPEECH
    statuses[answered | (statuses == UNKNOWN)] = OK
    return statuses


def _check_times(table: Utterances, spans: Spans, spoken: np.ndarray) -> None:
    in_order = (spans.start >= 0) & (spans.start <= spans.end) & (spans.end <= _LATEST)
    no_start, no_end = (
        np.array([not cell or cell in NO_VALUE for cell in table[name]], bool) for name in ("start", "end")
    )
    # A recording that could not be read has no end, and perhaps no start.
    without_end = ~spoken & no_end & (no_start | (spans.start >= 0))
    if (bad := ~in_order & ~without_end).any():
        row = int(bad.argmax())
        raise DataError(
            f"{table.source}: row {row + 1} runs from {table['start'][row]!r} to {table['end'][row]!r}. "
            "Each span needs its start and end in seconds."
        )


def _grouped(keys: Iterable[str], rows: np.ndarray) -> dict[str, np.ndarray]:
    """The rows that have each key, in order of first appearance."""
    groups = defaultdict(list)
    for key, row in zip(keys, rows.tolist(), strict=True):
        groups[key].append(row)
    return {key: np.array(group) for key, group in groups.items()}


def _rows_by_recording(table: Utterances, channels: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
    """By path and name. Segments that have an id each, and so name no recording, are gathered by their file."""
    recordings = {}
    for path, rows in _grouped(_cells(table, "path"), np.arange(len(table))).items():
        ids = table.ids[rows]
        stem = os.path.splitext(os.path.basename(path))[0]
        pairs = set(zip(ids, channels[rows], strict=True))
        names = {name: name if name == stem else recording_of(name, channel) for name, channel in pairs}
        are_segments = len(names) == len(rows) > 1 and all(name == found for name, found in names.items())
        if path and are_segments:
            recordings[path, stem] = rows
        else:
            parts = _grouped((names[name] for name in ids), rows)
            recordings |= {(path, name): part for name, part in parts.items()}
    return recordings


def recording_of(name: str, channel: str) -> str:
    """An id without the number that diarisation adds for a turn, or that --channel each adds for a channel."""
    name = _TURN_NUMBER.sub("", name)
    return name.removesuffix(f"_ch{channel}") if channel else name


def _rows_by_speaker(
    rows: np.ndarray, speakers: np.ndarray, channels: np.ndarray, spoken: np.ndarray
) -> dict[str, np.ndarray]:
    """Channels stand in for speakers where none are named. The pauses between speakers are nobody's."""
    names = speakers[rows]
    if len(set(channels[rows])) > 1:
        names = np.where(names != "", names, channels[rows])
    groups = _grouped(names, rows)
    if len(groups) > 1 and "" in groups and not spoken[groups[""]].any():
        del groups[""]
    return groups


def _constant_columns(table: Utterances, rows: np.ndarray) -> dict[str, str]:
    """The input's labels that have one value in these rows."""
    constant = {}
    for name, cells in table.columns.items():
        if not _OF_SPANS.fullmatch(name) and name != table.speaker_column:
            first, *others = set(cells[rows])
            if first and not others:
                constant[name] = first
    return constant


def _in_order(spans: Spans, where: str) -> Spans:
    """Time in which a speaker's turns overlap goes to the earlier one."""
    spans = spans.take(np.argsort(spans.start, kind="stable"))
    reached = np.maximum.accumulate(np.concatenate([[0], spans.end]))[:-1]
    apart = spans._replace(start=np.maximum(spans.start, reached))
    apart = apart.take(apart.seconds > 0)
    if apart.seconds.sum() < (1 - _MOST_OVERLAP) * spans.seconds.sum():
        raise DataError(
            f"{where}: many spans of one speaker overlap. If several timelines were joined, pass them as "
            "separate files. If several people speak, name them in a column `speaker`."
        )
    return apart
