"""Gathering what a timeline's page shows: each recording's spectrogram and sound."""

import io
from pathlib import Path

import numpy as np

from emotk import defaults
from emotk.data.recordings import Extraction
from emotk.errors import DataError
from emotk.evaluation.scores import NO_SPEECH, Scores
from emotk.features.analysis import analyse
from emotk.features.frontend import FrontEnd
from emotk.report import document, timeline

_EMBEDDED = 900  # s of audio in a page; later recordings are linked
_MOST = 200  # recordings
_BANDS = FrontEnd("FBANK", shift=1000 / timeline.PIXELS, filters=64, preemphasis=0.7)


def timeline_page(spans: Scores) -> str:
    """A page of what `timeline` made of some files. It holds their first 15 minutes of audio, and links the rest."""
    import soundfile

    spans, tracks, seconds = spans.take(spans.ok | (spans.status == NO_SPEECH)), [], 0.0
    names = dict.fromkeys(spans.utterances.ids)
    if len(names) > _MOST or "path" not in spans.utterances or not spans.spans:
        raise DataError(f"A page shows the timelines of 1 to {_MOST} audio files.")
    for name in names:
        own = spans.take(spans.utterances.ids == name)
        whole = own.utterances.take(np.arange(1)).assign(end=own.utterances["end"][-1:])
        _, signals, _ = Extraction(whole, {"": _BANDS}, "mix", lambda name, rate: None).read(np.arange(1))
        if not signals:
            raise DataError(f"{whole['path'][0]} can no longer be read.")
        signal = signals[0][defaults.RATE]
        address, zero = Path(whole["path"][0]).as_uri(), 0.0
        if seconds + len(signal) / defaults.RATE <= _EMBEDDED:
            soundfile.write(
                mp3 := io.BytesIO(), np.clip(signal[:] / 32768, -1, 1), defaults.RATE, format="MP3"
            )
            address, zero = document.data_address("audio/mpeg", mp3.getvalue()), whole.numbers("start")[0]
            seconds += len(signal) / defaults.RATE
        tracks.append(timeline.Track(own, analyse([signal], _BANDS).values, address, zero))
    return timeline.timeline_page(tracks)
