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
    return label if len(label) <= 24 else f"{label[:23]}…"


def confusion(results: Results) -> str:
    """Each row as percentages of its reference class."""
    counts = np.column_stack([results.confusion, results.undecided])
    present = counts.sum(axis=1) > 0
    rows = [label for label in results.labels if label in results.recall]
    columns = [*results.labels, *["(none)"] * any(results.undecided)]
    shares = 100 * counts[present, : len(columns)] / counts[present].sum(axis=1, keepdims=True)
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
        for (y, x), share in np.ndenumerate(shares) if len(columns) <= _NUMBERED else ():
            if share:
                axes.text(
                    x, y, f"{share:.0f}", ha="center", va="center", color="white" if share > 55 else "black"
                )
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


def lines(series: Mapping[str, Mapping[float, float]], x: str, y: str) -> str:
    crowded = len(series) > 4
    with drawing(svg := io.StringIO(), 4.6 + 1.6 * crowded, 3.2) as axes:
        for (name, points), marker in zip(series.items(), cycle("os^Dv")):
            axes.plot(list(points), list(points.values()), marker=marker, label=name)
        axes.set(xlabel=x, ylabel=y, xticks=sorted({place for points in series.values() for place in points}))
        axes.legend(frameon=False, loc=(1.02, 0.2) if crowded else "best")
    return svg.getvalue()


def confidence(curves: Mapping[str, list[Bin]]) -> str:
    """UAR against confidence, with the area of each marker in proportion to its utterances."""
    largest = max(own.share.count for bins in curves.values() for own in bins)
    with drawing(svg := io.StringIO(), 4.6, 3.2) as axes:
        for name, bins in curves.items():
            x, y = [(own.low + own.high) / 2 for own in bins], [100 * own.share.uar for own in bins]
            (line,) = axes.plot(x, y, marker=".", markersize=3, linewidth=1, label=name)
            axes.scatter(
                x, y, [400 * own.share.count / largest for own in bins], line.get_color(), alpha=0.45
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
