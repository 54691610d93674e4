"""Labels over time: a recogniser scores windows of speech, and those join into spans."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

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
from emotk.data.speech.detector import sample_positions
from emotk.errors import DataError, UsageError
from emotk.evaluation.answers import UNREADABLE, Table, concatenate
from emotk.evaluation.scores import Scores
from emotk.features.table import Features
from emotk.formats.files import PathLike
from emotk.label_map import MapRequest
from emotk.recogniser import Predictor, check_norm, in_order, score_corpus
from emotk.speakers import SPEAKER
from emotk.tasks.decode import (
    Priors,
    calibrated,
    prior_weights,
    recogniser_for,
    relabelled_inputs,
    with_priors,
)
from emotk.tasks.restrict import Classes
from emotk.tasks.spans import Windowing, as_spans, join_windows
from emotk.tasks.tracks import Track, read_tracks
from emotk.utterances import STATUS, Utterances


def timeline(
    model: Predictor[Any] | PathLike,
    data: Data,
    *,
    speakers: int | str | None = None,
    window: float = defaults.WINDOW,
    hop: float | None = None,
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
) -> Any:
    """Label each recording over time.

    Parameters
    ----------
    model
        Any recogniser, or its file.
    data
        Audio files, folders, manifests or `Signals`.
    speakers
        How many people speak in each recording, or ``"auto"``. Each span then has a ``speaker``, and none crosses a
        turn. With ``channel="each"``, each channel of a recording that has several is a speaker in any case.
    window, hop
        The recogniser hears a long stretch of speech `window` seconds at a time, `hop` seconds apart. By default
        that is 1 s, or half a window for a model with an encoder.
    classes, map, valid, priors, alpha, encoder, norm, channel, skip_bad, device, jobs
        As for `decode`.

    Returns
    -------
    Scores or Ratings
        Spans that cover each recording, with its id, a ``start`` and an ``end``. A pause is "no-speech".
    """
    reading = Reading(channel=channel, skip_bad=skip_bad, norm=norm, device=device, jobs=jobs)
    recogniser, corpus, valid_corpus = relabelled_inputs(
        recogniser_for(model, alpha, device, encoder), data, valid, reading, classes, map
    )
    windowing = Windowing.of(recogniser, window, hop)
    weights = prior_weights(recogniser, priors)
    check_norm(recogniser, norm)
    _check_speakers(corpus, speakers)
    reader = _reader(recogniser, corpus)
    tracks, skipped = read_tracks(reader, windowing, speakers, jobs)
    report_unreadable(skipped.take(skipped.get(STATUS) == UNREADABLE), len(corpus.utterances), skip_bad)

    rate = max(reader.rates)
    answers = _score_windows(recogniser, tracks, rate, reading)
    if valid_corpus is not None:
        answers = calibrated(answers, score_corpus(recogniser, valid_corpus))
    if isinstance(answers, Scores):
        answers = replace(answers, valid=None)
    answers = with_priors(answers, weights)
    offsets = offsets_of(np.array([len(track.windows.heard) for track in tracks], int))
    tables = [
        _spans(recogniser, track, rate, answers.take(np.arange(begin, end)), windowing)
        for track, begin, end in zip(tracks, offsets[:-1], offsets[1:], strict=True)
    ]
    untimed = skipped.assign(start=skipped.get("start"), end=skipped.get("end"))
    tables.append(recogniser.undecided(untimed, skipped.get(STATUS)))
    return as_spans(in_order(concatenate(tables), corpus.utterances.ids), recogniser.by)


def _check_speakers(corpus: Corpus, speakers: int | str | None) -> None:
    reading = corpus.reading
    if speakers is not None:
        from emotk.systems.diarisation.turns import speaker_count

        speaker_count(speakers)
    elif reading.norm == SPEAKER and reading.channel != "each" and SPEAKER not in corpus.utterances:
        raise UsageError(
            f"--norm speaker needs to know who speaks in {corpus.source}. "
            "Add --speakers N or --channel each, or give a manifest with a column speaker."
        )


def _reader(recogniser: Predictor[Any], corpus: Corpus) -> Reader:
    if isinstance(audio := corpus.only, Features):
        raise DataError(f"A timeline needs the audio itself, and {audio.source} holds features.")
    if isinstance(audio, Utterances):
        audio = with_chosen_channel(audio, corpus.reading.channel)
    return extraction_for(corpus, audio, recogniser, ModelRate(recogniser.front_ends).check).reader


def _score_windows(recogniser: Predictor[Table], tracks: list[Track], rate: int, reading: Reading) -> Table:
    """A row for each window of each track, in order, with its track's labels."""
    parts = list(_window_samples(tracks, rate))
    if not parts:
        return recogniser.undecided(Utterances.of({"id": []}), np.empty(0, object))
    rows = Utterances.concatenate([track.rows_at(track.windows.owned[:, 0]) for track in tracks])
    windows = Signals(Utterances.of({"id": range(len(parts)), **rows.labels}, rows.source), parts, rate)
    return score_corpus(recogniser, Corpus((windows,), replace(reading, channel=None)))


def _window_samples(tracks: list[Track], rate: int) -> Iterator[Spool]:
    for track in tracks:
        for begin, end in sample_positions(track.windows.heard, len(track.samples), rate).tolist():
            yield track.samples.part(slice(begin, end))


def _spans(
    recogniser: Predictor[Table], track: Track, rate: int, answers: Table, windowing: Windowing
) -> Table:
    """One track's spans, from the answers for its windows."""
    borders, spans = join_windows(
        recogniser, track.row, track.windows, answers, windowing, track.length, track.cuts
    )
    start = float(track.row.get("start")[0] or 0)
    positions = sample_positions(borders[1:], len(track.samples), rate)
    times = [f"{start + position / rate:.2f}" for position in (0, *positions)]
    rows = track.row.take(np.zeros(len(spans), int))
    place = {name: rows[name] for name in ("id", "path", "channel") if name in rows}
    return replace(spans, utterances=spans.utterances.assign(**place, start=times[:-1], end=times[1:]))
