"""Gathering what a timeline's page shows: each recording's spectrogram and sound."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emotk import defaults, storage
from emotk.data.recordings import Reader
from emotk.errors import DataError
from emotk.evaluation.scores import NO_SPEECH, Scores
from emotk.features.analysis import analyse
from emotk.features.frontend import FrontEnd
from emotk.formats.files import PathLike
from emotk.formats.sound import Unreadable, open_sound
from emotk.report import document, timeline
from emotk.utterances import Utterances

_EMBEDDED_SECONDS = 900  # of audio in a page; later recordings are linked
_FULL_SCALE = 32768
_BANDS = FrontEnd("FBANK", shift=1000 / timeline.PIXELS, filters=64, preemphasis=0.7)


def check_page(inputs: Sequence[object], channel: int | str | None) -> None:
    """Refuses more recordings than a page can show, before any is scored. With "each", every channel counts."""
    manifests = [table for table in inputs if isinstance(table, Utterances)]
    _check_count(sum(map(len, manifests)))
    if channel == "each":
        rows = [row for table in manifests for row in zip(table["path"], table.get("channel"), strict=True)]
        _check_count(sum(1 if chosen else _channel_count(path) for path, chosen in rows))


def timeline_page(spans: Scores | PathLike) -> str:
    """Make a page with each recording's spectrogram, its labelled spans and a player.

    Parameters
    ----------
    spans
        What `timeline` made of some audio files, or its HDF5 file.

    Returns
    -------
    str
        HTML that holds the first 15 minutes of audio, and links to the rest. Where one channel was chosen, it holds
        only that one, and never links to a file that has others.
    """
    spans = storage.load_as(spans, "scores")
    spans = spans.take(spans.ok | (spans.status == NO_SPEECH))
    if not spans.spans or "path" not in spans.utterances:
        raise DataError("A page shows the timelines of audio files. Pass what `timeline` made of some.")
    names = dict.fromkeys(spans.utterances.ids)
    _check_count(len(names))
    tracks = []
    address: str | None
    seconds_left = float(_EMBEDDED_SECONDS)
    for name in names:
        its_spans = spans.take(spans.utterances.ids == name)
        recording = its_spans.utterances.take(np.arange(1)).assign(end=its_spans.utterances["end"][-1:])
        signal = _read(recording)
        seconds = len(signal) / defaults.RATE
        if seconds <= seconds_left:
            address, zero = _embedded(signal), recording.numbers("start")[0]
            seconds_left -= seconds
        else:
            address, zero = _link(recording), 0.0
        tracks.append(timeline.Track(its_spans, analyse([signal], _BANDS).values, address, zero))
    return timeline.timeline_page(tracks)


def _check_count(recordings: int) -> None:
    if recordings > defaults.MAX_PAGE_RECORDINGS:
        raise DataError(
            f"A page shows up to {defaults.MAX_PAGE_RECORDINGS} recordings, and there are {recordings:,}. "
            "Leave out --html, or pass fewer."
        )


def _channel_count(path: str) -> int:
    try:
        return open_sound(path).channels
    except Unreadable:  # which decoding reports
        return 0


def _read(recording: Utterances) -> np.ndarray:
    """What the model heard: the row's channel, or else the channels that agree, or else the mix that was asked for."""
    for channel in "", "mix":
        reader = Reader(recording, [defaults.RATE], channel, lambda name, rate: None, 0)
        if signals := reader.read(np.arange(1)).signals:
            return signals[0][defaults.RATE]
    raise DataError(f"{recording['path'][0]} can no longer be read.")


def _embedded(signal: np.ndarray) -> str:
    import soundfile

    mp3 = io.BytesIO()
    soundfile.write(mp3, np.clip(signal[:] / _FULL_SCALE, -1, 1), defaults.RATE, format="MP3")
    return document.data_address("audio/mpeg", mp3.getvalue())


def _link(recording: Utterances) -> str | None:
    """None if a player would also play a channel that was left out."""
    path = recording["path"][0]
    if recording.get("channel")[0] and _channel_count(path) != 1:
        return None
    return Path(path).as_uri()
