"""Labels over time: a recogniser scores windows of speech, and Viterbi joins them into spans."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emotk import defaults
from emotk.compute.shards import offsets_of
from emotk.compute.spool import Spool
from emotk.data.audio import Signals
from emotk.data.corpus import Corpus, Data, Reading
from emotk.data.pipeline import extraction_for
from emotk.data.rates import ModelRate
from emotk.data.recordings import Reader, with_chosen_channel
from emotk.data.screening import report_unreadable
from emotk.data.speech import detector
from emotk.data.speech.activity import speech_masks
from emotk.data.speech.detector import FRAME
from emotk.data.speech.stretches import find_stretches
from emotk.errors import DataError, UsageError
from emotk.evaluation.scores import NO_SPEECH, UNKNOWN, UNREADABLE, Scores
from emotk.features.table import Features
from emotk.formats.files import PathLike
from emotk.hmm.graph import Graph
from emotk.hmm.viterbi import viterbi
from emotk.label_map import MapRequest
from emotk.recogniser import Recogniser, in_order, score_corpus
from emotk.tasks import spans
from emotk.tasks.decode import (
    Priors,
    calibrated,
    prior_weights,
    recogniser_for,
    relabelled_inputs,
    with_priors,
)
from emotk.tasks.restrict import Classes
from emotk.utterances import MEASURES, STATUS, Utterances

_SHORTEST_HOP, _LONGEST_WINDOW = 0.1, 60  # s
_STAY = 5.0  # s that a label is expected to last
_STRANGER = -2  # in place of a label, for a voice that is not enrolled


class _Recording(NamedTuple):
    row: Utterances
    samples: Spool
    frames: int
    windows: spans.Windows


def timeline(
    model: Recogniser | PathLike,
    data: Data,
    *,
    window: float = defaults.WINDOW,
    hop: float = defaults.HOP,
    classes: Classes = None,
    map: MapRequest = None,
    valid: Data | None = None,
    priors: Priors = "equal",
    alpha: float | None = None,
    encoder: PathLike | None = None,
    norm: str | None = None,
    channel: int | str | None = None,
    skip_bad: bool = False,
    device: str = "auto",
    jobs: int | None = None,
) -> Scores:
    """Label each recording over time.

    Parameters
    ----------
    model
        Any recogniser, or its file.
    data
        Audio files, folders, manifests or `Signals`.
    window, hop
        The recogniser hears `window` seconds at a time, about `hop` seconds apart.
    classes, map, valid, priors, alpha, encoder, norm, channel, skip_bad, device, jobs
        As for `decode`.

    Returns
    -------
    Scores
        Spans that cover each recording, with its id, a ``start`` and an ``end``. A pause is "no-speech".
    """
    if not _SHORTEST_HOP <= hop <= window <= _LONGEST_WINDOW:
        raise UsageError(
            f"The hop is {_SHORTEST_HOP} s or more, and the window from that to {_LONGEST_WINDOW} s."
        )
    reading = Reading(channel=channel, skip_bad=skip_bad, norm=norm, device=device, jobs=jobs)
    recogniser, corpus, valid_corpus = relabelled_inputs(
        recogniser_for(model, alpha, device, encoder), data, valid, reading, classes, map
    )
    weights = prior_weights(recogniser, priors)
    if isinstance(audio := corpus.only, Features):
        raise DataError(f"A timeline needs the audio itself, and {audio.source} holds features.")
    if isinstance(audio, Utterances):
        audio = with_chosen_channel(audio, channel)
    reader = extraction_for(corpus, audio, recogniser, ModelRate(recogniser.front_ends).check).reader
    rate = max(reader.rates)
    recordings, skipped = _find_windows(reader, rate, round(window / FRAME), round(hop / FRAME), jobs)
    report_unreadable(skipped.take(skipped.get(STATUS) == UNREADABLE), len(corpus.utterances), skip_bad)

    scores = _score_windows(recogniser, recordings, rate, reading)
    if valid_corpus is not None:
        scores = replace(calibrated(scores, score_corpus(recogniser, valid_corpus)), valid=None)
    scores = with_priors(scores, weights)
    offsets = offsets_of(np.array([len(recording.windows.heard) for recording in recordings], int))
    tables = [
        _spans(recogniser, recording, rate, scores.take(np.arange(*offsets[n : n + 2])), hop, window)
        for n, recording in enumerate(recordings)
    ]
    untimed = skipped.assign(start=skipped.get("start"), end=skipped.get("end"))
    tables.append(recogniser.undecided(untimed, skipped.get(STATUS)))
    return _as_timeline(in_order(Scores.concatenate(tables), corpus.utterances.ids), recogniser.by)


def _as_timeline(scores: Scores, by: tuple[str, ...]) -> Scores:
    """Without the whole recording's reference, or the measures of single windows: neither is true of a span."""
    dropped = (set(scores.by) - set(by)) | set(MEASURES)
    return replace(scores, utterances=scores.utterances.without(dropped), by=by, spans=True)


def _find_windows(
    reader: Reader, rate: int, size: int, hop: int, jobs: int | None
) -> tuple[list[_Recording], Utterances]:
    """Each recording with its windows of speech, and the rows that could not be read."""
    shared, recordings, skipped = Spool(), [], []
    for rows in reader.shards():
        loaded = reader.read(rows)
        skipped.append(loaded.skipped)
        signals = [signal[rate] for signal in loaded.signals]
        scored = detector.score(signals, rate, jobs)
        for row, (samples, frames, speech) in enumerate(
            zip(signals, scored, speech_masks(scored), strict=True)
        ):
            if not isinstance(samples, Spool):  # short recordings share a file, as there may be many
                shared.append(samples)
                samples = shared.part(slice(len(shared) - len(samples), None))
            windows = spans.cover(find_stretches(frames, speech, spans.HEARD_WHOLE * size), size, hop)
            recordings.append(
                _Recording(loaded.utterances.take(np.array([row])), samples, len(speech), windows)
            )
    return recordings, Utterances.concatenate(skipped)


def _score_windows(
    recogniser: Recogniser, recordings: list[_Recording], rate: int, reading: Reading
) -> Scores:
    """A row for each window of each recording, in order, with its recording's labels."""
    parts = list(_window_samples(recordings, rate))
    if not parts:
        return recogniser.undecided(Utterances.of({"id": []}), np.empty(0, object))
    rows = Utterances.concatenate([recording.row for recording in recordings])
    rows = rows.take(
        np.repeat(np.arange(len(rows)), [len(recording.windows.heard) for recording in recordings])
    )
    windows = Signals(Utterances.of({"id": range(len(parts)), **rows.labels}, rows.source), parts, rate)
    return score_corpus(recogniser, Corpus((windows,), replace(reading, channel=None)))


def _window_samples(recordings: list[_Recording], rate: int) -> Iterator[Spool]:
    for recording in recordings:
        for begin, end in detector.sample_positions(
            recording.windows.heard, len(recording.samples), rate
        ).tolist():
            yield recording.samples.part(slice(begin, end))


def _spans(
    recogniser: Recogniser, recording: _Recording, rate: int, scores: Scores, hop: float, window: float
) -> Scores:
    """One recording's spans, from the scores of its windows."""
    labels = _smoothed_labels(scores, recording.windows, hop, window)
    borders, owners = spans.merge(recording.windows, labels, recording.frames)
    start = float(recording.row.get("start")[0] or 0)
    positions = detector.sample_positions(borders[1:], len(recording.samples), rate)
    times = [f"{start + position / rate:.2f}" for position in (0, *positions)]

    # A pause has no windows, so every span gets a row without a decision, which its windows then outweigh.
    size = len(borders) - 1
    pauses = recogniser.undecided(recording.row.take(np.zeros(size, int)), np.full(size, NO_SPEECH, object))
    heard = np.flatnonzero(labels != spans.PAUSE)
    rows = Scores.concatenate([pauses, scores.take(heard)])
    merged = rows.merged(np.concatenate([np.arange(size), owners[heard]]), np.ones(len(rows)))
    place = {name: pauses.utterances[name] for name in ("id", "path", "channel") if name in pauses.utterances}
    return replace(merged, utterances=merged.utterances.assign(**place, start=times[:-1], end=times[1:]))


def _smoothed_labels(scores: Scores, windows: spans.Windows, hop: float, window: float) -> np.ndarray:
    """Each window's label on the best path through its stretch of speech."""
    labels = np.where(scores.status == UNKNOWN, _STRANGER, spans.PAUSE)
    if scores.ok.any():
        # Overlapping windows hear the same speech, so each counts for its share.
        evidence = np.nan_to_num(scores.log_probabilities) * hop / window
        paths = viterbi(_graph(len(scores.labels), hop), evidence, windows.offsets)
        labels[scores.ok] = paths.states[scores.ok]
    return labels


def _graph(labels: int, hop: float) -> Graph:
    """A change of label costs the same to any other. After a pause it is free."""
    change = min(hop / _STAY, 0.5)
    probabilities = np.full((labels + 1, labels + 1), change / max(1, labels - 1))
    np.fill_diagonal(probabilities, 1 - change)
    probabilities[-1], probabilities[:, -1] = 1 / labels, 1
    return Graph(probabilities, np.arange(labels))
