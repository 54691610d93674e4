"""Labels for audio that is still arriving: a timeline of its latest seconds, made again as they move on.

Everything is decided at times that the audio itself sets, so final rows depend neither on the size of the chunks
nor on the machine's speed. Times are in the detector's frames of 20 ms, from the start of the stream.
"""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from emotk import defaults
from emotk.compute.shards import one_blas_thread
from emotk.data.audio import checked_rate, from_array, mono, pick_channels
from emotk.data.speech.activity import quiet_at_end, speech_masks
from emotk.data.speech.recent import RecentAudio
from emotk.data.speech.stretches import NO_CUTS, SHORTEST_PAUSE, SURROUNDINGS
from emotk.errors import DataError, UsageError
from emotk.evaluation.answers import NO_SPEECH, OK, UNKNOWN, Answers
from emotk.formats.files import PathLike
from emotk.formats.sound import Unreadable
from emotk.label_map import LabelMap
from emotk.recogniser import Predictor
from emotk.tasks.decode import Priors, recogniser_for
from emotk.tasks.live_scorer import STREAM, WindowScorer
from emotk.tasks.restrict import Classes, with_classes
from emotk.tasks.spans import Windowing, Windows, as_spans, join_windows
from emotk.utterances import is_measure

Row = dict[str, Any]

_TICK = 25  # between provisional rows
_QUIET = 21  # ends a phrase; with the frame and the chunk that complete it, this is under 0.5 s
_LONGEST_WAIT = 13  # between looks during speech, whose end the detector may not be sure of at once
_LEAST_SPEECH = 5  # that a stretch must have since the last final row, to be reported
_LONGEST_OPEN = 3  # windows; after so long without a pause, the older speech becomes final
_UNSETTLED = 1.8  # windows; the latest speech, which stays open even then
_SMOOTHED = 2  # windows of final speech that are kept in their stretch, since they weigh on the next labels
_CONTEXT = 750  # frames that are kept besides, for what the pauses and other sounds are like
_MOST_LAG = 0.25  # s by which the work may outlast the audio before provisional rows are dropped


class Listener:
    """Labels live audio.

    Parameters
    ----------
    model
        Any recogniser, or its file. It is loaded and run once here, so that the first row does not wait for that.
    rate
        Of the samples, in Hz.
    channel
        Of samples that have several: a number from 1, or ``"mix"``.
    window, hop
        As for `timeline`.
    classes, priors, encoder, device
        As for `decode`.
    """

    def __init__(
        self,
        model: Predictor[Any] | PathLike,
        rate: int,
        *,
        channel: int | str = "mix",
        window: float = defaults.WINDOW,
        hop: float | None = None,
        classes: Classes = None,
        priors: Priors = "equal",
        encoder: PathLike | None = None,
        device: str = "auto",
    ) -> None:
        self._rate, self._channel = checked_rate(rate), str(channel)
        if self._channel != "mix" and not (self._channel.isdecimal() and int(self._channel)):
            raise UsageError(f"Live input takes one channel, as a number from 1, or mix; not {channel!r}.")
        self._recogniser: Predictor[Any] = with_classes(
            recogniser_for(model, None, device, encoder), classes, LabelMap.of(None)
        )
        self._windowing = Windowing.of(self._recogniser, window, hop)
        self._audio = RecentAudio(self._rate, _LONGEST_OPEN * self._windowing.size + _CONTEXT)
        self._scorer = WindowScorer(self._recogniser, self._audio, self._rate, priors, device)
        self._waiting: list[np.ndarray] = []  # samples that are too few to act on
        self._waiting_count = 0
        self._next_look = _TICK
        self._final = 0  # up to here the rows are final
        self._flushed = 0  # the samples at the last flush, which may end within a frame
        self._cut = 0  # no stretch crosses it
        self._provisional = 0, 0  # the times of the latest such row
        self._lag = 0.0  # s by which the work has outlasted the audio
        with one_blas_thread():
            self._scorer.warm_up()

    def feed(self, samples: np.ndarray) -> list[Row]:
        """Hear some more audio.

        Parameters
        ----------
        samples
            Any number of them: int16, int32 or floats within 1, shaped (samples,) or (samples, channels).

        Returns
        -------
        list of dict
            The rows that this audio gives, as `emo-live` prints them; most often none. Provisional rows are left
            out while the work takes longer than the audio lasts.
        """
        self._waiting.append(self._mono(samples))
        self._waiting_count += len(self._waiting[-1])
        if self._waiting_count < self._audio.samples_until(self._next_look):
            return []
        waiting, rows = np.concatenate(self._waiting), []
        with one_blas_thread():
            while (needed := self._audio.samples_until(self._next_look)) <= len(waiting):
                began = time.perf_counter()
                self._lag = max(0.0, self._lag - needed / self._rate)
                self._audio.extend(waiting[:needed])
                waiting = waiting[needed:]
                rows += self._look()
                self._lag += time.perf_counter() - began
        self._waiting, self._waiting_count = [waiting.copy()], len(waiting)
        return rows

    def flush(self) -> list[Row]:
        """The final rows of any speech that has none yet. Call it when the audio ends."""
        with one_blas_thread():
            if self._waiting_count:
                self._audio.extend(np.concatenate(self._waiting))
                self._waiting, self._waiting_count = [], 0
            rows = self._close(self._speech())
        self._flushed = self._audio.sample_count
        self._scorer.report_remarks()
        return rows

    def _mono(self, samples: np.ndarray) -> np.ndarray:
        """A copy, since a microphone's driver uses its buffer again."""
        try:
            scaled = from_array(np.asarray(samples))
            (channels,) = pick_channels(scaled, self._channel).values()
        except Unreadable as error:
            raise DataError(f"The live audio cannot be used: {error}.") from None
        return np.array(mono(scaled, channels, self._rate, self._rate), np.float32)

    def _look(self) -> list[Row]:
        """The rows that are due now. It also sets the time of the next look."""
        now, speech = self._audio.stop, self._speech()
        quiet = quiet_at_end(self._audio.frames, speech)
        self._next_look = (now // _TICK + 1) * _TICK
        if not speech.any() or quiet >= _QUIET:
            return self._close(speech)
        self._next_look = min(self._next_look, now + min(_QUIET - quiet, _LONGEST_WAIT))
        if now % _TICK or not len((windows := self._open_windows(speech)).owned):
            return []
        rows = []
        if now - max(self._final, windows.owned[0, 0]) >= _LONGEST_OPEN * self._windowing.size:
            rows = self._finalise(windows, self._settled(windows))
            self._anchor(windows)
        if self._lag < _MOST_LAG:
            times, spans = self._spans(windows, now)
            if len(spans):
                self._provisional = tuple(times[-1].tolist())
                rows += self._rows(spans.take(np.array([-1])), times[-1:], final=False)
        return rows

    def _speech(self) -> np.ndarray:
        """Which of the recent frames are speech."""
        if self._audio.stop == 0:
            return np.empty(0, bool)
        return speech_masks([self._audio.frames])[0]

    def _open_windows(self, speech: np.ndarray) -> Windows:
        """The timeline's windows over each stretch that has speech which is not final yet."""
        first = self._audio.first
        opening = max(0, self._final - first)
        if np.count_nonzero(speech[opening:]) < _LEAST_SPEECH:
            return Windows.none()
        cuts = np.array([self._cut - first]) if self._cut > first else NO_CUTS
        heard, owned, stretch = self._windowing.windows(self._audio.frames, speech, cuts)
        speech_before = np.concatenate([[0], np.cumsum(speech)])
        open_speech = np.diff(speech_before[np.maximum(owned, opening)]).ravel()
        is_open = np.bincount(stretch, open_speech)[stretch] >= _LEAST_SPEECH
        return Windows(heard + first, owned + first, stretch).take(is_open)

    def _settled(self, windows: Windows) -> int:
        """Up to where later speech is unlikely to change the spans: if possible, the end of a stretch."""
        ends = windows.owned[:, 1]
        limit = self._audio.stop - round(_UNSETTLED * self._windowing.size)
        stretch_ends = ends[np.diff(windows.stretch, append=-1) != 0]
        for candidates in stretch_ends, ends:
            if len(settled := candidates[(candidates > self._final) & (candidates <= limit)]):
                return int(settled[-1])
        return limit

    def _anchor(self, windows: Windows) -> None:
        """Starts a very long stretch anew at one of its windows, which then stay put as its audio is forgotten."""
        starts = windows.heard[:, 0]
        old = starts[starts <= self._final - _SMOOTHED * self._windowing.size]
        if len(old):
            self._cut = int(old[-1])

    def _close(self, speech: np.ndarray) -> list[Row]:
        """The final rows at a pause. A provisional row of what has proved not to be speech is withdrawn."""
        start, end = max(self._final, self._provisional[0]), self._provisional[1]
        windows = self._open_windows(speech)
        rows = self._finalise(windows, int(windows.owned[-1, 1])) if len(windows.owned) else []
        if not rows and start < end:
            pause = self._recogniser.undecided(STREAM, np.array([NO_SPEECH], object))
            rows = self._rows(pause, np.array([[start, end]]), final=True)
            self._final = max(self._final, end)
        self._provisional = 0, 0
        # A doubtful sound stays open only while speech that follows it could still make it convincing.
        self._final = max(self._final, self._audio.stop - SURROUNDINGS)
        return rows

    def _finalise(self, windows: Windows, end: int) -> list[Row]:
        times, spans = self._spans(windows, end)
        self._scorer.note(windows)
        self._final = end
        return self._rows(spans, times, final=True)

    def _spans(self, windows: Windows, end: int) -> tuple[np.ndarray, Answers]:
        """The (N, 2) times and the rows of the windows' spans of speech, from the last final row up to `end`."""
        origin = int(windows.owned[0, 0])
        shifted = windows._replace(owned=windows.owned - origin)
        answers, length = self._scorer.answers(windows), int(shifted.owned[-1, 1])
        borders, spans = join_windows(self._recogniser, STREAM, shifted, answers, self._windowing, length)
        borders = (origin + borders).clip(self._final, end)
        borders[borders < self._final + SHORTEST_PAUSE] = self._final  # which leaves no sliver after that row
        kept = np.flatnonzero(np.isin(spans.status, [OK, UNKNOWN]) & (np.diff(borders) > 0))
        return np.column_stack([borders[kept], borders[kept + 1]]), spans.take(kept)

    def _rows(self, spans: Answers, times: np.ndarray, *, final: bool) -> list[Row]:
        """The columns of a timeline's CSV, with numbers as numbers and None for a blank."""
        starts, ends = (np.maximum(self._audio.positions(times), self._flushed) / self._rate).round(2).T
        timed = replace(spans, utterances=spans.utterances.assign(start=starts, end=ends))
        table = as_spans(timed, self._recogniser.by).predictions().without(["id"])
        numeric = {"start", "end", *spans.numeric_columns(), *filter(is_measure, table.columns)}
        return [
            {name: _value(table[name][row], name in numeric) for name in ("start", "end", *table.columns)}
            | {"final": final}
            for row in range(len(table))
        ]


def _value(cell: str, numeric: bool) -> str | float | None:
    if not cell:
        return None
    return float(cell) if numeric else cell
