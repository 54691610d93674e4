"""A page with each recording's spectrogram, its labelled spans and a player."""

import io
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from emotk.evaluation.scores import Scores
from emotk.report import document
from emotk.report.canvas import COLOURS
from emotk.report.document import Heading, Markup, Part, Table, percent

PIXELS = 50  # for each second
_WIDEST = 30000  # pixels, beyond which browsers refuse an image
_NARROWEST = 900  # pixels
_SHORTEST = 0.01  # s, so that nothing is divided by zero
_TICK_STEPS = 1, 2, 5, 10, 30, 60, 120, 300, 600  # s
_TICK_PIXELS = 70  # the least room for a time's label
_BRIGHTEST = 99.5  # the percentile of a spectrogram that gets the brightest colour
_RANGE = 7  # of its colours, in natural logarithms of magnitude: 60 dB


class Track(NamedTuple):
    spans: Scores
    bands: np.ndarray  # (T, B) log filter outputs, from the first span's start to the last one's end
    address: str | None  # of the audio, if the page may play it
    zero: float  # the time at which that audio begins


def timeline_page(tracks: Sequence[Track]) -> str:
    parts: list[Part] = ["Click a span or the spectrogram to play from there."]
    for track in tracks:
        parts += [Heading(track.spans.utterances.ids[0]), Markup(_strip(track)), _shares(track.spans)]
    script = files("emotk.report").joinpath("timeline.js").read_text()
    return document.page("Timeline", [*parts, Markup(f"<script>\n{script}</script>")])


def _clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"


def _strip(track: Track) -> str:
    """The player, and under it the spectrogram with the spans and a time axis."""
    table = track.spans.utterances
    begin = table.numbers("start")[0]
    length = max(table.numbers("end")[-1] - begin, _SHORTEST)
    width = int(np.clip(PIXELS * length, _NARROWEST, _WIDEST))
    marks = "".join([*_buttons(track.spans, begin, length), *_ticks(begin, length, width)])
    return (
        f'<div class="track" data-begin="{begin}" data-length="{length}" data-zero="{track.zero}">'
        f"{_player(track.address)}"
        f'<div class="scroll"><div class="strip" style="width:{width}px">'
        f'<img alt="Mel spectrogram" src="{_spectrogram(track.bands, width)}">{marks}<i></i></div></div></div>'
    )


def _player(address: str | None) -> str:
    if address is None:
        return "<p>No audio: the page has no room for it, and its file holds a channel that was left out.</p>"
    return f'<audio controls preload="metadata" src="{escape(address)}"></audio>'


def _buttons(scores: Scores, begin: float, length: float) -> Iterator[str]:
    starts, ends = scores.utterances.numbers("start"), scores.utterances.numbers("end")
    for row in np.flatnonzero(scores.ok):
        label = int(scores.probabilities[row].argmax())
        name = escape(scores.labels[label])
        left = starts[row] - begin
        size = ends[row] - starts[row]
        yield (
            f'<button data-start="{starts[row]}" title="{name}, {percent(scores.probabilities[row, label], 0)}%, '
            f'from {starts[row]:g} to {ends[row]:g} s" style="left:{100 * left / length:.4f}%;'
            f'width:{100 * size / length:.4f}%;background:{COLOURS[label % len(COLOURS)]}">{name}</button>'
        )


def _ticks(begin: float, length: float, width: int) -> Iterator[str]:
    least_step = _TICK_PIXELS * length / width
    step = next((step for step in _TICK_STEPS if step >= least_step), _TICK_STEPS[-1])
    last = begin + length - least_step / 2  # a later label would run off the edge
    for time in np.arange(np.ceil(begin / step) * step, last, step):
        yield f'<small style="left:{100 * (time - begin) / length:.4f}%">{_clock(time)}</small>'


def _spectrogram(bands: np.ndarray, width: int) -> str:
    from matplotlib.image import imsave

    starts = np.unique(np.arange(width) * len(bands) // width)
    columns = np.maximum.reduceat(bands, starts).T
    brightest = np.percentile(columns, _BRIGHTEST)
    png = io.BytesIO()
    imsave(png, columns, vmin=brightest - _RANGE, vmax=brightest, cmap="magma", format="png", origin="lower")
    return document.data_address("image/png", png.getvalue())


def _shares(scores: Scores) -> Table:
    seconds = scores.utterances.numbers("end") - scores.utterances.numbers("start")
    names = np.where(scores.ok, scores.predicted, "(no speech)")
    totals = sorted(((seconds[names == name].sum(), name) for name in set(names)), reverse=True)
    rows = ([name, f"{total:.1f}", percent(total / max(seconds.sum(), _SHORTEST))] for total, name in totals)
    return Table([["label", "seconds", "share %"], *rows])
