"""Plots, as SVG."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from emotk.evaluation.detection import Detection
from emotk.evaluation.results import Bin, Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, ACCENT = "#2b6cb0", "#c05621"
COLOURS = [INK, ACCENT, "#2f855a", "#6b46c1", "#4a5568", "#b83280", "#b7791f", "#319795"]
_STYLE = {
    "text.parse_math": False,  # a label with dollar signs is still a label
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "emotk",
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
NO_DECISION = "(none)"
_LONGEST_LABEL = 24  # characters
_NUMBERED = 15  # classes, beyond which a confusion matrix has no room for numbers


@contextmanager
def drawing(svg: io.StringIO, width: float, height: float) -> Iterator["Axes"]:
    """Axes whose figure goes to `svg` afterwards."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height), layout="constrained")
        yield figure.add_subplot()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})


def _short(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"


def confusion_counts(results: Results) -> tuple[list[str], np.ndarray]:
    """The columns' names, and a row of counts for each reference class. Undecided utterances come last."""
    columns, counts = results.labels, np.array(results.confusion)
    if any(results.undecided):
        columns = [*columns, NO_DECISION]
        counts = np.column_stack([counts, results.undecided])
    return columns, counts[counts.sum(axis=1) > 0]


def confusion(results: Results) -> str:
    """Each row as percentages of its reference class."""
    rows = list(results.recall)
    columns, counts = confusion_counts(results)
    shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    side = np.clip(0.13 * len(columns) + 3.2, 4, 14)
    with drawing(svg := io.StringIO(), side + 0.4, side) as axes:
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
        size = min(9.5, 700 / len(columns))
        axes.set_xticks(
            range(len(columns)),
            map(_short, columns),
            rotation=45,
            ha="right",
            rotation_mode="anchor",
            size=size,
        )
        axes.set_yticks(range(len(rows)), map(_short, rows), size=size)
        axes.set(xlabel="predicted", ylabel="reference")
        if len(columns) <= _NUMBERED:
            for y, x in np.argwhere(shares):
                colour = "white" if shares[y, x] > 55 else "black"
                axes.text(x, y, f"{shares[y, x]:.0f}", ha="center", va="center", color=colour)
    return svg.getvalue()


def bars(values: Mapping[str, float], quantity: str, overall: float) -> str:
    """Fractions as bars, with the overall UAR as a line."""
    with drawing(svg := io.StringIO(), 4.6, min(1.1 + 0.24 * len(values), 40)) as axes:
        drawn = axes.barh(range(len(values)), [100 * value for value in values.values()], 0.7, color=INK)
        axes.bar_label(drawn, fmt="%.1f", padding=3, bbox={"color": "white", "pad": 0.5})
        axes.axvline(100 * overall, color=ACCENT, linestyle="--", linewidth=1)
        axes.set_yticks(range(len(values)), [_short(name or "(blank)") for name in values])
        axes.set(xlim=(0, 112), ylim=(len(values) - 0.4, -0.6), xticks=range(0, 101, 20))
        axes.set_xlabel(f"{quantity} % (dashed: overall UAR)")
    return svg.getvalue()


def histogram(values: Mapping[str, float], quantity: str, overall: float) -> str:
    """How many of the fractions lie in each range of 5%, for when they are too many for `bars`."""
    with drawing(svg := io.StringIO(), 4.6, 3.2) as axes:
        axes.hist([100 * value for value in values.values()], bins=20, range=(0, 100), color=INK)
        axes.axvline(100 * overall, color=ACCENT, linestyle="--", linewidth=1)
        axes.set(xlabel=f"{quantity} % (dashed: overall UAR)", ylabel=f"how many of the {len(values):,}")
    return svg.getvalue()


def lines(series: Mapping[str, Mapping[float, float]], x: str, y: str) -> str:
    crowded = len(series) > 4
    with drawing(svg := io.StringIO(), 6.2 if crowded else 4.6, 3.2) as axes:
        for (name, points), marker in zip(series.items(), cycle("os^Dv")):
            axes.plot(list(points), list(points.values()), marker=marker, label=name)
        axes.set(xlabel=x, ylabel=y, xticks=sorted({place for points in series.values() for place in points}))
        axes.legend(frameon=False, loc=(1.02, 0.2) if crowded else "best")
    return svg.getvalue()


def confidence(curves: Mapping[str, list[Bin]]) -> str:
    """UAR against confidence, with the area of each marker in proportion to its utterances."""
    largest = max(span.share.count for bins in curves.values() for span in bins)
    with drawing(svg := io.StringIO(), 4.6, 3.2) as axes:
        for name, bins in curves.items():
            x = [(span.low + span.high) / 2 for span in bins]
            y = [100 * span.share.uar for span in bins]
            (line,) = axes.plot(x, y, marker=".", markersize=3, linewidth=1, label=name)
            axes.scatter(
                x, y, [400 * span.share.count / largest for span in bins], line.get_color(), alpha=0.45
            )
        axes.set(xlabel="confidence", ylabel="UAR %", ylim=(-3, 106))
        axes.margins(x=0.08)
        if any(curves):
            axes.legend(frameon=False)
    return svg.getvalue()


def trade_off(detection: Detection) -> str:
    """A DET curve: both error rates as normal deviates."""
    from scipy.special import ndtri

    def deviates(rates: ArrayLike) -> np.ndarray:
        return ndtri(np.clip(rates, 0.002, 0.998))

    marks = np.array([1, 2, 5, 10, 20, 40, 60, 80, 95])
    with drawing(svg := io.StringIO(), 4.4, 4.2) as axes:
        axes.plot(*deviates(detection.curve).T)
        axes.plot(*deviates([detection.eer] * 2), "o", label=f"equal error rate, {100 * detection.eer:.1f}%")
        axes.plot(
            *deviates([detection.false_accept, detection.false_reject]),
            "s",
            clip_on=False,
            label="as decided",
        )
        for axis in axes.xaxis, axes.yaxis:
            axis.set_ticks(deviates(marks / 100), [f"{mark:g}" for mark in marks])
        limits = tuple(deviates([0, 1]))
        axes.set(xlim=limits, ylim=limits, xlabel="false accepts %", ylabel="false rejects %", aspect=1)
        axes.grid(color="#e2e8f0")
        axes.legend(frameon=False)
    return svg.getvalue()
