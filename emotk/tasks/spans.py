"""The windows of a timeline, and the spans that their answers make. Times are in the detector's frames.

A timeline applies this to a whole recording, and live input to its latest seconds.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from emotk import defaults
from emotk.data.speech.activity import runs_of
from emotk.data.speech.detector import FRAME, Frames
from emotk.data.speech.stretches import NO_CUTS, SHORTEST_PAUSE, find_stretches, section_of, trimmed
from emotk.errors import UsageError
from emotk.evaluation.answers import NO_SPEECH, UNKNOWN, Answers, Table, concatenate
from emotk.evaluation.scores import Scores, softmax
from emotk.recogniser import Predictor
from emotk.utterances import MEASURES, Utterances

PAUSE = -1  # in place of a label
_STRANGER = -2  # in place of a label, for a voice that is not enrolled
_HEARD_WHOLE = 1.5  # windows; a stretch of up to this length is not divided
_HESITATION = 35  # a shorter pause with the same label on both sides does not end a span
_SHORTEST_HOP, _LONGEST_WINDOW = 0.1, 60  # s


class Windows(NamedTuple):
    heard: np.ndarray  # (N, 2) what each is scored on
    owned: np.ndarray  # (N, 2) the time that is nearer to its middle than to another's
    stretch: np.ndarray  # (N,) the number of the stretch of speech that each lies in

    @classmethod
    def none(cls) -> "Windows":
        return cls(np.empty((0, 2), np.int64), np.empty((0, 2), np.int64), np.empty(0, np.int64))

    def take(self, rows: np.ndarray) -> "Windows":
        return Windows(self.heard[rows], self.owned[rows], self.stretch[rows])


@dataclass(frozen=True)
class Windowing:
    """How much a recogniser hears at a time, and how far apart its windows start, in seconds."""

    window: float
    hop: float

    def __post_init__(self) -> None:
        if not _SHORTEST_HOP <= self.hop <= self.window <= _LONGEST_WINDOW:
            raise UsageError(
                f"The hop is {_SHORTEST_HOP} s or more, and the window from that to {_LONGEST_WINDOW} s."
            )

    @classmethod
    def of(cls, recogniser: Predictor[Any], window: float, hop: float | None) -> "Windowing":
        """By default, a costly encoder hears no speech more than about twice."""
        if hop is None:
            has_encoder = any(front_end.encoder for front_end in recogniser.front_ends)
            hop = window / 2 if has_encoder else min(defaults.HOP, window)
        return cls(window, hop)

    @property
    def size(self) -> int:
        """Of a window, in frames."""
        return round(self.window / FRAME)

    @property
    def step(self) -> int:
        """The hop in frames."""
        return round(self.hop / FRAME)

    def stretches(self, frames: Frames, speech: np.ndarray, cuts: np.ndarray = NO_CUTS) -> np.ndarray:
        """(S, 2) the speech, in pieces that can be heard whole wherever its gaps allow."""
        return find_stretches(frames, speech, _HEARD_WHOLE * self.size, cuts)

    def windows(self, frames: Frames, speech: np.ndarray, cuts: np.ndarray = NO_CUTS) -> Windows:
        """Over all the speech. None crosses any of the sorted `cuts`."""
        windows = cover(self.stretches(frames, speech, cuts), self.size, self.step)
        whole = (windows.heard == windows.owned).all(axis=1)
        windows.heard[whole] = trimmed(frames, speech, windows.heard[whole])
        return windows


def cover(stretches: np.ndarray, size: int, hop: int) -> Windows:
    """Windows of `size` frames over each of the (S, 2) stretches.

    They start a hop apart, and the last ends with its stretch. Only that one moves as live speech goes on.
    """
    heard: list[tuple[int, int]] = []
    owned: list[tuple[int, int]] = []
    numbers: list[int] = []
    slack = min(hop // 2, size - hop)  # a window so close to the last one would only count its speech twice
    for number, (begin, end) in enumerate(stretches.tolist()):
        if end - begin <= _HEARD_WHOLE * size:
            starts, length = [begin], end - begin
        else:
            starts, length = [*range(begin, end - size - slack, hop), end - size], size
        heard += [(start, start + length) for start in starts]
        owned += pairwise([begin, *((first + second + size) // 2 for first, second in pairwise(starts)), end])
        numbers += [number] * len(starts)
    return Windows(
        np.array(heard, np.int64).reshape(-1, 2),
        np.array(owned, np.int64).reshape(-1, 2),
        np.array(numbers, np.int64),
    )


def join_windows(
    recogniser: Predictor[Table],
    recording: Utterances,
    windows: Windows,
    answers: Table,
    windowing: Windowing,
    length: int,
    cuts: np.ndarray = NO_CUTS,
) -> tuple[np.ndarray, Table]:
    """The borders of spans that cover `length` frames, and a row for each span, from a row for each window.

    The rows of pauses have the columns of `recording`, a table of one row.
    """
    if isinstance(answers, Scores):
        answers = cast(Table, _smoothed(answers, windows, windowing))
    labels = _labels(answers)
    borders = find_borders(windows, labels, length, cuts)
    size = len(borders) - 1
    # A pause has no windows, so every span gets a row without a decision, which its windows then outweigh.
    pauses = recogniser.undecided(recording.take(np.zeros(size, int)), np.full(size, NO_SPEECH, object))
    heard = np.flatnonzero(labels != PAUSE)
    owners = np.searchsorted(borders, windows.owned[heard, 0], "right") - 1
    rows = concatenate([pauses, answers.take(heard)])
    return borders, rows.merged(np.concatenate([np.arange(size), owners]), np.ones(len(rows)))


def as_spans(answers: Table, by: tuple[str, ...]) -> Table:
    """Without the whole recording's reference, or the measures of single windows: neither is true of a span."""
    dropped = (set(answers.by) - set(by)) | set(MEASURES)
    return replace(answers, utterances=answers.utterances.without(dropped), by=by, spans=True)


def find_borders(windows: Windows, labels: np.ndarray, length: int, cuts: np.ndarray = NO_CUTS) -> np.ndarray:
    """Where the label changes, or speech meets a cut. The first border is 0 and the last is `length`.

    Outside the windows the label is PAUSE, except in a hesitation that has the same label on both sides.
    The cuts are at least SHORTEST_PAUSE apart.
    """
    track = np.full(length, PAUSE, np.int32)
    sections = section_of(windows.owned[:, 0], cuts).tolist()
    last_end, last_label, last_section = 0, PAUSE, 0
    for (begin, end), label, section in zip(windows.owned.tolist(), labels.tolist(), sections, strict=True):
        continues = label == last_label and section == last_section and begin - last_end < _HESITATION
        track[last_end if continues else begin : end] = label
        last_end, last_label, last_section = end, label, section
    _fill_slivers(track, cuts)
    changes = np.union1d(np.flatnonzero(np.diff(track)) + 1, cuts[track[cuts] != PAUSE])
    return np.concatenate([[0], changes, [length]])


def _fill_slivers(track: np.ndarray, cuts: np.ndarray) -> None:
    """Gives each pause that is too short to matter to the span before it, or past a cut to the span after it."""
    pauses = runs_of(track == PAUSE)
    for start, stop in pauses[pauses[:, 1] - pauses[:, 0] < SHORTEST_PAUSE].tolist():
        before = track[start - 1] if start > 0 else PAUSE
        after = track[stop] if stop < len(track) else PAUSE
        middle = start if start == 0 else min([stop, *cuts[cuts >= start][:1]])
        track[start:middle] = before
        track[middle:stop] = before if after == PAUSE else after


def _labels(answers: Answers) -> np.ndarray:
    """A number for each window's answer. With a model of numbers, no two windows share one."""
    decisions = (
        answers.probabilities.argmax(axis=1) if isinstance(answers, Scores) else np.arange(len(answers))
    )
    return np.select([answers.ok, answers.status == UNKNOWN], [decisions, _STRANGER], PAUSE)


def _smoothed(scores: Scores, windows: Windows, windowing: Windowing) -> Scores:
    """Each window's probabilities as the geometric mean of those that hear its audio, weighted by the overlap.

    Only nearby windows count, so a change of label is found however unsure the recogniser is.
    """
    reach = (windowing.size - 1) // windowing.step  # the neighbours on each side that overlap a window
    evidence = np.nan_to_num(scores.log_probabilities)
    sums, weights = evidence.copy(), np.ones(len(scores))
    for distance in range(1, reach + 1):
        earlier, later = slice(None, -distance), slice(distance, None)
        overlap = (windows.heard[earlier, 1] - windows.heard[later, 0]).clip(0) / windowing.size
        overlap *= scores.ok[earlier] & scores.ok[later]
        for these, others in (earlier, later), (later, earlier):
            sums[these] += overlap[:, None] * evidence[others]
            weights[these] += overlap
    inner = _nearest_inner(windows.stretch, reach)
    source = np.where(scores.ok[inner], inner, np.arange(len(scores)))
    smoothed = softmax(sums / weights[:, None])[source]
    return replace(scores, probabilities=np.where(scores.ok[:, None], smoothed, np.nan))


def _nearest_inner(stretch: np.ndarray, reach: int) -> np.ndarray:
    """For each window, the nearest of its stretch that has `reach` others on both sides, or else the middle one."""
    first, last = np.searchsorted(stretch, stretch), np.searchsorted(stretch, stretch, "right") - 1
    middle = (first + last) // 2
    return np.arange(len(stretch)).clip(np.minimum(first + reach, middle), np.maximum(last - reach, middle))
