"""A page with each recording's spectrogram, its labelled spans and a player."""

import io
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from emotk.evaluation.scores import Scores
from emotk.report import document
from emotk.report.document import Heading, Markup, Part, Table, percent
from emotk.report.plots import COLOURS

PIXELS = 50  # for each second
_WIDEST = 30000  # pixels, beyond which browsers refuse an image


class Track(NamedTuple):
    spans: Scores
    bands: np.ndarray  # (T, B) log filter outputs, from the first span's start to the last one's end
    address: str  # of the audio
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
    scores = track.spans
    starts, ends = (scores.utterances.numbers(name) for name in ("start", "end"))
    begin, length = starts[0], max(ends[-1] - starts[0], 0.01)
    width = int(np.clip(PIXELS * length, 900, _WIDEST))
    boxes = []
    for row in np.flatnonzero(scores.ok):
        label = int(scores.probabilities[row].argmax())
        name, left, size = escape(scores.labels[label]), starts[row] - begin, ends[row] - starts[row]
        boxes.append(
            f'<button data-start="{starts[row]}" title="{name}, {percent(scores.probabilities[row, label], 0)}%, '
            f'from {starts[row]:g} to {ends[row]:g} s" style="left:{100 * left / length:.4f}%;'
            f'width:{100 * size / length:.4f}%;background:{COLOURS[label % len(COLOURS)]}">{name}</button>'
        )
    step = next((s for s in (1, 2, 5, 10, 30, 60, 120, 300) if s * width / length >= 70), 600)
    ticks = np.arange(np.ceil(begin / step) * step, begin + length * (1 - 35 / width), step)
    boxes += [f'<small style="left:{100 * (t - begin) / length:.4f}%">{_clock(t)}</small>' for t in ticks]
    return (
        f'<div class="track" data-begin="{begin}" data-length="{length}" data-zero="{track.zero}">'
        f'<audio controls preload="metadata" src="{escape(track.address)}"></audio>'
        f'<div class="scroll"><div class="strip" style="width:{width}px">'
        f'<img alt="Mel spectrogram" src="{_spectrogram(track.bands, width)}">{"".join(boxes)}<i></i></div></div></div>'
    )


def _spectrogram(bands: np.ndarray, width: int) -> str:
    from matplotlib.image import imsave

    starts = np.unique(np.arange(width) * len(bands) // width)
    columns = np.maximum.reduceat(bands, starts).T
    top = np.percentile(columns, 99.5)
    imsave(png := io.BytesIO(), columns, top - 7, top, "magma", "png", "lower")  # a range of 60 dB
    return document.data_address("image/png", png.getvalue())


def _shares(scores: Scores) -> Table:
    seconds = scores.utterances.numbers("end") - scores.utterances.numbers("start")
    names = np.where(scores.ok, scores.predicted, "(no speech)")
    totals = sorted(((seconds[names == name].sum(), name) for name in set(names)), reverse=True)
    rows = ([name, f"{total:.1f}", percent(total / max(seconds.sum(), 0.01))] for total, name in totals)
    return Table([["label", "seconds", "share %"], *rows])
